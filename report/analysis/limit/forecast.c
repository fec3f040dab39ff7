/* Removing a cause shortens only the phase that it was part of: the time from its start until all
 * the jobs that ran beside it have ended. That phase then takes as long as the longest of
 *
 *   - what is left of it without the cause,
 *   - any other stage's work in it,
 *   - all other jobs, in as many slots as were seen, and
 *   - all other running, on the cores that there are. */
#include "report/analysis/limit/forecast.h"

#include "report/analysis/budget.h"

typedef struct {
    const Limit *limit;
    const Profile *profile;
    const Stage *removed; /* or NULL */
    GHashTable *sped_up;  /* of Member; or NULL */
    int64_t start_ns;
    int64_t end_ns;
} Phase;

/* A parent that waits is there all along, and holds no slot. */
static bool is_job(const Member *member)
{
    return 2 * (double)member->busy_ns >
           (double)(member->end_ns - member->start_ns) * member->heads;
}

/* Nothing waits for a job that outlives the command, for a parent that polls, or for a thread that
 * only ticks. But beside a stage that sleeps, such a thread may be another stage. */
static bool is_bystander(const Phase *phase, const Member *member)
{
    const Catalog *catalog = phase->profile->catalog;
    const ProcessInfo *process = catalog_process_of(catalog, member->thread);
    const Stage *removed = phase->removed;
    double asleep = ratio(member->sleep_ns, member->busy_ns);
    if (process->outlived || (stage_grows_on_demand(member->stage) &&
                              !(phase->sped_up && g_hash_table_contains(phase->sped_up, member))))
        return true;
    if (member->hindered_ns || member->wakes <= 3 || member->end_ns < phase->profile->end_ns)
        return false;
    if (removed && catalog_process_of(catalog, removed->sum.thread)->parent == process->pid)
        return asleep > 0.5;
    return asleep > 0.9 && member->path_ns < member->busy_ns / 10 &&
           !(removed && removed->sum.sleep_ns > removed->sum.busy_ns / 2);
}

static double share_in_phase(const Phase *phase, const Member *member)
{
    if (member->stage == phase->removed || is_bystander(phase, member))
        return 0;
    int64_t ns = MIN(member->end_ns, phase->end_ns) - MAX(member->start_ns, phase->start_ns);
    return ratio(MAX(ns, 0), member->end_ns - member->start_ns);
}

/* Time in the queue for a CPU would go, unless other programs cause it. */
static double work_of(const Phase *phase, const Member *member)
{
    bool stays = phase->limit->shortage == SHORTAGE_CROWDED;
    return share_in_phase(phase, member) * (double)(member->busy_ns - !stays * member->queued_ns);
}

/* Gives the phase's jobs. */
static GPtrArray *extend_phase(Phase *phase)
{
    GPtrArray *jobs = g_ptr_array_new();
    FOR_EACH (const Stage, stage, phase->limit->stages->all) {
        FOR_EACH (Member, member, stage->members) {
            if (is_job(member) && member->end_ns > phase->start_ns && !is_bystander(phase, member))
                g_ptr_array_add(jobs, member);
        }
    }
    g_ptr_array_sort(jobs, members_compare_starts);
    guint count = 0;
    for (; count < jobs->len && ((Member *)jobs->pdata[count])->start_ns < phase->end_ns; count++)
        phase->end_ns = MAX(phase->end_ns, ((Member *)jobs->pdata[count])->end_ns);
    g_ptr_array_set_size(jobs, (int)count);
    return jobs;
}

static double load_in_phase(const Phase *phase, const Stage *stage)
{
    double sum_ns = 0, longest_ns = 0;
    FOR_EACH (const Member, member, stage->members) {
        if (phase->sped_up && g_hash_table_contains(phase->sped_up, member))
            continue;
        sum_ns += work_of(phase, member);
        longest_ns = MAX(longest_ns, work_of(phase, member) / MAX(member->heads, 1));
    }
    return MAX(longest_ns, ratio(sum_ns, stage->width));
}

/* If the path went on while this stage was still at work, it does not wait for the stage there. The
 * stage may then have until the end of the run. */
static double slack_of(const Phase *phase, const Stage *stage, const GPtrArray *jobs)
{
    FOR_EACH (const Member, job, jobs) {
        if (phase->removed && job->stage != stage && 2 * job->path_ns > job->busy_ns &&
            2 * stage->sum.path_ns < stage->sum.busy_ns &&
            job->start_ns >= phase->removed->sum.end_ns && job->start_ns < stage->sum.end_ns)
            return (double)(phase->profile->end_ns - phase->end_ns);
    }
    return 0;
}

