/* Finds a launch's critical path: walking back from the end, a wait belongs to whoever ended it.
 *
 * The stream runs forward, so each thread carries the path that would lead to it. When its wait
 * ends, it takes over the path of the thread or child that it waited for. Where that one is not
 * known, it takes its process's, which follows the thread that pace.c finds to set the pace. The
 * command's own path at the end is the critical one. */
#include "profile/fold.h"

enum {
    MAX_CHAIN = 64, /* waits may form a cycle */
    /* A shorter wait is no proof: its thread may just have told the other to end. */
    LEAST_PAUSES = 2
};

static bool is_child_wait(const Sample *sample)
{
    return sample->wait_class == CLASS_JOIN && sample->kind == KIND_CHILD;
}

static bool waits_for_work(const ThreadState *thread, const Sample *sample)
{
    return thread->now.link == LINK_NONE &&
           (sample->wait_class == CLASS_SYNC ||
            sample->flags & (SAMPLE_AWAITS_INPUT | SAMPLE_IDLE_RULE));
}

/* NULL unless it is known, and alive. */
static ThreadState *holder_of(const Fold *fold, const ThreadState *thread)
{
    if (thread->now.link != LINK_THREAD && thread->now.link != LINK_PROCESS)
        return NULL;
    ThreadState *holder = fold_thread(fold, thread->now.holder);
    const ProcessState *process = fold_process(fold, holder->process);
    if (thread->now.link == LINK_PROCESS && process->threads)
        holder = fold_thread(fold, process->lead);
    return holder->now.sample ? holder : NULL;
}

/* NULL unless its path is its holder's. While a pause's changes are applied, a stance may still be
 * that of the thread's last wait, and says nothing about its new holder. */
static ThreadState *followed_by(const Fold *fold, const ThreadState *thread)
{
    return thread->stance == STANCE_FOLLOWS && thread->waits_since >= thread->changed_at
               ? holder_of(fold, thread)
               : NULL;
}

static ProcessState *find_process(const Fold *fold, int pid)
{
    uint32_t id = GPOINTER_TO_UINT(g_hash_table_lookup(fold->by_pid, GINT_TO_POINTER(pid)));
    return id ? fold_process(fold, id) : NULL;
}

static Trail *trail_of_thread(const Fold *fold, const ThreadState *thread, int depth);

/* With as much as its lead's wait has come to. */
static Trail *trail_of_process(const Fold *fold, const ProcessState *process, int depth)
{
    const ThreadState *lead = fold_thread(fold, process->lead);
    const ThreadState *holder = followed_by(fold, lead);
    return holder && depth < MAX_CHAIN && process->has_sure_lead
               ? trail_of_thread(fold, holder, depth + 1)
               : process->trail;
}

/* Whether its wait is what holds its process up. */
static bool is_decisive(const Fold *fold, const ThreadState *thread, const ThreadState *holder)
{
    if (holder->process != thread->process)
        return fold_process(fold, thread->process)->lead_score == 0;
    return fold->serial - thread->waits_since >= LEAST_PAUSES;
}

/* The path that would lead to the thread, if its wait ended now. */
static Trail *trail_of_thread(const Fold *fold, const ThreadState *thread, int depth)
{
    if (thread->stance == STANCE_OWN || thread->stance == STANCE_ASKS)
        return thread->trail;
    const ThreadState *holder = followed_by(fold, thread);
    if (holder && depth < MAX_CHAIN && is_decisive(fold, thread, holder))
        return trail_of_thread(fold, holder, depth + 1);
    return trail_of_process(fold, fold_process(fold, thread->process), depth + 1);
}

static Trail *trail_to_exit(const Fold *fold, const ProcessState *process)
{
    const ThreadState *first = fold_thread(fold, process->main_thread);
    return first->now.sample ? trail_of_thread(fold, first, 0) : trail_of_process(fold, process, 0);
}

/* ---- Before a pause's changes: the waits that they end ---- */

static void end_known_wait(const Fold *fold, ThreadState *thread)
{
    const ThreadState *holder = holder_of(fold, thread);
    ProcessState *process = fold_process(fold, thread->process);
    trail_set(&thread->trail, trail_of_thread(fold, thread, 0));
    if (holder && is_decisive(fold, thread, holder) &&
        (holder->process != thread->process || process->main_thread == thread->now.thread))
        trail_set(&process->trail, thread->trail);
}

