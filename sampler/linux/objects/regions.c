#include "sampler/linux/objects/regions.h"

#include "sampler/linux/errand.h"
#include "sampler/linux/guard.h"
#include "sampler/linux/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

/* The argument of PROCMAP_QUERY, which older headers lack. */
typedef struct {
    uint64_t size;
    uint64_t flags;
    uint64_t address;
    uint64_t about_mapping[7];
    uint32_t name_size;
    uint32_t build_id_size;
    uint64_t name;
    uint64_t build_id;
} Query;

#define QUERY_MAPPING _IOWR('f', 17, Query)

void regions_clear(Regions *regions)
{
    proc_file_close(&regions->maps);
    g_clear_pointer(&regions->listings[0], g_free);
    g_clear_pointer(&regions->listings[1], g_free);
}

static int open_guarded(Task task, const char *name)
{
    char path[PROC_PATH_MAX];
    procfs_path(path, task, name);
    if (errand_is_needed(task.pid) || !guard_enter(GUARD_MEMORY, task.pid))
        return -1;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    guard_leave();
    return fd;
}

/* A kernel that knows the request refuses this one for its size. */
bool regions_can_be_asked(void)
{
    static int takes = -1;
    if (takes < 0) {
        int fd = open("/proc/self/maps", O_RDONLY | O_CLOEXEC);
        takes = ioctl(fd, QUERY_MAPPING, &(Query){0}) != 0 && errno == EINVAL;
        if (fd >= 0)
            close(fd);
    }
    return takes;
}

void regions_prepare(Regions *regions, Task task)
{
    if (regions->maps.fd_plus_one || !regions_can_be_asked())
        return;
    int fd = open_guarded(task, "maps");
    if (fd >= 0 && procfs_take_descriptor())
        regions->maps.fd_plus_one = fd + 1;
    else if (fd >= 0)
        close(fd);
}

char *regions_ask(const Regions *regions, Task task, uint64_t address)
{
    char name[PATH_MAX];
    Query query = {sizeof query, .address = address, .name_size = sizeof name,
                   .name = (uintptr_t)name};
    if (!regions->maps.fd_plus_one || errand_is_needed(task.pid) ||
        !guard_enter(GUARD_MEMORY, task.pid))
        return NULL;
    int failed = ioctl(regions->maps.fd_plus_one - 1, QUERY_MAPPING, &query);
    guard_leave();
    return failed ? NULL : g_strndup(name, query.name_size);
}

static char *find_in_listing(const char *listing, uint64_t address)
{
    enum {
        FIELDS = 6
    };
    for (const char *line = listing; line && *line; line += strcspn(line, "\n"), line += !!*line) {
        char *at, *fields[FIELDS];
        uint64_t start = strtoull(line, &at, 16);
        if (address < start || address >= strtoull(at + !!*at, NULL, 16))
            continue;
        g_autofree char *copy = g_strndup(line, strcspn(line, "\n"));
        return g_strdup(procfs_split(copy, fields, FIELDS) == FIELDS ? fields[FIELDS - 1] : "");
    }
    return NULL;
}

char *regions_look_up(Regions *regions, Task task, uint64_t address)
{
    int64_t began_ns = clock_now();
    if (ration_allows(&regions->ration)) {
        char *listing = memory_read_file(task, "maps");
        g_free(regions->listings[1]);
        regions->listings[1] = regions->listings[0];
        regions->listings[0] = listing;
        ration_charge(&regions->ration, began_ns, USUAL_RATION);
    }
    g_autofree char *name = find_in_listing(regions->listings[0], address);
    g_autofree char *before = find_in_listing(regions->listings[1], address);
    return g_strcmp0(name, before) == 0 ? g_steal_pointer(&name) : NULL;
}

bool regions_lack_page(Task task, uint64_t address)
{
    const uint64_t present = UINT64_C(1) << 63;
    uint64_t entry = present;
    int fd = open_guarded(task, "pagemap");
    if (fd < 0)
        return false;
    if (guard_enter(GUARD_MEMORY, task.pid)) {
        if (pread(fd, &entry, sizeof entry, (off_t)(address / getpagesize() * sizeof entry)) < 0)
            entry = present;
        guard_leave();
    }
    close(fd);
    return !(entry & present);
}
