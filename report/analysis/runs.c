#include "report/analysis/runs.h"

#include "report/formats/json.h"
#include "report/text/names.h"

#include <math.h>

/* A run differs where its share of a site is this far from the others', and also this many
 * standard errors. That is many, since each run is tried at each site. */
#define LEAST_GAP 0.15
#define LEAST_ERRORS 4.0

enum {
    USUAL_ROWS = 4
};

typedef struct {
    uint32_t run;
    const Site *site; /* where it differs most; NULL if it does not */
    double share;
    double usual_share;
} Oddity;

static const RunTotals *totals_of(const Report *report, uint32_t run)
{
    return &g_array_index(report->profile->runs, RunTotals, run);
}

/* `ns` is indexed by run. */
static void add_by_run(double *ns, const Catalog *catalog, const Site *site)
{
    for (guint i = 0; i < site->entries->len; i++) {
        const Cell *cell = ((const Entry *)site->entries->pdata[i])->cell;
        ns[catalog_process_of(catalog, cell->thread)->run] += (double)cell->ns;
    }
}

static int compare_shares(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median(const double *shares, guint count)
{
    g_autofree double *sorted = g_memdup2(shares, count * sizeof *shares);
    qsort(sorted, count, sizeof *sorted, compare_shares);
    return (sorted[(count - 1) / 2] + sorted[count / 2]) / 2;
}

/* Where a run is tells more than where it is not. */
static double strength(const Oddity *oddity)
{
    double gap = oddity->share - oddity->usual_share;
    return gap > 0 ? 1 + gap : -gap;
}

static void judge_site(GArray *oddities, const Report *report, const Site *site,
                       const double *ranked_ns)
{
    guint count = oddities->len;
    g_autofree double *ns = g_new0(double, catalog_count(report->catalog, TABLE_RUNS) + 1);
    g_autofree double *shares = g_new0(double, count);
    add_by_run(ns, report->catalog, site);
    for (guint i = 0; i < count; i++) {
        uint32_t run = g_array_index(oddities, Oddity, i).run;
        shares[i] = ratio(ns[run], ranked_ns[run]);
    }
    double middle = median(shares, count);
    double mean_pauses = (double)report->profile->total.pauses / count;
    for (guint i = 0; i < count; i++) {
        Oddity *strongest = &g_array_index(oddities, Oddity, i);
        Oddity found = {strongest->run, site, shares[i], count == 2 ? shares[1 - i] : middle};
        double pooled = (found.share + found.usual_share) / 2;
        double error = sqrt(
            pooled * (1 - pooled) *
            (1 / (double)totals_of(report, found.run)->pauses + 1 / (mean_pauses * (count - 1))));
        if (fabs(found.share - found.usual_share) >= MAX(LEAST_GAP, LEAST_ERRORS * error) &&
            strength(&found) > strength(strongest))
            *strongest = found;
    }
}

/* Of Oddity: one for each run that has a pause, in their order. */
static GArray *find_oddities(const Report *report)
{
    uint32_t runs = catalog_count(report->catalog, TABLE_RUNS);
    GArray *oddities = g_array_new(false, false, sizeof(Oddity));
    for (uint32_t run = 1; run < report->profile->runs->len; run++) {
        if (totals_of(report, run)->pauses)
            g_array_append_vals(oddities, &(Oddity){.run = run}, 1);
    }
    g_autofree double *ranked_ns = g_new0(double, runs + 1);
    guint ranked = 0;
    for (; ranked < report->sites->len && ((Site *)report->sites->pdata[ranked])->rank; ranked++)
        add_by_run(ranked_ns, report->catalog, report->sites->pdata[ranked]);
    for (guint i = 0; i < ranked && oddities->len > 1; i++)
        judge_site(oddities, report, report->sites->pdata[i], ranked_ns);
    return oddities;
}

static int compare_oddities(const void *a, const void *b)
{
    return (strength(a) < strength(b)) - (strength(a) > strength(b));
}

static void write_oddity(Page *page, const Report *report, const Oddity *oddity)
{
    const RunInfo *run = catalog_run(report->catalog, oddity->run);
    const Site *site = oddity->site;
    g_autofree char *host = text_fit(run->host, 16);
    g_autofree char *state = name_state(site->sample, site->state);
    page_add(page, STYLE_BOLD, "    %s %d", run->rank < 0 ? "pid" : "rank",
             run->rank < 0 ? run->pid : run->rank);
    page_add(page, STYLE_PLAIN, " on %s: ", host);
    page_add(page, STYLE_BOLD, "%s", text_percent(oddity->share).text);
    page_add(page, STYLE_PLAIN, ", not %s, in ", text_percent(oddity->usual_share).text);
    page_add_class(page, site->key.wait_class, state);
    g_autofree char *where = name_site(report->catalog, site->sample, MAX(page_room(page) - 1, 16));
    page_line(page, STYLE_PLAIN, " %s", where);
}

void runs_write_text(Page *page, const Report *report)
{
    g_autoptr(GArray) oddities = find_oddities(report);
    if (oddities->len < 2)
        return;
    const char *word = catalog_run(report->catalog, 1)->rank < 0 ? "run" : "rank";
    guint count = 0;
    g_array_sort(oddities, compare_oddities);
    while (count < oddities->len && g_array_index(oddities, Oddity, count).site)
        count++;
    guint rows = MIN(count, report_rows(report, USUAL_ROWS));
    if (count)
        page_line(page, STYLE_BOLD, "  %u of %u %ss differ%s from the rest", count, oddities->len,
                  word, count == 1 ? "s" : "");
    else
        page_line(page, STYLE_DIM, "  no %s clearly differs from the rest", word);
    for (guint i = 0; i < rows; i++)
        write_oddity(page, report, &g_array_index(oddities, Oddity, i));
    if (rows < count)
        page_line(page, STYLE_DIM, "    and %u more (--top N shows them)", count - rows);
    page_end_line(page);
}

static json_t *json_of_oddity(const Report *report, const Oddity *oddity)
{
    json_t *object = json_of_sample(report->catalog, oddity->site->sample);
    json_object_update_new(object,
                           json_pack("{soso}", "percent", json_of_percent(oddity->share),
                                     "usual_percent", json_of_percent(oddity->usual_share)));
    return object;
}

json_t *runs_json(const Report *report)
{
    json_t *runs = json_array();
    for (uint32_t id = 1; id <= catalog_count(report->catalog, TABLE_RUNS); id++) {
        const RunInfo *run = catalog_run(report->catalog, id);
        RunTotals totals =
            id < report->profile->runs->len ? *totals_of(report, id) : (RunTotals){0};
        json_array_append_new(
            runs, json_pack("{ss si ss so ss sI so so sn}", "command", run->command, "pid",
                            run->pid, "host", run->host, "rank",
                            run->rank < 0 ? json_null() : json_integer(run->rank), "started_at",
                            run->started_at, "pauses", (json_int_t)totals.pauses, "wall_seconds",
                            json_of_seconds(totals.wall_ns), "interval_seconds",
                            json_of_seconds(run->interval_ns), "differs"));
    }
    g_autoptr(GArray) oddities = find_oddities(report);
    for (guint i = 0; i < oddities->len; i++) {
        const Oddity *oddity = &g_array_index(oddities, Oddity, i);
        if (oddity->site)
            json_object_set_new(json_array_get(runs, oddity->run - 1), "differs",
                                json_of_oddity(report, oddity));
    }
    return runs;
}
