/* speedscope's file format: all threads summed, then each thread in order of time. */
#include "report/formats/flame_chart.h"
#include "report/formats/json_stream.h"
#include "report/formats/writers.h"
#include "report/text/json_fields.h"
#include "report/text/names.h"

static json_t *json_of_path(FlameChart *chart, const Catalog *catalog, const Entry *entry)
{
    const char *pool = symbol_of_pool(catalog_thread(catalog, entry->cell->thread)->name);
    const GArray *path = flame_chart_path(chart, entry->sample);
    json_t *boxes = json_pack("[i]", flame_chart_add_mark(chart, *pool ? pool : "?"));
    FOR_EACH_VALUE (const guint, box, path)
        json_array_append_new(boxes, json_integer(*box));
    return boxes;
}

static void write_sum(GString *text, FlameChart *chart, const Selection *selection)
{
    json_t *weights = json_array();
    FOR_EACH (const Entry, entry, selection->ranked_entries)
        json_array_append_new(weights, json_integer(entry->cell->ns));
    json_stream_next(text);
    json_stream_open(text,
                     json_pack("{ss ss ss si sI so}", "type", "sampled", "name", "All threads",
                               "unit", "nanoseconds", "startValue", 0, "endValue",
                               (json_int_t)selection->ranked.ns, "weights", weights),
                     "samples");
    FOR_EACH (const Entry, entry, selection->ranked_entries) {
        json_stream_next(text);
        json_stream_value(text, json_of_path(chart, selection->catalog, entry));
    }
    json_stream_close(text);
}

static void write_event(guint box, bool opens, int64_t time_ns, void *text)
{
    json_stream_next(text);
    g_string_append_printf(text, "{\"type\":\"%c\",\"frame\":%u,\"at\":%" G_GINT64_FORMAT "}",
                           opens ? 'O' : 'C', box, time_ns);
}

static void write_thread(GString *text, FlameChart *chart, const Report *report, const Lane *lane)
{
    const ThreadInfo *thread = catalog_thread(report->catalog, lane->thread);
    g_autofree char *track = name_track(thread);
    json_t *name =
        json_sprintf("%s (pid %d, tid %d)", track,
                     catalog_process(report->catalog, thread->process)->pid, thread->tid);
    json_stream_next(text);
    json_stream_open(text,
                     json_pack("{ss so ss sI sI}", "type", "evented", "name", name, "unit",
                               "nanoseconds", "startValue", (json_int_t)report->profile->start_ns,
                               "endValue", (json_int_t)report->profile->end_ns),
                     "events");
    flame_chart_walk(chart, lane, write_event, text);
    json_stream_close(text);
}

static json_t *json_of_boxes(const FlameChart *chart)
{
    json_t *frames = json_array();
    for (guint i = 0; i < numbering_count(chart->boxes); i++) {
        const Box *box = numbering_key(chart->boxes, i);
        json_append(frames, "{ss ss*}", "name", box->name, "file", box->file ?: box->module);
    }
    return frames;
}

void speedscope_write(Page *page, const Report *report)
{
    GString *text = page->text;
    g_auto(FlameChart) chart = flame_chart_new(report->catalog);
    g_autoptr(GArray) lanes = lanes_new(report->selection, true);
    g_autofree char *title = name_report(report);
    json_stream_open(text,
                     json_pack("{ss ss ss si}", "$schema",
                               "https://www.speedscope.app/file-format-schema.json", "exporter",
                               "stackpause@" STACKPAUSE_VERSION, "name", title,
                               "activeProfileIndex", 0),
                     "profiles");
    write_sum(text, &chart, report->selection);
    FOR_EACH_VALUE (const Lane, lane, lanes)
        write_thread(text, &chart, report, lane);
    /* The frames come last, since the profiles number them. */
    g_string_append(text, "],\n\"shared\":");
    json_stream_value(text, json_pack("{so}", "frames", json_of_boxes(&chart)));
    g_string_append(text, "}\n");
}
