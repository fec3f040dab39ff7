#include "report/formats/json.h"

#include "report/analysis/budget.h"
#include "report/analysis/runs.h"
#include "report/text/deadlocks.h"
#include "report/text/names.h"
#include "report/text/notes.h"

#include <math.h>

enum {
    JSON_VERSION = 1,
    MAX_HOLDERS = 20 /* for each site, or the output could grow as the square of the sites */
};

static json_t *rounded(double value, double scale)
{
    return json_real(round(value * scale) / scale);
}

json_t *json_of_seconds(int64_t ns)
{
    return rounded((double)ns / NS_PER_SECOND, 1e6);
}

json_t *json_of_percent(double share)
{
    return rounded(100 * share, 1e3);
}

json_t *json_of_number(double value)
{
    return isfinite(value) ? rounded(value, 1e4) : json_null();
}

json_t *json_of_class_seconds(const int64_t class_ns[CLASS_COUNT])
{
    json_t *seconds = json_object();
    for (WaitClass each = 0; each < CLASS_COUNT; each++)
        json_object_set_new(seconds, wait_class_names[each], json_of_seconds(class_ns[each]));
    return seconds;
}

json_t *json_of_frame(const Catalog *catalog, const Frame *frame)
{
    g_autofree char *function = frame->module ? name_frame(catalog, frame) : NULL;
    return json_pack("{ss? ss? so ss?}", "function", function, "file", frame->file, "line",
                     frame->line ? json_integer(frame->line) : json_null(), "module",
                     catalog_module(catalog, frame->module)->name);
}

json_t *json_of_function(const Catalog *catalog, const Frame *frame)
{
    Frame start = *frame;
    start.offset = frame->entry;
    return json_of_frame(catalog, &start);
}

json_t *json_of_sample(const Catalog *catalog, const Sample *sample)
{
    bool running = sample->wait_class == CLASS_RUNNING;
    const Frame *frame = catalog_innermost_frame(catalog, sample->site);
    json_t *object = json_pack("{ss ss?}", "class", wait_class_names[sample->wait_class], "kind",
                               kind_name(sample->kind));
    json_object_update_new(object, (running ? json_of_function : json_of_frame)(catalog, frame));
    json_object_update_new(object, json_pack("{ss? ss?}", "object", running ? NULL : sample->object,
                                             "call", running ? sample->object : sample->call));
    return object;
}

json_t *json_of_thread(const Catalog *catalog, uint32_t thread)
{
    const ThreadInfo *info = catalog_thread(catalog, thread);
    const ProcessInfo *process = catalog_process(catalog, info->process);
    return json_pack("{si si ss ss si}", "pid", process->pid, "tid", info->tid, "name", info->name,
                     "command", process->command, "run", (int)process->run - 1);
}

void json_add_share(json_t *object, const Tally *tally, const Tally *whole, const Profile *profile)
{
    json_int_t samples = (json_int_t)tally->samples;
    Share share = whole ? tally_share(tally, whole, profile) : (Share){0};
    json_object_update_new(object,
                           json_pack("{sI so so so so so}", "samples", samples, "percent",
                                     whole ? json_of_percent(share.value) : json_null(), "low",
                                     whole ? json_of_percent(share.low) : json_null(), "high",
                                     whole ? json_of_percent(share.high) : json_null(), "threads",
                                     json_of_number(tally_threads(tally, profile)), "seconds",
                                     json_of_seconds(tally->ns)));
}

void json_add_group(json_t *object, const Report *report, const Group *group)
{
    json_add_share(object, &group->tally, &report->selection->ranked, report->profile);
    json_object_set_new(object, "class_seconds", json_of_class_seconds(group->class_ns));
}

void json_add_self(json_t *object, const Report *report, uint64_t samples, int64_t ns)
{
    double share = ratio((double)ns, (double)report->selection->ranked.ns);
    json_object_update_new(object, json_pack("{sI so}", "self_samples", (json_int_t)samples,
                                             "self_percent", json_of_percent(share)));
}

