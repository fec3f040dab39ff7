/* Ranks whole stacks. */
#include "report/text/frames.h"
#include "report/text/json_fields.h"
#include "report/text/rows.h"
#include "report/views/writers.h"

enum {
    USUAL_LINES = 21 /* what the heading and the footer leave of a screen */
};

/* Each one's examples are its samples. */
static Groups *rank_stacks(const Selection *selection)
{
    Groups *stacks = groups_new();
    FOR_EACH (const Entry, entry, selection->ranked_entries)
        groups_add(stacks, group_key_stack(entry->sample), entry, entry->sample);
    groups_sort(stacks);
    return stacks;
}

static void write_stack(Page *page, const Report *report, const Groups *stacks, guint index)
{
    const Group *stack = groups_at(stacks, index);
    page_add(page, STYLE_PLAIN, "%3u ", index + 1);
    rows_add_ranked_share(page, report, &stack->tally);
    page_add(page, STYLE_PLAIN, "  %s threads",
             text_threads(tally_threads(&stack->tally, report->profile)).text);
    frames_write_sample(page, report->catalog, group_example(stack), NULL);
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
        rows_write_rest(page, selection_fraction(report->selection, rest_ns),
                        stacks->all->len - shown, "stack");
        page_end_line(page);
    }
}

void stacks_add_json(json_t *root, const Report *report)
{
    g_autoptr(Groups) stacks = rank_stacks(report->selection);
    json_t *rows = json_array();
    FOR_EACH (const Group, stack, stacks->all)
        json_append_packed(rows, json_of_sample(report->catalog, group_example(stack)),
                           json_of_ranked_share(report, &stack->tally),
                           json_of_frames(report->catalog, group_example(stack)));
    json_object_set_new(root, "stacks", rows);
}
