#include "report/diff/writers.h"
#include "report/text/json_fields.h"

static const char *const side_names[SIDE_COUNT] = {"before", "after"};

static json_t *json_of_difference(const Comparison *comparison, const Difference *difference)
{
    const SideSum *sides = difference->match.sides;
    Estimate ns = difference->ns;
    Estimate share = difference->share;
    return json_pack("{so so s{so so so} s{so so so} sb}", "before",
                     json_of_ranked_share(comparison->reports[BEFORE], &sides[BEFORE].tally),
                     "after", json_of_ranked_share(comparison->reports[AFTER], &sides[AFTER].tally),
                     "seconds", "change", json_of_seconds((int64_t)ns.value), "low",
                     json_of_seconds((int64_t)ns.low), "high", json_of_seconds((int64_t)ns.high),
                     "percent", "change", json_of_percent(share.value), "low",
                     json_of_percent(share.low), "high", json_of_percent(share.high),
                     "within_noise", estimate_is_noise(ns));
}

static json_t *json_of_site(const Comparison *comparison, const Difference *difference)
{
    Side named = difference_named_side(difference);
    json_t *object = json_of_sample(comparison->reports[named]->catalog,
                                    difference->match.sides[named].site->sample);
    json_object_update_new(object, json_of_difference(comparison, difference));
    for (Side side = 0; side < SIDE_COUNT; side++) {
        const SideSum *sum = &difference->match.sides[side];
        uint32_t site = sum->site ? sum->site->sample->site : 0;
        uint32_t line = catalog_innermost_frame(comparison->reports[side]->catalog, site)->line;
        json_add(json_object_get(object, side_names[side]), "{so sI sb}", "line",
                 json_of_integer_if(line, line), "places", (json_int_t)sum->places, "idle",
                 sum->site && !sum->tally.samples);
    }
    return object;
}

static json_t *json_of_side(const Report *report)
{
    const RunInfo *run = catalog_run(report->catalog, 1);
    const RunTotals *total = &report->profile->total;
    return json_pack("{ss sI so so so so}", "command", run->command, "pauses",
                     (json_int_t)total->pauses, "wall_seconds", json_of_seconds(total->wall_ns),
                     "real_seconds", json_of_known_seconds(run->real_ns), "queued_percent",
                     json_of_percent(selection_queued_share(report->selection)), "notes",
                     json_of_notes(report));
}

static json_t *json_of_steps(const GPtrArray *steps)
{
    json_t *rows = json_array();
    FOR_EACH (const Step, step, steps)
        json_append(rows, "{ss ss ss? so so so}", "label", step->label, "class",
                    wait_class_names[step->wait_class], "function", step->function,
                    "before_seconds", json_of_seconds(step->ns[BEFORE]), "after_seconds",
                    json_of_seconds(step->ns[AFTER]), "change_seconds",
                    json_of_seconds(step_change_ns(step)));
    return rows;
}

void diff_write_json(Page *page, const Comparison *comparison)
{
    json_t *classes = json_object();
    for (WaitClass each = 0; each < CLASS_COUNT; each++)
        json_object_set_new(classes, wait_class_names[each],
                            json_of_difference(comparison, &comparison->classes[each]));
    json_t *sites = json_array();
    FOR_EACH_VALUE (const Difference, difference, comparison->sites)
        json_array_append_new(sites, json_of_site(comparison, difference));
    json_auto_t *root = json_pack(
        "{si so so sf so so so}", "version", 1, "before", json_of_side(comparison->reports[BEFORE]),
        "after", json_of_side(comparison->reports[AFTER]), "scale", comparison->scale, "total",
        json_of_difference(comparison, &comparison->total), "classes", classes, "sites", sites);
    json_t *objects = json_array();
    FOR_EACH_VALUE (const Difference, difference, comparison->objects)
        json_append_row(objects, json_pack("{ss}", "object", difference->object),
                        json_of_difference(comparison, difference));
    json_add(root, "{so so}", "objects", objects, "budget",
             comparison->steps ? json_of_steps(comparison->steps) : json_null());
    json_print(page->text, root, JSON_INDENT(2));
}
