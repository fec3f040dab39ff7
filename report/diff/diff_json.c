#include "report/diff/writers.h"
#include "report/text/json_fields.h"

static const char *const side_names[SIDE_COUNT] = {"before", "after"};

static json_t *json_of_half(const Report *report, const Half *half)
{
    json_t *object = json_object();
    json_add_share(object, &half->tally, &report->selection->ranked, report->profile);
    return object;
}

static json_t *json_of_difference(const Comparison *comparison, const Difference *difference)
{
    const Half *halves = difference->match.halves;
    Estimate ns = difference->ns;
    Estimate share = difference->share;
    return json_pack("{so so s{so so so} s{so so so} sb}", "before",
                     json_of_half(comparison->reports[BEFORE], &halves[BEFORE]), "after",
                     json_of_half(comparison->reports[AFTER], &halves[AFTER]), "seconds", "change",
                     json_of_seconds((int64_t)ns.value), "low", json_of_seconds((int64_t)ns.low),
                     "high", json_of_seconds((int64_t)ns.high), "percent", "change",
                     json_of_percent(share.value), "low", json_of_percent(share.low), "high",
                     json_of_percent(share.high), "within_noise", estimate_is_noise(ns));
}

static json_t *json_of_site(const Comparison *comparison, const Difference *difference)
{
    Side named = difference_named_side(difference);
    json_t *object = json_of_sample(comparison->reports[named]->catalog,
                                    difference->match.halves[named].site->sample);
    json_object_update_new(object, json_of_difference(comparison, difference));
    for (Side side = 0; side < SIDE_COUNT; side++) {
        const Half *half = &difference->match.halves[side];
        uint32_t line = half->site ? catalog_innermost_frame(comparison->reports[side]->catalog,
                                                             half->site->sample->site)
                                         ->line
                                   : 0;
        json_object_update_new(
            json_object_get(object, side_names[side]),
            json_pack("{so sI sb}", "line", line ? json_integer(line) : json_null(), "places",
                      (json_int_t)half->places, "idle", half->site && !half->tally.samples));
    }
    return object;
}

static json_t *json_of_side(const Report *report)
{
    const RunInfo *run = catalog_run(report->catalog, 1);
    const RunTotals *total = &report->profile->total;
    return json_pack("{ss sI so so so so}", "command", run->command, "pauses",
                     (json_int_t)total->pauses, "wall_seconds", json_of_seconds(total->wall_ns),
                     "real_seconds", run->real_ns < 0 ? json_null() : json_of_seconds(run->real_ns),
                     "queued_percent", json_of_percent(selection_queued_share(report->selection)),
                     "notes", json_of_notes(report));
}

void diff_write_json(Page *page, const Comparison *comparison)
{
    json_t *classes = json_object();
    for (WaitClass each = 0; each < CLASS_COUNT; each++)
        json_object_set_new(classes, wait_class_names[each],
                            json_of_difference(comparison, &comparison->classes[each]));
    json_t *sites = json_array();
    for (guint i = 0; i < comparison->sites->len; i++)
        json_array_append_new(
            sites, json_of_site(comparison, &g_array_index(comparison->sites, Difference, i)));
    json_auto_t *root = json_pack(
        "{si so so sf so so so}", "version", 1, "before", json_of_side(comparison->reports[BEFORE]),
        "after", json_of_side(comparison->reports[AFTER]), "scale", comparison->scale, "total",
        json_of_difference(comparison, &comparison->total), "classes", classes, "sites", sites);
    char *text = json_dumps(root, JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(12));
    g_string_append_printf(page->text, "%s\n", text);
    free(text);
}
