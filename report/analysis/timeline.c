#include "report/analysis/timeline.h"

#include <math.h>

void timeline_clear(Timeline *timeline)
{
    g_free(timeline->steps);
}

/* By 2, 5, 10, 20 and so on, until there are few enough. */
static int64_t widen_step(const Profile *profile, int64_t step_ns, guint rows)
{
    for (int i = 0; (profile->end_ns - profile->start_ns) / step_ns > rows; i++)
        step_ns = i % 3 == 1 ? step_ns / 2 * 5 : step_ns * 2;
    return step_ns;
}

static guint index_at(const Timeline *timeline, int64_t time_ns)
{
    return CLAMP(time_ns / timeline->step_ns - timeline->first, 0, (int64_t)timeline->count - 1);
}

int64_t timeline_start_of(const Timeline *timeline, guint index)
{
    return (timeline->first + index) * timeline->step_ns;
}

static int64_t overlap(const Timeline *timeline, guint index, int64_t start_ns, int64_t end_ns)
{
    return MAX(MIN(end_ns, timeline_start_of(timeline, index + 1)) -
                   MAX(start_ns, timeline_start_of(timeline, index)),
               0);
}

static void add_pauses(Timeline *timeline, const Profile *profile)
{
    uint32_t run = 0;
    for (guint i = 0; i < profile->pauses->len; i++) {
        const TimedPause *pause = &g_array_index(profile->pauses, TimedPause, i);
        run += i && pause->start_ns < pause[-1].end_ns;
        guint last = index_at(timeline, pause->end_ns - 1);
        for (guint at = index_at(timeline, pause->start_ns); at <= last; at++) {
            Step *step = &timeline->steps[at];
            step->run_ns = (step->run == run ? step->run_ns : 0) +
                           overlap(timeline, at, pause->start_ns, pause->end_ns);
            step->run = run;
            step->sampled_ns = MAX(step->sampled_ns, step->run_ns);
        }
    }
}

static void add_span(Timeline *timeline, const Span *span, uint32_t weight, const Site *site,
                     double usual)
{
    guint last = index_at(timeline, span->end_ns - 1);
    for (guint at = index_at(timeline, span->start_ns); at <= last; at++) {
        Step *step = &timeline->steps[at];
        int64_t ns = weight * overlap(timeline, at, span->start_ns, span->end_ns);
        step->class_ns[site->key.wait_class] += ns;
        step->latest = (SiteTime){site, ns + (step->latest.site == site ? step->latest.ns : 0)};
        if (step->latest.ns > step->main.ns)
            step->main = step->latest;
        int64_t excess_ns = step->latest.ns - (int64_t)(usual * (double)step->sampled_ns);
        if (excess_ns > step->risen.ns)
            step->risen = (SiteTime){site, excess_ns};
    }
}

/* One site after another, so that a step need not keep a sum for each. */
static void add_spans(Timeline *timeline, const Profile *profile, const GPtrArray *sites)
{
    const GArray *spans = profile->spans;
    /* Each cell's spans are chained by their positions, counted from 1. */
    g_autoptr(GHashTable) latest = g_hash_table_new(NULL, NULL);
    g_autofree guint *earlier = g_new(guint, spans->len + 1);
    for (guint at = 1; at <= spans->len; at++) {
        void *cell = (void *)g_array_index(spans, Span, at - 1).cell;
        earlier[at] = GPOINTER_TO_UINT(g_hash_table_lookup(latest, cell));
        g_hash_table_insert(latest, cell, GUINT_TO_POINTER(at));
    }
    FOR_EACH (const Site, site, sites) {
        for (guint e = 0; site->rank && e < site->entries->len; e++) {
            const Entry *entry = site->entries->pdata[e];
            for (guint at = GPOINTER_TO_UINT(g_hash_table_lookup(latest, entry->cell)); at;
                 at = earlier[at])
                add_span(timeline, &g_array_index(spans, Span, at - 1),
                         thread_weight(catalog_thread(profile->catalog, entry->cell->thread)), site,
                         tally_threads(&site->tally, profile));
        }
    }
}

/* Counters are spread over the time that their pause stands for. A recording sums them over many
 * pauses, and those sums belong to the step that has the last pause's middle. */
static void add_usage(Timeline *timeline, const Usage *usage, const TimedPause *pause)
{
    int64_t weight_ns = pause->end_ns - pause->start_ns;
    bool is_sum = usage->cpu_ns + usage->queued_ns > 2 * weight_ns;
    int64_t start_ns = pause->end_ns - weight_ns / (is_sum ? 2 : 1);
    int64_t end_ns = is_sum ? start_ns + 1 : pause->end_ns;
    for (guint at = index_at(timeline, start_ns); at <= index_at(timeline, end_ns - 1); at++) {
        double part = ratio(overlap(timeline, at, start_ns, end_ns), (end_ns - start_ns));
        Usage *sum = &timeline->steps[at].usage;
        sum->user_ns += llround(part * (double)usage->user_ns);
        sum->system_ns += llround(part * (double)usage->system_ns);
        sum->queued_ns += llround(part * (double)usage->queued_ns);
    }
}

Timeline timeline_build(const Selection *selection, const GPtrArray *sites, int64_t step_ns,
                        guint rows)
{
    const Profile *profile = selection->profile;
    Timeline timeline = {.step_ns = widen_step(profile, step_ns, rows)};
    if (profile->end_ns <= profile->start_ns)
        return timeline;
    timeline.first = profile->start_ns / timeline.step_ns;
    timeline.count = (profile->end_ns - 1) / timeline.step_ns - timeline.first + 1;
    timeline.steps = g_new0(Step, timeline.count);
    add_pauses(&timeline, profile);
    add_spans(&timeline, profile, sites);
    FOR_EACH_VALUE (const TimedUsage, timed, profile->usages) {
        if (selection->has_thread[timed->usage.thread])
            add_usage(&timeline, &timed->usage,
                      &g_array_index(profile->pauses, TimedPause, timed->pause));
    }
    return timeline;
}

double timeline_rise(const Step *step, const Profile *profile)
{
    const double least_threads = 0.2, deviations = 3;
    if (!step->risen.site)
        return 0;
    double pauses = ratio(step->sampled_ns, profile->total.wall_ns) * (double)profile->total.pauses;
    double usual = tally_threads(&step->risen.site->tally, profile);
    double rise = ratio(step->risen.ns, step->sampled_ns);
    /* The site's threads may all come and go together. Few pauses skew the spread, for which one
     * more sample allows. */
    double variance = usual * MIN(MAX(step->risen.site->thread_count - usual, 0), MAX(usual, 1));
    double chance = (deviations * sqrt(variance * pauses) + 1) / pauses;
    return rise >= MAX(least_threads, chance) ? rise : 0;
}
