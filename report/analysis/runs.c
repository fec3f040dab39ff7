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

static void judge_site(GArray *outliers, const Profile *profile, const Site *site,
                       const double *ranked_ns)
{
    guint count = outliers->len;
    g_autofree double *ns = g_new0(double, catalog_count(profile->catalog, TABLE_RUNS) + 1);
    g_autofree double *shares = g_new0(double, count);
    add_by_run(ns, profile->catalog, site);
    for (guint i = 0; i < count; i++) {
        uint32_t run = g_array_index(outliers, Outlier, i).run;
        shares[i] = ratio(ns[run], ranked_ns[run]);
    }
    double middle = median(shares, count);
    double mean_pauses = (double)profile->total.pauses / count;
    for (guint i = 0; i < count; i++) {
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
}

static int compare_outliers(const void *a, const void *b)
{
    return COMPARE(strength(b), strength(a));
}

GArray *runs_find_outliers(const Profile *profile, const GPtrArray *sites)
{
    uint32_t runs = catalog_count(profile->catalog, TABLE_RUNS);
    GArray *outliers = g_array_new(false, false, sizeof(Outlier));
    for (uint32_t run = 1; run < profile->runs->len; run++) {
        if (totals_of(profile, run)->pauses)
            g_array_append_vals(outliers, &(Outlier){.run = run}, 1);
    }
    g_autofree double *ranked_ns = g_new0(double, runs + 1);
    guint ranked = 0;
    for (; ranked < sites->len && ((Site *)sites->pdata[ranked])->rank; ranked++)
        add_by_run(ranked_ns, profile->catalog, sites->pdata[ranked]);
    for (guint i = 0; i < ranked && outliers->len > 1; i++)
        judge_site(outliers, profile, sites->pdata[i], ranked_ns);
    g_array_sort(outliers, compare_outliers);
    return outliers;
}
