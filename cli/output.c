#include "cli/output.h"

#include "cli/replace.h"
#include "cli/stream.h"
#include "profile/error.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
    LEAST_WIDTH = 80,
    MOST_WIDTH = 200,
    MOST_BACKLOG_MIB = 64
};

void output_message(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *clean = text_clean(text);
    g_autofree char *line = g_strdup_printf("stackpause: %s\n", clean);
    stream_write_all(STDERR_FILENO, line, strlen(line));
}

void output_tell_harm(const Catalog *catalog)
{
    for (uint32_t id = 1; id <= catalog_count(catalog, TABLE_NOTES); id++) {
        if (strcmp(catalog_note(catalog, id)->topic, "harm") == 0)
            output_message("%s", catalog_note(catalog, id)->text);
    }
}

static char *describe_failure(const Output *output)
{
    bool has_tilde = output->to.path && output->to.path[0] == '~';
    const struct {
        int failure;
        const char *cause;
        const char *cure;
    } known[] = {
        {ENOENT, NULL,
         has_tilde ? "the shell left ~ as it is, so write $HOME" : "create its folder first"},
        {EISDIR, NULL, "add a file's name"},
        {EACCES, NULL, "give a place that you may write to"},
        {EROFS, NULL, "give a place that you may write to"},
        {ENOSPC, NULL, "free some space, or give another disk"},
        {EDQUOT, NULL, "free some space, or give another disk"},
        {EFBIG, NULL, "raise ulimit -f"},
        {ETXTBSY, "it is a program that is running", "give another file"},
        {EBADF, "it is not open for writing", "give a file"},
        {EPIPE, "its reader has gone", "give a file"},
        {ETIMEDOUT, "its reader has stopped reading", "give a file"},
        {ENOBUFS, "its reader is too far behind", "give a file"},
        {output->failure, NULL, "give another file"},
    };
    size_t i = 0;
    while (known[i].failure != output->failure)
        i++;
    const char *stream = output->fd == STDERR_FILENO ? "standard error" : "standard output";
    return g_strdup_printf("cannot write %s: %s; %s", output->to.path ?: stream,
                           known[i].cause ?: g_strerror(output->failure), known[i].cure);
}

void output_tell_failure(Output *output, const char *sequel)
{
    if (!output->failure || output->has_told)
        return;
    g_autofree char *description = describe_failure(output);
    output_message("%s%s", description, sequel);
    output->has_told = true;
}

/* /dev/stdout and its like lead to a file that others write too. */
static bool is_own_file(const Output *output)
{
    struct stat file;
    const char *path = output->to.path;
    return !g_str_has_prefix(path, "/dev/fd/") && !g_str_has_prefix(path, "/proc/") &&
           fstat(output->fd, &file) == 0 && S_ISREG(file.st_mode) &&
           !output_is_file(&(Output){.fd = STDOUT_FILENO}, &file) &&
           !output_is_file(&(Output){.fd = STDERR_FILENO}, &file);
}

bool output_open(Output *output, Destination to, int usual_fd, GError **error)
{
    *output = (Output){to, .fd = to.path ? STDOUT_FILENO : usual_fd, .backlog = g_string_new(NULL)};
    if (!to.path || strcmp(to.path, "-") == 0) {
        output->to.path = NULL;
        return true;
    }
    bool existed = access(to.path, F_OK) == 0;
    output->fd = open(to.path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY, 0666);
    if (output->fd < 0 || (is_own_file(output) && !(output->real_path = realpath(to.path, NULL)))) {
        output->failure = errno;
        g_autofree char *description = describe_failure(output);
        return FAIL(error, ERROR_FAILED, "%s", description);
    }
    output->created = output->real_path && !existed;
    return true;
}

void output_close(Output *output)
{
    if (output->created && !output->written)
        unlink(output->real_path);
    if (output->to.path)
        close(output->fd);
    if (output->backlog)
        g_string_free(output->backlog, true);
    free(output->real_path);
    *output = (Output){0};
}

Page output_new_page(const Output *output)
{
    struct winsize window = {0};
    const char *no_colour = g_getenv("NO_COLOR");
    const char *columns = g_getenv("COLUMNS");
    bool is_terminal = ioctl(output->fd, TIOCGWINSZ, &window) == 0;
    gint64 width = is_terminal ? window.ws_col : columns ? g_ascii_strtoll(columns, NULL, 10) : 0;
    return (Page){
        .text = g_string_new(NULL),
        .width = (int)CLAMP(width, LEAST_WIDTH, MOST_WIDTH),
        .colour =
            is_terminal && !(no_colour && *no_colour) && g_strcmp0(g_getenv("TERM"), "dumb") != 0,
    };
}

bool output_is_file(const Output *output, const struct stat *file)
{
    struct stat own;
    return fstat(output->fd, &own) == 0 && S_ISREG(own.st_mode) && own.st_dev == file->st_dev &&
           own.st_ino == file->st_ino;
}

bool output_is_same_file(const Output *output, const Output *other)
{
    struct stat file;
    return fstat(other->fd, &file) == 0 && output_is_file(output, &file);
}

void output_empty(Output *output)
{
    if (output->real_path && ftruncate(output->fd, 0) != 0)
        output->failure = errno;
}

void output_flush(Output *output, bool waits)
{
    GString *backlog = output->backlog;
    if (output->failure || !backlog->len)
        return;
    if (output->to.path)
        lseek(output->fd, 0, SEEK_END);
    ssize_t done = (ssize_t)backlog->len;
    if (!waits)
        done = stream_write_some(output->fd, backlog->str, backlog->len);
    else if (!stream_write_all(output->fd, backlog->str, backlog->len))
        done = -1;
    /* On a network file system, only closing a descriptor reports the error. */
    if (done < 0 || close(dup(output->fd)) != 0)
        output->failure = errno;
    output->written |= !output->failure;
    g_string_erase(backlog, 0, done);
}

void output_append(Output *output, const char *bytes, size_t size)
{
    if (!output->failure && output->backlog->len > (size_t)MOST_BACKLOG_MIB << 20)
        output->failure = ENOBUFS;
    if (!output->failure)
        g_string_append_len(output->backlog, bytes, (gssize)size);
    output_flush(output, false);
}

void output_replace(Output *output, const GString *text)
{
    if (!output->real_path) {
        output_append(output, text->str, text->len);
        return;
    }
    output->failure = replace_contents(&output->fd, output->real_path, text) ? 0 : errno;
    output->written |= !output->failure;
    output->has_told = false;
}
