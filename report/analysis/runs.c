#include "report/analysis/runs.h"

#include <math.h>

/* A run differs where its share of a site is this far from the others', and also this many
 * standard errors. That is many, since each run is tried at each site. */
#define LEAST_GAP 0.15
#define LEAST_ERRORS 4.0

static const RunTotals *totals_of(const Profile *profile, uint32_t run)
{
    return &g_array_index(profile->runs, RunTotals, run);
}

/* `ns` is indexed by run. */
static void add_by_run(double *ns, const Catalog *catalog, const Site *site)
{
    FOR_EACH (const Entry, entry, site->entries)
        ns[catalog_process_of(catalog, entry->cell->thread)->run] += (double)entry->cell->ns;
}

static int compare_shares(const void *a, const void *b)
{
    return COMPARE(*(const double *)a, *(const double *)b);
}

static double median(const double *shares, guint count)
{
    g_autofree double *sorted = g_memdup2(shares, count * sizeof *shares);
    qsort(sorted, count, sizeof *sorted, compare_shares);
    return (sorted[(count - 1) / 2] + sorted[count / 2]) / 2;
}

/* Where a run is tells more than where it is not. */
static double strength(const Outlier *outlier)
{
    double gap = outlier->share - outlier->usual_share;
    return gap > 0 ? 1 + gap : -gap;
}

/* Of guint: the places in `outliers` of the runs that have time at the site. Sets their `ns`. */
static GArray *list_present(const Profile *profile, const Site *site, const guint *places,
                            double *ns)
{
    GArray *present = g_array_new(false, false, sizeof(guint));
    FOR_EACH (const Entry, entry, site->entries) {
        guint place = places[catalog_process_of(profile->catalog, entry->cell->thread)->run];
        g_array_append_vals(present, &place, entry->cell->ns > 0 && !ns[place]);
        ns[place] += (double)MAX(entry->cell->ns, 0);
    }
    return present;
}

/* `shares` are zeros before and after. */
static void judge_site(GArray *outliers, const Profile *profile, const Site *site,
                       const double *ranked_ns, const guint *places, double *shares)
{
    guint count = outliers->len;
    g_autoptr(GArray) present = list_present(profile, site, places, shares);
    FOR_EACH_VALUE (const guint, i, present)
        shares[*i] = ratio(shares[*i], ranked_ns[g_array_index(outliers, Outlier, *i).run]);
    /* Where most runs lack the site, those are not the ones that differ. */
    bool is_rare = 2 * present->len + 1 < count;
    double middle = is_rare ? 0 : median(shares, count);
    double mean_pauses = (double)profile->total.pauses / count;
    for (guint each = 0; each < (is_rare ? present->len : count); each++) {
        guint i = is_rare ? g_array_index(present, guint, each) : each;
        Outlier *strongest = &g_array_index(outliers, Outlier, i);
        Outlier found = {strongest->run, site, shares[i], count == 2 ? shares[1 - i] : middle};
        double pooled = (found.share + found.usual_share) / 2;
        double error = sqrt(
            pooled * (1 - pooled) *
            (1 / (double)totals_of(profile, found.run)->pauses + 1 / (mean_pauses * (count - 1))));
        if (fabs(found.share - found.usual_share) >= MAX(LEAST_GAP, LEAST_ERRORS * error) &&
            strength(&found) > strength(strongest))
            *strongest = found;
    }
    FOR_EACH_VALUE (const guint, i, present)
        shares[*i] = 0;
}

static int compare_outliers(const void *a, const void *b)
{
    return COMPARE(strength(b), strength(a));
}

GArray *runs_find_outliers(const Profile *profile, const GPtrArray *sites)
{
    uint32_t runs = catalog_count(profile->catalog, TABLE_RUNS);
    GArray *outliers = g_array_new(false, false, sizeof(Outlier));
    g_autofree guint *places = g_new0(guint, runs + 1);
    g_autofree double *shares = g_new0(double, runs + 1);
    for (uint32_t run = 1; run < profile->runs->len; run++) {
        places[run] = outliers->len;
        if (totals_of(profile, run)->pauses)
            g_array_append_vals(outliers, &(Outlier){.run = run}, 1);
    }
    g_autofree double *ranked_ns = g_new0(double, runs + 1);
    guint ranked = 0;
    for (; ranked < sites->len && ((Site *)sites->pdata[ranked])->rank; ranked++)
        add_by_run(ranked_ns, profile->catalog, sites->pdata[ranked]);
    for (guint i = 0; i < ranked && outliers->len > 1; i++)
        judge_site(outliers, profile, sites->pdata[i], ranked_ns, places, shares);
    g_array_sort(outliers, compare_outliers);
    return outliers;
}
