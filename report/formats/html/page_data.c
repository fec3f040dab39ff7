#include "report/formats/html/page_data.h"

#include "profile/weigher.h"
#include "report/analysis/limit/rollup.h"
#include "report/analysis/quality.h"
#include "report/formats/html/page_findings.h"
#include "report/formats/html/track.h"
#include "report/formats/lanes.h"
#include "report/text/json_fields.h"
#include "report/text/names.h"
#include "report/text/text.h"

/* Those from HELD on are what the idle rule reads, and are empty where it does not. */
enum {
    STAYS,
    HOLDINGS,
    WEIGHTS,
    UNSEEN,
    PRESENCE,
    PATH,
    HELD,
    AWAITED,
    WAKES,
    CPU,
    TRACK_COUNT
};

static const char *const track_names[TRACK_COUNT] = {"stays",    "holdings", "weights", "unseen",
                                                     "presence", "path",     "held",    "awaited",
                                                     "wakes",    "cpu"};

typedef struct {
    Track tracks[TRACK_COUNT];
    guint pool;
    bool has_lent;      /* at the first pause of its next span */
    IdleTest idle_test; /* the most demanding of its samples' */
} PageThread;

static bool has_several_labels(const Catalog *catalog, const GArray *lanes)
{
    FOR_EACH_VALUE (const Lane, lane, lanes) {
        if (process_label(catalog_process_of(catalog, lane->thread)) !=
            process_label(catalog_process_of(catalog, g_array_index(lanes, Lane, 0).thread)))
            return true;
    }
    return false;
}

/* What a thread or its pool is shown as. One without a name of its own goes by its process's label.
 */
static const char *find_title(const Catalog *catalog, uint32_t thread, bool of_pool,
                              bool with_label)
{
    const ProcessInfo *process = catalog_process_of(catalog, thread);
    const char *name = catalog_thread(catalog, thread)->name;
    g_autofree char *title =
        name == process->command
            ? g_strdup(process_label(process))
            : g_strconcat(with_label ? process_label(process) : "", with_label ? ": " : "",
                          of_pool ? symbol_of_pool(name) : name, NULL);
    return g_intern_string(title);
}

/* Fills `groups`, which leads from each selected Cell to its group's number. */
static void add_stays(PageTables *tables, const Lane *lane, int number, PageThread *thread,
                      GHashTable *groups)
{
    const Catalog *catalog = tables->report->catalog;
    FOR_EACH_VALUE (const Stay, stay, lane->stays) {
        const Cell *cell = stay->entry->cell;
        void *group;
        if (!g_hash_table_lookup_extended(groups, cell, NULL, &group)) {
            group =
                GUINT_TO_POINTER(page_tables_add_group(tables, thread->pool, number, stay->entry));
            g_hash_table_insert(groups, (void *)cell, group);
            thread->idle_test = MAX(thread->idle_test, idle_test(catalog, cell));
        }
        track_add(&thread->tracks[stay->pause_count ? STAYS : UNSEEN], stay->first_pause,
                  MAX(stay->pause_count, 1), GPOINTER_TO_UINT(group));
    }
}

static void add_stretches(PageTables *tables, PageThread *threads, GHashTable *groups, int track,
                          const GArray *stretches)
{
    FOR_EACH_VALUE (const Stretch, stretch, stretches) {
        bool is_holding = track == HOLDINGS;
        const Cell *cell =
            is_holding ? ((const Holding *)stretch->subject)->cell : stretch->subject;
        void *found;
        if (!g_hash_table_lookup_extended(groups, cell, NULL, &found) ||
            (track >= HELD && idle_test(tables->report->catalog, cell) < IDLE_BY_RULE))
            continue;
        guint group = GPOINTER_TO_UINT(found);
        track_add(&threads[cell->thread].tracks[track], stretch->first_pause, stretch->pause_count,
                  is_holding ? page_tables_add_holding(tables, group, stretch->subject) : group);
    }
}

/* Its later pauses get 0. */
static void add_span(Track *track, const Span *span, bool first_id)
{
    if (span->pause_count)
        track_add(track, span->first_pause, 1, first_id);
    if (span->pause_count > 1)
        track_add(track, span->first_pause + 1, span->pause_count - 1, false);
}

static void add_activity(const Profile *profile, PageThread *threads)
{
    FOR_EACH_VALUE (const Span, span, profile->spans) {
        PageThread *thread = &threads[span->cell->thread];
        if (span->factor)
            track_add(&thread->tracks[WEIGHTS], span->first_pause, 1, span->factor);
        add_span(&thread->tracks[PRESENCE], span, thread->has_lent);
        thread->has_lent = !span->pause_count;
        if (thread->idle_test >= IDLE_IF_STILL)
            add_span(&thread->tracks[WAKES], span, span->woke);
    }
    FOR_EACH_VALUE (const TimedUsage, timed, profile->usages) {
        PageThread *thread = &threads[timed->usage.thread];
        if (thread->idle_test == IDLE_IF_TICKING)
            track_add(&thread->tracks[CPU], timed->pause, 1,
                      MIN(timed->usage.cpu_ns / NS_PER_US, UINT32_MAX));
    }
}

