/* Folded stacks, as flame-graph tools read them: THREAD;outermost;…;innermost;[class] COUNT */
#include "report/analysis/symbols.h"
#include "report/formats/writers.h"

#include <math.h>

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

static int compare_places(const void *a, const void *b)
{
    const Sample *first = (*(Entry *const *)a)->sample, *second = (*(Entry *const *)b)->sample;
    return COMPARE(first->wait_class, second->wait_class) ?: COMPARE(first->stack, second->stack);
}

/* A thread's samples are shared out by time. Rounding its running total keeps the sum, and since
 * like stacks follow each other, each class's too. */
static size_t count_of(const Report *report, const Cell *cell, double *shared)
{
    const ThreadTotals *thread = profile_thread(report->profile, cell->thread);
    if (report->options->unweighted)
        return cell->samples;
    double before = shared[cell->thread];
    shared[cell->thread] += (double)thread->samples * ratio(cell->ns, thread->observed_ns);
    return lround(shared[cell->thread]) - lround(before);
}

void folded_write(Page *page, const Report *report)
{
    g_autoptr(GHashTable) counts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GPtrArray) entries = g_ptr_array_copy(report->selection->ranked_entries, NULL, NULL);
    g_autofree double *shared = g_new0(double, report->profile->threads->len);
    g_ptr_array_sort(entries, compare_places);
    FOR_EACH (const Entry, entry, entries) {
        size_t count = count_of(report, entry->cell, shared);
        if (!count)
            continue;
        char *line = fold(report->catalog, entry);
        count += GPOINTER_TO_SIZE(g_hash_table_lookup(counts, line));
        g_hash_table_insert(counts, line, GSIZE_TO_POINTER(count));
    }
    g_autoptr(GList) lines = g_list_sort(g_hash_table_get_keys(counts), (GCompareFunc)strcmp);
    for (const GList *line = lines; line; line = line->next)
        g_string_append_printf(page->text, "%s %zu\n", (const char *)line->data,
                               GPOINTER_TO_SIZE(g_hash_table_lookup(counts, line->data)));
}
