#include "report/analysis/quality.h"
#include "report/diff/writers.h"
#include "report/text/names.h"
#include "report/text/objects/words.h"

#include <math.h>

enum {
    USUAL_ROWS = 10,
    USUAL_STEPS = 4,
    USUAL_OBJECTS = 3,
    LABEL_WIDTH = 10,
    WHERE_COLUMN = 49
};

static void write_side(Page *page, const char *label, const Report *report)
{
    const RunTotals *total = &report->profile->total;
    g_autofree char *title = name_report(report);
    page_add(page, STYLE_BOLD, "%-8s%s", label, title);
    page_line(page, STYLE_PLAIN, "   %s in %s", text_amount(total->pauses, "pause").text,
              text_duration(total->wall_ns).text);
}

static void write_elapsed(Page *page, int64_t before_ns, int64_t after_ns)
{
    const double worth_saying = 1.05;
    double factor = ratio(MAX(before_ns, after_ns), MIN(before_ns, after_ns));
    page_add(page, STYLE_BOLD, "  The run went from %s to %s: ", text_duration(before_ns).text,
             text_duration(after_ns).text);
    if (factor < worth_saying)
        page_line(page, STYLE_BOLD, "about the same.");
    else
        page_line(page, STYLE_BOLD, "%.*f× %s.", 1 + (factor < 2), factor,
                  after_ns < before_ns ? "faster" : "slower");
    page_end_line(page);
}

static void add_step_figures(Page *page, const Step *step, int decimals)
{
    for (Side side = 0; side < SIDE_COUNT; side++)
        page_add(page, STYLE_PLAIN, "%7.*f      ", decimals,
                 (double)step->ns[side] / NS_PER_SECOND);
    page_add(page, STYLE_BOLD, " %+8.*f    ", decimals,
             (double)step_change_ns(step) / NS_PER_SECOND);
}

/* The rows of the budget that explain the change in elapsed time. */
static void write_steps(Page *page, const Comparison *comparison)
{
    Step rest = {.ns = {comparison->reports[BEFORE]->profile->total.wall_ns,
                        comparison->reports[AFTER]->profile->total.wall_ns}};
    int64_t longest_ns = MAX(rest.ns[BEFORE], rest.ns[AFTER]);
    int decimals = 1 + (longest_ns < 100 * NS_PER_SECOND);
    write_elapsed(page, rest.ns[BEFORE], rest.ns[AFTER]);
    guint shown = 0;
    FOR_EACH (const Step, step, comparison->steps) {
        if (shown == report_rows(comparison->reports[AFTER], USUAL_STEPS) ||
            ABS(step_change_ns(step)) < longest_ns / 25)
            break;
        if (!shown++)
            page_line(page, STYLE_DIM, "%13s%13s%9s    on the critical path", "before (s)",
                      "after (s)", "change");
        add_step_figures(page, step, decimals);
        page_add_class(page, step->wait_class, text_class(step->wait_class));
        page_pad(page, WHERE_COLUMN);
        g_autofree char *function = symbol_shorten(step->function ?: "");
        page_line(page, STYLE_PLAIN, "%s%s%s", step->label, *function ? ": " : "", function);
        for (Side side = 0; side < SIDE_COUNT; side++)
            rest.ns[side] = MAX(rest.ns[side] - step->ns[side], 0);
    }
    if (!shown)
        return;
    add_step_figures(page, &rest, decimals);
    page_line(page, STYLE_DIM, "everything else");
    page_end_line(page);
}

static double seconds_of(const Comparison *comparison, const Difference *difference, Side side)
{
    return (double)difference->match.sides[side].tally.ns / NS_PER_SECOND *
           (side == BEFORE ? comparison->scale : 1);
}

static int decimals(const Comparison *comparison)
{
    double most = MAX(seconds_of(comparison, &comparison->total, BEFORE),
                      seconds_of(comparison, &comparison->total, AFTER));
    return (most < 10) + (most < 100) + (most < 1000);
}

static void add_side(Page *page, const Comparison *comparison, const Difference *difference,
                     Side side)
{
    const SideSum *sum = &difference->match.sides[side];
    double share = ratio(sum->tally.ns, comparison->reports[side]->selection->ranked.ns);
    if (!sum->tally.samples) {
        page_add(page, STYLE_DIM, "%7s      ", sum->site ? "idle" : "-");
        return;
    }
    page_add(page, STYLE_PLAIN, "%7.*f", decimals(comparison),
             seconds_of(comparison, difference, side));
    page_add(page, STYLE_DIM, " %5s", text_percent(share).text);
}

