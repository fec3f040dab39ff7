#include "report/analysis/limit/stages.h"

#include "profile/key.h"
#include "report/analysis/budget.h"
#include "report/analysis/pools/growth.h"
#include "report/analysis/pools/roles.h"
#include "report/analysis/sums.h"
#include "report/analysis/symbols.h"

/* A pool's thread is a stage of its own if it is this much busier than any other. */
#define STRAGGLING 1.3

typedef struct {
    const char *label;
    const char *group; /* of tasks */
    uint32_t role;
    uint32_t outlived;
} StageKey;

DEFINE_KEY(stage, StageKey, outlived)

typedef struct {
    int64_t time_ns;
    double change;
} Edge;

static int compare_edges(const void *a, const void *b)
{
    const Edge *first = a, *second = b;
    return COMPARE(first->time_ns, second->time_ns) ?: COMPARE(first->change, second->change);
}

guint members_overlap(const GPtrArray *members, int64_t *present_ns)
{
    g_autoptr(GArray) edges = g_array_new(false, false, sizeof(Edge));
    FOR_EACH (const Member, member, members)
        g_array_append_vals(
            edges, (Edge[]){{member->start_ns, member->heads}, {member->end_ns, -member->heads}},
            2);
    g_array_sort(edges, compare_edges);
    const double nothing = 1e-6;
    double count = 0, most = 0;
    *present_ns = 0;
    FOR_EACH_VALUE (const Edge, edge, edges) {
        *present_ns += count > nothing ? edge->time_ns - edge[-1].time_ns : 0;
        count += edge->change;
        most = MAX(most, count);
    }
    return most > nothing ? MAX((guint)(most + 0.5), 1) : 0;
}

static bool is_linked(const Entry *entry)
{
    return 2 * entry->cell->linked_ns > entry->cell->raw_ns;
}

bool entry_is_busy(const Entry *entry)
{
    const Sample *sample = entry->sample;
    if (sample_is_working(sample))
        return sample->kind != KIND_SPIN;
    if (sample->wait_class == CLASS_SLEEP)
        return sample->kind != KIND_SIGNAL && !entry->idle;
    /* The critical path ends in a wait for input or for an outsider, if nothing else explains it.
     */
    if (2 * entry->cell->budget_ns > entry->cell->ns && sample->wait_class != CLASS_SYNC)
        return true;
    return sample->wait_class == CLASS_IO && !is_linked(entry) &&
           !(sample->flags & (SAMPLE_AWAITS_INPUT | SAMPLE_IDLE_RULE));
}

bool entry_is_asking(const Entry *entry)
{
    return entry->sample->wait_class == CLASS_IO && is_linked(entry) && !entry_is_busy(entry) &&
           !(entry->sample->flags & (SAMPLE_AWAITS_INPUT | SAMPLE_IDLE_RULE));
}

static void add_entry(Member *member, const Entry *entry)
{
    const Sample *sample = entry->sample;
    int64_t ns = entry->cell->ns;
    member->path_ns += entry->cell->budget_ns;
    member->asking_ns += entry_is_asking(entry) ? ns : 0;
    member->serves |= sample->flags & SAMPLE_ACTIVE_RULE;
    if (entry_is_busy(entry)) {
        member->busy_ns += ns;
        member->cpu_ns += sample->wait_class == CLASS_RUNNING ? ns : 0;
        member->sleep_ns += sample->wait_class == CLASS_SLEEP ? ns : 0;
    } else if (sample->wait_class == CLASS_IO && !is_linked(entry)) {
        member->input_ns += ns;
    } else if (sample->wait_class != CLASS_JOIN && sample->wait_class != CLASS_SLEEP &&
               !entry->idle) {
        member->hindered_ns += ns;
    }
}

static void add_to_sum(Member *sum, const Member *member)
{
    sum->busy_ns += member->busy_ns;
    sum->cpu_ns += member->cpu_ns;
    sum->queued_ns += member->queued_ns;
    sum->sleep_ns += member->sleep_ns;
    sum->path_ns += member->path_ns;
    sum->hindered_ns += member->hindered_ns;
    sum->input_ns += member->input_ns;
    sum->wakes += member->wakes;
    sum->serves |= member->serves;
}

