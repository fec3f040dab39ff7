/* Where the result goes. A file is opened before sampling, so that a bad name is found early, but
 * keeps its contents until there is something to put in their place. */
#pragma once

#include "report/formats/formats.h"
#include "report/text/text.h"

#include <sys/stat.h>

typedef struct {
    const char *path; /* NULL for a standard stream */
    int fd;
    int usual_fd;
    bool created;
    bool written;
    bool failed;
    bool abandoned; /* its reader, such as head, has had enough */
} Output;

/* `path` may be NULL for `usual_fd`, or "-" for standard output. */
bool output_open(Output *output, const char *path, int usual_fd, GError **error);

/* Fails if the format is binary and the output a terminal. */
bool output_check_format(const Output *output, const Format *format, GError **error);

/* If that fails it says so, prints the listing on a standard stream instead, and is false. */
bool output_write_report(Output *output, Profile *profile, const ReportOptions *options);

/* The same, but after what it wrote before. */
bool output_append_report(Output *output, Profile *profile, const ReportOptions *options);

/* For a result that can be made again, and so needs no fallback. */
Page output_new_page(const Output *output);
bool output_write_text(Output *output, const GString *text, GError **error);

/* Whether it is an ordinary file that was named, and so ours to empty. */
bool output_is_own_file(const Output *output);
bool output_empty(const Output *output);

/* Whether it is that ordinary file. */
bool output_is_file(const Output *output, const struct stat *file);

/* Removes a file that it created and never wrote. */
void output_close(Output *output);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Output, output_close)

/* One line on standard error, made harmless. */
void output_message(const char *format, ...) G_GNUC_PRINTF(1, 2);

bool output_write_all(int fd, const char *bytes, size_t size);

/* Whatever the result shows, and wherever it goes. */
void output_tell_harm(const Catalog *catalog);
