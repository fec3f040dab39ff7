/* One place that a result or a recording goes to. A file is opened before sampling, so that a bad
 * name is found early, but keeps its contents until there is something to put in their place. */
#pragma once

#include "cli/settings.h"

#include <sys/stat.h>

typedef struct {
    Destination to;  /* its path is NULL for a standard stream */
    char *real_path; /* of an ordinary file that was named, and so is ours to replace; or NULL */
    struct Series *series; /* for an -o with %t; its owner frees it */
    int fd;
    GString *backlog; /* what its reader has not taken yet */
    int failure;      /* an errno; nothing is added after a part that may be half written */
    bool created;
    bool written;
    bool has_told; /* of the failure */
} Output;

/* The path may be NULL for `usual_fd`, or "-" for standard output. */
bool output_open(Output *output, Destination to, int usual_fd, GError **error);

/* Removes a file that it created and never wrote. */
void output_close(Output *output);

Page output_new_page(const Output *output);

/* These set `failure`, and do not wait for a reader during sampling. */

void output_empty(Output *output);
void output_append(Output *output, const char *bytes, size_t size);

/* A stream cannot be replaced, so there it appends. */
void output_replace(Output *output, const GString *text);

/* Passes on the backlog: all of it if it `waits`. */
void output_flush(Output *output, bool waits);

/* Says once why it failed, and adds the `sequel`. */
void output_tell_failure(Output *output, const char *sequel);

/* Whether it is that ordinary file. */
bool output_is_file(const Output *output, const struct stat *file);
bool output_is_same_file(const Output *output, const Output *other);

/* One line on standard error, made harmless. */
void output_message(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Whatever the result shows, and wherever it goes. */
void output_tell_harm(const Catalog *catalog);
