/* Trace Event JSON, for Perfetto and chrome://tracing: each thread's stacks as nested slices. */
#include "report/analysis/stall_list.h"
#include "report/formats/flame_chart.h"
#include "report/formats/json_stream.h"
#include "report/formats/writers.h"
#include "report/text/names.h"

#include <inttypes.h>

/* Linux's ids stay below this. Merged runs may repeat an id, so each later run adds it again. */
#define RUN_STRIDE INT64_C(10000000)

typedef struct {
    int64_t start_us;
    int64_t end_us;
    guint box;
    guint parent; /* from 1; 0 for none */
} Slice;

/* In order of opening: viewers nest slices of equal extent by their order in the file. */
typedef struct {
    GArray *all;
    guint open; /* the innermost, from 1; 0 for none */
} Slices;

typedef struct {
    GString *text;
    FlameChart *chart;
    GPtrArray *openings; /* by box: its event's name and arguments, rendered once */
    int64_t pid;
    int64_t tid;
} Writer;

static json_t *json_of_opening(const Box *box)
{
    const Sample *sample = box->sample;
    if (!sample)
        return json_pack("{ss ss s{ss* ss*}}", "name", box->name, "cat", "frame", "args", "file",
                         box->file, "module", box->module);
    const char *wait_class = wait_class_names[sample->wait_class];
    return json_pack("{ss ss s{ss ss*}}", "name", box->name, "cat", wait_class, "args", "class",
                     wait_class, "object", sample_object(sample));
}

static const char *opening_of(Writer *writer, guint box)
{
    while (writer->openings->len <= box) {
        GString *text = g_string_new(NULL);
        json_stream_value(
            text, json_of_opening(numbering_key(writer->chart->boxes, writer->openings->len)));
        text->str[text->len - 1] = ',';
        g_ptr_array_add(writer->openings, g_string_free(text, false));
    }
    return writer->openings->pdata[box];
}

static void add_event(guint box, bool opens, int64_t time_ns, void *data)
{
    Slices *slices = data;
    if (opens) {
        Slice slice = {.start_us = time_ns / NS_PER_US, .box = box, .parent = slices->open};
        slices->open = g_array_append_val(slices->all, slice)->len;
    } else {
        Slice *slice = &g_array_index(slices->all, Slice, slices->open - 1);
        slice->end_us = time_ns / NS_PER_US;
        slices->open = slice->parent;
    }
}

static void write_slices(Writer *writer, const Lane *lane)
{
    g_autoptr(GArray) slices = g_array_new(false, false, sizeof(Slice));
    flame_chart_walk(writer->chart, lane, add_event, &(Slices){slices, 0});
    FOR_EACH_VALUE (const Slice, slice, slices) {
        json_stream_next(writer->text);
        g_string_append_printf(writer->text,
                               "%s\"ph\":\"X\",\"pid\":%" PRId64 ",\"tid\":%" PRId64
                               ",\"ts\":%" PRId64 ",\"dur\":%" PRId64 "}",
                               opening_of(writer, slice->box), writer->pid, writer->tid,
                               slice->start_us, slice->end_us - slice->start_us);
    }
}

static void write_name(const Writer *writer, const char *what, const char *name)
{
    json_stream_next(writer->text);
    json_stream_value(writer->text, json_pack("{ss ss sI sI s{ss}}", "name", what, "ph", "M", "pid",
                                              (json_int_t)writer->pid, "tid",
                                              (json_int_t)writer->tid, "args", "name", name));
}

/* As asynchronous slices, which have a track of their own, and need not nest with the stacks. */
static void write_stalls(GString *text, const Report *report)
{
    enum {
        PLACE_WIDTH = 200
    };
    g_autoptr(GArray) stalls = stall_list_new(report->selection);
    for (guint i = 0; i < 2 * stalls->len; i++) {
        const ShownStall *shown = &g_array_index(stalls, ShownStall, i / 2);
        const ProcessInfo *process = catalog_process_of(report->catalog, shown->stall.thread);
        json_int_t stride = RUN_STRIDE * (process->run - 1);
        g_autofree char *place = name_site(report->catalog, &shown->sample, PLACE_WIDTH);
        json_stream_next(text);
        json_stream_value(
            text,
            json_pack("{ss ss ss si sI sI sI s{ss}}", "name", "stall", "cat", "stall", "ph",
                      i % 2 ? "e" : "b", "id", (int)i / 2 + 1, "pid", process->pid + stride, "tid",
                      catalog_thread(report->catalog, shown->stall.thread)->tid + stride, "ts",
                      (json_int_t)(i % 2 ? shown->stall.end_ns : shown->stall.start_ns) / NS_PER_US,
                      "args", "in", place));
    }
}

void trace_write(Page *page, const Report *report)
{
    g_auto(FlameChart) chart = flame_chart_new(report->catalog);
    g_autoptr(GPtrArray) openings = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) named = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) lanes = lanes_new(report->selection, true);
    g_autofree char *title = name_report(report);
    Writer writer = {.text = page->text, .chart = &chart, .openings = openings};
    json_stream_open(page->text,
                     json_pack("{ss s{ss ss}}", "displayTimeUnit", "ms", "otherData", "exporter",
                               "stackpause " STACKPAUSE_VERSION, "title", title),
                     "traceEvents");
    FOR_EACH_VALUE (const Lane, lane, lanes) {
        const ThreadInfo *thread = catalog_thread(report->catalog, lane->thread);
        const ProcessInfo *process = catalog_process(report->catalog, thread->process);
        writer.pid = process->pid + RUN_STRIDE * (process->run - 1);
        writer.tid = thread->tid + RUN_STRIDE * (process->run - 1);
        if (g_hash_table_add(named, (void *)process))
            write_name(&writer, "process_name", process->command);
        g_autofree char *track = name_track(thread);
        write_name(&writer, "thread_name", track);
        write_slices(&writer, lane);
    }
    write_stalls(page->text, report);
    json_stream_close(page->text);
    g_string_append_c(page->text, '\n');
}