static void add_figures(Page *page, const Comparison *comparison, const Difference *difference)
{
    bool is_noise = estimate_is_noise(difference->ns);
    add_side(page, comparison, difference, BEFORE);
    add_side(page, comparison, difference, AFTER);
    page_add(page, is_noise ? STYLE_DIM : STYLE_BOLD, " %+8.*f %s  ", decimals(comparison),
             difference->ns.value / NS_PER_SECOND, is_noise ? "~" : " ");
}

static void write_classes(Page *page, const Comparison *comparison)
{
    page_line(page, STYLE_DIM, "%13s%13s%9s", "before (s)", "after (s)", "change");
    for (WaitClass each = 0; each < CLASS_COUNT; each++) {
        const SideSum *sides = comparison->classes[each].match.sides;
        if (!sides[BEFORE].tally.samples && !sides[AFTER].tally.samples)
            continue;
        add_figures(page, comparison, &comparison->classes[each]);
        page_add_class(page, each, text_class(each));
        page_end_line(page);
    }
    add_figures(page, comparison, &comparison->total);
    page_line(page, STYLE_BOLD, "in all, summed over threads");
    page_end_line(page);
}

/* One object alone is named by its site's row. */
static void write_objects(Page *page, const Comparison *comparison)
{
    guint shown = 0;
    bool any_group = false;
    FOR_EACH_VALUE (const Difference, difference, comparison->objects)
        any_group |=
            !estimate_is_noise(difference->ns) && g_str_has_suffix(difference->object, "*");
    FOR_EACH_VALUE (const Difference, difference, comparison->objects) {
        if (!any_group || estimate_is_noise(difference->ns) ||
            shown++ == report_rows(comparison->reports[AFTER], USUAL_OBJECTS))
            break;
        add_figures(page, comparison, difference);
        page_add(page, STYLE_DIM, "on ");
        g_autofree char *name = text_fit_middle(difference->object, page_room(page));
        page_line(page, STYLE_PLAIN, "%s", name);
    }
    if (shown)
        page_end_line(page);
}

/* What would not fit beside the figures: how the site was matched, and what it waits on. */
static void write_details(Page *page, const Profile *profile, const Difference *difference,
                          const char *caller)
{
    const SideSum *sides = difference->match.sides;
    const Site *site = sides[difference_named_side(difference)].site;
    g_autoptr(GStrvBuilder) parts = g_strv_builder_new();
    g_autofree char *object = name_site_objects(profile, site)
                                  ?: site->key.wait_class == CLASS_RUNNING
                                     ? NULL
                                     : name_object(profile->catalog, site->sample);
    g_autofree char *matching = NULL;
    if (sides[BEFORE].places > 1 || sides[AFTER].places > 1)
        matching = g_strdup_printf("sums %u place%s before, %u after", sides[BEFORE].places,
                                   text_plural(sides[BEFORE].places), sides[AFTER].places);
    else if (sides[BEFORE].site && sides[BEFORE].site->key.line != site->key.line)
        matching = g_strdup_printf("was line %u", sides[BEFORE].site->key.line);
    g_autofree char *under = caller ? g_strconcat("← ", caller, NULL) : NULL;
    if (under)
        g_strv_builder_add(parts, under);
    if (object && *object)
        g_strv_builder_add(parts, object);
    if (matching)
        g_strv_builder_add(parts, matching);
    g_auto(GStrv) all = g_strv_builder_end(parts);
    g_autofree char *text = g_strjoinv("; ", all);
    if (!*text)
        return;
    page_pad(page, WHERE_COLUMN - LABEL_WIDTH);
    g_autofree char *fitted = text_fit_middle(text, page_room(page));
    page_line(page, STYLE_DIM, "%s", fitted);
}

static void write_site(Page *page, const Comparison *comparison, const Difference *difference)
{
    Side named = difference_named_side(difference);
    const Sample *sample = difference->match.sides[named].site->sample;
    bool has_kind = sample->kind && sample->wait_class == CLASS_IO;
    g_autofree char *label = g_strdup_printf(
        "%s%s%s", sample->kind == KIND_SPIN ? "spinning" : text_class(sample->wait_class),
        has_kind ? " " : "", has_kind ? kind_name(sample->kind) : "");
    g_autofree char *fitted = text_fit(label, LABEL_WIDTH - 1);
    add_figures(page, comparison, difference);
    page_add_class(page, sample->wait_class, fitted);
    page_pad(page, WHERE_COLUMN);
    const Catalog *catalog = comparison->reports[named]->catalog;
    g_autofree char *where = name_site(catalog, sample, page_room(page));
    page_line(page, STYLE_PLAIN, "%s", where);
    /* An address alone tells nothing, and its caller's name may not have fitted beside it. */
    uint32_t known = symbol_find_named(catalog, sample->site);
    bool lacks_name =
        known && !catalog_innermost_frame(catalog, sample->site)->function && !strstr(where, " → ");
    g_autofree char *caller =
        lacks_name ? symbol_shorten(catalog_innermost_frame(catalog, known)->function) : NULL;
    write_details(page, comparison->reports[named]->profile, difference, caller);
}

