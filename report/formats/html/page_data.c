#include "report/formats/html/page_data.h"

#include "report/analysis/budget.h"
#include "report/analysis/quality.h"
#include "report/formats/html/page_tables.h"
#include "report/formats/html/track.h"
#include "report/formats/lanes.h"
#include "report/text/json_fields.h"
#include "report/text/notes.h"
#include "report/text/sections.h"

enum {
    TEXT_WIDTH = 140,
    SITES_IN_VIEW = 10
};

typedef struct {
    Track stays;    /* of groups */
    Track holdings; /* of holdings */
    guint pool;
} ThreadTracks;

/* Fills `groups`, which leads from each selected Cell to its group's number. */
static void add_stays(PageTables *tables, const Lane *lane, ThreadTracks *tracks,
                      GHashTable *groups)
{
    tracks->pool = page_tables_add_pool(tables, lane->thread);
    for (guint i = 0; i < lane->stays->len; i++) {
        const Stay *stay = lane_stay(lane, i);
        guint group = page_tables_add_group(tables, tracks->pool, stay->entry);
        g_hash_table_insert(groups, (void *)stay->entry->cell, GUINT_TO_POINTER(group));
        track_add(&tracks->stays, stay->first_pause, stay->pause_count, group);
    }
}

static void add_holdings(PageTables *tables, ThreadTracks *by_thread, GHashTable *groups)
{
    const GArray *spans = tables->report->profile->holding_spans;
    FOR_EACH_VALUE (const HoldingSpan, span, spans) {
        const Holding *holding = span->holding;
        void *group;
        if (g_hash_table_lookup_extended(groups, holding->cell, NULL, &group))
            track_add(&by_thread[holding->cell->thread].holdings, span->first_pause,
                      span->pause_count,
                      page_tables_add_holding(tables, GPOINTER_TO_UINT(group), holding));
    }
}

static json_t *json_of_threads(PageTables *tables)
{
    const Catalog *catalog = tables->report->catalog;
    g_autoptr(GArray) lanes = lanes_new(tables->report->selection, false);
    g_autoptr(GHashTable) groups = g_hash_table_new(NULL, NULL);
    g_autofree ThreadTracks *by_thread =
        g_new0(ThreadTracks, catalog_count(catalog, TABLE_THREADS) + 1);
    FOR_EACH_VALUE (const Lane, lane, lanes)
        add_stays(tables, lane, &by_thread[lane->thread], groups);
    add_holdings(tables, by_thread, groups);
    json_t *threads = json_array();
    FOR_EACH_VALUE (const Lane, lane, lanes) {
        uint32_t id = lane->thread;
        const ThreadInfo *thread = catalog_thread(catalog, id);
        const ProcessInfo *process = catalog_process_of(catalog, id);
        json_append(threads, "{so si si si si so so}", "name", page_text(thread->name), "pid",
                    process->pid, "tid", thread->tid, "run", process->run - 1, "pool",
                    by_thread[id].pool, "stays", track_finish(&by_thread[id].stays), "holdings",
                    track_finish(&by_thread[id].holdings));
    }
    return threads;
}

/* What the script cannot work out for itself, and so shows for the whole profile only. */
static json_t *json_of_ranked_sites(const Report *report)
{
    json_t *sites = json_array();
    FOR_EACH (const Site, site, report->sites) {
        if (site->rank)
            json_append(sites, "{sf sf sI}", "low", site->share.low, "high", site->share.high,
                        "unbrokenNs", (json_int_t)(site_is_unbroken(site) ? site->longest_ns : 0));
    }
    return sites;
}

static json_t *json_of_classes(void)
{
    json_t *classes = json_array();
    for (WaitClass each = 0; each < CLASS_COUNT; each++)
        json_append(classes, "{ss ss}", "name", wait_class_names[each], "label", text_class(each));
    return classes;
}

static json_t *json_of_pause_counts(const Profile *profile)
{
    json_t *counts = json_array();
    for (guint run = 1; run < profile->runs->len; run++)
        json_array_append_new(
            counts, json_integer((json_int_t)g_array_index(profile->runs, RunTotals, run).pauses));
    return counts;
}

static json_t *json_of_note_texts(const Report *report)
{
    g_autoptr(GArray) notes = notes_collect(report, SITES_IN_VIEW);
    json_t *texts = json_array();
    FOR_EACH_VALUE (const ReportNote, note, notes)
        json_array_append_new(texts, page_text(note->text));
    return texts;
}

static json_t *json_of_deadlocks(const Report *report)
{
    g_autoptr(GString) text = g_string_new(NULL);
    deadlocks_write_text(&(Page){.text = text, .width = TEXT_WIDTH}, report->profile);
    return json_string(g_strchomp(text->str));
}

static json_t *json_of_budget(const Report *report)
{
    g_autoptr(GString) text = g_string_new(NULL);
    if (budget_exists(report->profile) && !filter_narrows(&report->options->filter))
        budget_write_text(&(Page){.text = text, .width = TEXT_WIDTH}, report->selection,
                          SITES_IN_VIEW);
    return json_string(g_strchomp(text->str));
}

json_t *page_data_new(const Report *report)
{
    const RunInfo *run = catalog_run(report->catalog, 1);
    g_auto(PageTables) tables;
    page_tables_init(&tables, report);
    json_t *root = json_pack(
        "{ss so so sb sf sb so so so so so so so}", "version", STACKPAUSE_VERSION, "host",
        page_text(run->host), "startedAt", page_text(run->started_at), "narrowed",
        filter_narrows(&report->options->filter), "queuedShare",
        selection_queued_share(report->selection), "throttled",
        quality_blames_cgroup(report->selection), "deadlocks", json_of_deadlocks(report), "notes",
        json_of_note_texts(report), "classes", json_of_classes(), "rankedSites",
        json_of_ranked_sites(report), "pauseCounts", json_of_pause_counts(report->profile),
        "pauses", track_pack_pauses(report->profile), "threads", json_of_threads(&tables));
    json_object_set_new(root, "budget", json_of_budget(report));
    page_tables_write(&tables, root);
    return root;
}
