/* Ranks the things that are waited or worked on, and the libraries that run. */
#include "report/text/json_fields.h"
#include "report/text/names.h"
#include "report/text/objects/summary.h"
#include "report/text/objects/words.h"
#include "report/text/rows.h"
#include "report/views/writers.h"

enum {
    THREADS = 14,
    CLASS = 21,
    OBJECT = 31,
    LEAST_SITE = 22,
    USUAL_ROWS = 10,
    DETAILED_ROWS = 3,
    DETAIL = 8,
    MOST_CALLS = 4
};

/* A running thread waits on nothing, and goes under the library that it is in. */
static GroupKey key_of(const Catalog *catalog, const Sample *sample)
{
    GroupKey key = {.detail = kind_name(sample->kind), .variant = sample->wait_class};
    if (sample->wait_class == CLASS_RUNNING)
        key.module = catalog_innermost_frame(catalog, sample->stack)->module;
    else
        key.name = sample->object;
    return key;
}

/* Each one's examples are its sites. What has a bundle in `by_cell` goes under that. */
static Groups *rank_objects(const Report *report, GHashTable *by_cell)
{
    Groups *objects = groups_new();
    FOR_EACH (const Site, site, report->sites) {
        for (guint e = 0; site->rank && e < site->entries->len; e++) {
            const Entry *entry = site->entries->pdata[e];
            const Bundle *bundle = by_cell ? g_hash_table_lookup(by_cell, entry->cell) : NULL;
            groups_add(objects,
                       bundle ? (GroupKey){.name = bundle->name}
                              : key_of(report->catalog, entry->sample),
                       entry, site);
        }
    }
    groups_sort(objects);
    return objects;
}

static char *name_row(const Catalog *catalog, const Group *object, const Bundle *bundle)
{
    if (bundle)
        return name_bundle(catalog, bundle);
    Sample sample = *object->latest->sample;
    const char *module = catalog_module(catalog, object->key.module)->name;
    if (sample.wait_class == CLASS_RUNNING)
        return module ? g_strconcat("in ", module, NULL) : g_strdup("(no stack)");
    if (sample_lacks_object(&sample))
        return g_strdup(sample.kind == KIND_DISK ? "(file not seen)" : "(not seen)");
    /* One file may be read, written and synced. */
    sample.call = NULL;
    g_autofree char *name = name_object(catalog, &sample);
    return g_strdup(*name ? name : kind_name(sample.kind) ?: "");
}

/* The calls on it, and what leads within a folder. */
static void write_details(Page *page, const Report *report, const Bundle *bundle)
{
    const double worth_saying = 0.1;
    g_autofree char *calls = name_calls(bundle->parts, MOST_CALLS);
    g_autofree char *members = name_members(bundle);
    g_autoptr(GPtrArray) within = bundles_new_within(bundle);
    const Bundle *largest = within->len > 1 ? within->pdata[0] : NULL;
    if (*calls || members)
        page_paragraph_at(page, DETAIL, STYLE_DIM, "%s%s%s", calls, *calls && members ? "; " : "",
                          members ?: "");
    if (!largest || ratio(largest->ns, bundle->ns) < worth_saying)
        return;
    g_autofree char *name = name_bundle(report->catalog, largest);
    page_paragraph_at(page, DETAIL, STYLE_DIM, "%s of it is %s",
                      text_percent(ratio(largest->ns, bundle->ns)).text, name);
}

static void write_row(Page *page, const Report *report, const Group *object, const Bundle *bundle,
                      guint rank, int where_column)
{
    const Site *site = group_example(object);
    g_autofree char *state = name_state(site->sample, ' ');
    g_autofree char *name = name_row(report->catalog, object, bundle);
    g_autofree char *fitted = text_fit_middle(name, where_column - OBJECT - 2);
    page_add(page, STYLE_PLAIN, "%3u ", rank);
    rows_add_ranked_share(page, report, &object->tally);
    page_pad(page, THREADS);
    page_add(page, STYLE_PLAIN, "%5s",
             text_threads(tally_threads(&object->tally, report->profile)).text);
    page_pad(page, CLASS);
    page_add_class(page, site->key.wait_class, g_strchug(state));
    page_pad(page, OBJECT);
    page_add(page, STYLE_BOLD, "%s", fitted);
    page_pad(page, where_column);
    g_autofree char *where = name_site(report->catalog, site->sample, page_room(page));
    page_line(page, STYLE_PLAIN, "%s", where);
    if (bundle && rank <= report_rows(report, DETAILED_ROWS))
        write_details(page, report, bundle);
}

void objects_write_text(Page *page, const Report *report)
{
    g_autoptr(GArray) parts = parts_of_entries(report->selection->ranked_entries);
    g_autoptr(GPtrArray) bundles = bundles_new(parts);
    g_autoptr(GHashTable) by_cell = bundles_index(bundles);
    g_autoptr(Groups) objects = rank_objects(report, by_cell);
    guint shown = MIN(objects->all->len, report_rows(report, USUAL_ROWS));
    int64_t rest_ns = report->selection->ranked.ns;
    int width = text_width("object");
    for (guint i = 0; i < shown; i++) {
        const Group *object = groups_at(objects, i);
        g_autofree char *name =
            name_row(report->catalog, object, g_hash_table_lookup(by_cell, object->latest->cell));
        width = MAX(width, text_width(name));
    }
    width = MIN(width + 2, page->width - OBJECT - LEAST_SITE);
    page_line(page, STYLE_DIM, "%-*s%-*s%s", OBJECT, "  # samples threads  class", width, "object",
              "commonest site");
    for (guint i = 0; i < shown; i++) {
        const Group *object = groups_at(objects, i);
        write_row(page, report, object, g_hash_table_lookup(by_cell, object->latest->cell), i + 1,
                  OBJECT + width);
        rest_ns -= object->tally.ns;
    }
    rows_write_rest(page, selection_fraction(report->selection, rest_ns), objects->all->len - shown,
                    "object");
    page_end_line(page);
    objects_write_scripts(page, report);
}

void objects_add_json(json_t *root, const Report *report)
{
    g_autoptr(Groups) objects = rank_objects(report, NULL);
    json_t *rows = json_array();
    FOR_EACH (const Group, object, objects->all) {
        json_t *row = json_pack(
            "{ss ss? ss? ss? so}", "class", wait_class_names[object->key.variant], "kind",
            object->key.detail, "object", object->key.name, "module",
            catalog_module(report->catalog, object->key.module)->name, "site",
            json_of_sample(report->catalog, ((const Site *)group_example(object))->sample));
        json_append_row(rows, row, json_of_ranked_share(report, &object->tally));
    }
    json_object_set_new(root, "objects", rows);
    objects_add_rolled_json(root, report);
}
