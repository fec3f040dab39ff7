/* The longest stretches in which an event loop did not get back to its wait. */
#include "report/analysis/stall_list.h"
#include "report/text/json_fields.h"
#include "report/text/names.h"
#include "report/text/times.h"
#include "report/views/writers.h"

enum {
    USUAL_ROWS = 5,
    CALLERS_COLUMN = 8,
    STATE_COLUMN = 35,
    PLACE_COLUMN = 47,
    PLACE_WIDTH = 40,
    MOST_CALLERS = 12
};

static void write_callers(Page *page, const Catalog *catalog, const Sample *sample)
{
    g_autoptr(GString) text = g_string_new(NULL);
    uint32_t at = catalog_stack(catalog, sample->site)->parent;
    for (int shown = 0; at && shown < MOST_CALLERS; at = catalog_stack(catalog, at)->parent) {
        const Frame *frame = catalog_innermost_frame(catalog, at);
        if (frame->flags & FRAME_RUNTIME || !frame->function)
            continue;
        g_autofree char *name = name_short_function(catalog, frame);
        g_string_append_printf(text, "%s← %s", shown++ ? " " : "", name);
    }
    if (text->len)
        page_paragraph_at(page, CALLERS_COLUMN, STYLE_DIM, "%s", text->str);
}

static void write_stall(Page *page, const Catalog *catalog, guint rank, const ShownStall *shown)
{
    const Stall *stall = &shown->stall;
    const ThreadInfo *thread = catalog_thread(catalog, stall->thread);
    g_autofree char *state = name_state(&shown->sample, shown->sample.state);
    g_autofree char *object = name_object(catalog, &shown->sample);
    page_add(page, STYLE_DIM, "%3u", rank);
    page_add(page, STYLE_BOLD, " %7s%s", text_duration(stall_length(stall)).text,
             stall->is_open ? "+" : " ");
    page_add(page, STYLE_PLAIN, " %11s %7.2f s", time_of_day(catalog, stall->start_ns, 2).text,
             (double)stall->start_ns / NS_PER_SECOND);
    page_pad(page, STATE_COLUMN + 1);
    page_add_class(page, shown->sample.wait_class, state);
    page_pad(page, PLACE_COLUMN + 1);
    g_autofree char *place = name_site(catalog, &shown->sample, page_room(page));
    page_line(page, STYLE_BOLD, "%s", place);
    page_paragraph_at(page, CALLERS_COLUMN, STYLE_PLAIN, "%sthread %s (%d)%s%s",
                      kind_has(shown->sample.kind, KIND_STOPS_WORLD) ? "the whole process, seen in "
                                                                     : "",
                      thread->name, thread->tid, *object ? ": " : "", object);
    write_callers(page, catalog, &shown->sample);
}

void stalls_write_text(Page *page, const Report *report)
{
    g_autoptr(GArray) stalls = stall_list_new(report->selection);
    guint rows = MIN(stalls->len, report_rows(report, USUAL_ROWS));
    if (!rows)
        page_paragraph_at(page, 2, STYLE_PLAIN,
                          "No event loop stalled. A loop is a thread that has been seen to wait in "
                          "epoll, poll, select or io_uring. A stall shows from 20 ms and 2 pauses "
                          "on if it waits, and 4 if it runs.");
    else
        page_line(page, STYLE_DIM, "  # %7s  %-11s %9s  %-11s %s", "length", "began", "after",
                  "state", "throughout in");
    for (guint i = 0; i < rows; i++)
        write_stall(page, report->catalog, i + 1, &g_array_index(stalls, ShownStall, i));
    if (rows < stalls->len)
        page_line(page, STYLE_DIM, "      and %s (--top N shows them)",
                  text_amount(stalls->len - rows, "shorter stall").text);
    if (rows)
        page_line(page, STYLE_DIM, "  sampling began at %s%s",
                  time_with_date(report->catalog, 0).text,
                  g_array_index(stalls, ShownStall, 0).stall.is_open ? "; + had not ended" : "");
    page_end_line(page);
}

void stalls_write_mention(Page *page, const Report *report)
{
    g_autoptr(GArray) stalls = stall_list_new(report->selection);
    const ShownStall *shown = stall_list_find_striking(stalls, report->profile);
    if (!shown)
        return;
    const Catalog *catalog = report->catalog;
    bool is_whole_process = kind_has(shown->sample.kind, KIND_STOPS_WORLD);
    g_autofree char *place = is_whole_process ? name_object(catalog, &shown->sample)
                                              : name_site(catalog, &shown->sample, PLACE_WIDTH);
    page_paragraph_at(page, 2, STYLE_BOLD, "%s stalled for %s at %s, %s %s %s (see --by stall).",
                      is_whole_process ? catalog_process_of(catalog, shown->stall.thread)->command
                                       : catalog_thread(catalog, shown->stall.thread)->name,
                      text_duration(stall_length(&shown->stall)).text,
                      time_of_day(report->catalog, shown->stall.start_ns, 0).text,
                      is_whole_process ? "waiting" : name_activity(shown->sample.wait_class),
                      is_whole_process ? "for" : "in", place);
    page_end_line(page);
}

void stalls_add_json(json_t *root, const Report *report)
{
    const Catalog *catalog = report->catalog;
    g_autoptr(GArray) stalls = stall_list_new(report->selection);
    json_t *rows = json_array();
    FOR_EACH_VALUE (const ShownStall, shown, stalls) {
        const Stall *stall = &shown->stall;
        json_append_row(
            rows, json_of_thread(catalog, stall->thread),
            json_pack("{so so so sb}", "start_seconds", json_of_seconds(stall->start_ns),
                      "start_time", json_of_time(catalog, stall->start_ns), "seconds",
                      json_of_seconds(stall_length(stall)), "ended", !stall->is_open),
            json_of_sample(catalog, &shown->sample), json_of_frames(catalog, &shown->sample));
    }
    json_object_set_new(root, "stalls", rows);
}