static void write_sites(Page *page, const Comparison *comparison)
{
    const GArray *sites = comparison->sites;
    guint rows = MIN(report_rows(comparison->reports[AFTER], USUAL_ROWS), sites->len);
    guint hidden_changes = 0;
    for (guint i = 0; i < sites->len; i++) {
        const Difference *difference = &g_array_index(sites, Difference, i);
        if (i < rows)
            write_site(page, comparison, difference);
        else
            hidden_changes += !estimate_is_noise(difference->ns);
    }
    if (rows < sites->len)
        page_line(page, STYLE_DIM, "  and %u more site%s, %u changed (--top N shows them)",
                  sites->len - rows, text_plural(sites->len - rows), hidden_changes);
    page_end_line(page);
}

/* It counts as running, so a busier machine would pass for slower code. */
static void write_queueing(Page *page, const Comparison *comparison)
{
    const double worth_saying = 0.2;
    double before = selection_queued_share(comparison->reports[BEFORE]->selection);
    double after = selection_queued_share(comparison->reports[AFTER]->selection);
    if (MAX(before, after) >= worth_saying &&
        (selection_runs_notably(comparison->reports[BEFORE]->selection) ||
         selection_runs_notably(comparison->reports[AFTER]->selection)))
        page_warn(
            page,
            "Running includes waiting for a CPU: %s of it before, %s after. That depends on the "
            "machine's load too.",
            text_percent(before).text, text_percent(after).text);
}

/* Launches are not scaled, so time that was not sampled would pass for time saved. */
static void write_unsampled(Page *page, const Report *report, const char *side)
{
    const double worth_saying = 0.1;
    int64_t real_ns = 0;
    for (uint32_t run = 1; run <= catalog_count(report->catalog, TABLE_RUNS); run++)
        real_ns = MAX(real_ns, catalog_run(report->catalog, run)->real_ns);
    int64_t sampled_ns = report->profile->total.wall_ns;
    if ((double)(real_ns - sampled_ns) > worth_saying * (double)real_ns)
        page_warn(
            page,
            "The run %s took %s, and only %s of it counts here. A change may be time left out.",
            side, text_duration(real_ns).text, text_duration(sampled_ns).text);
}

static bool shows_idle_site(const Comparison *comparison)
{
    guint rows = MIN(report_rows(comparison->reports[AFTER], USUAL_ROWS), comparison->sites->len);
    for (guint i = 0; i < rows; i++) {
        const SideSum *sides = g_array_index(comparison->sites, Difference, i).match.sides;
        for (Side side = 0; side < SIDE_COUNT; side++) {
            if (sides[side].site && !sides[side].tally.samples)
                return true;
        }
    }
    return false;
}

static void write_footer(Page *page, const Comparison *comparison)
{
    const Report *after = comparison->reports[AFTER];
    page_line(page, STYLE_DIM, "  ~ within sampling noise, at 95%%%s",
              estimate_is_noise(g_array_index(comparison->sites, Difference, 0).ns)
                  ? ": no site changed by more"
                  : "");
    if (fabs(comparison->scale - 1) > 0.005)
        page_warn(page,
                  "The recordings differ in length, so the seconds before are multiplied by "
                  "%.3g to stand for the same %s.",
                  comparison->scale, text_duration(after->profile->total.wall_ns).text);
    if (MIN(comparison->reports[BEFORE]->profile->total.pauses, after->profile->total.pauses) <
        ENOUGH_PAUSES)
        page_warn(page, "With under 100 pauses, only large changes stand out. Sample for "
                        "longer, or with a shorter -i.");
    if (comparison->whole_runs) {
        write_unsampled(page, comparison->reports[BEFORE], "before");
        write_unsampled(page, after, "after");
    }
    if (shows_idle_site(comparison))
        page_warn(page, "A site marked idle was there but not ranked, and counts as 0. --idle "
                        "compares its time too.");
    write_queueing(page, comparison);
    if (after->selection->filter->idle && !after->options->filter.idle)
        page_warn(page, "One recording has no active thread, so idle ones count in both.");
}

void diff_write_text(Page *page, const Comparison *comparison)
{
    write_side(page, "before", comparison->reports[BEFORE]);
    write_side(page, "after", comparison->reports[AFTER]);
    page_end_line(page);
    if (!comparison->sites->len) {
        page_paragraph(page, STYLE_PLAIN, "No sample of either recording matches the selection.");
        return;
    }
    if (comparison->steps)
        write_steps(page, comparison);
    write_classes(page, comparison);
    write_objects(page, comparison);
    write_sites(page, comparison);
    write_footer(page, comparison);
}
