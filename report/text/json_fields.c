#include "report/text/json_fields.h"

#include "report/analysis/symbols.h"
#include "report/text/notes.h"

#include <malloc.h>
#include <math.h>

#define SPELLING (JSON_ENSURE_ASCII | JSON_ENCODE_ANY | JSON_REAL_PRECISION(12))

/* No other string begins with a null. */
json_t *json_pack_row(json_t *row)
{
    char *printed = json_dumps(row, JSON_INDENT(2) | SPELLING);
    json_t *packed = json_sprintf("%c%s", '\0', printed);
    free(printed);
    json_decref(row);
    return packed;
}

static const char *unpack_row(const json_t *row)
{
    return json_string_length(row) && !*json_string_value(row) ? json_string_value(row) + 1 : NULL;
}

/* Puts `line_start` in place of each line end; or, if that is empty, joins the lines. */
static void add_lines(GString *text, const char *printed, const char *line_start)
{
    for (const char *end; (end = strchr(printed, '\n'));) {
        g_string_append(g_string_append_len(text, printed, end - printed), line_start);
        printed = end + 1 + (*line_start ? 0 : strspn(end + 1, " "));
    }
    g_string_append(text, printed);
}

void json_print(GString *text, json_t *root, size_t layout)
{
    bool is_compact = layout & JSON_COMPACT;
    const char *field_start = is_compact ? "" : "\n  ", *row_start = is_compact ? "" : "\n    ";
    const char *name;
    json_t *value;
    char before = '{';
    /* What a view needed to make its rows is free by now, and the text would come on top. */
    malloc_trim(0);
    json_object_foreach(root, name, value)
    {
        g_string_append_printf(text, "%c%s\"%s\":%s", before, field_start, name,
                               is_compact ? "" : " ");
        before = ',';
        if (!unpack_row(json_array_get(value, 0))) {
            char *printed = json_dumps(value, layout | SPELLING);
            add_lines(text, printed, field_start);
            free(printed);
            continue;
        }
        for (size_t i = 0; i < json_array_size(value); i++) {
            g_string_append(g_string_append_c(text, i ? ',' : '['), row_start);
            add_lines(text, unpack_row(json_array_get(value, i)), row_start);
        }
        g_string_append_printf(text, "%s]", field_start);
    }
    g_string_append(text, is_compact ? "}\n" : "\n}\n");
}

json_t *json_join_all(json_t *const *parts)
{
    for (json_t *const *part = parts + 1; *part; part++)
        json_object_update_new(*parts, *part);
    return *parts;
}

static json_t *rounded(double value, double scale)
{
    return json_real(round(value * scale) / scale);
}

json_t *json_of_seconds(int64_t ns)
{
    return rounded((double)ns / NS_PER_SECOND, 1e6);
}

json_t *json_of_known_seconds(int64_t ns)
{
    return ns < 0 ? json_null() : json_of_seconds(ns);
}

json_t *json_of_integer_if(bool is_known, int64_t value)
{
    return is_known ? json_integer(value) : json_null();
}

json_t *json_of_percent(double share)
{
    return rounded(100 * share, 1e3);
}

json_t *json_of_number(double value)
{
    return isfinite(value) ? rounded(value, 1e4) : json_null();
}

json_t *json_of_class_seconds(const int64_t class_ns[CLASS_COUNT])
{
    json_t *seconds = json_object();
    for (WaitClass each = 0; each < CLASS_COUNT; each++)
        json_object_set_new(seconds, wait_class_names[each], json_of_seconds(class_ns[each]));
    return seconds;
}

json_t *json_of_frame(const Catalog *catalog, const Frame *frame)
{
    g_autofree char *function = frame->module ? symbol_of_frame(catalog, frame) : NULL;
    return json_pack("{ss? ss? so ss? ss?}", "function", function, "file", frame->file, "line",
                     json_of_integer_if(frame->line, frame->line), "module",
                     catalog_module(catalog, frame->module)->name, "language", frame->language);
}

json_t *json_of_function(const Catalog *catalog, const Frame *frame)
{
    Frame start = *frame;
    start.offset = frame->entry;
    return json_of_frame(catalog, &start);
}

