#include "report/views/timeline.h"

#include "report/formats/json.h"
#include "report/formats/listing.h"
#include "report/text/names.h"

#include <math.h>

#define USUAL_STEP_NS (100 * NS_PER_MS)

enum {
    USUAL_ROWS = 30, /* before text widens the step by itself */
    MAX_ROWS = 100000,
    TIME_WIDTH = 9,
    FIGURE = 6,
    LEAST_SITE = 12
};

typedef struct {
    const Site *site; /* or NULL */
    int64_t ns;
} SiteTime;

typedef struct {
    int64_t sampled_ns; /* by the run that sampled the most of it */
    int64_t run_ns;
    uint32_t run;
    int64_t class_ns[CLASS_COUNT];
    Usage usage;
    SiteTime main;   /* that has the most of it */
    SiteTime latest; /* to be added */
} Step;

typedef struct {
    int64_t step_ns;
    int64_t first; /* counted in steps from when sampling began */
    guint count;
    Step *steps;
} Timeline;

static void timeline_clear(Timeline *timeline)
{
    g_free(timeline->steps);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Timeline, timeline_clear)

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

static int64_t start_of(const Timeline *timeline, guint index)
{
    return (timeline->first + index) * timeline->step_ns;
}

static int64_t overlap(const Timeline *timeline, guint index, int64_t start_ns, int64_t end_ns)
{
    return MAX(
        MIN(end_ns, start_of(timeline, index + 1)) - MAX(start_ns, start_of(timeline, index)), 0);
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

static void add_span(Timeline *timeline, const Span *span, const Site *site)
{
    guint last = index_at(timeline, span->end_ns - 1);
    for (guint at = index_at(timeline, span->start_ns); at <= last; at++) {
        Step *step = &timeline->steps[at];
        int64_t ns = overlap(timeline, at, span->start_ns, span->end_ns);
        step->class_ns[site->key.wait_class] += ns;
        step->latest = (SiteTime){site, ns + (step->latest.site == site ? step->latest.ns : 0)};
        if (step->latest.ns > step->main.ns)
            step->main = step->latest;
    }
}

/* One site after another, so that a step need not keep a sum for each. */
static void add_spans(Timeline *timeline, const Report *report)
{
    const GArray *spans = report->profile->spans;
    /* Each cell's spans are chained by their positions, counted from 1. */
    g_autoptr(GHashTable) latest = g_hash_table_new(NULL, NULL);
    g_autofree guint *earlier = g_new(guint, spans->len + 1);
    for (guint at = 1; at <= spans->len; at++) {
        void *cell = (void *)g_array_index(spans, Span, at - 1).cell;
        earlier[at] = GPOINTER_TO_UINT(g_hash_table_lookup(latest, cell));
        g_hash_table_insert(latest, cell, GUINT_TO_POINTER(at));
    }
    for (guint i = 0; i < report->sites->len; i++) {
        const Site *site = report->sites->pdata[i];
        for (guint e = 0; site->rank && e < site->entries->len; e++) {
            const Entry *entry = site->entries->pdata[e];
            for (guint at = GPOINTER_TO_UINT(g_hash_table_lookup(latest, entry->cell)); at;
                 at = earlier[at])
                add_span(timeline, &g_array_index(spans, Span, at - 1), site);
        }
    }
}

/* Counters are spread over the time that their pause stands for. A recording sums them over many
 * pauses, and those sums belong to the step that has the last pause's middle. */
static void add_usage(Timeline *timeline, const TimedUsage *timed)
{
    const Usage *usage = &timed->usage;
    bool is_sum = usage->cpu_ns + usage->queued_ns > 2 * timed->weight_ns;
    int64_t start_ns = timed->time_ns - timed->weight_ns / (is_sum ? 2 : 1);
    int64_t end_ns = is_sum ? start_ns + 1 : timed->time_ns;
    for (guint at = index_at(timeline, start_ns); at <= index_at(timeline, end_ns - 1); at++) {
        double part =
            ratio((double)overlap(timeline, at, start_ns, end_ns), (double)(end_ns - start_ns));
        Usage *sum = &timeline->steps[at].usage;
        sum->user_ns += llround(part * (double)usage->user_ns);
        sum->system_ns += llround(part * (double)usage->system_ns);
        sum->queued_ns += llround(part * (double)usage->queued_ns);
    }
}

static void add_usages(Timeline *timeline, const Report *report)
{
    uint32_t threads = catalog_count(report->catalog, TABLE_THREADS);
    g_autofree bool *selected = g_new0(bool, threads + 1);
    for (uint32_t thread = 1; thread <= threads; thread++)
        selected[thread] = filter_has_thread(&report->options->filter, report->catalog, thread);
    for (guint i = 0; i < report->profile->usages->len; i++) {
        const TimedUsage *timed = &g_array_index(report->profile->usages, TimedUsage, i);
        if (selected[timed->usage.thread])
            add_usage(timeline, timed);
    }
}

static int64_t wanted_step(const Report *report)
{
    return report->options->step_ns ? report->options->step_ns : USUAL_STEP_NS;
}

static Timeline build_timeline(const Report *report, guint rows)
{
    const Profile *profile = report->profile;
    Timeline timeline = {.step_ns = widen_step(profile, wanted_step(report), MIN(rows, MAX_ROWS))};
    if (profile->end_ns <= profile->start_ns)
        return timeline;
    timeline.first = profile->start_ns / timeline.step_ns;
    timeline.count = (profile->end_ns - 1) / timeline.step_ns - timeline.first + 1;
    timeline.steps = g_new0(Step, timeline.count);
    add_pauses(&timeline, profile);
    add_spans(&timeline, report);
    add_usages(&timeline, report);
    return timeline;
}

static void add_time(Page *page, const Timeline *timeline, guint index)
{
    int decimals = 0;
    for (int64_t unit_ns = NS_PER_SECOND; timeline->step_ns % unit_ns && decimals < 4;
         unit_ns /= 10)
        decimals++;
    page_add(page, STYLE_PLAIN, "%*.*f s", TIME_WIDTH - 2, decimals,
             (double)start_of(timeline, index) / NS_PER_SECOND);
}

static void write_step(Page *page, const Report *report, const Step *step)
{
    double sampled_ns = (double)step->sampled_ns;
    for (WaitClass each = 0; each < CLASS_COUNT; each++) {
        if (!listing_shows_class(report->selection, each))
            continue;
        g_autofree char *threads = g_strdup_printf(
            "%*s", FIGURE,
            step->class_ns[each] ? text_threads((double)step->class_ns[each] / sampled_ns).text
                                 : "-");
        page_add_class(page, step->class_ns[each] ? each : CLASS_OTHER, threads);
    }
    int64_t counters_ns[] = {step->usage.user_ns, step->usage.system_ns, step->usage.queued_ns};
    for (size_t i = 0; i < G_N_ELEMENTS(counters_ns); i++)
        page_add(page, STYLE_PLAIN, " %*.0f%%", FIGURE - 2,
                 100 * (double)counters_ns[i] / sampled_ns);
    const Site *site = step->main.site;
    if (site && page_room(page) >= LEAST_SITE + 2) {
        g_autofree char *where = name_site(report->catalog, site->sample, page_room(page) - 2);
        page_add(page, STYLE_PLAIN, "  ");
        page_add_class(page, site->key.wait_class, where);
    }
    page_end_line(page);
}

static void write_header(Page *page, const Report *report)
{
    page_add(page, STYLE_DIM, "%*s", TIME_WIDTH, "from");
    for (WaitClass each = 0; each < CLASS_COUNT; each++) {
        if (listing_shows_class(report->selection, each))
            page_add(page, STYLE_DIM, "%*s", FIGURE, text_short_class(each));
    }
    page_add(page, STYLE_DIM, "%*s%*s%*s", FIGURE, "user", FIGURE, "sys", FIGURE, "queue");
    page_line(page, STYLE_DIM, "%s", page_room(page) >= LEAST_SITE + 2 ? "  mostly at" : "");
}

void timeline_write_text(Page *page, const Report *report)
{
    g_auto(Timeline) timeline = build_timeline(
        report, report_rows(report, report->options->step_ns ? MAX_ROWS : USUAL_ROWS));
    write_header(page, report);
    for (guint i = 0; i < timeline.count; i++) {
        if (!timeline.steps[i].sampled_ns && i && !timeline.steps[i - 1].sampled_ns)
            continue;
        add_time(page, &timeline, i);
        if (timeline.steps[i].sampled_ns)
            write_step(page, report, &timeline.steps[i]);
        else
            page_line(page, STYLE_DIM, "   not sampled");
    }
    page_line(page, STYLE_DIM,
              "  per %s: threads in each class; CPU, and the queue for it, in %% of a core",
              text_duration(timeline.step_ns).text);
    if (timeline.step_ns != wanted_step(report))
        page_line(page, STYLE_DIM,
                  "  the step was widened to fit; --step, --from and --to zoom in");
    page_end_line(page);
}

void timeline_add_json(json_t *root, const Report *report)
{
    g_auto(Timeline) timeline = build_timeline(report, MAX_ROWS);
    json_t *rows = json_array();
    for (guint i = 0; i < timeline.count; i++) {
        const Step *step = &timeline.steps[i];
        const Site *site = step->main.site;
        if (!step->sampled_ns)
            continue;
        json_t *row =
            json_pack("{so so so}", "start_seconds", json_of_seconds(start_of(&timeline, i)),
                      "sampled_seconds", json_of_seconds(step->sampled_ns), "seconds",
                      json_of_class_seconds(step->class_ns));
        json_add_usage(row, &step->usage);
        json_object_set_new(row, "site",
                            site ? json_of_sample(report->catalog, site->sample) : json_null());
        json_array_append_new(rows, row);
    }
    json_object_update_new(root, json_pack("{so so}", "step_seconds",
                                           json_of_seconds(timeline.step_ns), "steps", rows));
}
