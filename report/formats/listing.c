/* The text format: the heading, histogram and footer around a view. */
#include "report/analysis/budget.h"
#include "report/analysis/quality.h"
#include "report/analysis/subject.h"
#include "report/formats/writers.h"
#include "report/text/answer.h"
#include "report/text/deadlocks.h"
#include "report/text/names.h"
#include "report/text/notes.h"
#include "report/text/objects/summary.h"
#include "report/text/rows.h"
#include "report/text/sections.h"
#include "report/text/times.h"
#include "report/views/views.h"
#include "report/views/writers.h"

enum {
    BAR_COLUMN = 11,
    BAR_WIDTH = 24,
    BUDGET_ROWS = 4
};

/* So that a listing that is pasted somewhere still says what its percentages are of. */
static void write_selection(Page *page, const Report *report)
{
    const Selection *selection = report->selection;
    const Filter *filter = selection->filter;
    g_autoptr(GString) text = g_string_new(NULL);
    filter_add_patterns(text, " -t", filter->thread_names);
    for (guint i = 0; filter->tids && i < filter->tids->len; i++)
        g_string_append_printf(text, "%s%d", i ? "," : " -t ", g_array_index(filter->tids, int, i));
    for (WaitClass each = 0, shown = 0; each < CLASS_COUNT; each++) {
        if (filter->classes >> each & 1)
            g_string_append_printf(text, "%s%s", shown++ ? "," : " --only ",
                                   wait_class_names[each]);
    }
    filter_add_patterns(text, " --focus", filter->focus);
    filter_add_patterns(text, " --ignore", filter->ignore);
    filter_add_patterns(text, " --object", filter->objects);
    if (report->options->has_time_of_day)
        g_string_append_printf(text, " --from %s --to %s",
                               time_of_day(report->catalog, report->profile->start_ns, 1).text,
                               time_of_day(report->catalog, report->profile->end_ns, 1).text);
    else if (report->options->from_ns || report->options->to_ns)
        g_string_append_printf(text, " --from %s --to %s",
                               text_seconds(report->profile->start_ns).text,
                               text_seconds(report->profile->end_ns).text);
    if (filter_splits_threads(filter))
        g_string_append_printf(text, " (%s of %s time)",
                               text_percent(ratio(selection->ranked.ns, selection->whole.ns)).text,
                               selection->whole_thread_count == 1 ? "the thread's"
                                                                  : "the threads'");
    if (text->len) {
        page_add(page, STYLE_DIM, "selected: ");
        page_paragraph(page, STYLE_PLAIN, text->str + 1);
    }
}

/* Which they were, since a name or -c may have chosen them. */
static void write_pids(Page *page, const Catalog *catalog)
{
    const uint32_t most = 6, count = catalog_count(catalog, TABLE_PROCESSES);
    if (count < 2 || catalog_run(catalog, 1)->launched || catalog_count(catalog, TABLE_RUNS) > 1)
        return;
    for (uint32_t id = 1; id <= MIN(count, most); id++)
        page_add(page, STYLE_DIM, "%s %d", id == 1 ? "pids" : ",",
                 catalog_process(catalog, id)->pid);
    page_line(page, STYLE_DIM, "%s", count > most ? " and more: see --by process" : "");
}

static void write_heading(Page *page, const Report *report)
{
    const Selection *selection = report->selection;
    const RunTotals *total = &report->profile->total;
    g_autofree char *title = name_report(report);
    g_autofree char *count = name_headcount(selection->thread_count, selection->task_count);
    g_autofree char *threads = g_strdup_printf(
        "%s, %s %s", count, text_threads(tally_threads(&selection->ranked, report->profile)).text,
        selection->nothing_active || selection->filter->idle ? "ranked" : "active");
    page_add(page, STYLE_BOLD, "%s", title);
    page_add(page, STYLE_PLAIN, "   %s in %s", text_amount(total->pauses, "pause").text,
             text_duration(total->wall_ns).text);
    if (page_room(page) < text_width(threads) + 3)
        page_end_line(page);
    page_line(page, STYLE_PLAIN, "%s%s", page_column(page) ? "   " : "", threads);
    write_pids(page, report->catalog);
    write_selection(page, report);
    page_end_line(page);
}

