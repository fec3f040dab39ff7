#include "profile/profile.h"

#include "profile/fold.h"
#include "profile/loops.h"

DEFINE_KEY(cell, Cell, sample)
DEFINE_KEY(start, Start, thread)

static GArray *zeroed_array(size_t element_size)
{
    return g_array_new(false, true, element_size);
}

static RunTotals *current_run(const Profile *profile)
{
    return &g_array_index(profile->runs, RunTotals, profile->fold->run);
}

static ThreadTotals *thread_totals(const Profile *profile, uint32_t thread)
{
    return &g_array_index(profile->threads, ThreadTotals, thread);
}

Profile *profile_new(Catalog *catalog, const ProfileOptions *options)
{
    Fold *fold = g_new0(Fold, 1);
    fold->cells = g_hash_table_new(cell_hash, cell_equal);
    fold->holdings = chains_new_holdings();
    fold->threads = zeroed_array(sizeof(ThreadState));
    fold->processes = zeroed_array(sizeof(ProcessState));
    fold->live = zeroed_array(sizeof(uint32_t));
    fold->waiters = g_hash_table_new(NULL, NULL);
    fold->awaited = zeroed_array(sizeof(uint32_t));
    fold->live_processes = zeroed_array(sizeof(uint32_t));
    fold->by_pid = g_hash_table_new(NULL, NULL);
    fold->paths = zeroed_array(sizeof(Trail *));
    fold->pauses_per_batch = 1;
    fold->run = 1;

    Profile *profile = g_new0(Profile, 1);
    profile->catalog = catalog;
    profile->options = *options;
    profile->fold = fold;
    profile->loops = loops_new(catalog);
    loops_forget_until(profile->loops, options->from_ns);
    fold->catalog = catalog;
    fold->weigher =
        options->unweighted ? NULL : weigher_new(catalog, profile_add_weighed_pause, profile);
    profile->cells = g_ptr_array_new_with_free_func(g_free);
    profile->holdings = g_ptr_array_new();
    profile->threads = zeroed_array(sizeof(ThreadTotals));
    profile->runs = g_array_set_size(zeroed_array(sizeof(RunTotals)), 1);
    profile->deadlocks = g_ptr_array_new_with_free_func((GDestroyNotify)deadlock_free);
    profile->stops = g_hash_table_new(NULL, NULL);
    profile->starts = g_hash_table_new_full(start_hash, start_equal, g_free, NULL);
    profile->spans = zeroed_array(sizeof(Span));
    profile->usages = zeroed_array(sizeof(TimedUsage));
    profile->pauses = zeroed_array(sizeof(TimedPause));
    profile->holding_stretches = zeroed_array(sizeof(Stretch));
    profile->held_stretches = zeroed_array(sizeof(Stretch));
    profile->awaited_stretches = zeroed_array(sizeof(Stretch));
    profile->path_stretches = zeroed_array(sizeof(Stretch));
    return profile;
}

static void for_each_total(Profile *profile, void (*act)(GArray *array))
{
    GArray *all[] = {profile->threads,        profile->runs,
                     profile->spans,          profile->usages,
                     profile->pauses,         profile->holding_stretches,
                     profile->held_stretches, profile->awaited_stretches,
                     profile->path_stretches};
    for (size_t i = 0; i < G_N_ELEMENTS(all); i++)
        act(all[i]);
}

static void empty_array(GArray *array)
{
    g_array_set_size(array, 0);
}

void profile_free(Profile *profile)
{
    Fold *fold = profile->fold;
    g_clear_pointer(&fold->weigher, weigher_free);
    weights_forget(fold);
    path_forget(fold);
    g_hash_table_unref(fold->cells);
    g_hash_table_unref(fold->holdings);
    g_array_unref(fold->threads);
    g_array_unref(fold->processes);
    g_array_unref(fold->live);
    g_hash_table_unref(fold->waiters);
    g_array_unref(fold->awaited);
    g_array_unref(fold->live_processes);
    g_hash_table_unref(fold->by_pid);
    g_array_unref(fold->paths);
    g_free(fold);
    loops_free(profile->loops);
    g_ptr_array_unref(profile->cells);
    g_ptr_array_unref(profile->holdings);
    for_each_total(profile, g_array_unref);
    g_ptr_array_unref(profile->deadlocks);
    g_hash_table_unref(profile->stops);
    g_hash_table_unref(profile->starts);
    g_free(profile);
}