static void raise_to(Forecast *forecast, Forecast bound)
{
    if (bound.ns > forecast->ns)
        *forecast = bound;
}

static Forecast bound_phase(Phase *phase, Forecast least)
{
    g_autoptr(GPtrArray) jobs = extend_phase(phase);
    double cpu_ns = 0, jobs_ns = 0;
    FOR_EACH (const Stage, stage, phase->limit->stages->all) {
        raise_to(&least, (Forecast){load_in_phase(phase, stage) - slack_of(phase, stage, jobs),
                                    stage, false});
        FOR_EACH (const Member, member, stage->members)
            cpu_ns += share_in_phase(phase, member) * (double)member->cpu_ns;
    }
    FOR_EACH (const Member, job, jobs)
        jobs_ns += work_of(phase, job);
    raise_to(&least, (Forecast){ratio(cpu_ns, phase->limit->cpus), NULL, true});
    double slots_ns = ratio(jobs_ns, members_overlap(jobs, &(int64_t){0}));
    bool is_like_cores = least.needs_cores && slots_ns < 1.2 * least.ns;
    raise_to(&least, (Forecast){slots_ns, NULL, is_like_cores});
    return least;
}

static const Stage *find_next_on_path(const Stages *stages, const Stage *removed)
{
    const Stage *next = NULL;
    FOR_EACH (const Stage, stage, stages->all) {
        if (stage != removed && stage->sum.path_ns > (next ? next->sum.path_ns : 0))
            next = stage;
    }
    return next;
}

/* A stage that always had work is on the path throughout, whatever the pauses gave to others. */
static double time_on_path(const Profile *profile, const Stage *stage)
{
    const double always = 0.9;
    bool is_steady = stage->members->len <= stage->width && stage_busy_share(stage) > always;
    return MAX((double)stage->sum.path_ns,
               is_steady || !budget_exists(profile) ? stage_load_ns(stage) : 0);
}

Forecast forecast_without_stage(const Limit *limit, const Profile *profile, const Stage *stage)
{
    Phase phase = {limit, profile, stage, NULL, stage->sum.start_ns, stage->sum.end_ns};
    double wall_ns = (double)profile->total.wall_ns;
    Forecast forecast = bound_phase(&phase, (Forecast){0});
    double phase_ns = MIN((double)(phase.end_ns - phase.start_ns), wall_ns);
    double left_ns = MAX(phase_ns - time_on_path(profile, stage), 0);
    const Stage *next_on_path = find_next_on_path(limit->stages, stage);
    /* A straggler's peers work in the same rounds as it does, and not in between. */
    if (stage->peers)
        raise_to(&forecast,
                 (Forecast){left_ns + load_in_phase(&phase, stage->peers), stage->peers, false});
    if (next_on_path && 3 * (double)next_on_path->sum.path_ns < left_ns + wall_ns - phase_ns)
        next_on_path = NULL; /* it is one of many */
    raise_to(&forecast, (Forecast){left_ns, next_on_path, false});
    if (next_on_path && (double)next_on_path->sum.path_ns > forecast.ns)
        forecast = (Forecast){forecast.ns, next_on_path, false};
    forecast.ns = MIN(forecast.ns + wall_ns - phase_ns, wall_ns);
    return forecast;
}

Forecast forecast_without_lock(const Limit *limit, const Profile *profile, const GPtrArray *takers)
{
    Phase phase = {limit, profile, NULL, limit->takers, INT64_MAX, 0};
    FOR_EACH (const Member, member, takers) {
        phase.start_ns = MIN(phase.start_ns, member->start_ns);
        phase.end_ns = MAX(phase.end_ns, member->end_ns);
    }
    double work_ns = 0;
    FOR_EACH (const Member, member, takers)
        work_ns += work_of(&phase, member) + (double)(member->input_ns + member->asking_ns);
    Forecast own = {ratio(work_ns, members_overlap(takers, &(int64_t){0})), NULL, false};
    Forecast forecast = bound_phase(&phase, own);
    double wall_ns = (double)profile->total.wall_ns;
    forecast.ns =
        MIN(forecast.ns + MAX(wall_ns - (double)(phase.end_ns - phase.start_ns), 0), wall_ns);
    return forecast;
}