void path_end_waits(Profile *profile, const Pause *pause)
{
    Fold *fold = profile->fold;
    const Change *end = pause->changes + pause->change_count;
    for (const Change *change = pause->changes; change < end; change++) {
        ThreadState *thread = fold_thread(fold, change->thread);
        if (thread->stance == STANCE_FOLLOWS)
            end_known_wait(fold, thread);
    }
    for (const Change *change = pause->changes; change < end; change++) {
        const ThreadState *thread = fold_thread(fold, change->thread);
        ProcessState *process = fold_process(fold, thread->process);
        if (thread->now.sample && !change->sample && process->main_thread == change->thread)
            trail_set(&process->trail, trail_to_exit(fold, process));
    }
}

/* ---- After them: exits, births, and what each thread now does ---- */

/* Recordings of 0.1.0 name no parents. There a child is its waiter's, or else the command's. */
static ProcessState *find_parent(const Profile *profile, uint32_t process)
{
    const Fold *fold = profile->fold;
    int pid = catalog_process(profile->catalog, process)->parent;
    return pid ? find_process(fold, pid)
               : fold_process(fold, fold_process(fold, process)->waiter ?: fold->root);
}

static void end_process(Profile *profile, uint32_t id)
{
    Fold *fold = profile->fold;
    ProcessState *process = fold_process(fold, id);
    int pid = catalog_process(profile->catalog, id)->pid;
    if (find_process(fold, pid) != process) /* it called exec */
        return;
    g_hash_table_remove(fold->by_pid, GINT_TO_POINTER(pid));
    ProcessState *parent = find_parent(profile, id);
    if (!parent || parent == process || !parent->unexplained)
        return;
    bool is_young = fold->serial - process->born_at <= LEAST_PAUSES;
    if (parent->unexplained < LEAST_PAUSES && !is_young)
        return;
    trail_set(&parent->trail, process->trail);
    parent->unexplained = 0;
    parent->is_explained = true;
}