static void write_timeout(Page *page, const Report *report)
{
    const Note *note = subject_find_timeout(report->catalog);
    if (!note)
        return;
    page_paragraph_at(page, 2, STYLE_ALARM, "TIMED OUT: %s%s", note->text,
                      report->options->adds_dump ? " Every thread's stack is at the end." : "");
    page_end_line(page);
}

static bool awaits_input(const Sample *sample)
{
    return sample->wait_class == CLASS_IO && sample->flags & SAMPLE_AWAITS_INPUT;
}

static char *remark_on_class(const Selection *selection, WaitClass wait_class)
{
    const double worth_saying = 0.1;
    int64_t class_ns = selection->classes[wait_class].ns;
    double share;
    if (wait_class == CLASS_IO &&
        (share = ratio(selection_ranked_ns(selection, awaits_input), class_ns)) >= worth_saying)
        return g_strdup_printf("%s of it waits for input or events", text_percent(share).text);
    if (wait_class != CLASS_RUNNING || !selection_runs_notably(selection))
        return NULL;
    char *queueing = name_queueing(selection);
    if (queueing)
        return queueing;
    if ((share = ratio(selection_ranked_ns(selection, sample_spins), class_ns)) >= worth_saying)
        return g_strdup_printf("%s of it spins, waiting", text_percent(share).text);
    return NULL;
}

static void write_histogram(Page *page, const Selection *selection)
{
    g_autofree char *denominator =
        g_strdup_printf("of %s %ssample%s", text_count(selection->ranked.samples).text,
                        filter_narrows(selection->filter)                      ? "selected "
                        : selection->nothing_active || selection->filter->idle ? ""
                                                                               : "active ",
                        text_plural(selection->ranked.samples));
    for (WaitClass each = 0; each < CLASS_COUNT; each++) {
        double share = selection_fraction(selection, selection->classes[each].ns);
        if (!rows_show_class(selection, each))
            continue;
        page_add(page, STYLE_PLAIN, "  %s", text_class(each));
        page_pad(page, BAR_COLUMN);
        page_bar(page, each, share, BAR_WIDTH);
        page_pad(page, BAR_COLUMN + BAR_WIDTH + 1);
        page_add(page, STYLE_BOLD, "%5s", text_percent(share).text);
        g_autofree char *remark = remark_on_class(selection, each);
        if (!remark)
            remark = g_steal_pointer(&denominator);
        page_line(page, STYLE_DIM, "%s%s", remark ? "   " : "", remark ? remark : "");
    }
    if (denominator) {
        page_pad(page, BAR_COLUMN + BAR_WIDTH + strlen("  100%   "));
        page_line(page, STYLE_DIM, "%s", denominator);
    }
    page_end_line(page);
}

static void write_overhead(Page *page, const Report *report, double share)
{
    const double much = 0.25;
    const RunInfo *run = catalog_run(report->catalog, 1);
    const RunTotals *totals = &g_array_index(report->profile->runs, RunTotals, 1);
    /* A short run's cost is mostly that of starting. */
    bool is_usual = run->interval_ns == DEFAULT_INTERVAL_NS &&
                    totals->wall_ns >= (run->eased ? 3 : 1) * NS_PER_SECOND;
    if (run->overhead)
        page_line(page, STYLE_DIM, "  --overhead %g%% allowed %.3g pauses a second%s",
                  100 * run->overhead, ratio(totals->pauses, totals->wall_ns) * NS_PER_SECOND,
                  share > run->overhead ? "; too short a run to repay the start" : "");
    else if (is_usual && share > much)
        page_line(page, STYLE_DIM, "  --overhead 5%% would keep it lower, with fewer pauses");
}