static void open_span(const Profile *profile, ThreadState *thread)
{
    thread->since_pause = current_run(profile)->pauses;
    thread->since_clock_ns = current_run(profile)->wall_ns;
    thread->since_time_ns = profile->fold->time_ns;
    thread->woke = false;
    thread->weight = (Weight){0};
    thread->span_gain_ns = 0;
}

static void add_to_batches(const Profile *profile, const ThreadState *thread, Cell *cell,
                           uint32_t weight)
{
    const Fold *fold = profile->fold;
    const RunTotals *run = current_run(profile);
    uint64_t last = (run->pauses - 1) / fold->pauses_per_batch;
    for (uint64_t batch = thread->since_pause / fold->pauses_per_batch; batch <= last; batch++) {
        int64_t end_ns = batch < last ? fold->batch_start_ns[batch + 1] : run->wall_ns;
        int64_t start_ns = MAX(fold->batch_start_ns[batch], thread->since_clock_ns);
        cell->batch_ns[batch] += (float)(end_ns - start_ns) * (float)weight;
    }
}

static void close_span(Profile *profile, ThreadState *thread)
{
    const RunTotals *run = current_run(profile);
    uint64_t samples = run->pauses - thread->since_pause;
    if (!thread->now.sample || !samples)
        return;
    int64_t ns = run->wall_ns - thread->since_clock_ns;
    Cell *cell = fold_cell(profile, thread);
    uint32_t weight = thread_weight(catalog_thread(profile->catalog, cell->thread));
    cell->samples += samples * weight;
    cell->ns += ns * weight;
    cell->raw_ns += ns * weight;
    cell->episodes += thread->episode_ns ? 0 : weight;
    thread->episode_ns += ns;
    cell->longest_ns = MAX(cell->longest_ns, thread->episode_ns);
    add_to_batches(profile, thread, cell, weight);

    ThreadTotals *totals = thread_totals(profile, cell->thread);
    totals->samples += samples;
    totals->observed_ns += ns;
    totals->last_seen_ns = profile->fold->time_ns;
    totals->was_near |=
        thread->now.is_near && fold_sample(profile, thread)->wait_class == CLASS_RUNNING;
    int64_t start_ns = thread->since_time_ns + thread->shift_ns;
    thread->shift_ns += thread->span_gain_ns;
    if (profile->options.timeline) {
        Span span = {cell,
                     start_ns,
                     profile->fold->time_ns + thread->shift_ns,
                     profile->pauses->len - samples,
                     samples,
                     thread->woke,
                     thread->weight.factor};
        g_array_append_val(profile->spans, span);
    }
    open_span(profile, thread);
}

static void close_spans(Profile *profile)
{
    for (guint i = 0; i < profile->fold->live->len; i++)
        close_span(profile, fold_live_thread(profile->fold, i));
}

void profile_settle(Profile *profile)
{
    if (profile->fold->weigher)
        weigher_flush(profile->fold->weigher);
    close_spans(profile);
    weights_settle(profile);
    path_settle(profile);
    weights_adjust_budget(profile);
}

static void set_live(Profile *profile, ThreadState *thread, uint32_t id, bool live)
{
    Fold *fold = profile->fold;
    if (live) {
        const ThreadInfo *info = catalog_thread(profile->catalog, id);
        thread->process = info->process;
        thread->live_index = fold->live->len;
        g_array_append_val(fold->live, id);
        if (info->tid == catalog_process(profile->catalog, info->process)->pid)
            fold_process(fold, info->process)->main_thread = id;
    } else {
        fold_live_thread(fold, fold->live->len - 1)->live_index = thread->live_index;
        g_array_remove_index_fast(fold->live, thread->live_index);
    }
    fold_process(fold, thread->process)->threads += live ? 1 : -1;
}

