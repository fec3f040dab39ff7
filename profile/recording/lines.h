/* Splits a file into lines, inflating it first if it is gzip data. It may be a pipe. */
#pragma once

#include "profile/error.h"

typedef struct {
    const char *text; /* without its line end; NULL after the last line */
    size_t length;
    bool is_whole; /* a line end followed it */
} Line;

typedef struct LineReader LineReader;

LineReader *line_reader_new(int fd);
void line_reader_free(LineReader *reader);

/* The line is valid until the next call. An error's message names only the cause. */
bool line_reader_next(LineReader *reader, Line *line, GError **error);

/* After the last line: whether gzip data ended before its checksum. */
bool line_reader_was_cut(const LineReader *reader);
