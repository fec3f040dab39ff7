/* Steps a thread through its instructions, and at each one walks its stack in both ways.
 *
 * Usage: single_step PID TID STEPS. Each line has the walk of the copy, innermost first, as JSON:
 * `names`, `addresses` and `is_cut`; and `live`, the addresses from libunwind, or null. */
#include "sampler/capture/stack_copy.h"
#include "sampler/capture/stop/live_walk.h"
#include "sampler/linux/maps.h"
#include "sampler/resolve/unwind/walk.h"

#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

static json_t *live_to_json(const GArray *addresses)
{
    json_t *list = addresses ? json_array() : json_null();
    for (guint i = 0; addresses && i < addresses->len; i++)
        json_array_append_new(list, json_integer(g_array_index(addresses, json_int_t, i)));
    return list;
}

static void print_walks(const Snapshot *snapshot, AddressCache *cache, LiveWalker *walker)
{
    g_autoptr(GArray) frames = g_array_new(false, false, sizeof(WalkFrame));
    StackEnd end = walk_snapshot(cache, snapshot, frames, &(bool){false});
    json_t *names = json_array(), *addresses = json_array();
    for (guint i = 0; i < frames->len; i++) {
        const WalkFrame *frame = &g_array_index(frames, WalkFrame, i);
        const char *name = frame->facts ? frame->facts->name : NULL;
        json_array_append_new(names, json_string(name ? name : "?"));
        json_array_append_new(addresses, json_integer((json_int_t)frame->pc));
    }
    g_autoptr(GArray) live = snapshot->is_32_bit || !RULES_HOLD_EVERYWHERE
                                 ? NULL
                                 : live_walk(walker, snapshot->task, snapshot->mappings);
    json_auto_t *line = json_pack("{so so sb so}", "names", names, "addresses", addresses, "is_cut",
                                  end != STACK_COMPLETE, "live", live_to_json(live));
    json_dumpf(line, stdout, 0);
    putchar('\n');
}

static bool await_registers(Task task, Registers *registers)
{
    Trap trap;
    if (waitpid(task.tid, NULL, __WALL) < 0 || !trap_read(task.tid, &trap))
        return false;
    *registers = trap.registers;
    return true;
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return EXIT_FAILURE;
    Task task = {(int)strtol(argv[1], NULL, 10), (int)strtol(argv[2], NULL, 10)};
    ModuleStore *modules = module_store_new();
    Mappings *mappings = mappings_read(task, modules);
    Symbolizer *symbolizer = symbolizer_new(&(SymbolizerOptions){0});
    AddressCache *cache = address_cache_new(symbolizer);
    LiveWalker *walker = live_walker_new();
    StackHints *hints = g_atomic_rc_box_new0(StackHints);

    Registers registers;
    bool is_stopped = mappings && ptrace(PTRACE_SEIZE, task.tid, NULL, NULL) == 0 &&
                      ptrace(PTRACE_INTERRUPT, task.tid, NULL, NULL) == 0 &&
                      await_registers(task, &registers);
    for (long left = strtol(argv[3], NULL, 10); is_stopped && left > 0; left--) {
        g_autoptr(Snapshot) snapshot = snapshot_new(task, mappings, hints, 'R');
        stack_copy_take(snapshot, &registers);
        print_walks(snapshot, cache, walker);
        is_stopped = ptrace(PTRACE_SINGLESTEP, task.tid, NULL, NULL) == 0 &&
                     await_registers(task, &registers);
    }
    if (!is_stopped || ptrace(PTRACE_DETACH, task.tid, NULL, NULL) != 0) {
        perror("single_step");
        is_stopped = false;
    }
    g_atomic_rc_box_release(hints);
    live_walker_free(walker);
    address_cache_free(cache);
    symbolizer_free(symbolizer);
    mappings_unref(mappings);
    module_store_free(modules);
    return is_stopped ? EXIT_SUCCESS : EXIT_FAILURE;
}
