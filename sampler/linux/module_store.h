/* Opens the files that processes have mapped, once for all of them.
 *
 * A path proves nothing: the file may have been replaced since it was mapped, or be another one
 * in our mount namespace. So whatever is opened is checked against the mapping. */
#pragma once

#include "sampler/linux/procfs.h"
#include "symbolize/module.h"

/* One line of /proc/PID/maps. */
typedef struct {
    uint64_t start;
    uint64_t end;
    uint64_t offset;
    uint64_t device;
    uint64_t inode;
    const char *permissions;
    const char *path; /* "" if anonymous */
} MapsLine;

static inline bool maps_line_is_code(const MapsLine *line)
{
    return line->permissions[2] == 'x';
}

static inline bool maps_lines_share_file(const MapsLine *a, const MapsLine *b)
{
    return a->inode == b->inode && a->device == b->device && (a->inode || a == b);
}

/* The load bias, if `line` maps a part of the module. */
bool maps_line_find_bias(const MapsLine *line, const Module *module, uint64_t *bias);

typedef struct ModuleStore ModuleStore;

ModuleStore *module_store_new(void);
void module_store_free(ModuleStore *store);

/* The module behind `line`, one of the MapsLine in `lines`; NULL if it is not ELF. */
const Module *module_store_open(ModuleStore *store, Task task, const GArray *lines,
                                const MapsLine *line);
