/* How the ranked samples of several processes divide among their commands. */
#include "report/text/sections.h"

enum {
    MOST_SHOWN = 6
};

void commands_write_text(Page *page, const Selection *selection)
{
    g_autoptr(Sums) commands = sums_new();
    FOR_EACH (const Entry, entry, selection->ranked_entries)
        sums_add(commands, catalog_process_of(selection->catalog, entry->cell->thread)->command,
                 NULL, entry->cell->ns);
    if (sums_count(commands) < 2)
        return;
    g_autoptr(GList) sorted = sums_sorted(commands);
    g_autoptr(GString) text = g_string_new(NULL);
    for (const GList *at = sorted; at != g_list_nth(sorted, MOST_SHOWN); at = at->next) {
        const Sum *each = at->data;
        g_string_append_printf(text, "%s%s %s", at->prev ? ", " : "", (const char *)each->key,
                               text_percent(selection_fraction(selection, each->ns)).text);
    }
    if (sums_count(commands) > MOST_SHOWN)
        g_string_append_printf(text, " and %u more", sums_count(commands) - MOST_SHOWN);
    page_add(page, STYLE_BOLD, "  by command  ");
    page_paragraph(page, STYLE_PLAIN, text->str);
    page_end_line(page);
}
