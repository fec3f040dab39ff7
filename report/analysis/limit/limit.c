#include "report/analysis/limit/limit.h"

#include "report/analysis/budget.h"
#include "report/analysis/limit/forecast.h"
#include "report/analysis/sums.h"

/* With fewer, a stage's share is not known to a fifth. */
#define LEAST_PAUSES 40

/* A stage or resource with less time to spare than this leaves is always busy. */
#define SATURATED 0.85

/* Of the running time: more than waking up explains. */
#define MUCH_QUEUEING 0.25

/* A lock that is busy all the time has about one waiter, or more. */
#define LEAST_WAITERS 0.5

static bool is_same_lock(const Sample *first, const Sample *second)
{
    return first->wait_class == CLASS_LOCK && first->kind == second->kind &&
           first->object == second->object;
}

/* A lock whose waiters were never woken is a hang, and no limit. */
static const Sample *find_contended_lock(const Selection *selection)
{
    g_autoptr(Sums) objects = sums_new();
    g_autoptr(Sums) samples = sums_new();
    FOR_EACH_VALUE (const Entry, entry, selection->entries) {
        const Sample *sample = entry->sample;
        if (sample->wait_class == CLASS_LOCK &&
            entry->cell->longest_ns <
                selection->profile->total.wall_ns - selection->profile->total.wall_ns / 10)
            sums_add(objects, sample->object ?: kind_name(sample->kind), sample, entry->cell->ns);
    }
    const Sum *lock = sums_largest(objects);
    FOR_EACH_VALUE (const Entry, entry, selection->entries) {
        if (lock && is_same_lock(entry->sample, lock->example))
            sums_add(samples, entry->sample, NULL, entry->cell->ns);
    }
    return lock ? sums_largest(samples)->key : NULL;
}

/* Those that wait for it, and those that were seen to hold it. Gives the time that they waited. */
static int64_t list_takers(Limit *limit, const Selection *selection, GPtrArray *takers)
{
    g_autoptr(GHashTable) holding = g_hash_table_new(NULL, NULL);
    FOR_EACH (const Holding, each, selection->profile->holdings) {
        if (is_same_lock(catalog_sample(selection->catalog, each->cell->sample), limit->wait))
            g_hash_table_add(holding, GUINT_TO_POINTER(each->holder_sample));
    }
    g_autoptr(Sums) stages = sums_new();
    int64_t waited_ns = 0;
    FOR_EACH_VALUE (const Entry, entry, selection->entries) {
        const Cell *cell = entry->cell;
        Member *member = &limit->stages->members[cell->thread];
        bool waits = is_same_lock(entry->sample, limit->wait);
        bool holds =
            cell->held_ns && g_hash_table_contains(holding, GUINT_TO_POINTER(cell->sample));
        if ((waits || holds) && g_hash_table_add(limit->takers, member))
            g_ptr_array_add(takers, member);
        if (waits)
            sums_add(stages, member->stage, NULL, cell->ns);
        waited_ns += waits ? cell->ns : 0;
    }
    limit->stage = sums_largest(stages)->key;
    return waited_ns;
}

static bool try_lock(Limit *limit, const Selection *selection)
{
    const Profile *profile = selection->profile;
    if (!(limit->wait = find_contended_lock(selection)))
        return false;
    g_autoptr(GPtrArray) takers = g_ptr_array_new();
    int64_t waited_ns = list_takers(limit, selection, takers);
    int64_t present_ns, busy_ns = 0, input_ns = 0, path_ns = 0;
    limit->taker_width = members_overlap(takers, &present_ns);
    FOR_EACH (const Member, member, takers) {
        busy_ns += member->busy_ns + member->asking_ns;
        input_ns += member->input_ns;
        path_ns += member->path_ns;
    }
    limit->waiters = ratio(waited_ns, present_ns);
    /* Somebody has it all that time, such as a transaction that waits for its client. */
    limit->is_held_for_input = 2 * busy_ns < present_ns;
    busy_ns += limit->is_held_for_input ? input_ns : 0;
    limit->busy_share = MIN(ratio(busy_ns, present_ns), 1);
    if (takers->len < 2 || limit->waiters < LEAST_WAITERS || limit->busy_share < 0.5 ||
        waited_ns < busy_ns / 3 || (budget_exists(profile) && path_ns < profile->total.wall_ns / 3))
        return false;
    limit->forecast = forecast_without_lock(limit, profile, takers);
    return limit_speedup(limit, profile) >= LEAST_SPEEDUP;
}