json_t *json_of_sample(const Catalog *catalog, const Sample *sample)
{
    if (!sample)
        return json_null();
    bool running = sample->wait_class == CLASS_RUNNING;
    const Frame *frame = catalog_innermost_frame(catalog, sample->site);
    return json_join(json_pack("{ss ss?}", "class", wait_class_names[sample->wait_class], "kind",
                               kind_name(sample->kind)),
                     (running ? json_of_function : json_of_frame)(catalog, frame),
                     json_pack("{ss? ss?}", "object", sample_object(sample), "call",
                               running ? sample->object : sample->call));
}

json_t *json_of_thread(const Catalog *catalog, uint32_t thread)
{
    const ThreadInfo *info = catalog_thread(catalog, thread);
    const ProcessInfo *process = catalog_process(catalog, info->process);
    return json_pack("{so si si ss ss si}", "tasks", json_of_integer_if(info->tasks, info->tasks),
                     "pid", process->pid, "tid", info->tid, "name", info->name, "command",
                     process->command, "run", (int)process->run - 1);
}

json_t *json_of_share(const Tally *tally, const Tally *whole, const Profile *profile)
{
    json_int_t samples = (json_int_t)tally->samples;
    Estimate share = whole ? tally_share(tally, whole, profile) : (Estimate){0};
    return json_pack("{sI so so so so so}", "samples", samples, "percent",
                     whole ? json_of_percent(share.value) : json_null(), "low",
                     whole ? json_of_percent(share.low) : json_null(), "high",
                     whole ? json_of_percent(share.high) : json_null(), "threads",
                     json_of_number(tally_threads(tally, profile)), "seconds",
                     json_of_seconds(tally->ns));
}

json_t *json_of_ranked_share(const Report *report, const Tally *tally)
{
    return json_of_share(tally, &report->selection->ranked, report->profile);
}

json_t *json_of_group(const Report *report, const Group *group)
{
    return json_join(json_of_ranked_share(report, &group->tally),
                     json_pack("{so}", "class_seconds", json_of_class_seconds(group->class_ns)));
}

json_t *json_of_self(const Report *report, uint64_t samples, int64_t ns)
{
    double share = selection_fraction(report->selection, ns);
    return json_pack("{sI so}", "self_samples", (json_int_t)samples, "self_percent",
                     json_of_percent(share));
}

json_t *json_of_usage(const Usage *usage)
{
    return json_pack("{so so so}", "user_seconds", json_of_seconds(usage->user_ns),
                     "system_seconds", json_of_seconds(usage->system_ns), "queued_seconds",
                     json_of_seconds(usage->queued_ns));
}

json_t *json_of_thread_sum(const ThreadSum *sum)
{
    return json_join(json_pack("{sI so so so so}", "samples", (json_int_t)sum->samples, "seconds",
                               json_of_class_seconds(sum->class_ns), "spin_seconds",
                               json_of_seconds(sum->spin_ns), "age_seconds",
                               json_of_seconds(sum->age_ns), "observed_seconds",
                               json_of_seconds(sum->observed_ns)),
                     json_of_usage(&sum->usage));
}

json_t *json_of_stack(const Catalog *catalog, uint32_t stack, unsigned limit)
{
    json_t *frames = json_array();
    for (; stack && json_array_size(frames) < limit;
         stack = catalog_stack(catalog, stack)->parent) {
        const Frame *frame = catalog_innermost_frame(catalog, stack);
        json_append_row(frames, json_of_frame(catalog, frame),
                        json_pack("{sb sb}", "inlined", frame->flags & FRAME_INLINED, "inferred",
                                  frame->flags & FRAME_INFERRED));
    }
    return frames;
}

json_t *json_of_frames(const Catalog *catalog, const Sample *sample)
{
    return json_pack("{ss? so}", "cut", sample->end ? stack_end_names[sample->end] : NULL, "frames",
                     json_of_stack(catalog, sample->stack, G_MAXUINT));
}

json_t *json_of_notes(const Report *report)
{
    g_autoptr(GArray) notes = notes_collect(report, G_MAXUINT);
    json_t *all = json_array();
    FOR_EACH_VALUE (const ReportNote, note, notes)
        json_append(all, "{ssss}", "topic", note->topic, "text", note->text);
    return all;
}
