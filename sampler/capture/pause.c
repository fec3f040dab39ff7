#include "sampler/capture/pause.h"

#include "sampler/capture/brief_work.h"
#include "sampler/capture/children.h"
#include "sampler/capture/code.h"
#include "sampler/capture/holders/holders.h"
#include "sampler/capture/look.h"
#include "sampler/capture/news.h"
#include "sampler/capture/objects/starts.h"
#include "sampler/capture/recruits.h"
#include "sampler/capture/scan.h"
#include "sampler/capture/seats.h"
#include "sampler/capture/stop/stops.h"
#include "sampler/linux/clock.h"

#include <sched.h>

/* A process that keeps swapping its code is read again this often before its stacks are cut. */
enum {
    MAX_ROUNDS = 3
};

static void take_snapshots(Target *target)
{
    bool hinted = atomic_exchange(&target->hinted, false);
    guint scanned = 0;
    recruits_find(target);
    stops_prepare(target);
    for (int pass = 0; pass < 2; pass++) {
        for (; scanned < target->processes->len; scanned++) {
            Process *process = target->processes->pdata[scanned];
            scan_process(target, process, hinted);
            children_find(target, process);
        }
        if (pass == 0)
            children_find_others(target);
    }
    stops_finish(target);
    for (guint i = 0; i < target->processes->len; i++) {
        Process *process = target->processes->pdata[i];
        for (int round = 1; !code_verify_snapshots(target, process) && round < MAX_ROUNDS;
             round++) {
            for (guint t = 0; t < process->threads->len; t++)
                ((Thread *)process->threads->pdata[t])->looked_at = 0;
            scan_process(target, process, true);
            children_find(target, process); /* it may have forked, and now sleep for good */
            stops_finish(target);
        }
    }
}

static void end_process(Target *target, Process *process)
{
    brief_work_end_process(target, process);
    starts_end_process(target, process);
}

Batch *pause_take(Target *target, Thread *ambushed)
{
    target->serial++;
    const Backlog *backlog = target->options.backlog;
    target->before_ns = target->now_ns ?: backlog ? backlog->taken_ns : 0;
    target->now_ns = clock_now();
    target->cpu = sched_getcpu();
    target->waited_ns = 0;
    if (ambushed)
        look_at_ambushed(target, ambushed);
    take_snapshots(target);
    target_remove_ended(target, end_process);
    for (guint p = 0; p < target->processes->len; p++) {
        scan_retire_sleepers(target, target->processes->pdata[p]);
        news_announce(target, target->processes->pdata[p]);
        seats_update(target, target->processes->pdata[p]);
    }
    holders_update(target);
    starts_update(target);
    for (guint p = 0; p < target->processes->len; p++) {
        brief_work_update(target, target->processes->pdata[p]);
        news_hand_over(target, target->processes->pdata[p]);
        process_sweep(target->processes->pdata[p]);
    }
    target->after_gap = false;
    if (!target->announced)
        return NULL;
    Batch *batch = target->batch;
    target->batch = batch_new();
    return batch;
}
