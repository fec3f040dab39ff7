/* Writes to descriptors whose readers may stall.
 *
 * The sampler takes its signals through the front, so none would end a write that blocks. Its
 * writes therefore come in short tries. Without a front they are ordinary ones. */
#pragma once

#include <glib.h>
#include <stdbool.h>

enum {
    STREAM_PATIENCE_SECONDS = 3
};

/* Stands in for standard streams that are closed, so that no file of ours gets their numbers. A
 * launched command still finds them closed. */
void stream_reserve_standard(void);

/* What the reader takes now, which may be nothing; or -1. */
ssize_t stream_write_some(int fd, const char *bytes, size_t size);

/* Fails with ETIMEDOUT if we are in a hurry, and the reader has outlasted our patience. */
bool stream_write_all(int fd, const char *bytes, size_t size);

/* Adds a reason to hurry, or with -1 takes one away. For any thread. */
void stream_hurry(int reasons);
