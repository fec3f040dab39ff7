/* The tree of processes, with when each ran and how much of the critical path it had. */
#include "report/analysis/budget.h"
#include "report/analysis/families.h"
#include "report/text/json_fields.h"
#include "report/text/rows.h"
#include "report/views/writers.h"

enum {
    USUAL_ROWS = 16,
    MOST_INDENTS = 8
};

static void write_family(Page *page, const Report *report, const Family *family, int depth)
{
    const Lifetime *own = &family->own;
    page_add(page, STYLE_PLAIN, "  %6s %7s %7s", text_seconds(own->start_ns).text,
             text_seconds(own->observed_ns).text, text_seconds(own->active_ns).text);
    if (budget_exists(report->profile))
        page_add(page, STYLE_BOLD, " %9s",
                 own->critical_ns ? text_seconds(own->critical_ns).text : "-");
    page_add(page, STYLE_PLAIN, "  %*s", 2 * MIN(depth, MOST_INDENTS), "");
    g_autofree char *which = own->runs > 1 ? g_strconcat("× ", text_count(own->runs).text, NULL)
                                           : g_strdup_printf("pid %d", family->pid);
    g_autofree char *label = text_fit(family->label, page_room(page) - text_width(which) - 2);
    page_add(page, STYLE_BOLD, "%s", label);
    page_line(page, STYLE_DIM, "  %s", which);
}

static void write_children(Page *page, const Report *report, const GPtrArray *shown,
                           const Family *parent, int depth)
{
    FOR_EACH (const Family, family, shown) {
        if (family->parent != parent)
            continue;
        write_family(page, report, family, depth);
        write_children(page, report, shown, family, depth + 1);
    }
}

static int compare_starts(const void *a, const void *b)
{
    return COMPARE((*(Family *const *)a)->own.start_ns, (*(Family *const *)b)->own.start_ns);
}

void processes_write_text(Page *page, const Report *report)
{
    g_autoptr(GPtrArray) families = families_find(report->selection);
    g_autoptr(GPtrArray) shown = g_ptr_array_new();
    guint hidden = 0;
    int64_t hidden_ns = 0;
    FOR_EACH (Family, family, families) {
        /* Such as a child that was seen before its exec. */
        bool is_slight = budget_exists(report->profile) && !report->options->top &&
                         family->weight_ns < report->profile->total.wall_ns / 50;
        if (shown->len < report_rows(report, USUAL_ROWS) && !is_slight) {
            g_ptr_array_add(shown, family);
            continue;
        }
        hidden += family->own.runs;
        hidden_ns += family->own.active_ns;
    }
    g_ptr_array_sort(shown, compare_starts);
    page_line(page, STYLE_DIM, "   start  length  active%s  process (times in seconds)",
              budget_exists(report->profile) ? "  critical" : "");
    write_children(page, report, shown, NULL, 0);
    rows_write_rest(page, selection_fraction(report->selection, hidden_ns), hidden, "run");
    page_end_line(page);
}

void processes_add_json(json_t *root, const Report *report)
{
    g_autofree Lifetime *lives = families_measure_processes(report->selection);
    json_t *rows = json_array();
    for (uint32_t id = 1; id <= catalog_count(report->catalog, TABLE_PROCESSES); id++) {
        const ProcessInfo *process = catalog_process(report->catalog, id);
        const Lifetime *life = &lives[id];
        if (life->runs)
            json_append(
                rows, "{si so ss ss so so so so}", "pid", process->pid, "parent",
                json_of_integer_if(process->parent, process->parent), "command", process->command,
                "label", process_label(process), "start_seconds", json_of_seconds(life->start_ns),
                "seconds", json_of_seconds(life->observed_ns), "active_seconds",
                json_of_seconds(life->active_ns), "critical_seconds",
                json_of_known_seconds(budget_exists(report->profile) ? life->critical_ns : -1));
    }
    json_object_set_new(root, "processes", rows);
}
