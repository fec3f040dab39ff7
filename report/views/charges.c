/* Splits the time among the user's patterns, with spinning apart from work. */
#include "report/analysis/matcher.h"
#include "report/text/json_fields.h"
#include "report/text/rows.h"
#include "report/views/writers.h"

enum {
    SECONDS_WIDTH = 9,
    SHARE_WIDTH = 11,
    FIGURES_WIDTH = 2 * SHARE_WIDTH + 3 * SECONDS_WIDTH + 1
};

typedef struct {
    const char *pattern; /* NULL for the rest */
    Tally tally;
    Tally work; /* running, but not spinning */
    int64_t class_ns[CLASS_COUNT];
} Charge;

/* Of Charge: one for each pattern, and then the rest. */
static GArray *charge_samples(const Report *report, Tally *all_work)
{
    const GPtrArray *patterns = report->options->charges;
    GArray *charges = g_array_new(false, true, sizeof(Charge));
    g_array_set_size(charges, patterns->len + 1);
    for (guint i = 0; i < patterns->len; i++)
        g_array_index(charges, Charge, i).pattern = g_regex_get_pattern(patterns->pdata[i]);
    g_autofree Matcher *matcher = matcher_new(report->catalog, patterns);
    FOR_EACH (const Entry, entry, report->selection->ranked_entries) {
        int found = matcher_find(matcher, entry->sample->stack);
        Charge *charge = &g_array_index(charges, Charge, found < 0 ? patterns->len : (guint)found);
        tally_add(&charge->tally, entry->cell);
        charge->class_ns[entry->sample->wait_class] += entry->cell->ns;
        if (entry->sample->wait_class == CLASS_RUNNING && entry->sample->kind != KIND_SPIN) {
            tally_add(&charge->work, entry->cell);
            tally_add(all_work, entry->cell);
        }
    }
    return charges;
}

static int64_t spin_ns(const Charge *charge)
{
    return charge->class_ns[CLASS_RUNNING] - charge->work.ns;
}

static void write_row(Page *page, const Report *report, const Charge *charge, const Tally *all_work,
                      int column)
{
    g_autofree char *name = text_fit(charge->pattern ? charge->pattern : "(unmatched)", column - 3);
    page_add(page, charge->pattern ? STYLE_BOLD : STYLE_PLAIN, "  %s", name);
    page_pad(page, column);
    rows_add_share(page, &charge->work, tally_share(&charge->work, all_work, report->profile));
    page_pad(page, column + SHARE_WIDTH);
    rows_add_ranked_share(page, report, &charge->tally);
    page_pad(page, column + 2 * SHARE_WIDTH);
    page_line(page, STYLE_PLAIN, "%*s%*s%*s", SECONDS_WIDTH, text_seconds(charge->work.ns).text,
              SECONDS_WIDTH, text_seconds(spin_ns(charge)).text, SECONDS_WIDTH,
              text_seconds(charge->tally.ns - charge->class_ns[CLASS_RUNNING]).text);
}

void charges_write_text(Page *page, const Report *report)
{
    Tally all_work = {0};
    g_autoptr(GArray) charges = charge_samples(report, &all_work);
    int column = text_width("  (unmatched)  ");
    bool any_unseen = false;
    for (guint i = 0; i + 1 < charges->len; i++) {
        const Charge *charge = &g_array_index(charges, Charge, i);
        column = MIN(MAX(column, text_width(charge->pattern) + 4), page->width - FIGURES_WIDTH);
        any_unseen |= !charge->tally.samples;
    }
    page_line(page, STYLE_DIM, "%*s%*s", column + 2 * SHARE_WIDTH, "", 3 * SECONDS_WIDTH,
              "───── thread-seconds ────");
    page_line(page, STYLE_DIM, "%-*s%-*s%-*s%*s%*s%*s", column, "  charged to", SHARE_WIDTH,
              "of work", SHARE_WIDTH, "of samples", SECONDS_WIDTH, "work", SECONDS_WIDTH,
              "spinning", SECONDS_WIDTH, "blocked");
    FOR_EACH_VALUE (const Charge, charge, charges)
        write_row(page, report, charge, &all_work, column);
    page_line(page, STYLE_DIM, "  work: running, but not spinning in a lock, a scheduler or MPI");
    if (any_unseen)
        page_line(page, STYLE_PLAIN,
                  "  ! A pattern got no sample. --by function lists the names that were seen.");
    page_end_line(page);
}

void charges_add_json(json_t *root, const Report *report)
{
    Tally all_work = {0};
    g_autoptr(GArray) charges = charge_samples(report, &all_work);
    json_t *rows = json_array();
    FOR_EACH_VALUE (const Charge, charge, charges)
        json_append_row(rows, json_pack("{ss?}", "pattern", charge->pattern),
                        json_of_ranked_share(report, &charge->tally),
                        json_pack("{so so so}", "seconds", json_of_class_seconds(charge->class_ns),
                                  "work", json_of_share(&charge->work, &all_work, report->profile),
                                  "spin_seconds", json_of_seconds(spin_ns(charge))));
    json_object_set_new(root, "charges", rows);
}
