#include "sampler/capture/scan.h"

#include "sampler/capture/code.h"
#include "sampler/capture/frozen.h"
#include "sampler/capture/holders/locks.h"
#include "sampler/capture/look.h"
#include "sampler/capture/stop/stops.h"
#include "sampler/linux/clock.h"

/* With fewer long sleepers than this, reading them costs less than proving that none ran. */
enum {
    MIN_SKIPPED = 12,
    CLOCK_ATTEMPTS = 3
};

/* How long a thread is read at every pause after it has run. The process's clock learns of a
 * wake-up up to a scheduler tick late, which would hide the short runs of a thread that wakes now
 * and then. A new thread is watched too, since its creator may still name it. */
#define RECENT_NEW_NS (100 * NS_PER_MS)
#define RECENT_ONCE_NS NS_PER_SECOND
#define RECENT_OFTEN_NS (30 * NS_PER_SECOND)

/* When one long sleeper wakes, its pool's next is likely to. In a large pool that is worth reading
 * all of them only if it ran long enough for a pause to meet it. The clock finds the rest later. */
#define FULL_SCANS_NS NS_PER_SECOND
#define LEAST_SCANNED_RUN_NS (200 * NS_PER_US)

/* The kernel sums the process's clock over its threads at each reading, which takes milliseconds
 * for ten thousand. While no long sleeper has woken for a minute, the clock is read as often as
 * this share of a core allows, so the next to wake is noticed late by at most MAX_UNCHECKED_NS. */
#define QUIET_NS (60 * NS_PER_SECOND)
#define MAX_UNCHECKED_NS (100 * NS_PER_MS)
enum {
    CLOCK_RATION = 100,
    MIN_RATIONED = 500
};

typedef struct {
    int64_t sleepers_cpu_ns;
    int64_t woke_ns;
    int64_t scan_until_ns;
    int64_t unchecked_until_ns;
} Skipping;

DEFINE_STATE(Skipping, skipping_of, Process, until_exec, NULL)

/* The process's CPU time less that of its recent threads: the long sleepers', and the dead's. It
 * comes out too high if a recent thread is accounted between the readings. */
static int64_t read_sleepers_cpu(const Target *target, const Process *process)
{
    int64_t recent_ns = 0;
    for (guint i = 0; i < process->recent->len; i++) {
        Schedstat counters;
        if (!thread_read_counters(target, process->recent->pdata[i], &counters))
            return -1;
        recent_ns += counters.cpu_ns;
    }
    int64_t total_ns = clock_read(process->clock);
    return total_ns < 0 ? -1 : total_ns - recent_ns;
}

static void ration_clock(const Target *target, Process *process, guint sleepers, int64_t began_ns)
{
    bool is_quiet =
        !skipping_of(process)->woke_ns || target->now_ns - skipping_of(process)->woke_ns > QUIET_NS;
    if (is_quiet && sleepers >= MIN_RATIONED)
        skipping_of(process)->unchecked_until_ns =
            MIN(clock_ration_to(began_ns, CLOCK_RATION), began_ns + MAX_UNCHECKED_NS);
}

static bool can_skip_sleepers(const Target *target, Process *process)
{
    guint sleepers = process->threads->len - process->recent->len;
    if (!process->clock || sleepers < MIN_SKIPPED + 2 * process->recent->len ||
        target->now_ns < skipping_of(process)->scan_until_ns)
        return false;
    if (target->now_ns < skipping_of(process)->unchecked_until_ns)
        return true;
    if (sleepers >= MIN_RATIONED)
        freezer_wait_briefly(target->freezer);
    int64_t began_ns = clock_now();
    int64_t lowest_ns = INT64_MAX;
    for (int attempt = 0; attempt < CLOCK_ATTEMPTS; attempt++) {
        int64_t cpu_ns = read_sleepers_cpu(target, process);
        if (cpu_ns >= 0 && cpu_ns == skipping_of(process)->sleepers_cpu_ns) {
            ration_clock(target, process, sleepers, began_ns);
            return true;
        }
        lowest_ns = MIN(lowest_ns, cpu_ns);
    }
    skipping_of(process)->sleepers_cpu_ns = lowest_ns;
    return false;
}

static void note_waking(const Target *target, const Thread *thread, int64_t ran_ns)
{
    Skipping *skipping = skipping_of(thread->process);
    skipping->woke_ns = target->now_ns;
    skipping->unchecked_until_ns = 0;
    if (thread->was_running || ran_ns >= LEAST_SCANNED_RUN_NS ||
        thread->process->threads->len < MIN_RATIONED)
        skipping->scan_until_ns = target->now_ns + FULL_SCANS_NS;
}

/* A stop lets its thread's partners run, so the order turns about, or one would never be seen to
 * wait. Not while locks are watched: that loses holders whose waits are brief. */
static void look_at(Target *target, const Process *process, GPtrArray *threads)
{
    bool is_forward = target->serial % 2 || locks_are_watched(target, process);
    for (guint i = 0, count = threads->len; i < count; i++) {
        Thread *thread = threads->pdata[is_forward ? i : count - 1 - i];
        if (thread->gone || thread->looked_at == target->serial)
            continue;
        bool was_recent = thread->recent;
        int64_t cpu_ns = thread->counters.cpu_ns;
        int64_t seen_ns = look_at_thread(target, thread);
        if (seen_ns)
            stops_begin(target, thread, seen_ns);
        else if (thread->snapshot && thread->snapshot->state == 'D')
            stops_ask_after_fault(target, thread);
        else if (!thread->gone)
            stops_ask_for_link(target, thread);
        if (thread->ran && !was_recent)
            note_waking(target, thread, thread->counters.cpu_ns - cpu_ns);
        freezer_collect(target->freezer);
    }
}

void scan_process(Target *target, Process *process, bool every_thread)
{
    if (frozen_update(target, process)) {
        for (guint i = 0; i < process->threads->len; i++)
            ((Thread *)process->threads->pdata[i])->hints->read_again = true;
        every_thread = true;
    }
    if (process->threads->len) {
        code_refresh(target, process);
        bool skip = !every_thread && can_skip_sleepers(target, process);
        look_at(target, process, process->recent);
        if (!skip)
            look_at(target, process, process->threads);
    }
    if (!process_has_unknown_threads(process))
        return;
    freezer_wait_briefly(target->freezer);
    process_list_threads(target, process);
    if (process->ended)
        return;
    if (!process->mappings)
        code_refresh(target, process);
    look_at(target, process, process->recent);
    freezer_wait_briefly(target->freezer);
}

void scan_retire_sleepers(Target *target, Process *process)
{
    for (guint i = 0; i < process->recent->len; i++) {
        Thread *thread = process->recent->pdata[i];
        bool is_new = thread->stat.started_ns > target->boot_origin_ns - NS_PER_SECOND;
        int64_t recent_ns = thread->wakes > 1 ? RECENT_OFTEN_NS
                            : thread->wakes   ? RECENT_ONCE_NS
                            : is_new          ? RECENT_NEW_NS
                                              : 0;
        if (thread->gone || !thread->settled || thread->was_running ||
            target->now_ns - thread->ran_ns < recent_ns)
            continue;
        if (recent_ns && thread_read_stat(target, thread))
            thread_touch(thread, NULL);
        thread_set_recent(thread, false);
    }
}
