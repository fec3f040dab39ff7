#include "report/stacks.h"

#include "profile/key.h"
#include "report/json.h"
#include "report/listing.h"
#include "report/names.h"

enum {
    USUAL_STACKS = 5,
    INDENT = 6
};

typedef struct {
    const char *kind;
    uint32_t stack;
    uint16_t wait_class;
    uint16_t end;
} StackKey;

DEFINE_KEY(stack, StackKey, end)

GHashTable *stacks_new_keys(void)
{
    return g_hash_table_new_full(stack_hash, stack_equal, g_free, NULL);
}

const void *stacks_key(GHashTable *keys, const Sample *sample)
{
    StackKey key = {sample->kind, sample->stack, sample->wait_class, sample->end};
    return key_intern(keys, &key, sizeof key);
}

static void write_frame(Page *page, const Catalog *catalog, const Frame *frame, bool is_site,
                        unsigned repeats)
{
    g_autoptr(GString) suffix = g_string_new(NULL);
    if (repeats > 1)
        g_string_append_printf(suffix, "  × %s", text_count(repeats).text);
    if (frame->function && !frame->file && frame->function[0] != '[')
        g_string_append_printf(suffix, "  %s", catalog_module(catalog, frame->module)->name);
    if (frame->flags & FRAME_INLINED)
        g_string_append(suffix, "  (inlined)");
    else if (frame->flags & FRAME_INFERRED)
        g_string_append(suffix, "  (inferred)");
    g_autofree char *tail = text_fit(suffix->str, page->width / 2);
    page_add(page, STYLE_BOLD, "%*s", INDENT + (is_site ? 2 : 0), is_site ? "▸ " : "");
    g_autofree char *location = name_location(catalog, frame, page_room(page) - text_width(tail));
    page_add(page,
             is_site                        ? STYLE_BOLD
             : frame->flags & FRAME_RUNTIME ? STYLE_DIM
                                            : STYLE_PLAIN,
             "%s", location);
    page_line(page, STYLE_DIM, "%s", tail);
}

void stacks_write_frames(Page *page, const Catalog *catalog, const Sample *sample)
{
    for (uint32_t at = sample->stack; at;) {
        uint32_t frame = catalog_stack(catalog, at)->frame;
        unsigned repeats = 0;
        bool is_site = false;
        for (; at && catalog_stack(catalog, at)->frame == frame; repeats++) {
            is_site |= at == sample->site;
            at = catalog_stack(catalog, at)->parent;
        }
        write_frame(page, catalog, catalog_frame(catalog, frame), is_site, repeats);
    }
    if (sample->end != STACK_COMPLETE)
        page_line(page, STYLE_PLAIN, "%*s[%s: %s]", INDENT, "", sample->stack ? "cut" : "no stack",
                  name_stack_end(sample->end));
}

typedef struct {
    Tally tally;
    const Entry *commonest;
} StackRow;

static int compare_rows(const void *a, const void *b)
{
    int64_t first = (*(StackRow *const *)a)->tally.ns;
    int64_t second = (*(StackRow *const *)b)->tally.ns;
    return (first < second) - (first > second);
}

static GPtrArray *rank_stacks(const Selection *selection)
{
    GPtrArray *rows = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) keys = stacks_new_keys();
    g_autoptr(GHashTable) by_key = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < selection->entries->len; i++) {
        const Entry *entry = selection_entry(selection, i);
        if (entry->standing != STANDING_RANKED)
            continue;
        const void *key = stacks_key(keys, entry->sample);
        StackRow *row = g_hash_table_lookup(by_key, key);
        if (!row) {
            row = g_new0(StackRow, 1);
            g_hash_table_insert(by_key, (void *)key, row);
            g_ptr_array_add(rows, row);
        }
        tally_add(&row->tally, entry->cell);
        if (!row->commonest || entry->cell->ns > row->commonest->cell->ns)
            row->commonest = entry;
    }
    g_ptr_array_sort(rows, compare_rows);
    return rows;
}

void stacks_write_text(Page *page, const Report *report)
{
    g_autoptr(GPtrArray) rows = rank_stacks(report->selection);
    guint shown = MIN(rows->len, report_rows(report, USUAL_STACKS));
    double rest = 1;
    for (guint i = 0; i < shown; i++) {
        const StackRow *row = rows->pdata[i];
        const Sample *sample = row->commonest->sample;
        Share share = tally_share(&row->tally, &report->selection->ranked, report->profile);
        g_autofree char *state = name_state(sample, sample->state);
        g_autofree char *object = name_object(sample);
        page_add(page, STYLE_PLAIN, "%3u ", i + 1);
        listing_add_share(page, &row->tally, share);
        page_add(page, STYLE_PLAIN, "  %s threads  ",
                 text_threads(tally_threads(&row->tally, report->profile)).text);
        page_add_class(page, sample->wait_class, state);
        g_autofree char *fitted = text_fit_middle(object, page_room(page) - 2);
        page_line(page, STYLE_PLAIN, "%s%s", *object ? "  " : "", fitted);
        stacks_write_frames(page, report->catalog, sample);
        page_end_line(page);
        rest -= share.value;
    }
    if (rows->len > shown) {
        page_line(page, STYLE_DIM, "    %4s in %s more stack%s (--top N shows them)",
                  text_percent(rest).text, text_count(rows->len - shown).text,
                  text_plural(rows->len - shown));
        page_end_line(page);
    }
}

void stacks_add_json(json_t *root, const Report *report)
{
    g_autoptr(GPtrArray) rows = rank_stacks(report->selection);
    json_t *stacks = json_array();
    for (guint i = 0; i < rows->len; i++) {
        const StackRow *row = rows->pdata[i];
        json_t *stack = json_of_sample(report->catalog, row->commonest->sample);
        json_add_share(stack, &row->tally, &report->selection->ranked, report->profile);
        json_add_frames(stack, report->catalog, row->commonest->sample);
        json_array_append_new(stacks, stack);
    }
    json_object_set_new(root, "stacks", stacks);
}
