/* The identifiers that frames and threads are matched and grouped by. Strings are newly allocated.
 */
#pragma once

#include "profile/catalog.h"

/* In full, for programs and for matching. A nameless frame is "module+0x…", of the frame itself
 * or of the function that it is in. */
char *symbol_of_frame(const Catalog *catalog, const Frame *frame);
char *symbol_of_function(const Catalog *catalog, const Frame *frame);

/* For display: without template arguments and parameters. */
char *symbol_shorten(const char *function);

/* The stack of the nearest frame with a name that is not libc's, from `stack` outward; or 0. */
uint32_t symbol_find_named(const Catalog *catalog, uint32_t stack);

/* Without a trailing number, so that "worker-1" and "worker-2" are one pool. Interned. */
const char *symbol_of_pool(const char *thread_name);

/* A pool's name, once a thread has joined it. The 3 of "python3" stays while all have it. */
static inline const char *symbol_of_both(const char *pool_name, const char *thread_name)
{
    return g_str_equal(pool_name, thread_name) ? pool_name : symbol_of_pool(thread_name);
}