static json_t *json_of_threads(PageTables *tables)
{
    const Profile *profile = tables->report->profile;
    g_autoptr(GArray) lanes = lanes_new(tables->report->selection, false);
    g_autoptr(GHashTable) groups = g_hash_table_new(NULL, NULL);
    g_autofree PageThread *threads =
        g_new0(PageThread, catalog_count(profile->catalog, TABLE_THREADS) + 1);
    int number = 0;
    bool with_labels = has_several_labels(profile->catalog, lanes);
    FOR_EACH_VALUE (const Lane, lane, lanes) {
        threads[lane->thread].pool = numbering_add(
            tables->pools, find_title(profile->catalog, lane->thread, true, with_labels));
        add_stays(tables, lane, number, &threads[lane->thread], groups);
        tables->thread_rows[lane->thread] = ++number;
    }
    add_stretches(tables, threads, groups, HOLDINGS, profile->holding_stretches);
    add_stretches(tables, threads, groups, HELD, profile->held_stretches);
    add_stretches(tables, threads, groups, AWAITED, profile->awaited_stretches);
    add_stretches(tables, threads, groups, PATH, profile->path_stretches);
    add_activity(profile, threads);
    json_t *rows = json_array();
    FOR_EACH_VALUE (const Lane, lane, lanes) {
        const ThreadInfo *info = catalog_thread(profile->catalog, lane->thread);
        const ProcessInfo *process = catalog_process(profile->catalog, info->process);
        json_t *row = json_pack(
            "{so so so sb si si si si si si}", "name", page_text(info->name), "title",
            page_text(find_title(profile->catalog, lane->thread, false, with_labels)), "label",
            page_text(process_label(process)), "isStandIn", thread_is_stand_in(info), "tasks",
            info->tasks, "pid", process->pid, "tid", info->tid, "run", process->run - 1, "pool",
            threads[lane->thread].pool, "firstWakes", idle_first_wakes(info));
        for (int track = 0; track < TRACK_COUNT; track++)
            json_object_set_new(row, track_names[track],
                                track_finish(&threads[lane->thread].tracks[track]));
        json_array_append_new(rows, row);
    }
    return rows;
}

static json_t *json_of_idle_rule(const Filter *filter)
{
    return json_pack("{sb sb sf si sf sI sf sf sf}", "ranksAll", filter->idle, "ranksJoins",
                     filter->classes & 1U << CLASS_JOIN, "wakesPerSecond", IDLE_WAKES_PER_SECOND,
                     "ticksPerSecond", IDLE_TICKS_PER_SECOND, "tickingCpuShare",
                     IDLE_TICKING_CPU_SHARE, "settledNs", (json_int_t)IDLE_SETTLED_NS,
                     "mostAwaited", IDLE_MOST_AWAITED, "leastActive", IDLE_LEAST_ACTIVE,
                     "leastTicking", IDLE_LEAST_TICKING);
}

/* What the script cannot work out for itself, and so shows for the whole profile only. */
static json_t *json_of_ranked_sites(const Report *report)
{
    json_t *sites = json_array();
    FOR_EACH (const Site, site, report->sites) {
        if (site->rank)
            json_append(sites, "{sb ss so}", "awaitsWork", site->awaits_work, "margin",
                        text_margin(estimate_margin(site->share)).text, "unbroken",
                        page_take_text(name_unbroken_wait(site)));
    }
    return sites;
}

static char *describe_scatter(const Report *report)
{
    g_auto(Scatter) scatter = rollup_find_scatter(report->catalog, report->sites);
    if (!scatter.frame)
        return NULL;
    Frame function = *scatter.frame;
    function.file = NULL;
    g_autofree char *name = name_location(report->catalog, &function, PAGE_NAME_WIDTH);
    return g_strdup_printf(
        "%s is spread over %s sites within %s.",
        text_percent(selection_fraction(report->selection, scatter.tally.ns)).text,
        text_count(g_hash_table_size(scatter.sites)).text, name);
}

static json_t *json_of_classes(void)
{
    json_t *classes = json_array();
    for (WaitClass each = 0; each < CLASS_COUNT; each++)
        json_append(classes, "{ss ss ss}", "name", wait_class_names[each], "label",
                    text_class(each), "activity", name_activity(each));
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

json_t *page_data_new(const Report *report)
{
    const RunInfo *run = catalog_run(report->catalog, 1);
    g_auto(PageTables) tables;
    page_tables_init(&tables, report);
    json_t *root = json_pack("{ss so so sb so si si}", "version", STACKPAUSE_VERSION, "host",
                             page_text(run->host), "startedAt", page_text(run->started_at),
                             "narrowed", filter_narrows(&report->options->filter), "queueing",
                             page_take_text(name_queueing(report->selection)), "enoughPauses",
                             ENOUGH_PAUSES, "weightOne", WEIGHT_ONE);
    json_add(root, "{so so so so so so}", "idleRule", json_of_idle_rule(&report->options->filter),
             "classes", json_of_classes(), "rankedSites", json_of_ranked_sites(report),
             "pauseCounts", json_of_pause_counts(report->profile), "pauses",
             track_pack_pauses(report->profile), "threads", json_of_threads(&tables));
    json_object_set_new(root, "scatter", page_take_text(describe_scatter(report)));
    page_findings_write(&tables, root);
    page_tables_write(&tables, root);
    return root;
}
