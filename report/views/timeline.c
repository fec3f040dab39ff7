/* Classes and CPU time, step by step. */
#include "report/analysis/timeline.h"
#include "report/text/json_fields.h"
#include "report/text/names.h"
#include "report/text/rows.h"
#include "report/text/times.h"
#include "report/views/writers.h"

#define USUAL_STEP_NS (100 * NS_PER_MS)

enum {
    USUAL_ROWS = 30, /* before text widens the step by itself */
    MAX_ROWS = 100000,
    TIME_WIDTH = 9,
    FIGURE = 6,
    LEAST_SITE = 12
};

static int64_t wanted_step(const Report *report)
{
    return report->options->step_ns ? report->options->step_ns : USUAL_STEP_NS;
}

/* A short run goes by seconds since its start, as --from does. */
static bool shows_clock(const Report *report, const Timeline *timeline)
{
    return *time_of_day(report->catalog, 0, 0).text &&
           (timeline->step_ns >= NS_PER_SECOND || report->options->has_time_of_day ||
            catalog_run(report->catalog, 1)->series);
}

static int count_decimals(const Timeline *timeline)
{
    int decimals = 0;
    for (int64_t unit_ns = NS_PER_SECOND; timeline->step_ns % unit_ns && decimals < 4;
         unit_ns /= 10)
        decimals++;
    return decimals;
}

static int time_width(const Report *report, const Timeline *timeline)
{
    return shows_clock(report, timeline)
               ? text_width(time_of_day(report->catalog, 0, count_decimals(timeline)).text) + 2
               : TIME_WIDTH;
}

static void add_time(Page *page, const Report *report, const Timeline *timeline, guint index)
{
    int64_t start_ns = timeline_start_of(timeline, index);
    int decimals = count_decimals(timeline);
    if (shows_clock(report, timeline))
        page_add(page, STYLE_PLAIN, "  %s", time_of_day(report->catalog, start_ns, decimals).text);
    else
        page_add(page, STYLE_PLAIN, "%*.*f s", TIME_WIDTH - 2, decimals,
                 (double)start_ns / NS_PER_SECOND);
}

/* A whole function's name tells more than halves of it and of its file. */
static char *name_briefly(const Catalog *catalog, const Sample *sample, int width)
{
    const Frame *frame = catalog_innermost_frame(catalog, sample->site);
    g_autofree char *whole = name_site(catalog, sample, G_MAXINT16);
    if (text_width(whole) <= width || !frame->function)
        return name_site(catalog, sample, width);
    g_autofree char *function = name_short_function(catalog, frame);
    return text_fit_middle(function, width);
}

static void write_step(Page *page, const Report *report, const Step *step)
{
    double sampled_ns = (double)step->sampled_ns;
    for (WaitClass each = 0; each < CLASS_COUNT; each++) {
        if (!rows_show_class(report->selection, each))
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
    double rise = timeline_rise(step, report->profile);
    const Site *site = rise ? step->risen.site : step->main.site;
    if (site && page_room(page) >= LEAST_SITE + 2) {
        page_add(page, STYLE_BOLD, rise ? "  +%s " : "  ", text_threads(rise).text);
        g_autofree char *where = name_briefly(report->catalog, site->sample, page_room(page));
        page_add_class(page, site->key.wait_class, where);
    }
    page_end_line(page);
}

static void write_header(Page *page, const Report *report, const Timeline *timeline)
{
    page_add(page, STYLE_DIM, "%*s", time_width(report, timeline), "from");
    for (WaitClass each = 0; each < CLASS_COUNT; each++) {
        if (rows_show_class(report->selection, each))
            page_add(page, STYLE_DIM, "%*s", FIGURE, text_short_class(each));
    }
    page_add(page, STYLE_DIM, "%*s%*s%*s", FIGURE, "user", FIGURE, "sys", FIGURE, "queue");
    page_line(page, STYLE_DIM, "%s", page_room(page) >= LEAST_SITE + 2 ? "  mostly at" : "");
}

void timeline_write_text(Page *page, const Report *report)
{
    guint rows = report_rows(report, report->options->step_ns ? MAX_ROWS : USUAL_ROWS);
    g_auto(Timeline) timeline =
        timeline_build(report->selection, report->sites, wanted_step(report), MIN(rows, MAX_ROWS));
    write_header(page, report, &timeline);
    bool any_risen = false;
    for (guint i = 0; i < timeline.count; i++) {
        if (!timeline.steps[i].sampled_ns && i && !timeline.steps[i - 1].sampled_ns)
            continue;
        add_time(page, report, &timeline, i);
        any_risen |= timeline_rise(&timeline.steps[i], report->profile) > 0;
        if (timeline.steps[i].sampled_ns)
            write_step(page, report, &timeline.steps[i]);
        else
            page_line(page, STYLE_DIM, "   not sampled");
    }
    page_line(page, STYLE_DIM,
              "  per %s: threads in each class; CPU, and the queue for it, in %% of a core",
              text_duration(timeline.step_ns).text);
    if (*time_with_date(report->catalog, 0).text)
        page_line(page, STYLE_DIM, "  sampling began at %s",
                  time_with_date(report->catalog, 0).text);
    if (any_risen)
        page_line(page, STYLE_DIM,
                  "  +N marks what changed: N more threads were there than over the whole run");
    if (timeline.step_ns != wanted_step(report))
        page_line(page, STYLE_DIM,
                  "  the step was widened to fit; --step, --from and --to zoom in");
    page_end_line(page);
}

void timeline_add_json(json_t *root, const Report *report)
{
    g_auto(Timeline) timeline =
        timeline_build(report->selection, report->sites, wanted_step(report), MAX_ROWS);
    json_t *rows = json_array();
    for (guint i = 0; i < timeline.count; i++) {
        const Step *step = &timeline.steps[i];
        const Site *site = step->main.site;
        if (!step->sampled_ns)
            continue;
        json_t *row = json_pack("{so so so so}", "start_time",
                                json_of_time(report->catalog, timeline_start_of(&timeline, i)),
                                "start_seconds", json_of_seconds(timeline_start_of(&timeline, i)),
                                "sampled_seconds", json_of_seconds(step->sampled_ns), "seconds",
                                json_of_class_seconds(step->class_ns));
        json_t *commonest = json_of_sample(report->catalog, site ? site->sample : NULL);
        double rise = timeline_rise(step, report->profile);
        json_t *risen = !rise ? json_null()
                              : json_join(json_of_sample(report->catalog, step->risen.site->sample),
                                          json_pack("{so}", "threads", json_of_number(rise)));
        json_append_packed(rows, row, json_of_usage(&step->usage),
                           json_pack("{so so}", "site", commonest, "risen", risen));
    }
    json_add(root, "{so so}", "step_seconds", json_of_seconds(timeline.step_ns), "steps", rows);
}
