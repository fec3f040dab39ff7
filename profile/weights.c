/* Applies the weigher's weights to the totals. */
#include "profile/fold.h"

#include <math.h>

static bool is_weighed(const Fold *fold, const ThreadState *thread)
{
    return thread->weighed_at == fold->serial;
}

int64_t weights_scale(const Fold *fold, const ThreadState *thread, int64_t ns)
{
    return is_weighed(fold, thread) ? llround((double)ns * thread->weight.factor / WEIGHT_ONE) : ns;
}

static Cell *find_unseen_cell(Profile *profile, const ThreadState *thread)
{
    Sample unseen = {
        .kind = KIND_UNSEEN, .wait_class = CLASS_RUNNING, .end = STACK_NOT_STOPPED, .state = 'R'};
    Cell wanted = {thread->now.thread,
                   .sample = catalog_add_sample(profile->fold->catalog, &unseen)};
    return key_find_row(profile->fold->cells, profile->cells, &wanted, sizeof wanted);
}

/* Of `weighed_ns` that the cell gets from this pause, `gain_ns` is beyond what its span will add.
 */
static void add_weighed(Profile *profile, ThreadState *thread, Cell *cell, int64_t weighed_ns,
                        int64_t gain_ns)
{
    const Fold *fold = profile->fold;
    uint64_t batch =
        (g_array_index(profile->runs, RunTotals, fold->run).pauses - 1) / fold->pauses_per_batch;
    bool is_running = catalog_sample(fold->catalog, cell->sample)->wait_class == CLASS_RUNNING;
    cell->ns += gain_ns;
    cell->batch_ns[batch] += (float)gain_ns;
    cell->weighed_ns[is_running] += weighed_ns;
    cell->unsettled_ns += weighed_ns;
    thread->gain_ns += gain_ns;
    thread->weighed = thread->weighed ?: g_new0(WeighedBatches, 1);
    thread->weighed->ns[is_running][batch] += (float)weighed_ns;
    thread->weighed->raw_ns[batch] += (float)(weighed_ns - gain_ns);
}

void weights_apply(Profile *profile, ThreadState *thread, Weight weight, int64_t pause_ns)
{
    thread->weight = weight;
    thread->weighed_at = profile->fold->serial;
    int64_t ns = weights_scale(profile->fold, thread, pause_ns);
    Cell *cell = fold_cell(profile, thread);
    add_weighed(profile, thread, cell, ns, thread->span_gain_ns = ns - pause_ns);
    cell->doubtful_ns += weight.is_doubtful ? ns : 0;
    if (!weight.is_lent)
        return;
    Cell *unseen = find_unseen_cell(profile, thread);
    add_weighed(profile, thread, unseen, pause_ns - ns, pause_ns - ns);
    int64_t start_ns = thread->since_time_ns + thread->shift_ns;
    Span span = {unseen, start_ns, start_ns + pause_ns - ns,
                 .first_pause = profile->pauses->len - 1};
    thread->shift_ns += pause_ns - ns;
    if (profile->options.timeline)
        g_array_append_val(profile->spans, span);
}

/* A cell's budget, scaled as its time was. */
static double scale_budget(const Cell *cell)
{
    return cell->raw_ns ? (double)cell->budget_ns * (double)cell->ns / (double)cell->raw_ns : 0;
}

void weights_adjust_budget(Profile *profile)
{
    typedef struct {
        double raw_ns, scaled_ns, unseen_ns;
    } Budget;
    g_autofree Budget *budgets = g_new0(Budget, profile->fold->threads->len);
    FOR_EACH (const Cell, cell, profile->cells) {
        budgets[cell->thread].raw_ns += (double)cell->budget_ns;
        budgets[cell->thread].scaled_ns += scale_budget(cell);
        budgets[cell->thread].unseen_ns += cell->raw_ns ? 0 : (double)cell->ns;
    }
    FOR_EACH (Cell, cell, profile->cells) {
        const Budget *budget = &budgets[cell->thread];
        double lent_ns = CLAMP(budget->raw_ns - budget->scaled_ns, 0, budget->unseen_ns);
        if (!cell->raw_ns && lent_ns > 0)
            cell->budget_ns = llround(lent_ns * (double)cell->ns / budget->unseen_ns);
        else if (budget->scaled_ns > 0 || lent_ns > 0)
            cell->budget_ns = llround(scale_budget(cell) * (budget->raw_ns - lent_ns) /
                                      MAX(budget->scaled_ns, 1));
    }
}

static double find_scale(const Profile *profile, uint32_t thread)
{
    double observed_ns = (double)g_array_index(profile->threads, ThreadTotals, thread).observed_ns;
    return observed_ns / (observed_ns + (double)fold_thread(profile->fold, thread)->gain_ns);
}

static void spread(Cell *cell, double ns, const float pattern[PROFILE_BATCHES])
{
    double sum = 0;
    for (size_t batch = 0; batch < PROFILE_BATCHES; batch++)
        sum += pattern[batch];
    for (size_t batch = 0; batch < PROFILE_BATCHES && sum > 0; batch++)
        cell->batch_ns[batch] += (float)(ns * pattern[batch] / sum);
}

/* How a thread's time fell between running and waiting is the counters' word, and no sampling
 * noise. Only how each of the two fell among its cells is. */
static void remove_explained_noise(const Profile *profile, Cell *cell)
{
    bool is_running = catalog_sample(profile->catalog, cell->sample)->wait_class == CLASS_RUNNING;
    const WeighedBatches *weighed = fold_thread(profile->fold, cell->thread)->weighed;
    spread(cell, -(double)cell->unsettled_ns, weighed->ns[is_running]);
    spread(cell, (double)cell->unsettled_ns, weighed->raw_ns);
    cell->unsettled_ns = 0;
}

void weights_settle(Profile *profile)
{
    Fold *fold = profile->fold;
    FOR_EACH (Holding, holding, profile->holdings) {
        if (fold_thread(fold, holding->cell->thread)->gain_ns)
            holding->ns = llround((double)holding->ns * find_scale(profile, holding->cell->thread));
    }
    FOR_EACH (Cell, cell, profile->cells) {
        const ThreadState *thread = fold_thread(fold, cell->thread);
        if (thread->gain_ns)
            cell->ns = llround((double)cell->ns * find_scale(profile, cell->thread));
        if (cell->unsettled_ns)
            remove_explained_noise(profile, cell);
    }
    weights_forget(fold);
}

void weights_forget(Fold *fold)
{
    FOR_EACH_VALUE (ThreadState, thread, fold->threads) {
        thread->gain_ns = 0;
        g_clear_pointer(&thread->weighed, g_free);
    }
}