void json_add_usage(json_t *object, const Usage *usage)
{
    json_object_update_new(object,
                           json_pack("{so so so}", "user_seconds", json_of_seconds(usage->user_ns),
                                     "system_seconds", json_of_seconds(usage->system_ns),
                                     "queued_seconds", json_of_seconds(usage->queued_ns)));
}

void json_add_thread_sum(json_t *object, const ThreadSum *sum)
{
    json_object_update_new(object,
                           json_pack("{sI so so so}", "samples", (json_int_t)sum->samples,
                                     "seconds", json_of_class_seconds(sum->class_ns), "age_seconds",
                                     json_of_seconds(sum->age_ns), "observed_seconds",
                                     json_of_seconds(sum->observed_ns)));
    json_add_usage(object, &sum->usage);
}

static json_t *json_of_stack(const Catalog *catalog, uint32_t stack, unsigned limit)
{
    json_t *frames = json_array();
    for (; stack && json_array_size(frames) < limit;
         stack = catalog_stack(catalog, stack)->parent) {
        const Frame *frame = catalog_innermost_frame(catalog, stack);
        json_t *entry = json_of_frame(catalog, frame);
        json_object_set_new(entry, "inlined", json_boolean(frame->flags & FRAME_INLINED));
        json_object_set_new(entry, "inferred", json_boolean(frame->flags & FRAME_INFERRED));
        json_array_append_new(frames, entry);
    }
    return frames;
}

void json_add_frames(json_t *object, const Catalog *catalog, const Sample *sample)
{
    json_object_update_new(
        object, json_pack("{ss? so}", "cut", sample->end ? stack_end_names[sample->end] : NULL,
                          "frames", json_of_stack(catalog, sample->stack, G_MAXUINT)));
}

static json_t *json_of_states(const Site *site)
{
    json_t *states = json_pack("{si si si}", "R", 0, "S", 0, "D", 0);
    for (guint i = 0; i < site->entries->len; i++) {
        const Entry *entry = site->entries->pdata[i];
        char state[] = {entry->sample->state, '\0'};
        json_int_t before = json_integer_value(json_object_get(states, state));
        json_object_set_new(states, state, json_integer(before + (json_int_t)entry->cell->samples));
    }
    return states;
}

static void add_holders(json_t *object, const Catalog *catalog, const Site *site)
{
    json_t *holders = json_array();
    for (guint i = 0; i < MIN(site->holders->len, MAX_HOLDERS); i++) {
        const Holder *holder = site->holders->pdata[i];
        json_t *entry = json_of_sample(catalog, holder->sample);
        json_object_update_new(
            entry,
            json_pack("{so ss so}", "percent",
                      json_of_percent(ratio((double)holder->ns, (double)site->tally.ns)), "command",
                      catalog_process_of(catalog, holder->thread)->command, "chain_end",
                      holder->root ? json_of_sample(catalog, holder->root) : json_null()));
        json_object_set_new(entry, "caller",
                            holder->caller
                                ? json_of_frame(catalog, catalog_frame(catalog, holder->caller))
                                : json_null());
        json_array_append_new(holders, entry);
    }
    json_t *status = json_object();
    for (Link link = 0; link < LINK_COUNT; link++) {
        if (site->link_ns[link])
            json_object_set_new(
                status, link_names[link],
                json_of_percent(ratio((double)site->link_ns[link], (double)site->tally.ns)));
    }
    json_object_update_new(object,
                           json_pack("{soso}", "holders", holders, "holder_status", status));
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
    uint32_t named = site->key.function ? 0 : name_find_named(catalog, site->sample->site);
    json_t *object = json_of_sample(catalog, site->sample);
    json_object_set_new(object, "idle", json_boolean(site->idle));
    json_add_share(object, &site->tally, site->rank ? &report->selection->ranked : NULL,
                   report->profile);
    json_object_update_new(
        object,
        json_pack("{so so so si ss? ss? so}", "states", json_of_states(site), "episodes",
                  running ? json_null() : json_integer((json_int_t)site->episodes),
                  "longest_seconds", running ? json_null() : json_of_seconds(site->longest_ns),
                  "objects", running ? 0 : (int)site->object_count, "wchan", site->sample->wchan,
                  "named_caller", catalog_innermost_frame(catalog, named)->function, "callers",
                  json_of_stack(catalog, callers, CALLERS)));
    add_holders(object, catalog, site);
    return object;
}

