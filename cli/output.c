#include "cli/output.h"

#include "profile/error.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
    LEAST_WIDTH = 80,
    MOST_WIDTH = 200
};

bool output_write_all(int fd, const char *bytes, size_t size)
{
    while (size) {
        ssize_t written = write(fd, bytes, size);
        /* A launched command shares the stream, and may have made it non-blocking. */
        if (written < 0 && errno == EAGAIN)
            poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, -1);
        else if (written < 0 && errno != EINTR)
            return false;
        bytes += MAX(written, 0);
        size -= MAX(written, 0);
    }
    return true;
}

void output_message(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *clean = text_clean(text);
    g_autofree char *line = g_strdup_printf("stackpause: %s\n", clean);
    output_write_all(STDERR_FILENO, line, strlen(line));
}

void output_tell_harm(const Catalog *catalog)
{
    for (uint32_t id = 1; id <= catalog_count(catalog, TABLE_NOTES); id++) {
        if (strcmp(catalog_note(catalog, id)->topic, "harm") == 0)
            output_message("%s", catalog_note(catalog, id)->text);
    }
}

bool output_open(Output *output, const char *path, int usual_fd, GError **error)
{
    *output = (Output){.fd = path ? STDOUT_FILENO : usual_fd, .usual_fd = usual_fd};
    if (!path || strcmp(path, "-") == 0)
        return true;
    const int flags = O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY;
    output->fd = open(path, flags | O_EXCL, 0666);
    output->created = output->fd >= 0;
    if (!output->created)
        output->fd = open(path, flags, 0666);
    if (output->fd < 0)
        return FAIL(error, ERROR_FAILED, "cannot write %s: %s; %s", path, g_strerror(errno),
                    errno == ENOENT ? "create its folder first" : "give another file");
    output->path = path;
    return true;
}

bool output_check_format(const Output *output, const Format *format, GError **error)
{
    return !format->is_binary || !isatty(output->fd) ||
           FAIL(error, ERROR_USAGE,
                "%s is a binary format, and this is a terminal; add -o profile%s", format->name,
                format->extensions[0]);
}

void output_close(Output *output)
{
    if (!output->path)
        return;
    if (output->created && !output->written)
        unlink(output->path);
    close(output->fd);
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

bool output_is_own_file(const Output *output)
{
    struct stat file;
    /* /dev/stdout and its like lead to a file that others write too. */
    return output->path && !g_str_has_prefix(output->path, "/dev/std") &&
           !g_str_has_prefix(output->path, "/dev/fd/") && fstat(output->fd, &file) == 0 &&
           S_ISREG(file.st_mode);
}

bool output_empty(const Output *output)
{
    return !output_is_own_file(output) || ftruncate(output->fd, 0) == 0;
}

bool output_is_file(const Output *output, const struct stat *file)
{
    struct stat own;
    return fstat(output->fd, &own) == 0 && S_ISREG(own.st_mode) && own.st_dev == file->st_dev &&
           own.st_ino == file->st_ino;
}

static bool write_text(const Output *output, const GString *text, bool append)
{
    if (!append && !output_empty(output))
        return false;
    if (output->path)
        lseek(output->fd, 0, SEEK_END);
    /* On a network file system, only closing a descriptor reports the error. */
    return output_write_all(output->fd, text->str, text->len) && close(dup(output->fd)) == 0;
}

bool output_write_text(Output *output, const GString *text, GError **error)
{
    output->written = write_text(output, text, false) || errno == EPIPE;
    return output->written || FAIL(error, ERROR_FAILED, "cannot write %s: %s; give -o another file",
                                   output->path ? output->path : "the output", g_strerror(errno));
}

static bool write_to(const Output *output, Profile *profile, const ReportOptions *options,
                     bool append)
{
    Page page = output_new_page(output);
    g_autoptr(GString) text = page.text;
    report_write(&page, profile, options);
    return write_text(output, text, append);
}

static void write_listing_instead(const Output *output, Profile *profile,
                                  const ReportOptions *options)
{
    ReportOptions listing = *options;
    listing.format = report_formats;
    Output stream = {.fd = output->path ? output->usual_fd
                                        : STDOUT_FILENO + STDERR_FILENO - output->fd};
    if (!write_to(&stream, profile, &listing, true) && stream.fd != STDERR_FILENO)
        write_to(&(Output){.fd = STDERR_FILENO}, profile, &listing, true);
}

static bool deliver(Output *output, Profile *profile, const ReportOptions *options, bool append)
{
    /* Nothing is added after a part that may be half written. */
    if (!(append && output->failed)) {
        output->failed = !write_to(output, profile, options, append);
        output->written |= !output->failed;
        if (output->failed && errno == EPIPE && !output->path) {
            output->failed = false;
            output->abandoned = true;
        }
        if (output->failed)
            output_message("cannot write %s: %s; here is the listing instead",
                           output->path ? output->path : "the output", g_strerror(errno));
    }
    if (output->failed)
        write_listing_instead(output, profile, options);
    return !output->failed;
}

bool output_write_report(Output *output, Profile *profile, const ReportOptions *options)
{
    return deliver(output, profile, options, false);
}

bool output_append_report(Output *output, Profile *profile, const ReportOptions *options)
{
    return deliver(output, profile, options, output->written || output->failed);
}
