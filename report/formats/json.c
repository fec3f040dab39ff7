/* The JSON format. docs/json.md defines it. */
#include "report/analysis/budget.h"
#include "report/analysis/holders.h"
#include "report/analysis/quality.h"
#include "report/analysis/runs.h"
#include "report/analysis/symbols.h"
#include "report/formats/writers.h"
#include "report/text/json_fields.h"
#include "report/text/limit_words.h"
#include "report/text/objects/summary.h"
#include "report/text/times.h"
#include "report/views/writers.h"

enum {
    JSON_VERSION = 1,
    MAX_HOLDERS = 20 /* for each site, or the output could grow as the square of the sites */
};

static json_t *json_of_states(const Site *site)
{
    json_t *states = json_pack("{si si si}", "R", 0, "S", 0, "D", 0);
    FOR_EACH (const Entry, entry, site->entries) {
        char state[] = {entry->sample->state, '\0'};
        json_int_t before = json_integer_value(json_object_get(states, state));
        json_object_set_new(states, state, json_integer(before + (json_int_t)entry->cell->samples));
    }
    return states;
}

static json_t *json_of_holders(const Catalog *catalog, const Site *site)
{
    json_t *holders = json_array();
    for (guint i = 0; i < MIN(site->holders->len, MAX_HOLDERS); i++) {
        const Holder *holder = site->holders->pdata[i];
        const Frame *caller = catalog_frame(catalog, holder->caller);
        json_append_row(holders, json_of_sample(catalog, holder->sample),
                        json_pack("{so ss ss so so}", "percent",
                                  json_of_percent(ratio(holder->ns, site->tally.ns)), "command",
                                  catalog_process_of(catalog, holder->thread)->command, "label",
                                  process_label(catalog_process_of(catalog, holder->thread)),
                                  "chain_end", json_of_sample(catalog, holder->root), "caller",
                                  holder->caller ? json_of_frame(catalog, caller) : json_null()));
    }
    json_t *status = json_object();
    for (Link link = 0; link < LINK_COUNT; link++) {
        if (site->link_ns[link])
            json_object_set_new(status, link_names[link],
                                json_of_percent(ratio(site->link_ns[link], site->tally.ns)));
    }
    return json_pack("{soso}", "holders", holders, "holder_status", status);
}

static json_t *json_of_site(const Report *report, const Site *site)
{
    enum {
        CALLERS = 8
    };
    const Catalog *catalog = report->catalog;
    bool running = site->key.wait_class == CLASS_RUNNING;
    double share;
    guint others;
    uint32_t callers = site_find_callers(site, catalog, CALLERS, &share, &others);
    uint32_t named = site->key.function ? 0 : symbol_find_named(catalog, site->sample->site);
    const Tally *whole = site->rank ? &report->selection->ranked : NULL;
    return json_join(json_of_sample(catalog, site->sample),
                     json_pack("{sb sb ss}", "idle", site->idle, "awaits_work", site->awaits_work,
                               "label", site->label),
                     json_of_share(&site->tally, whole, report->profile),
                     json_pack("{so so so si ss? ss? so}", "states", json_of_states(site),
                               "episodes", json_of_integer_if(!running, site->episodes),
                               "longest_seconds",
                               running ? json_null() : json_of_seconds(site->longest_ns), "objects",
                               running ? 0 : (int)site->object_count, "wchan", site->sample->wchan,
                               "named_caller", catalog_innermost_frame(catalog, named)->function,
                               "callers", json_of_stack(catalog, callers, CALLERS)),
                     json_of_holders(catalog, site), json_of_site_objects(site));
}

static json_t *json_of_threads(const Report *report)
{
    g_autoptr(GArray) sums = pools_sum_threads(report->selection);
    json_t *threads = json_array();
    FOR_EACH_VALUE (const ThreadSum, sum, sums) {
        if (sum->samples)
            json_append_packed(threads, json_of_thread(report->catalog, sum->thread),
                               json_of_thread_sum(sum));
    }
    return threads;
}

static json_t *json_of_budget(const Report *report)
{
    g_autoptr(GPtrArray) rows = budget_rows(report->profile);
    json_t *budget = json_array();
    FOR_EACH (const BudgetRow, row, rows)
        json_append_row(budget,
                        json_pack("{ss ss so so}", "command", row->command, "label", row->label,
                                  "seconds", json_of_seconds(row->ns), "queued_seconds",
                                  json_of_seconds(row->queued_ns)),
                        json_of_sample(report->catalog, row->sample));
    return budget;
}

static json_t *json_of_quality(const Report *report)
{
    Quality quality = quality_measure(report->selection);
    const RunTotals *total = &report->profile->total;
    return json_pack(
        "{so sI sI so so so so}", "complete_stacks_percent",
        report->selection->ranked.ns ? json_of_percent(quality.complete_share) : json_null(),
        "missed_pauses", (json_int_t)total->missed, "stops", (json_int_t)quality.stops,
        "stop_median_us", json_of_integer_if(quality.stops, quality.stop_median_us), "stop_max_us",
        json_of_integer_if(quality.stops, quality.stop_max_us), "sampler_cpu_percent",
        total->pauses ? json_of_percent(quality.sampler_share) : json_null(),
        "moved_by_weights_percent",
        json_of_percent(quality_moved_by_weights(report->selection, report->sites)));
}

