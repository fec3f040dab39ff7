#include "cli/saver.h"

#include "profile/error.h"
#include "sampler/linux/clock.h"

#include <errno.h>
#include <sys/file.h>
#include <unistd.h>

/* With the worker's delay, a pause is in the file well within a second. */
#define FLUSH_NS (500 * NS_PER_MS)

static bool add_placeholder(GString *path, char letter, int pid, GError **error)
{
    if (letter == 'r' && sampler_find_rank() < 0)
        return FAIL(error, ERROR_USAGE,
                    "%%r needs a rank; run stackpause under mpirun or srun, or use %%p");
    if (letter == 'p' || letter == 'r')
        g_string_append_printf(path, "%d", letter == 'p' ? pid : sampler_find_rank());
    else if (letter == 'h' || letter == '%')
        g_string_append(path, letter == 'h' ? g_get_host_name() : "%");
    else
        return FAIL(error, ERROR_USAGE,
                    "a %% must start %%p (pid), %%h (host) or %%r (rank); write %%%% for itself");
    return true;
}

char *saver_expand(const char *pattern, int pid, GError **error)
{
    g_autoptr(GString) path = g_string_new(NULL);
    for (const char *at = pattern; *at; at++) {
        if (*at != '%')
            g_string_append_c(path, *at);
        else if (!add_placeholder(path, *++at, pid, error))
            return NULL;
    }
    return g_string_free(g_steal_pointer(&path), false);
}

static bool open_file(Saver *saver, int pid, GError **error)
{
    /* The pattern was checked with the options. */
    g_autofree char *path = saver_expand(saver->pattern, pid, NULL);
    if (g_strcmp0(path, saver->path) == 0)
        return true;
    output_close(&saver->file);
    g_free(saver->path);
    saver->path = g_steal_pointer(&path);
    if (!output_open(&saver->file, saver->path, STDOUT_FILENO, error))
        return false;
    if (isatty(saver->file.fd))
        return FAIL(error, ERROR_USAGE, "a recording is not for a terminal; give --save a file");
    if (!output_is_own_file(&saver->file) || flock(saver->file.fd, LOCK_EX | LOCK_NB) == 0 ||
        errno != EWOULDBLOCK)
        return true;
    saver->file.created = false; /* it is the other one's now */
    return FAIL(error, ERROR_FAILED,
                "another stackpause is writing %s; put %%r (rank) or %%p (pid) in the name",
                saver->path);
}

bool saver_prepare(Saver *saver, const char *pattern, int pid, GError **error)
{
    saver->pattern = pattern;
    /* Until the command has a pid, a name with ours shows whether its own could be written. */
    return !pattern || open_file(saver, pid ? pid : getpid(), error);
}

static void note_failure(Saver *saver, int failure)
{
    if (failure && !saver->failed)
        output_message("cannot write %s: %s; the recording ends here, but the result will be whole",
                       saver->file.path ? saver->path : "the recording", g_strerror(failure));
    saver->failed |= failure != 0;
}

void saver_begin(Saver *saver, const Catalog *catalog)
{
    g_autoptr(GError) error = NULL;
    if (!saver->pattern)
        return;
    if (!open_file(saver, catalog_run(catalog, 1)->pid, &error)) {
        output_message("%s", error->message);
        saver->failed = true;
    } else if (!output_empty(&saver->file)) {
        note_failure(saver, errno);
    } else {
        saver->file.written = true;
        saver->writer = recording_writer_new(saver->file.fd, catalog);
        note_failure(saver, recording_writer_flush(saver->writer));
    }
}

void saver_add_pause(Saver *saver, const Pause *pause)
{
    if (!saver->writer || saver->failed)
        return;
    recording_writer_add_pause(saver->writer, pause);
    if (!saver->flush_at_ns)
        saver->flush_at_ns = clock_now() + FLUSH_NS;
    saver_tick(saver);
}

void saver_tick(Saver *saver)
{
    if (!saver->flush_at_ns || clock_now() < saver->flush_at_ns)
        return;
    saver->flush_at_ns = 0;
    note_failure(saver, recording_writer_flush(saver->writer));
}

bool saver_finish(Saver *saver)
{
    if (saver->writer)
        note_failure(saver, recording_writer_finish(g_steal_pointer(&saver->writer)));
    saver->flush_at_ns = 0;
    return !saver->failed;
}

void saver_clear(Saver *saver)
{
    saver_finish(saver);
    output_close(&saver->file);
    g_free(saver->path);
}