static void write_cost(Page *page, const Report *report)
{
    Quality quality = quality_measure(report->selection);
    double pauses = (double)report->profile->total.pauses;
    double samples = 0;
    for (uint32_t thread = 1; thread < report->profile->threads->len; thread++)
        samples += (double)profile_thread(report->profile, thread)->samples;
    double frozen = (double)quality.stops / pauses;
    Number in_place = text_threads(MAX(samples / pauses - frozen, 0));
    if (quality.stops)
        page_line(page, STYLE_DIM,
                  "  per pause: %s threads frozen for %s (worst %s), %s read in place",
                  text_threads(frozen).text, text_duration(quality.stop_median_us * NS_PER_US).text,
                  text_duration(quality.stop_max_us * NS_PER_US).text, in_place.text);
    else
        page_line(page, STYLE_DIM, "  per pause: no thread frozen, %s read in place",
                  in_place.text);
    page_line(page, STYLE_DIM, "  sampler: %s of a core · %s of stacks complete",
              text_percent(quality.sampler_share).text, text_percent(quality.complete_share).text);
    write_overhead(page, report, quality.sampler_share);
    const double worth_saying = 0.03;
    double moved = quality_moved_by_weights(report->selection, report->sites);
    if (moved >= worth_saying)
        page_line(page, STYLE_DIM,
                  "  the kernel's counters moved shares by up to %.0f points (see --unweighted)",
                  100 * moved);
}

static void write_notes(Page *page, const Report *report, bool is_dump)
{
    g_autoptr(GArray) notes = notes_collect(report, is_dump ? G_MAXUINT : site_table_rows(report));
    FOR_EACH_VALUE (const ReportNote, note, notes) {
        if (!is_dump && g_str_equal(note->topic, NOTE_TIMED_OUT))
            continue;
        page_add(page, g_str_equal(note->topic, "harm") ? STYLE_ALARM : STYLE_BOLD, "  ! ");
        page_paragraph(page, STYLE_PLAIN, note->text);
    }
}

static void write_window(Page *page, const Profile *profile)
{
    page_add(page, STYLE_BOLD, "── %.3f s to %.3f s ── %s ",
             (double)profile->start_ns / NS_PER_SECOND, (double)profile->end_ns / NS_PER_SECOND,
             time_with_date(profile->catalog, profile->start_ns).text);
    for (int room = page_room(page); room > 0; room--)
        page_add(page, STYLE_DIM, "─");
    page_end_line(page);
}

void listing_write(Page *page, const Report *report)
{
    const View *view = report->options->view;
    bool is_dump = view->shows_one_pause;
    if (report->options->is_window && report->profile->total.pauses)
        write_window(page, report->profile);
    g_autofree char *why_empty = answer_why_none(report);
    if (why_empty) {
        page_paragraph(page, STYLE_PLAIN, why_empty);
        return;
    }
    if (!is_dump) {
        write_heading(page, report);
        write_timeout(page, report);
        deadlocks_write_text(page, report->profile);
    }
    bool is_default = view == report_views;
    bool has_budget =
        is_default && budget_exists(report->profile) && !filter_narrows(&report->options->filter);
    if (is_default)
        answer_write_text(page, report);
    if (is_default)
        stalls_write_mention(page, report);
    if (has_budget)
        budget_write_text(page, report->selection, report_rows(report, BUDGET_ROWS));
    if (!is_dump)
        write_histogram(page, report->selection);
    if (is_default)
        objects_write_summary(page, report);
    view->write_text(page, report);
    if (is_default)
        runs_write_text(page, report);
    if (is_default && !has_budget)
        commands_write_text(page, report->selection);
    if (!is_dump)
        write_cost(page, report);
    write_notes(page, report, is_dump);
    if (report->options->adds_dump) {
        page_end_line(page);
        dump_write_text(page, report);
    }
}
