/* How the ranked samples of several processes divide among their commands. */
#include "report/text/sections.h"

enum {
    MOST_SHOWN = 6
};

void commands_write_text(Page *page, const Selection *selection)
{
    g_autoptr(Sums) commands = sums_new();
    for (guint i = 0; i < selection->entries->len; i++) {
        const Entry *entry = selection_entry(selection, i);
        if (entry->standing == STANDING_RANKED)
            sums_add(commands, catalog_process_of(selection->catalog, entry->cell->thread)->command,
                     NULL, entry->cell->ns);
    }
    if (sums_count(commands) < 2)
        return;
    g_autoptr(GPtrArray) sorted = sums_sorted(commands);
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < MIN(sorted->len, MOST_SHOWN); i++) {
        const Sum *each = sorted->pdata[i];
        g_string_append_printf(
            text, "%s%s %s", i ? ", " : "", (const char *)each->key,
            text_percent(ratio((double)each->ns, (double)selection->ranked.ns)).text);
    }
    if (sorted->len > MOST_SHOWN)
        g_string_append_printf(text, " and %u more", sorted->len - MOST_SHOWN);
    page_add(page, STYLE_BOLD, "  by command  ");
    page_paragraph(page, STYLE_PLAIN, text->str);
    page_end_line(page);
}
