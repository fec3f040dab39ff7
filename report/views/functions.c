/* The flat profile: time in each function itself, and with its callees. */
#include "report/text/json_fields.h"
#include "report/text/names.h"
#include "report/text/rows.h"
#include "report/views/writers.h"

enum {
    TOTAL = 13,
    FUNCTION = 25,
    MODULE_WIDTH = 16,
    USUAL_ROWS = 6 /* in each of two tables */
};

/* A sample with no stack counts under the empty frame, so that self adds up to 100%. */
static Groups *rank_functions(const Selection *selection, bool inclusive)
{
    Groups *functions = groups_new();
    FOR_EACH (const Entry, entry, selection->ranked_entries) {
        uint32_t at = entry->sample->stack;
        do {
            const Frame *frame = catalog_innermost_frame(selection->catalog, at);
            groups_add(functions, group_key_function(frame), entry, frame);
        } while (inclusive && (at = catalog_stack(selection->catalog, at)->parent));
    }
    groups_sort(functions);
    return functions;
}

static void write_row(Page *page, const Report *report, const Group *self, const Group *total)
{
    const Frame *frame = group_example(total);
    const char *module = catalog_module(report->catalog, frame->module)->name;
    page_pad(page, 2);
    if (self)
        rows_add_ranked_share(page, report, &self->tally);
    else
        page_add(page, STYLE_DIM, "%4s", "0%");
    page_pad(page, TOTAL);
    rows_add_ranked_share(page, report, &total->tally);
    page_pad(page, FUNCTION);
    g_autofree char *name = name_short_function(report->catalog, frame);
    g_autofree char *fitted = text_fit_middle(name, page_room(page) - MODULE_WIDTH - 2);
    page_add(page, STYLE_PLAIN, "%s", fitted);
    page_pad(page, page->width - MODULE_WIDTH);
    page_line(page, STYLE_DIM, "%s", module ? module : "");
}

static void write_table(Page *page, const Report *report, const Groups *selves,
                        const Groups *totals, bool inclusive)
{
    const char *title = inclusive ? "function, by inclusive" : "function, by self";
    const Groups *order = inclusive ? totals : selves;
    page_line(page, STYLE_DIM, "%-*s%-*s%s", FUNCTION, "  self       inclusive",
              page->width - MODULE_WIDTH - FUNCTION, title, "module");
    guint shown = 0;
    guint hidden = 0;
    FOR_EACH (const Group, function, order->all) {
        const Frame *frame = group_example(function);
        /* Or start_thread and its like would head every profile. */
        bool is_noise = inclusive && frame->flags & FRAME_RUNTIME && !report->options->top;
        if (is_noise || shown == report_rows(report, USUAL_ROWS)) {
            hidden++;
        } else {
            write_row(page, report, groups_find(selves, function->key),
                      groups_find(totals, function->key));
            shown++;
        }
    }
    rows_write_rest(page, -1, hidden, "function");
    page_end_line(page);
}

void functions_write_text(Page *page, const Report *report)
{
    g_autoptr(Groups) selves = rank_functions(report->selection, false);
    g_autoptr(Groups) totals = rank_functions(report->selection, true);
    write_table(page, report, selves, totals, false);
    write_table(page, report, selves, totals, true);
}

void functions_add_json(json_t *root, const Report *report)
{
    g_autoptr(Groups) selves = rank_functions(report->selection, false);
    g_autoptr(Groups) totals = rank_functions(report->selection, true);
    json_t *rows = json_array();
    FOR_EACH (const Group, total, totals->all) {
        const Group *self = groups_find(selves, total->key);
        json_append_packed(
            rows, json_of_function(report->catalog, group_example(total)),
            json_of_group(report, total),
            json_of_self(report, self ? self->tally.samples : 0, self ? self->tally.ns : 0));
    }
    json_object_set_new(root, "rows", rows);
}