static void sum_stage(Stage *stage, const Profile *profile)
{
    stage->sum = (Member){stage, .start_ns = INT64_MAX};
    stage->observed_ns = 0;
    g_autoptr(GPtrArray) real = g_ptr_array_new();
    FOR_EACH (Member, member, stage->members) {
        add_to_sum(&stage->sum, member);
        if (thread_is_stand_in(catalog_thread(profile->catalog, member->thread)))
            continue;
        g_ptr_array_add(real, member);
        stage->sum.thread = stage->sum.thread ?: member->thread;
        stage->sum.start_ns = MIN(stage->sum.start_ns, member->start_ns);
        stage->sum.end_ns = MAX(stage->sum.end_ns, member->end_ns);
        stage->observed_ns +=
            (int64_t)((double)(member->end_ns - member->start_ns) * member->heads);
    }
    stage->width = members_overlap(real, &stage->present_ns);
}

static Stage *add_stage(Stages *stages, Stage model)
{
    Stage *stage = g_memdup2(&model, sizeof model);
    stage->members = g_ptr_array_new();
    g_ptr_array_add(stages->all, stage);
    return stage;
}

int members_compare_starts(const void *a, const void *b)
{
    return COMPARE((*(Member *const *)a)->start_ns, (*(Member *const *)b)->start_ns);
}

/* Of each round of members that overlap in time, the one that is much the busiest. */
static GPtrArray *find_stragglers(const Stage *pool, const Catalog *catalog)
{
    GPtrArray *stragglers = g_ptr_array_new();
    g_autoptr(GPtrArray) real = g_ptr_array_new();
    FOR_EACH (Member, member, pool->members) {
        if (!thread_is_stand_in(catalog_thread(catalog, member->thread)))
            g_ptr_array_add(real, member);
    }
    g_ptr_array_sort(real, members_compare_starts);
    Member **next = (Member **)real->pdata, **end = next + real->len;
    while (next < end) {
        Member *busiest = *next++;
        int64_t second_ns = -1, round_start_ns = busiest->start_ns, round_end_ns = busiest->end_ns;
        /* One pause may see both the end of a round and the start of the next. */
        for (;
             next < end && (*next)->start_ns < round_end_ns - (round_end_ns - round_start_ns) / 10;
             next++) {
            second_ns = MAX(second_ns, MIN((*next)->busy_ns, busiest->busy_ns));
            busiest = (*next)->busy_ns > busiest->busy_ns ? *next : busiest;
            round_end_ns = MAX(round_end_ns, (*next)->end_ns);
        }
        if (second_ns >= 0 && (double)busiest->busy_ns >= STRAGGLING * (double)second_ns)
            g_ptr_array_add(stragglers, busiest);
    }
    return stragglers;
}

static void split_off(Stage *stage, Stage *pool, const GPtrArray *members, const Profile *profile)
{
    FOR_EACH (Member, member, members) {
        member->stage = stage;
        g_ptr_array_add(stage->members, member);
    }
    for (guint i = pool->members->len; i-- > 0;) {
        if (((Member *)pool->members->pdata[i])->stage == stage)
            g_ptr_array_remove_index_fast(pool->members, i);
    }
    sum_stage(pool, profile);
    sum_stage(stage, profile);
}

static void split_stragglers(Stages *stages, Stage *pool, const Profile *profile)
{
    g_autoptr(GPtrArray) stragglers = find_stragglers(pool, profile->catalog);
    g_autoptr(Sums) names = sums_new();
    int64_t busy_ns = 0;
    FOR_EACH (const Member, member, stragglers) {
        sums_add(names, catalog_thread(profile->catalog, member->thread)->name, NULL,
                 member->busy_ns);
        busy_ns += member->busy_ns;
    }
    if ((double)busy_ns <= 0.7 * (double)pool->present_ns)
        return;
    const Sum *commonest = sums_largest(names);
    const char *name = pool->name && 2 * commonest->ns > busy_ns ? commonest->key : pool->name;
    split_off(add_stage(stages, (Stage){pool->label, name, pool->entry_frame, .peers = pool}), pool,
              stragglers, profile);
}

/* One function may serve several pools, of which only one is busy. */
static void split_spares(Stages *stages, Stage *pool, const Profile *profile)
{
    g_autoptr(GPtrArray) spares = g_ptr_array_new();
    int64_t most_ns = 0;
    FOR_EACH (const Member, member, pool->members)
        most_ns = MAX(most_ns, member->busy_ns);
    FOR_EACH (Member, member, pool->members) {
        if (member->busy_ns < most_ns / 4 && member->end_ns - member->start_ns > most_ns / 2)
            g_ptr_array_add(spares, member);
    }
    if (!spares->len || pool->members->len - spares->len < 2)
        return;
    pool->has_spares = true;
    split_off(add_stage(stages, (Stage){pool->label, .name = pool->name, pool->entry_frame}), pool,
              spares, profile);
}

