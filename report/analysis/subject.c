#include "report/analysis/subject.h"

#include "profile/key.h"
#include "report/analysis/budget.h"

/* A function explains the running if this much of it is in there, or in what it calls. */
#define EXPLAINED_SHARE 0.5

DEFINE_KEY(site, SiteKey, standing)

static const char *label_of(const Catalog *catalog, const Cell *cell)
{
    return process_label(catalog_process_of(catalog, cell->thread));
}

static GArray *list_parts(const Selection *selection)
{
    GArray *parts = g_array_new(false, false, sizeof(Part));
    bool by_budget = budget_exists(selection->profile) && !filter_narrows(selection->filter);
    FOR_EACH_VALUE (const Entry, entry, selection->entries) {
        bool counts = entry->standing == STANDING_RANKED &&
                      (selection->nothing_active || !idle_is_timer_or_event(entry->sample));
        Part part = {entry->cell, entry->sample,
                     by_budget ? entry->cell->budget_ns
                     : counts  ? entry->cell->ns
                               : 0};
        if (part.ns > 0)
            g_array_append_val(parts, part);
    }
    return parts;
}

Subject *subject_find(const Selection *selection)
{
    const Catalog *catalog = selection->catalog;
    g_autoptr(GArray) parts = list_parts(selection);
    g_autoptr(Sums) labels = sums_new();
    FOR_EACH_VALUE (const Part, part, parts)
        sums_add(labels, label_of(catalog, part->cell), NULL, part->ns);
    const Sum *largest = sums_largest(labels);
    if (!largest)
        return NULL;
    Subject *subject = g_new(Subject, 1);
    *subject = (Subject){catalog, largest->key, g_array_new(false, false, sizeof(Part)), 0};
    double scale = MIN(1, ratio(selection->profile->total.wall_ns, largest->ns));
    FOR_EACH_VALUE (Part, part, parts) {
        if (label_of(catalog, part->cell) != subject->label)
            continue;
        part->ns = (int64_t)(scale * (double)part->ns);
        subject->ns += part->ns;
        g_array_append_vals(subject->parts, part, 1);
    }
    return subject;
}

void subject_free(Subject *subject)
{
    g_array_unref(subject->parts);
    g_free(subject);
}

static bool is_computing(const Sample *sample)
{
    return sample->wait_class == CLASS_RUNNING && sample->kind != KIND_SPIN;
}

/* Of those that explain enough, the one with the least is the deepest. */
static const Frame *find_explaining_function(const Subject *subject, int64_t running_ns,
                                             int64_t *explained_ns)
{
    const Catalog *catalog = subject->catalog;
    g_autoptr(Sums) functions = sums_new();
    FOR_EACH_VALUE (const Part, part, subject->parts) {
        g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
        for (uint32_t at = is_computing(part->sample) ? part->sample->site : 0; at;
             at = catalog_stack(catalog, at)->parent) {
            const Frame *frame = catalog_innermost_frame(catalog, at);
            if (frame->function && (at == part->sample->site || !(frame->flags & FRAME_RUNTIME)) &&
                g_hash_table_add(seen, (void *)frame->function))
                sums_add(functions, frame->function, frame, part->ns);
        }
    }
    const Sum *best = NULL;
    g_autoptr(GList) sorted = sums_sorted(functions);
    for (const GList *at = sorted; at; at = at->next) {
        const Sum *each = at->data;
        if ((double)each->ns > EXPLAINED_SHARE * (double)running_ns &&
            (!best || each->ns < best->ns))
            best = each;
    }
    *explained_ns = best ? best->ns : running_ns;
    return best ? best->example : NULL;
}

Focus subject_focus(const Subject *subject)
{
    g_autoptr(GHashTable) keys = g_hash_table_new_full(site_hash, site_equal, g_free, NULL);
    g_autoptr(Sums) places = sums_new();
    g_autofree const void **place_of = g_new(const void *, subject->parts->len);
    for (guint i = 0; i < subject->parts->len; i++) {
        const Part *part = &g_array_index(subject->parts, Part, i);
        SiteKey key = site_key(subject->catalog, part->sample);
        place_of[i] = is_computing(part->sample) ? NULL : key_intern(keys, &key, sizeof key);
        sums_add(places, place_of[i], NULL, part->ns);
    }
    const Sum *place = sums_largest(places);
    g_autoptr(Sums) samples = sums_new();
    for (guint i = 0; i < subject->parts->len; i++) {
        const Part *part = &g_array_index(subject->parts, Part, i);
        if (place_of[i] == place->key)
            sums_add(samples, part->sample, NULL, part->ns);
    }
    Focus focus = {sums_largest(samples)->key, NULL, place->ns};
    if (!place->key)
        focus.frame = find_explaining_function(subject, place->ns, &focus.ns);
    else if (focus.sample->site)
        focus.frame = catalog_innermost_frame(subject->catalog, focus.sample->site);
    return focus;
}
