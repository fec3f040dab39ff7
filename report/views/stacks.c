#include "report/views/stacks.h"

#include "profile/key.h"
#include "report/formats/json.h"
#include "report/formats/listing.h"
#include "report/text/names.h"

enum {
    USUAL_LINES = 21, /* what the heading and the footer leave of a screen */
    INDENT = 6
};

typedef struct {
    Kind kind;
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

static void write_source(Page *page, Sources *sources, const Frame *frame)
{
    g_autofree char *source =
        sources && !(frame->flags & FRAME_RUNTIME) ? sources_line(sources, frame) : NULL;
    if (source)
        page_line(page, STYLE_DIM, "%*s%s", INDENT + 4, "", source);
}

/* Up to, but without, the stack `end`. */
static void write_frames(Page *page, const Catalog *catalog, const Sample *sample, uint32_t end,
                         Sources *sources)
{
    for (uint32_t at = sample->stack; at != end;) {
        uint32_t frame = catalog_stack(catalog, at)->frame;
        unsigned repeats = 0;
        bool is_site = false;
        for (; at != end && catalog_stack(catalog, at)->frame == frame; repeats++) {
            is_site |= at == sample->site;
            at = catalog_stack(catalog, at)->parent;
        }
        write_frame(page, catalog, catalog_frame(catalog, frame), is_site, repeats);
        write_source(page, sources, catalog_frame(catalog, frame));
    }
    if (sample->end != STACK_COMPLETE)
        page_line(page, STYLE_PLAIN, "%*s[%s: %s]", INDENT, "", sample->stack ? "cut" : "no stack",
                  name_stack_end(sample->end));
}

void stacks_write_frames(Page *page, const Catalog *catalog, const Sample *sample)
{
    write_frames(page, catalog, sample, 0, NULL);
}

void stacks_write_sample(Page *page, const Catalog *catalog, const Sample *sample, Sources *sources)
{
    g_autofree char *state = name_state(sample, sample->state);
    g_autofree char *object = name_object(sample);
    page_add(page, STYLE_PLAIN, "  ");
    page_add_class(page, sample->wait_class, state);
    g_autofree char *fitted = text_fit_middle(object, page_room(page) - 2);
    page_line(page, STYLE_PLAIN, "%s%s", *object ? "  " : "", fitted);
    uint32_t start_up = 0;
    for (uint32_t at = sample->stack; at && !sample->end; at = catalog_stack(catalog, at)->parent) {
        if (!(catalog_innermost_frame(catalog, at)->flags & FRAME_RUNTIME))
            start_up = catalog_stack(catalog, at)->parent;
    }
    write_frames(page, catalog, sample, start_up, sources);
    page_end_line(page);
}

/* Each one's examples are its samples. */
static Groups *rank_stacks(const Selection *selection)
{
    Groups *stacks = groups_new();
    for (guint i = 0; i < selection->ranked_entries->len; i++) {
        const Entry *entry = selection->ranked_entries->pdata[i];
        const Sample *sample = entry->sample;
        GroupKey key = {.detail = kind_name(sample->kind),
                        .number = sample->stack,
                        .variant = sample->wait_class * STACK_END_COUNT + sample->end};
        groups_add(stacks, key, entry, sample);
    }
    groups_sort(stacks);
    return stacks;
}

static void write_stack(Page *page, const Report *report, const Groups *stacks, guint index)
{
    const Group *stack = groups_at(stacks, index);
    page_add(page, STYLE_PLAIN, "%3u ", index + 1);
    listing_add_ranked_share(page, report, &stack->tally);
    page_add(page, STYLE_PLAIN, "  %s threads",
             text_threads(tally_threads(&stack->tally, report->profile)).text);
    stacks_write_sample(page, report->catalog, group_example(stack), NULL);
}

/* The first, however deep it is, and those that fit on the screen with it. */
static guint count_fitting(const Page *page, const Report *report, const Groups *stacks)
{
    g_autoptr(GString) text = g_string_new(NULL);
    Page draft = {.text = text, .width = page->width};
    for (guint i = 0; i < stacks->all->len; i++) {
        write_stack(&draft, report, stacks, i);
        if (page_lines(&draft) > USUAL_LINES)
            return MAX(i, 1);
    }
    return stacks->all->len;
}

void stacks_write_text(Page *page, const Report *report)
{
    g_autoptr(Groups) stacks = rank_stacks(report->selection);
    unsigned top = report->options->top;
    guint shown = top ? MIN(top, stacks->all->len) : count_fitting(page, report, stacks);
    int64_t rest_ns = report->selection->ranked.ns;
    for (guint i = 0; i < shown; i++) {
        write_stack(page, report, stacks, i);
        rest_ns -= groups_at(stacks, i)->tally.ns;
    }
    if (shown < stacks->all->len) {
        listing_write_rest(page, ratio((double)rest_ns, (double)report->selection->ranked.ns),
                           stacks->all->len - shown, "stack");
        page_end_line(page);
    }
}

void stacks_add_json(json_t *root, const Report *report)
{
    g_autoptr(Groups) stacks = rank_stacks(report->selection);
    json_t *rows = json_array();
    for (guint i = 0; i < stacks->all->len; i++) {
        const Group *stack = groups_at(stacks, i);
        json_t *row = json_of_sample(report->catalog, group_example(stack));
        json_add_share(row, &stack->tally, &report->selection->ranked, report->profile);
        json_add_frames(row, report->catalog, group_example(stack));
        json_array_append_new(rows, row);
    }
    json_object_set_new(root, "stacks", rows);
}
