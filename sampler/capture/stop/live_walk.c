#include "sampler/capture/stop/live_walk.h"

#include "sampler/linux/clock.h"

#include <libunwind-ptrace.h>

/* Exported for libunwind-ptrace, but in no header. */
#define search_unwind_table UNW_OBJ(dwarf_search_unwind_table)
extern int search_unwind_table(unw_addr_space_t, unw_word_t, unw_dyn_info_t *, unw_proc_info_t *,
                               int, void *);

/* Each frame costs system calls while the whole process waits. Deeper stacks are walked from
 * their copy. */
enum {
    MAX_LIVE_FRAMES = 256,
    CACHED_RULES = 1024
};

/* A garbled expression may loop for ever. */
#define MAX_WALK_NS (5 * NS_PER_MS)

struct LiveWalker {
    unw_addr_space_t space;
};

/* The accessors' one argument is libunwind-ptrace's own. */
static _Thread_local const Mappings *walked_mappings;
static _Thread_local int64_t deadline_ns;

/* libunwind-ptrace's own search for the table fails on files linked by lld, on deleted files and
 * in the vdso. This never gives -UNW_ENOINFO, upon which libunwind would guess. Nor does it touch
 * the mapped file: libunwind has blocked the SIGBUS that a truncated one would raise. */
static int find_proc_info(unw_addr_space_t space, unw_word_t ip, unw_proc_info_t *info,
                          int need_unwind_info, void *argument)
{
    const CodeRegion *region = mappings_find_code(walked_mappings, ip);
    if (!region || !region->module)
        return -UNW_EBADFRAME;
    UnwindIndex index = module_unwind_index(region->module);
    unw_dyn_info_t table = {
        .start_ip = ip,
        .end_ip = ip + 1,
        .format = UNW_INFO_FORMAT_REMOTE_TABLE,
        .u.rti = {.segbase = region->bias + index.header,
                  .table_data = region->bias + index.entries,
                  .table_len = index.count * (UNWIND_INDEX_ENTRY_SIZE / sizeof(unw_word_t))},
    };
    int result = index.count
                     ? search_unwind_table(space, ip, &table, info, need_unwind_info, argument)
                     : -UNW_ENOINFO;
    return result == -UNW_ENOINFO ? -UNW_EBADFRAME : result;
}

static int no_dynamic_info(unw_addr_space_t space, unw_word_t *address, void *argument)
{
    (void)space, (void)argument;
    *address = 0;
    return -UNW_ENOINFO;
}

static void keep_unwind_info(unw_addr_space_t space, unw_proc_info_t *info, void *argument)
{
    (void)space, (void)info, (void)argument;
}

static int read_only_memory(unw_addr_space_t space, unw_word_t address, unw_word_t *value,
                            int write, void *argument)
{
    if (write || clock_now() > deadline_ns)
        return -UNW_EINVAL;
    return _UPT_access_mem(space, address, value, write, argument);
}

LiveWalker *live_walker_new(void)
{
    unw_accessors_t accessors = _UPT_accessors;
    accessors.find_proc_info = find_proc_info;
    accessors.put_unwind_info = keep_unwind_info;
    accessors.get_dyn_info_list_addr = no_dynamic_info;
    accessors.access_mem = read_only_memory;
    LiveWalker *walker = g_new0(LiveWalker, 1);
    walker->space = unw_create_addr_space(&accessors, 0);
    unw_set_caching_policy(walker->space, UNW_CACHE_GLOBAL);
    unw_set_cache_size(walker->space, CACHED_RULES, 0);
    return walker;
}

void live_walker_free(LiveWalker *walker)
{
    unw_destroy_addr_space(walker->space);
    g_free(walker);
}

GArray *live_walk(LiveWalker *walker, Task task, const Mappings *mappings)
{
    walked_mappings = mappings;
    deadline_ns = clock_now() + MAX_WALK_NS;
    void *thread = _UPT_create(task.tid);
    GArray *addresses = g_array_new(false, false, sizeof(uint64_t));
    unw_cursor_t cursor;
    int result = unw_init_remote(&cursor, walker->space, thread) == 0 ? 1 : -1;
    while (result > 0 && addresses->len < MAX_LIVE_FRAMES) {
        unw_word_t ip = 0;
        unw_get_reg(&cursor, UNW_REG_IP, &ip);
        g_array_append_val(addresses, ip);
        result = unw_step(&cursor);
    }
    _UPT_destroy(thread);
    if (result != 0)
        g_clear_pointer(&addresses, g_array_unref);
    return addresses;
}
