#include "report/text/answer.h"

#include "report/text/limit_words.h"
#include "report/text/names.h"
#include "report/text/objects/clauses.h"

enum {
    INDENT = 2,
    TOO_FEW_PAUSES = 5,
    PLACE_WIDTH = 48
};

static char *describe_wait(const Catalog *catalog, const Sample *sample)
{
    g_autofree char *whole = name_object(catalog, sample);
    g_autofree char *object = text_fit_middle(whole, PLACE_WIDTH);
    switch (sample->wait_class) {
    case CLASS_RUNNING:
        return g_strdup("spinning");
    case CLASS_LOCK:
    case CLASS_SYNC:
        return g_strdup_printf("waiting on %s", object);
    case CLASS_JOIN:
        return g_strdup_printf("waiting %s", object + strlen("waits "));
    case CLASS_IO:
        return g_strdup_printf("in %s", *object ? object : "I/O");
    default:
        return g_strdup(name_activity(sample->wait_class));
    }
}

static bool describe_focus(const Report *report, const Subject *subject, Clause *clause)
{
    Focus focus = subject_focus(subject);
    bool computes = focus.sample->wait_class == CLASS_RUNNING && focus.sample->kind != KIND_SPIN;
    g_autofree char *doing =
        computes ? g_strdup("running") : describe_wait(report->catalog, focus.sample);
    g_autofree char *place = NULL;
    if (focus.frame && focus.frame->function) {
        Frame frame = *focus.frame;
        frame.file = focus.is_site || frame.language ? frame.file : NULL;
        frame.line = focus.is_site ? frame.line : 0;
        place = name_location(report->catalog, &frame, PLACE_WIDTH);
    } else if (focus.module && focus.module->name[0] != '[' &&
               !g_str_has_prefix(subject->label, focus.module->name)) {
        place = text_fit(catalog_running_name(report->catalog, focus.module->name), PLACE_WIDTH);
    }
    const char *joint = !place ? "" : focus.is_site ? ", at " : computes ? " in " : ", under ";
    *clause = (Clause){g_strconcat(doing, joint, place, NULL), .ns = focus.ns};
    return true;
}

/* The first that has something to say is used. The last always has. */
static const ClauseFunc clauses[] = {
    clause_of_starts, clause_of_kernel_time, clause_of_objects, clause_of_script, describe_focus,
};

/* "3.1 of 3.4 s" */
static char *name_part(int64_t ns, int64_t whole_ns)
{
    int decimals = whole_ns < NS_PER_SECOND ? 2 : whole_ns < 100 * NS_PER_SECOND;
    return g_strdup_printf("%.*f of %.*f s", decimals, (double)MIN(ns, whole_ns) / NS_PER_SECOND,
                           decimals, (double)whole_ns / NS_PER_SECOND);
}

static char *describe_route(const Report *report, const Route *route, const Clause *clause)
{
    const double worth_saying = 0.1;
    g_autofree char *part = name_part(route->ns, report->profile->total.wall_ns);
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < route->labels->len; i++) {
        g_autofree char *label = text_fit(route->labels->pdata[i], PLACE_WIDTH);
        g_string_append_printf(text, i > 1 ? " → %s" : i ? "%s" : "%s waited %s for ", label, part);
    }
    g_string_append_printf(text, ", which spent %s %s.",
                           text_duration(MIN(clause->ns, route->ns)).text, clause->words);
    if (route->unsure_share >= worth_saying)
        g_string_append_printf(text,
                               " For %s of that, other requests were under way too, so the "
                               "step after %s is likely but not certain.",
                               text_percent(route->unsure_share).text, route->unsure);
    return g_string_free(text, false);
}

/* Of threads side by side, seconds would say little. Their share is the table's. */
static char *name_share(const Report *report, const Subject *subject, int64_t ns)
{
    const double several = 1.25;
    if (subject->threads < several)
        return name_part(ns, report->profile->total.wall_ns);
    double share = selection_fraction(report->selection, (int64_t)((double)ns * subject->threads));
    return g_strdup_printf("%s of the %s time", text_percent(share).text,
                           filter_narrows(report->selection->filter) ? "selected" : "threads'");
}

char *answer_compose(const Report *report)
{
    g_autoptr(Subject) subject = subject_find(report->selection);
    if (!subject)
        return NULL;
    Clause clause = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(clauses) && !clauses[i](report, subject, &clause); i++)
        continue;
    g_autofree char *words = clause.words;
    if (subject->route)
        return describe_route(report, subject->route, &clause);
    g_autofree char *part = name_share(report, subject, clause.ns);
    g_autofree char *doing = g_strdup_printf("spent %s %s", part, words);
    if (clause.label || subject->has_hung) {
        g_autofree char *label = text_fit(clause.label ?: subject->label, PLACE_WIDTH);
        return g_strdup_printf("%s %s.", label, doing);
    }
    g_autofree char *cause = limit_words_on_cause(report, subject, doing);
    g_autofree char *outlook = limit_words_on_outlook(report, subject->limit);
    return g_strconcat(cause, *outlook ? " " : "", outlook, NULL);
}

char *answer_why_none(const Report *report)
{
    const RunInfo *run = catalog_run(report->catalog, 1);
    uint64_t pauses = report->profile->total.pauses;
    const ReportOptions *options = report->options;
    int64_t reached_ns = report->profile->reached_ns;
    if (!pauses && reached_ns && (options->from_ns || options->to_ns))
        return g_strdup_printf("%s: no pause lies between --from and --to. Sampling ended at %s.",
                               run->command, text_duration(reached_ns).text);
    if (run->real_ns >= 0 && pauses < TOO_FEW_PAUSES &&
        run->real_ns < TOO_FEW_PAUSES * 4 * run->interval_ns)
        return g_strdup_printf(
            "%s ended after %s: too short to sample. Give it more work, or loop it.", run->command,
            text_duration(run->real_ns).text);
    if (!pauses)
        return g_strdup_printf("%s: no pause was made. It ended first, or sampling did.",
                               run->command);
    if (!report->selection->entries->len && options->view->shows_one_pause)
        return g_strdup_printf("%s: no thread matches the selection. Leave it out to see them all.",
                               run->command);
    if (!report->selection->entries->len)
        return g_strdup_printf("%s: no sample of %s matches the selection. Without it, --by "
                               "thread and --by %s list what there is.",
                               run->command, text_amount(pauses, "pause").text,
                               options->filter.objects ? "object" : "function");
    return NULL;
}

void answer_write_text(Page *page, const Report *report)
{
    g_autofree char *answer = answer_compose(report);
    if (!answer)
        return;
    page_paragraph_at(page, INDENT, STYLE_BOLD, "%s", answer);
    page_end_line(page);
}
