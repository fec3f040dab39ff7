#include "report/formats/html/page_findings.h"

#include "report/analysis/budget.h"
#include "report/analysis/stall_list.h"
#include "report/text/answer.h"
#include "report/text/deadlocks.h"
#include "report/text/json_fields.h"
#include "report/text/names.h"
#include "report/text/notes.h"
#include "report/text/sections.h"
#include "report/text/times.h"

enum {
    BUDGET_WIDTH = 110,
    BUDGET_ROWS = 5,
    SITES_IN_VIEW = 10
};

static json_t *json_of_note_texts(const Report *report)
{
    g_autoptr(GArray) notes = notes_collect(report, SITES_IN_VIEW);
    json_t *texts = json_array();
    FOR_EACH_VALUE (const ReportNote, note, notes)
        json_array_append_new(texts, page_text(note->text));
    return texts;
}

static json_t *json_of_budget(const Report *report)
{
    g_autoptr(GString) text = g_string_new(NULL);
    if (budget_exists(report->profile) && !filter_narrows(&report->options->filter))
        budget_write_text(&(Page){.text = text, .width = BUDGET_WIDTH}, report->selection,
                          report_rows(report, BUDGET_ROWS));
    return json_string(g_strchomp(text->str));
}

static json_t *json_of_member(PageTables *tables, const Change *member)
{
    const Catalog *catalog = tables->report->catalog;
    const ThreadInfo *thread = catalog_thread(catalog, member->thread);
    const Sample *sample = catalog_sample(catalog, member->sample);
    return json_pack("{si si so so so}", "thread", page_tables_find_thread(tables, member->thread),
                     "site", page_tables_add_site(tables, sample), "who",
                     page_take_text(g_strdup_printf("%s (%d)", thread->name, thread->tid)), "where",
                     page_take_text(name_site(catalog, sample, PAGE_NAME_WIDTH)), "wait",
                     page_take_text(deadlock_describe_wait(catalog, member)));
}

static json_t *json_of_deadlocks(PageTables *tables)
{
    json_t *rows = json_array();
    FOR_EACH (const Deadlock, deadlock, tables->report->profile->deadlocks) {
        if (!deadlock->is_reported)
            continue;
        json_t *members = json_array();
        FOR_EACH_VALUE (const Change, member, deadlock->members)
            json_array_append_new(members, json_of_member(tables, member));
        json_append(rows, "{so s[II] so}", "heading", page_take_text(deadlock_describe(deadlock)),
                    "range", (json_int_t)deadlock->unbroken_ns, (json_int_t)deadlock->last_ns,
                    "members", members);
    }
    return rows;
}

static json_t *json_of_stalls(const PageTables *tables)
{
    const Catalog *catalog = tables->report->catalog;
    g_autoptr(GArray) stalls = stall_list_new(tables->report->selection);
    json_t *rows = json_array();
    FOR_EACH_VALUE (const ShownStall, shown, stalls) {
        const Stall *stall = &shown->stall;
        json_append(rows, "{si s[II] sb ss si so}", "thread",
                    page_tables_find_thread(tables, stall->thread), "range",
                    (json_int_t)stall->start_ns, (json_int_t)stall->end_ns, "isOpen",
                    stall->is_open, "began", time_of_day(catalog, stall->start_ns, 2).text,
                    "waitClass", shown->sample.wait_class, "where",
                    page_take_text(name_site(catalog, &shown->sample, PAGE_NAME_WIDTH)));
    }
    return rows;
}

void page_findings_write(PageTables *tables, json_t *root)
{
    const Report *report = tables->report;
    g_autofree char *why_none = answer_why_none(report);
    json_add(root, "{so sb so so so so so}", "answer",
             why_none ? page_text(why_none) : page_take_text(answer_compose(report)), "hasShares",
             !why_none, "selection", page_text(report->options->typed_selection), "budget",
             json_of_budget(report), "deadlocks", json_of_deadlocks(tables), "stalls",
             json_of_stalls(tables), "notes", json_of_note_texts(report));
}