static double weigh_stage(const Profile *profile, const Stage *stage)
{
    if (!stage)
        return 0;
    if (budget_exists(profile))
        return (double)stage->sum.path_ns;
    /* Of two that are as busy, one that only sleeps is the likelier to be a timer. */
    double asleep = ratio(stage->sum.sleep_ns, stage->sum.busy_ns);
    return stage_load_ns(stage) * (stage->sum.hindered_ns ? 1 : 1 - (1 - SATURATED) * asleep);
}

static const Stage *find_heaviest(const Stages *stages, const Profile *profile, const Stage *except)
{
    const Stage *heaviest = NULL;
    FOR_EACH (const Stage, stage, stages->all) {
        if (stage != except && (!except || stage != except->peers) &&
            weigh_stage(profile, stage) > weigh_stage(profile, heaviest))
            heaviest = stage;
    }
    return heaviest;
}

static bool is_linked_to(const Limit *limit, const Profile *profile, const Stage *waiter)
{
    int64_t ns = 0;
    FOR_EACH (const Holding, holding, profile->holdings) {
        if (holding->holder && limit->stages->members[holding->cell->thread].stage == waiter &&
            process_label(catalog_process_of(profile->catalog, holding->holder)) ==
                limit->stage->label)
            ns += holding->ns;
    }
    return ns > profile->total.wall_ns / 10;
}

/* Whether another stage keeps waiting, and it can only be for this one. Beside a thread that takes
 * in requests, the others may just have nothing to do. But a full pool holds up that thread too. */
static bool holds_up_others(const Limit *limit, const Profile *profile)
{
    enum {
        LEAST_WAKES = 4
    };
    bool any_waits = false, any_serves = false;
    FOR_EACH (const Stage, other, limit->stages->all) {
        const Member *sum = &other->sum;
        if (other == limit->stage || sum->wakes < LEAST_WAKES)
            continue;
        bool waits = sum->hindered_ns > profile->total.wall_ns / 10;
        bool is_beside = other->label == limit->stage->label;
        if (waits && !is_beside && is_linked_to(limit, profile, other))
            return true;
        any_waits |= is_beside && waits;
        any_serves |= is_beside && sum->input_ns > other->observed_ns / 2;
    }
    if (limit_has_full_pool(limit) && limit->stage->name)
        return any_waits || any_serves;
    return any_waits && !any_serves;
}

static LimitKind judge_launch(const Limit *limit, const Profile *profile)
{
    const Stage *stage = limit->stage;
    double wall_ns = (double)profile->total.wall_ns;
    double share = ratio(stage->sum.path_ns, wall_ns);
    double lead =
        share /
        MAX(ratio(weigh_stage(profile, find_heaviest(limit->stages, profile, stage)), wall_ns),
            0.001);
    bool stands_out = (share > 0.38 && lead > 1.15) || (share > 0.2 && lead > 2);
    if (!stands_out || limit_speedup(limit, profile) < LEAST_SPEEDUP)
        return LIMIT_SPREAD;
    bool is_alone = limit->forecast.ns < wall_ns / 20;
    return is_alone && !holds_up_others(limit, profile) ? LIMIT_UNKNOWN : LIMIT_STAGE;
}

static LimitKind judge_attached(const Limit *limit, const Profile *profile)
{
    if (stage_load_ns(limit->stage) < SATURATED * (double)profile->total.wall_ns ||
        !holds_up_others(limit, profile))
        return LIMIT_UNKNOWN;
    return limit_speedup(limit, profile) < LEAST_SPEEDUP ? LIMIT_SPREAD : LIMIT_STAGE;
}

static void try_stage(Limit *limit, const Profile *profile)
{
    limit->wait = NULL;
    if (!(limit->stage = find_heaviest(limit->stages, profile, NULL)) || !limit->stage->width) {
        limit->stage = NULL;
        return;
    }
    limit->busy_share = stage_busy_share(limit->stage);
    limit->forecast = forecast_without_stage(limit, profile, limit->stage);
    /* Where threads compete for the cores, one is never idle merely because it gets few turns. */
    if (limit->shortage == SHORTAGE_CORES && limit->queued_share > MUCH_QUEUEING &&
        5 * limit->stage->sum.cpu_ns < 2 * limit->cpu_ns)
        return;
    limit->kind = (budget_exists(profile) ? judge_launch : judge_attached)(limit, profile);
}

