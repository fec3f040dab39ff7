#include "cli/series.h"

#include "profile/error.h"
#include "profile/wall_clock.h"

#include <unistd.h>

typedef struct {
    char *path;
    dev_t device;
    ino_t inode;
} Written;

struct Series {
    const char *pattern;
    const Settings *settings;
    char *name;
    GQueue written;
};

bool series_is_named(const char *pattern)
{
    return pattern &&
           g_regex_match_simple("^([^%]|%.)*?%t", pattern, G_REGEX_RAW | G_REGEX_DOTALL, 0);
}

static bool add_placeholder(GString *path, char letter, int pid, const char *stamp, GError **error)
{
    if (letter == 'r' && sampler_find_rank() < 0)
        return FAIL(error, ERROR_USAGE,
                    "%%r needs a rank; run stackpause under mpirun or srun, or use %%p");
    if (letter == 'p' || letter == 'r')
        g_string_append_printf(path, "%d", letter == 'p' ? pid : sampler_find_rank());
    else if (letter == 'h' || letter == 't' || letter == '%')
        g_string_append(path, letter == 'h' ? g_get_host_name() : letter == 't' ? stamp : "%");
    else
        return FAIL(error, ERROR_USAGE,
                    "a %% must start %%p (pid), %%h (host), %%r (rank) or %%t (time); write %%%% "
                    "for itself");
    return true;
}

char *series_expand(const char *pattern, int pid, const char *stamp, GError **error)
{
    g_autoptr(GString) path = g_string_new(NULL);
    for (const char *at = pattern; *at; at++) {
        if (*at != '%')
            g_string_append_c(path, *at);
        else if (!add_placeholder(path, *++at, pid, stamp, error))
            return NULL;
    }
    return g_string_free(g_steal_pointer(&path), false);
}

Series *series_new(const char *pattern, const Settings *settings)
{
    return g_memdup2(&(Series){pattern, .settings = settings}, sizeof(Series));
}

static void written_free(Written *written)
{
    g_free(written->path);
    g_free(written);
}

void series_free(Series *series)
{
    g_queue_clear_full(&series->written, (GDestroyNotify)written_free);
    g_free(series->name);
    g_free(series);
}

const char *series_name_next(Series *series, const RunInfo *run, int64_t start_ns)
{
    g_autofree char *now = wall_clock_spell_start(g_get_real_time());
    const RunInfo trial = {.started_at = now, .pid = getpid()};
    g_autofree char *time = wall_clock_format(run ?: &trial, start_ns, "%Y%m%d-%H%M%S.%f")
                                ?: g_strdup("00000000-000000.000000");
    time[strlen(series->settings->every_ns % NS_PER_SECOND ? "20000101-000000.000"
                                                           : "20000101-000000")] = '\0';
    /* An hour comes twice when summer time ends. */
    struct stat file;
    int copy = 1;
    do {
        g_autofree char *stamp = g_strdup_printf(copy > 1 ? "%s_%d" : "%s", time, copy);
        g_free(series->name);
        series->name = series_expand(series->pattern, (run ?: &trial)->pid, stamp, NULL);
        copy++;
    } while (lstat(series->name, &file) == 0);
    return series->name;
}

void series_add(Series *series, const Output *file)
{
    struct stat status;
    if (!series->settings->keep || !file->real_path || fstat(file->fd, &status) != 0)
        return;
    g_queue_push_tail(&series->written,
                      g_memdup2(&(Written){g_strdup(file->real_path), status.st_dev, status.st_ino},
                                sizeof(Written)));
    while (series->written.length > series->settings->keep) {
        Written *oldest = g_queue_pop_head(&series->written);
        if (lstat(oldest->path, &status) == 0 && status.st_dev == oldest->device &&
            status.st_ino == oldest->inode)
            unlink(oldest->path);
        written_free(oldest);
    }
}