static int compare_ids(const void *a, const void *b)
{
    return COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

/* Each ends before its parent, and of two children that end together the younger counts. */
static void end_processes(Profile *profile, GArray *ended)
{
    g_array_sort(ended, compare_ids);
    for (guint i = ended->len; i-- > 0;)
        end_process(profile, g_array_index(ended, uint32_t, i));
}

static void begin_process(Profile *profile, uint32_t id)
{
    Fold *fold = profile->fold;
    ProcessState *process = fold_process(fold, id);
    const ProcessInfo *info = catalog_process(profile->catalog, id);
    const ProcessState *before = find_process(fold, info->pid);
    process->born_at = before ? before->born_at : fold->serial;
    process->is_heir = before;
    if (before)
        trail_set(&process->trail, before->trail);
    g_hash_table_insert(fold->by_pid, GINT_TO_POINTER(info->pid), GUINT_TO_POINTER(id));
}

static void inherit_trail(Profile *profile, uint32_t id)
{
    Fold *fold = profile->fold;
    ProcessState *process = fold_process(fold, id);
    if (!process->is_heir) {
        const ProcessState *parent = find_parent(profile, id) ?: fold_process(fold, fold->root);
        trail_set(&process->trail, trail_of_process(fold, parent, 0));
    }
    if (!fold->root ||
        catalog_process(profile->catalog, id)->pid == catalog_run(profile->catalog, fold->run)->pid)
        fold->root = id;
}

/* Keeps `live_processes`, and hands paths from those that ended to those that go on or begin. */
static void update_processes(Profile *profile, const Pause *pause)
{
    Fold *fold = profile->fold;
    GArray *live = fold->live_processes;
    guint known = live->len;
    g_autoptr(GArray) ended = NULL;
    for (const Change *each = pause->changes; each < pause->changes + pause->change_count; each++) {
        uint32_t id = fold_thread(fold, each->thread)->process;
        ProcessState *process = fold_process(fold, id);
        if (!id || process->is_listed == (process->threads > 0))
            continue;
        process->is_listed = !process->is_listed;
        if (process->is_listed)
            begin_process(profile, id);
        else if (!ended)
            ended = g_array_new(false, false, sizeof(uint32_t));
        g_array_append_val(process->is_listed ? live : ended, id);
    }
    if (ended)
        end_processes(profile, ended);
    for (guint i = known; i < live->len; i++)
        inherit_trail(profile, g_array_index(live, uint32_t, i));
    for (guint i = ended ? live->len : 0; i-- > 0;) {
        uint32_t id = g_array_index(live, uint32_t, i);
        if (fold_process(fold, id)->is_listed)
            continue;
        g_array_remove_index(live, i);
        if (id != fold->root)
            trail_set(&fold_process(fold, id)->trail, NULL);
    }
}

/* A server's or a lock holder's past is none of the waiter's business. */
static bool asks(const Fold *fold, const ThreadState *thread, const Sample *sample,
                 const ThreadState *holder)
{
    if (sample->kind != KIND_PIPE)
        return true;
    int64_t idler_ns = trail_idle_ns(fold_process(fold, holder->process)->trail) -
                       trail_idle_ns(fold_process(fold, thread->process)->trail);
    return idler_ns > fold->time_ns / 10;
}

static Stance judge_stance(const Profile *profile, const ThreadState *thread)
{
    const Fold *fold = profile->fold;
    const Sample *sample = fold_sample(profile, thread);
    bool has_holder = thread->now.link == LINK_THREAD || thread->now.link == LINK_PROCESS;
    const ThreadState *holder = fold_thread(fold, thread->now.holder);
    if (is_child_wait(sample))
        return STANCE_HIDDEN;
    if (has_holder && holder->process != thread->process)
        return asks(fold, thread, sample, holder) ? STANCE_ASKS : STANCE_FOLLOWS;
    if (has_holder && sample->wait_class == CLASS_JOIN)
        return STANCE_FOLLOWS;
    bool is_hidden = thread->now.link != LINK_NONE || sample->wait_class == CLASS_JOIN ||
                     sample->kind == KIND_SPIN || sample->kind == KIND_SIGNAL ||
                     waits_for_work(thread, sample) || pace_is_polling(profile, thread);
    return is_hidden ? STANCE_HIDDEN : STANCE_OWN;
}

static void update_thread(Profile *profile, ThreadState *thread)
{
    Fold *fold = profile->fold;
    Stance before = thread->stance;
    ProcessState *process = fold_process(fold, thread->process);
    if (before == STANCE_NONE)
        thread->pace = (Pace){.born_ns = fold->time_ns, .busy_until_ns = fold->time_ns};
    /* Its process may be waiting for this very thread, whose own path is about to begin. */
    if (before == STANCE_NONE || before == STANCE_HIDDEN)
        trail_set(&thread->trail, trail_of_process(fold, process, 0));
    pace_note_change(profile, thread);
    thread->stance = thread->now.sample ? judge_stance(profile, thread) : STANCE_NONE;
    thread->waits_since = fold->serial;
    if (thread->now.holder && is_child_wait(fold_sample(profile, thread)))
        fold_process(fold, fold_thread(fold, thread->now.holder)->process)->waiter =
            thread->process;
    if (thread->stance != STANCE_OWN && thread->stance != STANCE_ASKS)
        trail_set(&thread->trail, NULL);
}

void path_apply_changes(Profile *profile, const Pause *pause)
{
    Fold *fold = profile->fold;
    update_processes(profile, pause);
    for (uint32_t i = 0; i < pause->change_count; i++)
        update_thread(profile, fold_thread(fold, pause->changes[i].thread));
}

/* ---- The pause's own time ---- */

/* Where the chain of its waits ends. */
static Cell *find_cause(Profile *profile, ThreadState *thread)
{
    ThreadState *holder;
    for (int depth = 0; depth < MAX_CHAIN && (holder = holder_of(profile->fold, thread)); depth++)
        thread = holder;
    return fold_cell(profile, thread);
}

/* A wait for time or events may be one for a child: by a signal, or by polling. */
static bool is_unexplained(const Profile *profile, const ThreadState *lead)
{
    return (lead->stance != STANCE_OWN && lead->stance != STANCE_ASKS) ||
           fold_sample(profile, lead)->kind == KIND_BRIEF_CHILDREN;
}

static TrailStep step_in(const Profile *profile, Cell *cell, int64_t ns)
{
    return profile->options.timeline ? (TrailStep){cell, ns, profile->pauses->len - 1, 1}
                                     : (TrailStep){cell, .ns = ns};
}

static void extend_process(Profile *profile, uint32_t id, int64_t ns)
{
    const Fold *fold = profile->fold;
    ProcessState *process = fold_process(fold, id);
    ThreadState *lead = fold_thread(fold, process->lead);
    process->has_sure_lead = lead == ranks_awaited_thread(fold, id);
    bool passes =
        lead->stance == STANCE_ASKS || (lead->stance == STANCE_FOLLOWS && !process->has_sure_lead);
    Cell *cell = passes ? find_cause(profile, lead) : fold_cell(profile, lead);
    trail_add(&process->trail, step_in(profile, cell, ns),
              waits_for_work(lead, fold_sample(profile, lead)));
    if (is_unexplained(profile, lead))
        process->unexplained++;
    else if (process->unexplained)
        process->unexplained--;
}

void path_add_pause(Profile *profile, const Pause *pause)
{
    Fold *fold = profile->fold;
    pace_choose_leads(profile, pause->weight_ns);
    FOR_EACH_VALUE (const uint32_t, id, fold->live_processes) {
        ProcessState *process = fold_process(fold, *id);
        ThreadState *first = fold_thread(fold, process->main_thread);
        /* It was awake when the child ended, or had just woken. */
        if (process->is_explained && first->trail)
            trail_set(&first->trail, process->trail);
        process->is_explained = false;
        extend_process(profile, *id, pause->weight_ns);
    }
    for (guint i = 0; i < fold->live->len; i++) {
        ThreadState *thread = fold_live_thread(fold, i);
        if (thread->stance == STANCE_OWN || thread->stance == STANCE_ASKS)
            trail_add(&thread->trail,
                      step_in(profile, find_cause(profile, thread), pause->weight_ns), false);
    }
}

/* ---- The end ---- */

/* No pause sees the last exits. So a process that still waits is taken to wait for its youngest
 * child, among those that did not outlive the command. */
static uint32_t find_last_child(const Profile *profile, const ProcessState *process)
{
    const Fold *fold = profile->fold;
    const ThreadState *lead = fold_thread(fold, process->lead);
    bool has_ended = catalog_run(profile->catalog, fold->run)->real_ns >= 0;
    if (process->unexplained < LEAST_PAUSES || lead->stance == STANCE_FOLLOWS ||
        !(has_ended || lead->now.link != LINK_NONE))
        return 0;
    uint32_t youngest = 0;
    FOR_EACH_VALUE (const uint32_t, id, fold->live_processes) {
        const ProcessState *child = fold_process(fold, *id);
        if (child > process && find_parent(profile, *id) == process &&
            !catalog_process(profile->catalog, *id)->outlived &&
            (!youngest || child->born_at >= fold_process(fold, youngest)->born_at))
            youngest = *id;
    }
    return youngest;
}

static Trail *find_critical_trail(const Profile *profile)
{
    const Fold *fold = profile->fold;
    const ProcessState *process = fold_process(fold, fold->root);
    for (int depth = 0; depth < MAX_CHAIN && process->threads; depth++) {
        const ThreadState *lead = fold_thread(fold, process->lead);
        const ThreadState *holder = followed_by(fold, lead);
        uint32_t next = holder && holder->process != lead->process && process->has_sure_lead
                            ? holder->process
                            : find_last_child(profile, process);
        if (!next)
            break;
        process = fold_process(fold, next);
    }
    return process->threads ? trail_to_exit(fold, process) : process->trail;
}

static int compare_stretches(const void *a, const void *b)
{
    return COMPARE(((const Stretch *)a)->first_pause, ((const Stretch *)b)->first_pause);
}

void path_settle(Profile *profile)
{
    g_array_set_size(profile->path_stretches, 0);
    FOR_EACH (Cell, cell, profile->cells)
        cell->budget_ns = 0;
    FOR_EACH_VALUE (Trail *, trail, profile->fold->paths)
        trail_charge(*trail, profile->path_stretches);
    if (profile->fold->root)
        trail_charge(find_critical_trail(profile), profile->path_stretches);
    g_array_sort(profile->path_stretches, compare_stretches);
}

static void clear_trails(Fold *fold)
{
    FOR_EACH_VALUE (ThreadState, thread, fold->threads)
        trail_set(&thread->trail, NULL);
    FOR_EACH_VALUE (ProcessState, process, fold->processes)
        trail_set(&process->trail, NULL);
}

void path_end_run(Profile *profile)
{
    Fold *fold = profile->fold;
    if (!fold->root)
        return;
    Trail *path = NULL;
    trail_set(&path, find_critical_trail(profile));
    g_array_append_val(fold->paths, path);
    clear_trails(fold);
    g_array_set_size(fold->live_processes, 0);
    g_hash_table_remove_all(fold->by_pid);
    fold->root = 0;
}

void path_forget(Fold *fold)
{
    clear_trails(fold);
    FOR_EACH_VALUE (Trail *, trail, fold->paths)
        trail_set(trail, NULL);
    g_array_set_size(fold->paths, 0);
}
