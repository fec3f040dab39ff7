#include "report/text/answer.h"

#include "report/text/names.h"

enum {
    INDENT = 2,
    LABEL_WIDTH = 40,
    PLACE_WIDTH = 48
};

static char *describe_wait(const Sample *sample)
{
    g_autofree char *whole = name_object(sample);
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
    g_autofree char *doing = computes ? g_strdup("running") : describe_wait(focus.sample);
    g_autofree char *place = NULL;
    if (focus.frame && focus.frame->function) {
        Frame frame = *focus.frame;
        frame.line = computes ? 0 : frame.line;
        place = name_location(report->catalog, &frame, PLACE_WIDTH);
    }
    const char *joint = !place ? "" : computes ? " " : ", at ";
    *clause = (Clause){g_strconcat(doing, joint, place, NULL), focus.ns};
    return true;
}

/* The first that has something to say is used. The last always has. */
static const ClauseFunc clauses[] = {
    describe_focus,
};

/* "3.1 of 3.4 s" */
static char *name_part(int64_t ns, int64_t whole_ns)
{
    int decimals = whole_ns < NS_PER_SECOND ? 2 : whole_ns < 100 * NS_PER_SECOND;
    return g_strdup_printf("%.*f of %.*f s", decimals, (double)MIN(ns, whole_ns) / NS_PER_SECOND,
                           decimals, (double)whole_ns / NS_PER_SECOND);
}

void answer_write_text(Page *page, const Report *report)
{
    g_autoptr(Subject) subject = subject_find(report->selection);
    if (!subject)
        return;
    Clause clause = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(clauses) && !clauses[i](report, subject, &clause); i++)
        continue;
    g_autofree char *words = clause.words;
    g_autofree char *label = text_fit(subject->label, LABEL_WIDTH);
    g_autofree char *part = name_part(clause.ns, report->profile->total.wall_ns);
    page_paragraph_at(page, INDENT, STYLE_BOLD, "%s spent %s %s.", label, part, words);
    page_end_line(page);
}
