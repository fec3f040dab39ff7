#include "report/analysis/idle.h"

bool idle_is_parking(const Sample *sample)
{
    return sample->wait_class == CLASS_SYNC || sample->kind == KIND_SERVICE;
}

bool idle_is_timer_or_event(const Sample *sample)
{
    if (sample->flags & SAMPLE_ACTIVE_RULE)
        return false;
    return sample->wait_class == CLASS_SYNC || sample->wait_class == CLASS_SLEEP ||
           (sample->wait_class == CLASS_IO && sample->flags & SAMPLE_AWAITS_INPUT);
}

IdleTest idle_test(const Catalog *catalog, const Cell *cell)
{
    const Sample *sample = catalog_sample(catalog, cell->sample);
    if (sample->flags & SAMPLE_DELEGATED ||
        (sample->wait_class == CLASS_JOIN && sample->kind == KIND_THREAD))
        return IDLE_AS_JOIN;
    if (sample->flags & SAMPLE_IDLE_RULE)
        return IDLE_BY_RULE;
    if (!idle_is_timer_or_event(sample))
        return IDLE_NEVER;
    /* A timed wait in the thread's entry function is between jobs. Deeper down it may be a retry,
     * or a lock with a timeout. */
    uint32_t caller = catalog_stack(catalog, sample->site)->parent;
    while (caller && catalog_innermost_frame(catalog, caller)->flags & FRAME_RUNTIME)
        caller = catalog_stack(catalog, caller)->parent;
    bool is_timed = sample->wait_class == CLASS_SLEEP || sample->flags & SAMPLE_TIMED;
    bool is_main = catalog_thread(catalog, cell->thread)->tid ==
                   catalog_process_of(catalog, cell->thread)->pid;
    return is_timed && !caller && !is_main && sample->end == STACK_COMPLETE ? IDLE_IF_TICKING
                                                                            : IDLE_IF_STILL;
}

/* A thread that we saw start takes a pause or two to reach its wait. */
int idle_first_wakes(const ThreadInfo *thread)
{
    return thread->started_ns > -NS_PER_SECOND / 10 ? 3 : 1;
}

static bool hardly_ran(const Profile *profile, uint32_t thread, bool may_tick)
{
    const ThreadTotals *totals = profile_thread(profile, thread);
    uint32_t run = catalog_process_of(profile->catalog, thread)->run;
    int64_t wall_ns = g_array_index(profile->runs, RunTotals, run).wall_ns;
    double seen_ns = (double)totals->observed_ns;
    bool ticks = may_tick && (double)totals->usage.cpu_ns <= IDLE_TICKING_CPU_SHARE * seen_ns;
    double allowed =
        idle_first_wakes(catalog_thread(profile->catalog, thread)) +
        (ticks ? IDLE_TICKS_PER_SECOND : IDLE_WAKES_PER_SECOND) * (seen_ns / NS_PER_SECOND);
    /* A seat is empty whenever the random choice passes its kind of task over. */
    bool is_known = catalog_thread(profile->catalog, thread)->tasks > 1 ||
                    totals->observed_ns >= MIN(wall_ns / 2, IDLE_SETTLED_NS);
    return is_known && (double)totals->wakes <= allowed && 2 * totals->wakes < totals->samples;
}

Standing idle_judge(const Profile *profile, const Cell *cell)
{
    IdleTest test = idle_test(profile->catalog, cell);
    if (test == IDLE_AS_JOIN)
        return STANDING_JOIN;
    if (test == IDLE_NEVER || cell->held_ns ||
        (double)cell->awaited_ns > IDLE_MOST_AWAITED * (double)cell->ns)
        return STANDING_RANKED;
    if (test == IDLE_BY_RULE)
        return STANDING_KNOWN_IDLE;
    double seen_ns = (double)profile_thread(profile, cell->thread)->observed_ns *
                     thread_weight(catalog_thread(profile->catalog, cell->thread));
    bool may_tick = test == IDLE_IF_TICKING && (double)cell->ns >= IDLE_LEAST_TICKING * seen_ns;
    return hardly_ran(profile, cell->thread, may_tick) ? STANDING_NOT_RUN : STANDING_RANKED;
}
