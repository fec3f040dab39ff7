/* What frames, threads and samples are called in output. All results are newly allocated. */
#pragma once

#include "profile/catalog.h"

/* In full, for programs and for matching. A nameless frame is "module+0x…", of the frame itself
 * or of the function that it is in. */
char *name_frame(const Catalog *catalog, const Frame *frame);
char *name_function(const Catalog *catalog, const Frame *frame);

/* For display: without template arguments and parameters. */
char *name_shorten(const char *function);

/* "function file.c:12" within `width` columns. The line is the last thing to be cut. */
char *name_location(const Catalog *catalog, const Frame *frame, int width);

/* The same for a site; a nameless one also shows its nearest named caller. */
char *name_site(const Catalog *catalog, const Sample *sample, int width);

/* The stack of the nearest frame with a name that is not libc's, from `stack` outward; or 0. */
uint32_t name_find_named(const Catalog *catalog, uint32_t stack);

/* "S lock", "D I/O disk". */
char *name_state(const Sample *sample, char state);

/* "mutex log_mu", "fdatasync ./app.log", "in memcpy"; "" if there is nothing to say. */
char *name_object(const Sample *sample);

/* Without a trailing number, so that "worker-1" and "worker-2" are one pool. */
char *name_pool(const char *thread_name);

/* A few words on why a stack is cut or missing. Static. */
const char *name_stack_end(StackEnd end);