static void apply_change(Profile *profile, const Change *change, bool counted)
{
    Fold *fold = profile->fold;
    ThreadState *thread = fold_thread(fold, change->thread);
    if (change->ran || change->sample != thread->now.sample) {
        close_span(profile, thread);
        open_span(profile, thread);
        thread->episode_ns = 0;
        if (change->sample != thread->now.sample)
            thread->cell = NULL;
        bool is_seat = catalog_thread(profile->catalog, change->thread)->tasks;
        thread->woke = counted && change->sample && (is_seat ? change->ran : thread->now.sample);
        thread_totals(profile, change->thread)->wakes += thread->woke;
    }
    if (!change->sample != !thread->now.sample)
        set_live(profile, thread, change->thread, change->sample);
    if (change->sample && change->link != LINK_NONE)
        g_hash_table_add(fold->waiters, GUINT_TO_POINTER(change->thread));
    else if (thread->now.link != LINK_NONE)
        g_hash_table_remove(fold->waiters, GUINT_TO_POINTER(change->thread));
    thread->now = *change;
    thread->changed_at = fold->changed_at = fold->serial;
}

static void merge_neighbours(float batches[PROFILE_BATCHES])
{
    for (size_t at = 0; at < PROFILE_BATCHES; at++)
        batches[at] = 2 * at < PROFILE_BATCHES ? batches[2 * at] + batches[2 * at + 1] : 0;
}

static void merge_batches(Profile *profile)
{
    FOR_EACH (Cell, cell, profile->cells)
        merge_neighbours(cell->batch_ns);
    FOR_EACH_VALUE (ThreadState, thread, profile->fold->threads) {
        if (!thread->weighed)
            continue;
        merge_neighbours(thread->weighed->ns[false]);
        merge_neighbours(thread->weighed->ns[true]);
        merge_neighbours(thread->weighed->raw_ns);
    }
    for (size_t at = 0; at < PROFILE_BATCHES / 2; at++)
        profile->fold->batch_start_ns[at] = profile->fold->batch_start_ns[2 * at];
    profile->fold->pauses_per_batch *= 2;
    profile->batch_count = (profile->batch_count + 1) / 2;
}

static void advance_clock(Profile *profile, const Pause *pause)
{
    Fold *fold = profile->fold;
    RunTotals *run = current_run(profile);
    if (run->pauses == PROFILE_BATCHES * fold->pauses_per_batch)
        merge_batches(profile);
    uint64_t batch = run->pauses / fold->pauses_per_batch;
    if (run->pauses % fold->pauses_per_batch == 0)
        fold->batch_start_ns[batch] = run->wall_ns;
    profile->batch_count = MAX(profile->batch_count, batch + 1);

    int64_t start_ns = pause->time_ns - pause->weight_ns;
    profile->start_ns = profile->total.pauses ? MIN(profile->start_ns, start_ns) : start_ns;
    profile->end_ns = MAX(profile->end_ns, pause->time_ns);
    if (profile->options.timeline)
        g_array_append_vals(profile->pauses, &(TimedPause){start_ns, pause->time_ns}, 1);
    fold->time_ns = pause->time_ns;
    run->wall_ns += pause->weight_ns;
    profile->total.wall_ns = MAX(profile->total.wall_ns, run->wall_ns);
    RunTotals *sums[] = {run, &profile->total};
    for (size_t i = 0; i < G_N_ELEMENTS(sums); i++) {
        sums[i]->pauses++;
        sums[i]->missed += pause->missed;
        sums[i]->sampler_cpu_ns += pause->sampler_cpu_ns;
        sums[i]->throttled_ns += pause->throttled_ns;
    }
}

static void add_counters(Profile *profile, const Pause *pause)
{
    for (uint32_t i = 0; i < pause->usage_count; i++) {
        const Usage *usage = &pause->usages[i];
        usage_add(&thread_totals(profile, usage->thread)->usage, usage);
        if (profile->options.timeline)
            g_array_append_vals(profile->usages, &(TimedUsage){profile->pauses->len - 1, *usage},
                                1);
    }
    for (uint32_t i = 0; i < pause->start_count; i++) {
        Start first = {pause->starts[i].command, pause->starts[i].thread, 0};
        Start *sum = key_intern(profile->starts, &first, sizeof first);
        sum->count += MIN(pause->starts[i].count, UINT32_MAX - sum->count);
    }
    for (uint32_t i = 0; i < pause->stop_count; i++) {
        void *held = GUINT_TO_POINTER(pause->stops_us[i]);
        size_t count = GPOINTER_TO_SIZE(g_hash_table_lookup(profile->stops, held));
        g_hash_table_insert(profile->stops, held, GSIZE_TO_POINTER(count + 1));
    }
}

/* No span may reach across time that was not sampled. */
static void skip_to(Profile *profile, int64_t time_ns)
{
    close_spans(profile);
    profile->fold->time_ns = time_ns;
    for (guint i = 0; i < profile->fold->live->len; i++)
        fold_live_thread(profile->fold, i)->since_time_ns = time_ns;
}

