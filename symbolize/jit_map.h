/* Names generated code from the perf-PID.map file that its runtime writes. */
#pragma once

#include <glib.h>
#include <stdint.h>
#include <sys/types.h>

typedef struct JitMap JitMap;

/* The file need not exist yet. One last written before `started` (seconds since the epoch) was
 * left by an earlier process with that pid, and is ignored. So is one that is neither `owner`'s
 * nor root's. */
JitMap *jit_map_new(const char *path, int64_t started, uid_t owner);
void jit_map_free(JitMap *map);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(JitMap, jit_map_free)

/* Reads what was appended or rewritten since the last call. Costs one stat() when nothing was.
 * Keeps what it has when the file is gone. */
void jit_map_refresh(JitMap *map);

/* The latest entry that covers `address`, or NULL. Valid until the next refresh. */
const char *jit_map_find(const JitMap *map, uint64_t address);
