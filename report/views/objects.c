#include "report/views/objects.h"

#include "report/groups.h"
#include "report/json.h"
#include "report/listing.h"
#include "report/names.h"

enum {
    THREADS = 14,
    CLASS = 21,
    OBJECT = 31,
    USUAL_ROWS = 12
};

/* A running thread waits on nothing, and goes under the library that it is in. */
static GroupKey key_of(const Catalog *catalog, const Sample *sample)
{
    GroupKey key = {.detail = sample->kind, .variant = sample->wait_class};
    if (sample->wait_class == CLASS_RUNNING)
        key.module = catalog_innermost_frame(catalog, sample->stack)->module;
    else
        key.name = sample->object;
    return key;
}

/* Each one's examples are the frames of its sites. */
static Groups *rank_objects(const Selection *selection)
{
    Groups *objects = groups_new();
    for (guint i = 0; i < selection->ranked_entries->len; i++) {
        const Entry *entry = selection->ranked_entries->pdata[i];
        groups_add(objects, key_of(selection->catalog, entry->sample), entry,
                   catalog_innermost_frame(selection->catalog, entry->sample->site));
    }
    groups_sort(objects);
    return objects;
}

static char *name_row(const Catalog *catalog, const Group *object)
{
    Sample sample = *object->latest->sample;
    const char *module = catalog_module(catalog, object->key.module)->name;
    if (sample.wait_class == CLASS_RUNNING)
        return module ? g_strconcat("in ", module, NULL) : g_strdup("(no stack)");
    /* One file may be read, written and synced. */
    sample.call = NULL;
    g_autofree char *name = name_object(&sample);
    return g_strdup(*name ? name : sample.kind ? sample.kind : "");
}

static void write_row(Page *page, const Report *report, const Group *object, guint rank)
{
    int where_column = OBJECT + (page->width - OBJECT) / 2;
    const Frame *site = group_example(object);
    g_autofree char *state = name_state(object->latest->sample, ' ');
    g_autofree char *name = name_row(report->catalog, object);
    g_autofree char *fitted = text_fit_middle(name, where_column - OBJECT - 1);
    page_add(page, STYLE_PLAIN, "%3u ", rank);
    listing_add_ranked_share(page, report, &object->tally);
    page_pad(page, THREADS);
    page_add(page, STYLE_PLAIN, "%5s",
             text_threads(tally_threads(&object->tally, report->profile)).text);
    page_pad(page, CLASS);
    page_add_class(page, object->key.variant, g_strchug(state));
    page_pad(page, OBJECT);
    page_add(page, STYLE_BOLD, "%s", fitted);
    page_pad(page, where_column);
    g_autofree char *where = name_location(report->catalog, site, page_room(page));
    page_line(page, STYLE_PLAIN, "%s", site->module ? where : "");
}

void objects_write_text(Page *page, const Report *report)
{
    g_autoptr(Groups) objects = rank_objects(report->selection);
    guint shown = MIN(objects->all->len, report_rows(report, USUAL_ROWS));
    int64_t rest_ns = report->selection->ranked.ns;
    page_line(page, STYLE_DIM, "%-*s%-*s%s", OBJECT, "  # samples threads  class",
              (page->width - OBJECT) / 2, "object", "commonest site");
    for (guint i = 0; i < shown; i++) {
        write_row(page, report, groups_at(objects, i), i + 1);
        rest_ns -= groups_at(objects, i)->tally.ns;
    }
    listing_write_rest(page, ratio((double)rest_ns, (double)report->selection->ranked.ns),
                       objects->all->len - shown, "object");
    page_end_line(page);
}

void objects_add_json(json_t *root, const Report *report)
{
    g_autoptr(Groups) objects = rank_objects(report->selection);
    json_t *rows = json_array();
    for (guint i = 0; i < objects->all->len; i++) {
        const Group *object = groups_at(objects, i);
        json_t *row =
            json_pack("{ss ss? ss? ss? so}", "class", wait_class_names[object->key.variant], "kind",
                      object->key.detail, "object", object->key.name, "module",
                      catalog_module(report->catalog, object->key.module)->name, "site",
                      json_of_frame(report->catalog, group_example(object)));
        json_add_share(row, &object->tally, &report->selection->ranked, report->profile);
        json_array_append_new(rows, row);
    }
    json_object_set_new(root, "objects", rows);
}
