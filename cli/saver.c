#include "cli/saver.h"

#include "cli/inputs.h"
#include "profile/error.h"
#include "sampler/linux/clock.h"

#include <errno.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

/* With the worker's delay, a pause is in the file well within a second. */
#define FLUSH_NS (500 * NS_PER_MS)

static bool open_file(Saver *saver, int pid, GError **error)
{
    /* The pattern was checked with the options. */
    g_autofree char *path =
        saver->series ? g_strdup(series_name_next(saver->series, saver->run,
                                                  saver->stretch * saver->settings->every_ns))
                      : series_expand(saver->settings->save, pid, NULL, NULL);
    if (!saver->series && g_strcmp0(path, saver->path) == 0)
        return true;
    output_close(&saver->file);
    g_free(saver->path);
    saver->path = g_steal_pointer(&path);
    if (!output_open(&saver->file, (Destination){.path = saver->path}, STDOUT_FILENO, error) ||
        !inputs_protect(saver->settings, &saver->file, "--save", error))
        return false;
    if (isatty(saver->file.fd))
        return FAIL(error, ERROR_USAGE, "a recording is not for a terminal; give --save a file");
    if (!saver->file.real_path || flock(saver->file.fd, LOCK_EX | LOCK_NB) == 0 ||
        errno != EWOULDBLOCK)
        return true;
    saver->file.created = false; /* it is the other one's now */
    return FAIL(error, ERROR_FAILED,
                "another stackpause is writing %s; put %%r (rank) or %%p (pid) in the name",
                saver->path);
}

bool saver_prepare(Saver *saver, const Settings *settings, int pid, GError **error)
{
    saver->settings = settings;
    saver->series = series_is_named(settings->save) ? series_new(settings->save, settings) : NULL;
    /* Until the command has a pid, a name with ours shows whether its own could be written. */
    return !settings->save || open_file(saver, pid ? pid : getpid(), error);
}

/* A stream's reader must not hold up the sampling, so the writer fills a file in memory. */
static void pass_on(Saver *saver)
{
    char bytes[1 << 16];
    off_t done = 0;
    for (ssize_t size; (size = pread(saver->buffer_fd, bytes, sizeof bytes, done)) > 0;
         done += size)
        output_append(&saver->file, bytes, size);
    if (ftruncate(saver->buffer_fd, 0) != 0 || lseek(saver->buffer_fd, 0, SEEK_SET) != 0)
        saver->file.failure = errno;
}

static bool has_pieces(const Saver *saver)
{
    return saver->series && saver->settings->every_ns;
}

/* `failure` is the writer's. */
static void settle(Saver *saver, int failure, bool waits)
{
    if (saver->buffer_fd > 0)
        pass_on(saver);
    output_flush(&saver->file, waits);
    saver->file.failure = saver->file.failure ?: failure;
    output_tell_failure(&saver->file,
                        has_pieces(saver)
                            ? ". It ends here; the next file will be tried"
                            : ". The recording ends here, but the result will be whole");
    saver->failed |= saver->file.failure != 0;
}

static bool begin_file(Saver *saver)
{
    g_autoptr(GError) error = NULL;
    if (!open_file(saver, saver->run->pid, &error)) {
        output_message("%s", error->message);
        saver->failed = saver->file.has_told = true;
        return false;
    }
    output_empty(&saver->file);
    saver->file.written = true;
    if (saver->series)
        series_add(saver->series, &saver->file);
    return true;
}

void saver_begin(Saver *saver, const Catalog *catalog)
{
    saver->run = catalog_run(catalog, 1);
    if (saver->series)
        output_close(&saver->file); /* it only showed that the folder can be written */
    if (!saver->settings->save || !begin_file(saver))
        return;
    if (!saver->file.real_path)
        saver->buffer_fd = memfd_create("recording", MFD_CLOEXEC);
    saver->writer = recording_writer_new(saver->buffer_fd > 0 ? saver->buffer_fd : saver->file.fd,
                                         catalog, has_pieces(saver));
    settle(saver, recording_writer_flush(saver->writer), false);
}

/* A pause belongs to the stretch that holds its middle. */
static void go_on_if_due(Saver *saver, const Pause *pause)
{
    int64_t stretch = (pause->time_ns - pause->weight_ns / 2) / saver->settings->every_ns;
    if (stretch == saver->stretch)
        return;
    saver->stretch = stretch;
    settle(saver, recording_writer_flush(saver->writer), false);
    int fd = begin_file(saver) ? saver->file.fd : -1;
    saver->failed |=
        recording_writer_go_on(saver->writer, fd, pause->time_ns - pause->weight_ns) != 0;
    settle(saver, recording_writer_flush(saver->writer), false);
}

static void flush_if_due(Saver *saver)
{
    if (!saver->flush_at_ns || clock_now() < saver->flush_at_ns)
        return;
    saver->flush_at_ns = 0;
    settle(saver, recording_writer_flush(saver->writer), false);
}

void saver_add_pause(Saver *saver, const Pause *pause)
{
    if (!saver->writer || (saver->failed && !has_pieces(saver)))
        return;
    if (has_pieces(saver))
        go_on_if_due(saver, pause);
    recording_writer_add_pause(saver->writer, pause);
    if (!saver->flush_at_ns)
        saver->flush_at_ns = clock_now() + FLUSH_NS;
    flush_if_due(saver);
}

void saver_tick(Saver *saver)
{
    if (saver->writer)
        output_flush(&saver->file, false);
    flush_if_due(saver);
}

bool saver_finish(Saver *saver)
{
    if (saver->writer)
        settle(saver, recording_writer_finish(g_steal_pointer(&saver->writer)), true);
    saver->flush_at_ns = 0;
    return !saver->failed;
}

void saver_clear(Saver *saver)
{
    saver_finish(saver);
    output_close(&saver->file);
    if (saver->buffer_fd > 0)
        close(saver->buffer_fd);
    g_free(saver->path);
    g_clear_pointer(&saver->series, series_free);
}