static json_t *json_of_threads(const Report *report)
{
    g_autoptr(GArray) sums = pools_sum_threads(report->selection);
    json_t *threads = json_array();
    for (uint32_t thread = 1; thread < sums->len; thread++) {
        const ThreadSum *sum = &g_array_index(sums, ThreadSum, thread);
        if (!sum->samples)
            continue;
        json_t *object = json_of_thread(report->catalog, thread);
        json_add_thread_sum(object, sum);
        json_array_append_new(threads, object);
    }
    return threads;
}

static json_t *json_of_budget(const Report *report)
{
    g_autoptr(GPtrArray) rows = budget_rows(report->profile);
    json_t *budget = json_array();
    for (guint i = 0; i < rows->len; i++) {
        const BudgetRow *row = rows->pdata[i];
        json_t *entry =
            json_pack("{ss so so}", "command", row->command, "seconds", json_of_seconds(row->ns),
                      "queued_seconds", json_of_seconds(row->queued_ns));
        json_object_update_new(entry, json_of_sample(report->catalog, row->sample));
        json_array_append_new(budget, entry);
    }
    return budget;
}

static json_t *json_of_quality(const Report *report)
{
    Quality quality = notes_measure_quality(report->selection);
    const RunTotals *total = &report->profile->total;
    return json_pack(
        "{so sI sI so so so}", "complete_stacks_percent",
        report->selection->ranked.ns ? json_of_percent(quality.complete_share) : json_null(),
        "missed_pauses", (json_int_t)total->missed, "stops", (json_int_t)quality.stops,
        "stop_median_us", quality.stops ? json_integer(quality.stop_median_us) : json_null(),
        "stop_max_us", quality.stops ? json_integer(quality.stop_max_us) : json_null(),
        "sampler_cpu_percent",
        total->pauses ? json_of_percent(quality.sampler_share) : json_null());
}

json_t *json_of_notes(const Report *report)
{
    g_autoptr(GArray) notes = notes_collect(report->selection, report->sites, G_MAXUINT);
    json_t *all = json_array();
    for (guint i = 0; i < notes->len; i++) {
        const ReportNote *note = &g_array_index(notes, ReportNote, i);
        json_array_append_new(all, json_pack("{ssss}", "topic", note->topic, "text", note->text));
    }
    return all;
}

static json_t *json_of_known_seconds(int64_t ns)
{
    return ns < 0 ? json_null() : json_of_seconds(ns);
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

void json_write_report(Page *page, const Report *report)
{
    const Selection *selection = report->selection;
    json_t *classes = json_object();
    for (WaitClass each = 0; each < CLASS_COUNT; each++) {
        json_t *entry = json_object();
        json_add_share(entry, &selection->classes[each], &selection->ranked, report->profile);
        json_object_set_new(classes, wait_class_names[each], entry);
    }
    json_t *sites = json_array();
    for (guint i = 0; i < report->sites->len; i++)
        json_array_append_new(sites, json_of_site(report, report->sites->pdata[i]));
    json_auto_t *root = json_of_run(report);
    json_object_update_new(
        root, json_pack("{so so so so so so so}", "classes", classes, "sites", sites, "threads",
                        json_of_threads(report), "deadlocks", deadlocks_json(report->profile),
                        "budget", json_of_budget(report), "quality", json_of_quality(report),
                        "notes", json_of_notes(report)));
    if (report->options->view->add_json)
        report->options->view->add_json(root, report);
    json_object_set_new(root, "runs", runs_json(report));
    if (report->options->is_window)
        json_object_set_new(root, "window",
                            json_pack("{soso}", "start_seconds",
                                      json_of_seconds(report->profile->start_ns), "end_seconds",
                                      json_of_seconds(report->profile->end_ns)));
    size_t layout = report->options->is_window ? JSON_COMPACT : JSON_INDENT(2);
    /* As ASCII, so that no name can steer a terminal. */
    char *text = json_dumps(root, layout | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(12));
    g_string_append_printf(page->text, "%s\n", text);
    free(text);
}