static json_t *json_of_run(const Report *report)
{
    const RunInfo *run = catalog_run(report->catalog, 1);
    const RunTotals *total = &report->profile->total;
    return json_pack("{si ss si sI so so so so so so so}", "version", JSON_VERSION, "command",
                     run->command, "pid", run->pid, "pauses", (json_int_t)total->pauses,
                     "wall_seconds", json_of_seconds(total->wall_ns), "interval_seconds",
                     json_of_seconds(run->interval_ns), "real_seconds",
                     json_of_known_seconds(run->real_ns), "user_seconds",
                     json_of_known_seconds(run->user_ns), "system_seconds",
                     json_of_known_seconds(run->system_ns), "queued_percent",
                     json_of_percent(selection_queued_share(report->selection)),
                     "throttled_seconds", json_of_seconds(total->throttled_ns));
}

static json_t *json_of_deadlocks(const Profile *profile)
{
    const Catalog *catalog = profile->catalog;
    json_t *all = json_array();
    FOR_EACH (const Deadlock, deadlock, profile->deadlocks) {
        if (!deadlock->is_reported)
            continue;
        json_t *members = json_array();
        FOR_EACH_VALUE (const Change, change, deadlock->members) {
            json_t *holder =
                json_of_integer_if(change->holder, catalog_thread(catalog, change->holder)->tid);
            json_append_row(members, json_of_thread(catalog, change->thread),
                            json_of_sample(catalog, catalog_sample(catalog, change->sample)),
                            json_pack("{so so*}", "holder_tid", holder, "timer_pending",
                                      change->flags & CHANGE_ALARMED ? json_true() : NULL));
        }
        json_array_append_new(all, members);
    }
    return all;
}

static json_t *json_of_outlier(const Report *report, const Outlier *outlier)
{
    return json_join(json_of_sample(report->catalog, outlier->site->sample),
                     json_pack("{soso}", "percent", json_of_percent(outlier->share),
                               "usual_percent", json_of_percent(outlier->usual_share)));
}

static json_t *json_of_runs(const Report *report)
{
    json_t *runs = json_array();
    for (uint32_t id = 1; id <= catalog_count(report->catalog, TABLE_RUNS); id++) {
        const RunInfo *run = catalog_run(report->catalog, id);
        RunTotals totals = id < report->profile->runs->len
                               ? g_array_index(report->profile->runs, RunTotals, id)
                               : (RunTotals){0};
        json_append(runs, "{ss si ss so ss sI so so sn}", "command", run->command, "pid", run->pid,
                    "host", run->host, "rank", json_of_integer_if(run->rank >= 0, run->rank),
                    "started_at", run->started_at, "pauses", (json_int_t)totals.pauses,
                    "wall_seconds", json_of_seconds(totals.wall_ns), "interval_seconds",
                    json_of_seconds(run->interval_ns), "differs");
    }
    g_autoptr(GArray) outliers = runs_find_outliers(report->profile, report->sites);
    FOR_EACH_VALUE (const Outlier, outlier, outliers) {
        if (outlier->site)
            json_object_set_new(json_array_get(runs, outlier->run - 1), "differs",
                                json_of_outlier(report, outlier));
    }
    return runs;
}

void json_write_report(Page *page, const Report *report)
{
    json_t *classes = json_object();
    for (WaitClass each = 0; each < CLASS_COUNT; each++)
        json_object_set_new(classes, wait_class_names[each],
                            json_of_ranked_share(report, &report->selection->classes[each]));
    json_t *sites = json_array();
    FOR_EACH (const Site, site, report->sites)
        json_append_packed(sites, json_of_site(report, site));
    json_auto_t *root = json_of_run(report);
    json_add(root, "{so so so so so so so}", "classes", classes, "sites", sites, "threads",
             json_of_threads(report), "deadlocks", json_of_deadlocks(report->profile), "budget",
             json_of_budget(report), "quality", json_of_quality(report), "notes",
             json_of_notes(report));
    limit_add_json(root, report);
    json_object_set_new(root, "starts", json_of_starts(report));
    if (report->options->view->add_json)
        report->options->view->add_json(root, report);
    if (report->options->adds_dump)
        dump_add_json(root, report);
    json_object_set_new(root, "runs", json_of_runs(report));
    if (report->options->is_window)
        json_add(root, "{s{sososo}}", "window", "start_time",
                 json_of_time(report->catalog, report->profile->start_ns), "start_seconds",
                 json_of_seconds(report->profile->start_ns), "end_seconds",
                 json_of_seconds(report->profile->end_ns));
    json_print(page->text, root, report->options->is_window ? JSON_COMPACT : JSON_INDENT(2));
}
