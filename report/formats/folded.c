/* Folded stacks, as flame-graph tools read them: THREAD;outermost;…;innermost;[class] COUNT */
#include "report/analysis/symbols.h"
#include "report/formats/writers.h"

static void add_name(GString *line, const char *name)
{
    g_autofree char *clean = text_clean(*name ? name : "?");
    g_string_append(line, g_strdelimit(clean, ";", ':'));
    g_string_append_c(line, ';');
}

static char *fold(const Catalog *catalog, const Entry *entry)
{
    GString *line = g_string_new(NULL);
    g_autoptr(GPtrArray) frames = catalog_frames(catalog, entry->sample->stack);
    add_name(line, catalog_thread(catalog, entry->cell->thread)->name);
    if (entry->sample->end != STACK_COMPLETE)
        add_name(line, "[cut]");
    FOR_EACH (const Frame, frame, frames) {
        g_autofree char *function = symbol_of_function(catalog, frame);
        add_name(line, function);
    }
    g_string_append_printf(line, "[%s]", wait_class_names[entry->sample->wait_class]);
    return g_string_free(line, false);
}

void folded_write(Page *page, const Report *report)
{
    g_autoptr(GHashTable) counts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    FOR_EACH (const Entry, entry, report->selection->ranked_entries) {
        char *line = fold(report->catalog, entry);
        size_t count = GPOINTER_TO_SIZE(g_hash_table_lookup(counts, line)) + entry->cell->samples;
        g_hash_table_insert(counts, line, GSIZE_TO_POINTER(count));
    }
    g_autoptr(GList) lines = g_list_sort(g_hash_table_get_keys(counts), (GCompareFunc)strcmp);
    for (const GList *line = lines; line; line = line->next)
        g_string_append_printf(page->text, "%s %zu\n", (const char *)line->data,
                               GPOINTER_TO_SIZE(g_hash_table_lookup(counts, line->data)));
}