static void fit_catalog(Profile *profile)
{
    guint threads = catalog_count(profile->catalog, TABLE_THREADS) + 1;
    g_array_set_size(profile->threads, threads);
    g_array_set_size(profile->fold->threads, threads);
    g_array_set_size(profile->fold->processes,
                     catalog_count(profile->catalog, TABLE_PROCESSES) + 1);
    g_array_set_size(profile->runs, catalog_count(profile->catalog, TABLE_RUNS) + 1);
}

void profile_add_weighed_pause(const Pause *pause, const Weight *weights, void *data)
{
    Profile *profile = data;
    const ProfileOptions *window = &profile->options;
    int64_t middle_ns = pause->time_ns - pause->weight_ns / 2;
    profile->reached_ns = MAX(profile->reached_ns, pause->time_ns);
    if (window->to_ns && middle_ns >= window->to_ns)
        return;
    bool counted = middle_ns >= window->from_ns;
    fit_catalog(profile);
    profile->fold->serial++;
    loops_add_pause(profile->loops, pause);
    if (counted && profile->fold->time_ns != pause->time_ns - pause->weight_ns)
        skip_to(profile, pause->time_ns - pause->weight_ns);
    bool has_path = catalog_run(profile->catalog, profile->fold->run)->launched;
    if (has_path)
        path_end_waits(profile, pause);
    for (uint32_t i = 0; i < pause->change_count; i++)
        apply_change(profile, &pause->changes[i], counted);
    if (has_path)
        path_apply_changes(profile, pause);
    if (!counted)
        return;
    advance_clock(profile, pause);
    for (uint32_t i = 0; weights && i < pause->change_count; i++) {
        if (weights[i].factor)
            weights_apply(profile, fold_thread(profile->fold, pause->changes[i].thread), weights[i],
                          pause->weight_ns);
    }
    add_counters(profile, pause);
    chains_add_pause(profile, pause);
    if (has_path) {
        ranks_mark_awaited(profile, pause);
        path_add_pause(profile, pause);
    }
}

void profile_add_pause(Profile *profile, const Pause *pause)
{
    if (profile->fold->weigher)
        weigher_add_pause(profile->fold->weigher, pause);
    else
        profile_add_weighed_pause(pause, NULL, profile);
}

void profile_begin_run(Profile *profile, uint32_t run)
{
    Fold *fold = profile->fold;
    if (fold->weigher)
        weigher_flush(fold->weigher);
    path_end_run(profile);
    while (fold->live->len)
        apply_change(profile, &(Change){.thread = fold_live_thread(fold, 0)->now.thread}, false);
    fit_catalog(profile);
    loops_end_run(profile->loops);
    fold->run = run;
    fold->time_ns = 0;
}

void profile_clear(Profile *profile)
{
    Fold *fold = profile->fold;
    weights_forget(fold);
    path_forget(fold);
    g_hash_table_remove_all(fold->cells);
    g_hash_table_remove_all(fold->holdings);
    g_ptr_array_set_size(profile->holdings, 0);
    g_hash_table_remove_all(profile->stops);
    g_hash_table_remove_all(profile->starts);
    g_ptr_array_set_size(profile->cells, 0);
    g_ptr_array_set_size(profile->deadlocks, 0);
    for_each_total(profile, empty_array);
    fit_catalog(profile);
    loops_forget_until(profile->loops, MAX(profile->end_ns, profile->options.from_ns));
    profile->total = (RunTotals){0};
    profile->start_ns = profile->end_ns = 0;
    profile->batch_count = 0;
    fold->pauses_per_batch = 1;
    for (guint i = 0; i < fold->live->len; i++) {
        ThreadState *thread = fold_live_thread(fold, i);
        thread->cell = NULL;
        thread->holding = NULL;
        thread->episode_ns = thread->shift_ns = 0;
        open_span(profile, thread);
    }
}

const Change *profile_now(const Profile *profile, uint32_t thread)
{
    return &fold_thread(profile->fold, thread)->now;
}

const ThreadTotals *profile_thread(const Profile *profile, uint32_t thread)
{
    static const ThreadTotals unseen;
    return thread < profile->threads->len ? thread_totals(profile, thread) : &unseen;
}
