#include "report/text/rows.h"

void rows_add_share(Page *page, const Tally *tally, Estimate share)
{
    Number percent = text_percent(share.value);
    page_add(page, STYLE_BOLD, "%4s", percent.text[0] == '<' ? "<.1%" : percent.text);
    if (tally->samples == 1)
        page_add(page, STYLE_DIM, " once");
    else if (tally->samples || tally->ns)
        page_add(page, STYLE_DIM, " %s", text_margin(estimate_margin(share)).text);
}

void rows_add_ranked_share(Page *page, const Report *report, const Tally *tally)
{
    rows_add_share(page, tally, tally_share(tally, &report->selection->ranked, report->profile));
}

void rows_end_with_class(Page *page, const Group *group)
{
    WaitClass wait_class = group_main_class(group);
    double share = ratio(group->class_ns[wait_class], group->tally.ns);
    page_pad(page, page->width - CLASS_WIDTH + 2);
    page_add_class(page, wait_class, text_class(wait_class));
    if (share < 0.995)
        page_add(page, STYLE_DIM, " %s", text_percent(share).text);
    page_end_line(page);
}

void rows_write_rest(Page *page, double share, guint count, const char *noun)
{
    if (count)
        page_line(page, STYLE_DIM, "    %4s %s %s more %s%s (--top N shows them)",
                  share < 0 ? "" : text_percent(share).text, share < 0 ? "and" : "in",
                  text_count(count).text, noun, text_plural(count));
}

bool rows_show_class(const Selection *selection, WaitClass wait_class)
{
    return wait_class <= CLASS_LOCK || selection->classes[wait_class].samples;
}
