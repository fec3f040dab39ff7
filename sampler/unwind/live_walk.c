#include "sampler/unwind/live_walk.h"

#include "sampler/guard.h"
#include "sampler/unwind/search_table.h"

#include <libunwind-ptrace.h>

/* Each frame costs system calls while the whole process waits. Deeper stacks are walked from
 * their copy. */
enum {
    MAX_LIVE_FRAMES = 256,
    MAX_LIVE_READS = 50000, /* a garbled expression may loop for ever */
    CACHED_RULES = 1024
};

struct LiveWalker {
    unw_addr_space_t space;
};

/* The accessors' one argument is libunwind-ptrace's own. */
static _Thread_local const Mappings *walked_mappings;
static _Thread_local Task walked_task;
static _Thread_local unsigned reads;

static int find_proc_info(unw_addr_space_t space, unw_word_t ip, unw_proc_info_t *info,
                          int need_unwind_info, void *argument)
{
    const CodeRegion *region = mappings_find_code(walked_mappings, ip);
    return search_table_find(region ? region->module : NULL, region ? region->bias : 0, space, ip,
                             info, need_unwind_info, argument);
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
    if (write || reads++ > MAX_LIVE_READS ||
        !guard_enter(GUARD_MEMORY, walked_task.pid, walked_task.tid))
        return -UNW_EINVAL;
    int result = _UPT_access_mem(space, address, value, write, argument);
    guard_leave();
    return result;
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
    walked_task = task;
    reads = 0;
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