/* A stand-in does its work for the main thread, which waits meanwhile. */
static void place_member(Stages *stages, GHashTable *by_key, const Catalog *catalog, Member *member,
                         Role role)
{
    const ThreadInfo *thread = catalog_thread(catalog, member->thread);
    const ProcessInfo *process = catalog_process(catalog, thread->process);
    bool is_main = thread->tid == process->pid || thread_is_stand_in(thread);
    role = thread->tasks ? (Role){0} : role;
    StageKey key = {process_label(process), thread->tasks ? thread->name : NULL,
                    is_main ? 0 : role.number, process->outlived};
    Stage *stage = g_hash_table_lookup(by_key, &key);
    if (!stage) {
        stage = add_stage(stages, (Stage){key.label, is_main ? NULL : thread->name,
                                          .entry_frame = role.frame, .is_tasks = thread->tasks});
        g_hash_table_insert(by_key, g_memdup2(&key, sizeof key), stage);
    } else if (stage->name) {
        stage->name = symbol_of_both(stage->name, thread->name);
    }
    member->stage = stage;
    g_ptr_array_add(stage->members, member);
}

static void finish_member(Member *member, const ThreadTotals *totals)
{
    const Usage *usage = &totals->usage;
    member->end_ns = totals->last_seen_ns;
    member->start_ns = totals->last_seen_ns - totals->observed_ns;
    member->wakes = totals->wakes;
    member->queued_ns = (int64_t)((double)member->cpu_ns *
                                  ratio(usage->queued_ns, usage->queued_ns + usage->cpu_ns));
    member->cpu_ns -= member->queued_ns;
}

/* Tasks that are chosen at random take turns in their seats, so only the average says how many
 * there are. And a leaked one waits for nobody. */
static void settle_seats(Stage *stage, const Profile *profile, bool is_leaking)
{
    int64_t start_ns = INT64_MAX, end_ns = 0;
    bool is_chosen = false;
    FOR_EACH (const Member, seat, stage->members) {
        start_ns = MIN(start_ns, seat->start_ns);
        end_ns = MAX(end_ns, seat->end_ns);
        is_chosen |= seat->heads > 1;
    }
    start_ns = budget_exists(profile) ? start_ns : end_ns - profile->total.wall_ns;
    FOR_EACH (Member, seat, stage->members) {
        seat->hindered_ns = is_leaking ? 0 : seat->hindered_ns;
        if (!is_chosen)
            continue;
        seat->heads *= ratio(seat->end_ns - seat->start_ns, end_ns - start_ns);
        seat->start_ns = start_ns;
        seat->end_ns = end_ns;
    }
}

static void stage_free(Stage *stage)
{
    g_ptr_array_unref(stage->members);
    g_free(stage);
}

Stages *stages_new(const Selection *selection)
{
    const Profile *profile = selection->profile;
    uint32_t threads = catalog_count(selection->catalog, TABLE_THREADS) + 1;
    Stages *stages = g_new(Stages, 1);
    *stages = (Stages){g_ptr_array_new_with_free_func((GDestroyNotify)stage_free),
                       g_new0(Member, threads)};
    FOR_EACH_VALUE (const Entry, entry, selection->entries) {
        Member *member = &stages->members[entry->cell->thread];
        member->thread = entry->cell->thread;
        member->heads = thread_weight(catalog_thread(profile->catalog, member->thread));
        add_entry(member, entry);
    }
    g_autofree Role *roles = roles_find(selection);
    g_autoptr(GHashTable) by_key = g_hash_table_new_full(stage_hash, stage_equal, g_free, NULL);
    for (Member *member = stages->members; member < stages->members + threads; member++) {
        if (!member->thread)
            continue;
        finish_member(member, profile_thread(profile, member->thread));
        place_member(stages, by_key, selection->catalog, member, roles[member->thread]);
    }
    const char *leaking = growth_find(selection).group;
    for (guint i = 0, count = stages->all->len; i < count; i++) {
        Stage *stage = stages->all->pdata[i];
        if (stage->is_tasks)
            settle_seats(stage, profile, stage->name == leaking);
        sum_stage(stage, profile);
        if (stage->is_tasks)
            continue;
        split_spares(stages, stage, profile);
        split_stragglers(stages, stage, profile);
    }
    return stages;
}

void stages_free(Stages *stages)
{
    g_ptr_array_unref(stages->all);
    g_free(stages->members);
    g_free(stages);
}
