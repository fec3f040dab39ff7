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

typedef struct {
    Groups *self;
    Groups *total;
} Flat;

static void flat_clear(Flat *flat)
{
    groups_free(flat->self);
    groups_free(flat->total);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Flat, flat_clear)

static Flat rank_functions(const Selection *selection)
{
    const Catalog *catalog = selection->catalog;
    Flat flat = {groups_new(), groups_new()};
    FOR_EACH (const Entry, entry, selection->ranked_entries) {
        /* A sample with no stack counts under the empty frame, so that self adds up to 100%. */
        uint32_t at = entry->sample->stack;
        const Frame *frame = catalog_innermost_frame(catalog, at);
        groups_add(flat.self, group_key_function(frame), entry, frame);
        do {
            frame = catalog_innermost_frame(catalog, at);
            groups_add(flat.total, group_key_function(frame), entry, frame);
        } while ((at = catalog_stack(catalog, at)->parent));
    }
    groups_sort(flat.self);
    groups_sort(flat.total);
    return flat;
}

static void write_row(Page *page, const Report *report, const Flat *flat, GroupKey key)
{
    const Group *self = groups_find(flat->self, key);
    const Group *total = groups_find(flat->total, key);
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

static void write_table(Page *page, const Report *report, const Flat *flat, const Groups *order,
                        const char *title)
{
    page_line(page, STYLE_DIM, "%-*s%-*s%s", FUNCTION, "  self       inclusive",
              page->width - MODULE_WIDTH - FUNCTION, title, "module");
    guint shown = 0;
    guint hidden = 0;
    FOR_EACH (const Group, function, order->all) {
        const Frame *frame = group_example(function);
        /* Or start_thread and its like would head every profile. */
        bool is_noise =
            order == flat->total && frame->flags & FRAME_RUNTIME && !report->options->top;
        if (is_noise || shown == report_rows(report, USUAL_ROWS)) {
            hidden++;
        } else {
            write_row(page, report, flat, function->key);
            shown++;
        }
    }
    rows_write_rest(page, -1, hidden, "function");
    page_end_line(page);
}

void functions_write_text(Page *page, const Report *report)
{
    g_auto(Flat) flat = rank_functions(report->selection);
    write_table(page, report, &flat, flat.self, "function, by self");
    write_table(page, report, &flat, flat.total, "function, by inclusive");
}

void functions_add_json(json_t *root, const Report *report)
{
    g_auto(Flat) flat = rank_functions(report->selection);
    json_t *rows = json_array();
    FOR_EACH (const Group, total, flat.total->all) {
        const Group *self = groups_find(flat.self, total->key);
        json_t *row = json_of_function(report->catalog, group_example(total));
        json_add_group(row, report, total);
        json_add_self(row, report, self ? self->tally.samples : 0, self ? self->tally.ns : 0);
        json_array_append_new(rows, row);
    }
    json_object_set_new(root, "rows", rows);
}
