/* Whole samples, picked at random. */
#include "report/text/frames.h"
#include "report/text/json_fields.h"
#include "report/views/writers.h"

static double sample_ns(const Entry *entry)
{
    return ratio(entry->cell->ns, entry->cell->samples);
}

/* Of Entry. No sample is drawn twice, and each as often as the time that it stands for: a launch
 * begins with shorter intervals. */
static GPtrArray *draw_samples(const Report *report)
{
    const GPtrArray *entries = report->selection->ranked_entries;
    GPtrArray *drawn = g_ptr_array_new();
    g_autofree uint64_t *taken = g_new0(uint64_t, entries->len);
    double left_ns = 0;
    FOR_EACH (const Entry, entry, entries)
        left_ns += sample_ns(entry) * (double)entry->cell->samples;
    while (drawn->len < MIN(report->options->raw, report->selection->ranked.samples)) {
        double point = g_random_double() * MAX(left_ns, 0);
        guint chosen = 0;
        for (guint i = 0; i < entries->len && point >= 0; i++) {
            const Entry *entry = entries->pdata[i];
            chosen = taken[i] < entry->cell->samples ? i : chosen;
            point -= sample_ns(entry) * (double)(entry->cell->samples - taken[i]);
        }
        taken[chosen]++;
        left_ns -= sample_ns(entries->pdata[chosen]);
        g_ptr_array_add(drawn, entries->pdata[chosen]);
    }
    return drawn;
}

void raw_write_text(Page *page, const Report *report)
{
    g_autoptr(GPtrArray) drawn = draw_samples(report);
    g_autoptr(Sources) sources = sources_new(report);
    for (guint i = 0; i < drawn->len; i++) {
        const Entry *entry = drawn->pdata[i];
        const ThreadInfo *thread = catalog_thread(report->catalog, entry->cell->thread);
        g_autofree char *name = text_fit(thread->name, page->width / 4);
        page_add(page, STYLE_PLAIN, "%3u ", i + 1);
        page_add(page, STYLE_BOLD, "%s (%d)", name, thread->tid);
        frames_write_sample(page, report->catalog, entry->sample, sources);
    }
    if (drawn->len < report->options->raw)
        page_line(page, STYLE_DIM, "  there are no more samples");
    sources_write_warning(page, sources);
}

void raw_add_json(json_t *root, const Report *report)
{
    g_autoptr(GPtrArray) drawn = draw_samples(report);
    json_t *samples = json_array();
    FOR_EACH (const Entry, entry, drawn)
        json_append_packed(samples, json_of_thread(report->catalog, entry->cell->thread),
                           json_of_sample(report->catalog, entry->sample),
                           json_pack("{ss#}", "state", &entry->sample->state, 1),
                           json_of_frames(report->catalog, entry->sample));
    json_object_set_new(root, "raw", samples);
}