static bool waits_for_disk(const Sample *sample)
{
    return sample->wait_class == CLASS_IO && sample_is_working(sample);
}

static Shortage find_cpu_shortage(Limit *limit, const Selection *selection)
{
    const RunTotals *total = &selection->profile->total;
    Member all = {0};
    FOR_EACH (const Stage, stage, limit->stages->all) {
        all.cpu_ns += stage->sum.cpu_ns;
        all.queued_ns += stage->sum.queued_ns;
        all.busy_ns += stage->sum.busy_ns;
    }
    limit->queued_share = ratio(all.queued_ns, all.queued_ns + all.cpu_ns);
    if (total->throttled_ns > total->wall_ns / 5)
        return SHORTAGE_QUOTA;
    bool queues = limit->queued_share > MUCH_QUEUEING;
    limit->cpu_ns = all.cpu_ns;
    if (limit->cpus > 0 && (limit->cpus > 1 || queues) &&
        ratio(all.cpu_ns, total->wall_ns) > (queues ? 0.65 : SATURATED) * limit->cpus)
        return SHORTAGE_CORES;
    return queues && all.queued_ns > MAX(total->wall_ns / 4, all.busy_ns / 20) ? SHORTAGE_CROWDED
                                                                               : SHORTAGE_NONE;
}

/* On the critical path; or else in the busiest stage, or among the lock's takers. */
static bool lacks_disk(const Limit *limit, const Selection *selection)
{
    int64_t disk_ns = 0, busy_ns = 0;
    bool by_path = budget_exists(selection->profile);
    FOR_EACH_VALUE (const Entry, entry, selection->entries) {
        const Member *member = &limit->stages->members[entry->cell->thread];
        int64_t ns =
            by_path ? entry->cell->budget_ns
                    : (member->stage == limit->stage && entry_is_busy(entry)) * entry->cell->ns;
        busy_ns += ns;
        disk_ns += waits_for_disk(entry->sample) ? ns : 0;
    }
    return 2 * disk_ns > MAX(busy_ns, selection->profile->total.wall_ns);
}

Limit *limit_find(const Selection *selection)
{
    const Profile *profile = selection->profile;
    Limit *limit = g_new0(Limit, 1);
    limit->takers = g_hash_table_new(NULL, NULL);
    if (filter_narrows(selection->filter) || profile->total.pauses < LEAST_PAUSES ||
        catalog_count(selection->catalog, TABLE_RUNS) > 1)
        return limit;
    limit->stages = stages_new(selection);
    limit->cpus = catalog_run(selection->catalog, 1)->cpus;
    limit->shortage = find_cpu_shortage(limit, selection);
    if (try_lock(limit, selection))
        limit->kind = LIMIT_LOCK;
    else
        try_stage(limit, profile);
    if (!limit->shortage && lacks_disk(limit, selection))
        limit->shortage = SHORTAGE_DISK;
    return limit;
}

void limit_free(Limit *limit)
{
    g_clear_pointer(&limit->stages, stages_free);
    g_hash_table_unref(limit->takers);
    g_free(limit);
}

double limit_speedup(const Limit *limit, const Profile *profile)
{
    double wall_ns = (double)profile->total.wall_ns;
    return wall_ns / MAX(limit->forecast.ns, wall_ns / MOST_SPEEDUP);
}

bool limit_is_tie(const Limit *limit, const Profile *profile)
{
    return limit->kind == LIMIT_SPREAD && limit->forecast.next &&
           limit_speedup(limit, profile) < LEAST_SPEEDUP &&
           stage_load_ns(limit->forecast.next) > (double)profile->total.wall_ns / 2;
}

bool limit_has_full_pool(const Limit *limit)
{
    const Stage *stage = limit->stage;
    return stage && limit->kind != LIMIT_LOCK && stage->width > 1 && !stage->has_spares &&
           !stage_grows_on_demand(stage) && stage_busy_share(stage) > 0.9 &&
           (double)stage->observed_ns > SATURATED * stage->width * (double)stage->present_ns;
}
