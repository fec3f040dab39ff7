#include "report/diff/comparison.h"

#include <math.h>

/* Newcombe's interval, which keeps the two intervals' asymmetry near zero. */
static Estimate subtract(Estimate after, Estimate before)
{
    double change = after.value - before.value;
    return (Estimate){change, change - hypot(after.value - after.low, before.high - before.value),
                      change + hypot(after.high - after.value, before.value - before.low)};
}

/* The ranked time is itself an estimate. Every thread's time together is not, but for the run's
 * last interval, so the uncertainty in seconds is that of a share of it. */
static Estimate estimate_ns(const Tally *tally, const Tally *everything, const Profile *profile,
                            double scale)
{
    Estimate share = tally_share(tally, everything, profile);
    double whole_ns = (double)everything->ns;
    double ns = (double)tally->ns;
    double edge_ns = ratio(ns, profile->total.pauses);
    return (Estimate){scale * ns, scale * (ns - hypot(ns - share.low * whole_ns, edge_ns)),
                      scale * (ns + hypot(share.high * whole_ns - ns, edge_ns))};
}

static Difference measure(const Comparison *comparison, const Tally *everything, Match match)
{
    Estimate ns[SIDE_COUNT];
    Estimate shares[SIDE_COUNT];
    for (Side side = 0; side < SIDE_COUNT; side++) {
        const Report *report = comparison->reports[side];
        const Tally *tally = &match.sides[side].tally;
        shares[side] = tally_share(tally, &report->selection->ranked, report->profile);
        ns[side] = estimate_ns(tally, &everything[side], report->profile,
                               side == BEFORE ? comparison->scale : 1);
    }
    return (Difference){match, subtract(ns[AFTER], ns[BEFORE]),
                        subtract(shares[AFTER], shares[BEFORE]), NULL};
}

static bool ran_to_its_end(const Catalog *catalog)
{
    for (uint32_t run = 1; run <= catalog_count(catalog, TABLE_RUNS); run++) {
        if (catalog_run(catalog, run)->real_ns < 0)
            return false;
    }
    return true;
}

static double size_of(const Difference *difference)
{
    const SideSum *sides = difference->match.sides;
    return estimate_is_noise(difference->ns)
               ? (double)MAX(sides[BEFORE].tally.ns, sides[AFTER].tally.ns)
               : fabs(difference->ns.value);
}

static int compare_differences(const void *a, const void *b)
{
    const Difference *first = a;
    const Difference *second = b;
    int by_noise = estimate_is_noise(first->ns) - estimate_is_noise(second->ns);
    return by_noise ?: COMPARE(size_of(second), size_of(first));
}

static Match match_tallies(const Tally *before, const Tally *after)
{
    return (Match){{{.tally = *before}, {.tally = *after}}};
}

static GArray *compare_objects(const Comparison *comparison, const Tally *everything)
{
    GArray *objects = g_array_new(false, false, sizeof(Difference));
    g_autoptr(GPtrArray) pairs =
        objects_pair(comparison->reports[BEFORE], comparison->reports[AFTER]);
    FOR_EACH (ObjectPair, pair, pairs) {
        Difference difference = measure(
            comparison, everything, match_tallies(&pair->tallies[BEFORE], &pair->tallies[AFTER]));
        difference.object = g_steal_pointer(&pair->name);
        g_array_append_val(objects, difference);
    }
    g_array_sort(objects, compare_differences);
    return objects;
}

Comparison *comparison_new(const Report *before, const Report *after)
{
    Comparison *comparison = g_new0(Comparison, 1);
    comparison->reports[BEFORE] = before;
    comparison->reports[AFTER] = after;
    comparison->whole_runs = ran_to_its_end(before->catalog) && ran_to_its_end(after->catalog);
    comparison->scale = comparison->whole_runs
                            ? 1
                            : ratio(after->profile->total.wall_ns, before->profile->total.wall_ns);
    if (comparison->whole_runs && !filter_narrows(after->selection->filter))
        comparison->steps = steps_pair(before, after);
    Tally everything[SIDE_COUNT] = {0};
    for (Side side = 0; side < SIDE_COUNT; side++) {
        const GPtrArray *cells = comparison->reports[side]->profile->cells;
        FOR_EACH (const Cell, cell, cells)
            tally_add(&everything[side], cell);
    }
    comparison->total =
        measure(comparison, everything,
                match_tallies(&before->selection->ranked, &after->selection->ranked));
    for (WaitClass each = 0; each < CLASS_COUNT; each++)
        comparison->classes[each] = measure(
            comparison, everything,
            match_tallies(&before->selection->classes[each], &after->selection->classes[each]));
    g_autoptr(GArray) matches = matching_pair_sites(before, after);
    comparison->sites = g_array_new(false, false, sizeof(Difference));
    FOR_EACH_VALUE (const Match, match, matches) {
        Difference difference = measure(comparison, everything, *match);
        g_array_append_val(comparison->sites, difference);
    }
    g_array_sort(comparison->sites, compare_differences);
    comparison->objects = compare_objects(comparison, everything);
    return comparison;
}

void comparison_free(Comparison *comparison)
{
    FOR_EACH_VALUE (Difference, difference, comparison->objects)
        g_free(difference->object);
    g_array_unref(comparison->objects);
    g_array_unref(comparison->sites);
    g_clear_pointer(&comparison->steps, g_ptr_array_unref);
    g_free(comparison);
}
