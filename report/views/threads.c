/* Seconds by thread and class, the kernel's counters, and how big a pool should be. */
#include "report/analysis/pools/sizing.h"
#include "report/text/json_fields.h"
#include "report/text/names.h"
#include "report/text/rows.h"
#include "report/views/writers.h"

#include <math.h>

enum {
    FIGURE = 6,
    COUNTERS = 3, /* user, system, queued */
    LEAST_NAME = 18,
    MOST_NAME = 40,
    USUAL_ROWS = 10,
    SPLIT_ROWS = 6,
    SIZED_POOLS = 2
};

typedef struct {
    const Report *report;
    const GPtrArray *pools;
    unsigned classes;  /* a bit for each that has a column */
    bool has_spinning; /* which then has one too, and is no part of "run" */
    int name_width;
    bool is_split; /* the counters have a table of their own */
} Table;

static char *label_pool(const Table *table, const Pool *pool)
{
    g_autofree char *name = pool_name(table->report->catalog, table->pools, pool);
    uint64_t count = pool_count(table->report->profile, pool);
    return count > 1 ? g_strdup_printf("%s × %s", text_count(count).text, name)
                     : g_steal_pointer(&name);
}

static void add_figure(Page *page, int64_t ns)
{
    page_add(page, ns ? STYLE_PLAIN : STYLE_DIM, " %*s", FIGURE - 1,
             ns ? text_seconds(ns).text : "-");
}

static void write_header(Page *page, const Table *table, bool classes)
{
    page_add(page, STYLE_DIM, "%-*s", table->name_width,
             classes ? "  thread-seconds" : "  of those that ran");
    if (classes)
        page_add(page, STYLE_DIM, "%*s%*s", FIGURE, "age", FIGURE, "seen");
    for (WaitClass each = 0; classes && each < CLASS_COUNT; each++) {
        if (table->classes >> each & 1)
            page_add(page, STYLE_DIM, "%*s", FIGURE, text_short_class(each));
        if (each == CLASS_RUNNING && table->has_spinning)
            page_add(page, STYLE_DIM, "%*s", FIGURE, "spin");
    }
    if (!classes || !table->is_split)
        page_add(page, STYLE_DIM, "%*s%*s%*s", FIGURE, "user", FIGURE, "sys", FIGURE, "queue");
    page_end_line(page);
}

static void write_row(Page *page, const Table *table, const ThreadSum *sum, const char *label,
                      bool classes)
{
    g_autofree char *fitted = text_fit(label, table->name_width - 2);
    page_add(page, STYLE_PLAIN, "  %s%*s", fitted, table->name_width - 2 - text_width(fitted), "");
    if (classes) {
        add_figure(page, sum->age_ns);
        add_figure(page, sum->observed_ns);
    }
    for (WaitClass each = 0; classes && each < CLASS_COUNT; each++) {
        bool is_divided = each == CLASS_RUNNING && table->has_spinning;
        if (table->classes >> each & 1)
            add_figure(page, sum->class_ns[each] - (is_divided ? sum->spin_ns : 0));
        if (is_divided)
            add_figure(page, sum->spin_ns);
    }
    if (!classes || !table->is_split) {
        add_figure(page, sum->usage.user_ns);
        add_figure(page, sum->usage.system_ns);
        add_figure(page, sum->usage.queued_ns);
    }
    page_end_line(page);
}

/* Rows that the pools leave free go to the threads of those that fit whole. */
static void write_table(Page *page, const Table *table, guint rows, bool classes)
{
    guint shown = MIN(table->pools->len, rows);
    guint spare = rows - shown;
    write_header(page, table, classes);
    for (guint i = 0; i < shown; i++) {
        const Pool *pool = table->pools->pdata[i];
        if (!classes && !pool->sum.usage.cpu_ns)
            continue;
        g_autofree char *label = label_pool(table, pool);
        write_row(page, table, &pool->sum, label, classes);
        if (pool->members->len == 1 || pool->members->len > spare ||
            catalog_thread(table->report->catalog, pool->sum.thread)->tasks)
            continue;
        spare -= pool->members->len;
        FOR_EACH_VALUE (const ThreadSum, member, pool->members) {
            const ThreadInfo *info = catalog_thread(table->report->catalog, member->thread);
            g_autofree char *name = g_strdup_printf(
                "  %d %s", info->tid, g_str_equal(info->name, pool->name) ? "" : info->name);
            write_row(page, table, member, g_strchomp(name), classes);
        }
    }
}

static void write_size(Page *page, const char *label, const Sizing *sizing)
{
    /* A number would be taken for the answer. */
    if (sizing->locks_dominate) {
        static const char verdict[] = ": locks dominate, so more threads would only queue";
        g_autofree char *name = text_fit(label, page->width - 2 - text_width(verdict));
        page_line(page, STYLE_BOLD, "  %s%s", name, verdict);
        return;
    }
    uint64_t threads = MAX(llround(sizing->threads), 1);
    g_autofree char *answer = g_strdup_printf(": %s", text_amount(threads, "thread").text);
    g_autofree char *formula =
        g_strdup_printf(" = %.4g CPU%s × (1 + %s s wait / %s s service)", sizing->cpus,
                        sizing->cpus == 1 ? "" : "s", text_seconds(sizing->wait_ns).text,
                        text_seconds(sizing->service_ns).text);
    g_autofree char *fitted =
        text_fit(label, page->width - 2 - text_width(answer) - text_width(formula));
    page_add(page, STYLE_BOLD, "  %s%s", fitted, answer);
    page_line(page, STYLE_PLAIN, "%s", formula);
}

static void write_sizing(Page *page, const Table *table, const Pool *pool, const Sizing *sizing)
{
    g_autofree char *label = label_pool(table, pool);
    write_size(page, label, sizing);
    g_autoptr(GString) text = g_string_new(NULL);
    if (sizing->next_job) {
        g_autofree char *where = name_site(table->report->catalog, sizing->next_job, MOST_NAME);
        g_string_printf(text, "left out: %s s waiting for a job at %s",
                        text_seconds(sizing->next_job_ns).text, where);
    }
    if (sizing->lock_ns)
        g_string_append_printf(text, "%s %s s on locks",
                               text->len ? ";" : "left out:", text_seconds(sizing->lock_ns).text);
    if (text->len)
        page_paragraph_at(page, 4, STYLE_DIM, "%s", text->str);
    if (!sizing->locks_dominate && sizing->sync_ns > (sizing->wait_ns + sizing->service_ns) / 2)
        page_line(page, STYLE_PLAIN,
                  "    jobs mostly wait for other threads: if for a lock, more will only queue");
}

/* A build's compilers are no pool that anyone sizes, though they have one name. */
static bool is_commands(const Pool *pool, const Selection *selection)
{
    const Catalog *catalog = selection->catalog;
    const ThreadSum *sum = &pool->sum;
    bool is_main =
        catalog_thread(catalog, sum->thread)->tid == catalog_process_of(catalog, sum->thread)->pid;
    return is_main &&
           (3 * sum->class_ns[CLASS_JOIN] > sum->observed_ns ||
            sum->observed_ns / pool->members->len < selection->profile->total.wall_ns / 2);
}

static void write_sizings(Page *page, const Table *table)
{
    const Selection *selection = table->report->selection;
    guint sized = 0;
    /* Go sizes its own threads. */
    for (guint i = 0; i < table->pools->len && !selection->task_count &&
                      sized < report_rows(table->report, SIZED_POOLS);
         i++) {
        const Pool *pool = table->pools->pdata[i];
        Sizing sizing;
        if ((pool->members->len == 1 && !filter_narrows(selection->filter)) ||
            catalog_thread(selection->catalog, pool->sum.thread)->tid >= FIRST_STAND_IN_TID ||
            is_commands(pool, selection) || !sizing_measure(&sizing, pool, selection))
            continue;
        if (!sized++)
            page_line(page, STYLE_DIM, "  pool size that would keep the CPUs busy");
        write_sizing(page, table, pool, &sizing);
    }
    if (sized)
        page_end_line(page);
}

void threads_write_text(Page *page, const Report *report)
{
    g_autoptr(GPtrArray) pools = pools_new(report->selection);
    Table table = {report, pools, .classes = 1 << CLASS_RUNNING | 1 << CLASS_IO | 1 << CLASS_LOCK};
    FOR_EACH_VALUE (const Entry, entry, report->selection->entries) {
        table.classes |= 1U << entry->sample->wait_class;
        table.has_spinning |= sample_spins(entry->sample);
    }
    int room = page->width - FIGURE * (2 + __builtin_popcount(table.classes) + table.has_spinning);
    table.is_split = room - FIGURE * COUNTERS < LEAST_NAME;
    table.name_width = MIN(table.is_split ? room : room - FIGURE * COUNTERS, MOST_NAME);
    guint rows = report_rows(report, table.is_split ? SPLIT_ROWS : USUAL_ROWS);
    write_table(page, &table, rows, true);
    if (table.is_split)
        write_table(page, &table, rows, false);
    guint hidden = 0;
    for (guint i = rows; i < pools->len; i++)
        hidden += pool_count(report->profile, pools->pdata[i]);
    rows_write_rest(page, -1, hidden, "thread");
    page_line(page, STYLE_DIM,
              "  user, sys and queue (for a CPU) are the kernel's; a pool's age is its oldest's");
    page_end_line(page);
    write_sizings(page, &table);
}

static json_t *json_of_sizing(const Report *report, const Pool *pool)
{
    Sizing sizing;
    if (!sizing_measure(&sizing, pool, report->selection))
        return json_null();
    return json_pack(
        "{so so so so so so so so sb so}", "cpus", json_of_number(sizing.cpus), "wait_seconds",
        json_of_seconds(sizing.wait_ns), "service_seconds", json_of_seconds(sizing.service_ns),
        "wait_per_service", json_of_number(sizing.wait_per_service), "threads",
        json_of_number(sizing.threads), "lock_seconds", json_of_seconds(sizing.lock_ns),
        "next_job_seconds", json_of_seconds(sizing.next_job_ns), "next_job",
        json_of_sample(report->catalog, sizing.next_job), "locks_dominate", sizing.locks_dominate,
        "sync_seconds", json_of_seconds(sizing.sync_ns));
}

void threads_add_json(json_t *root, const Report *report)
{
    g_autoptr(GPtrArray) pools = pools_new(report->selection);
    json_t *rows = json_array();
    FOR_EACH (const Pool, pool, pools) {
        json_t *tids = json_array();
        FOR_EACH_VALUE (const ThreadSum, member, pool->members) {
            uint32_t thread = member->thread;
            json_array_append_new(tids, json_integer(catalog_thread(report->catalog, thread)->tid));
        }
        g_autofree char *function =
            pool->entry_frame ? symbol_of_function(report->catalog, pool->entry_frame) : NULL;
        json_t *row = json_pack("{ss ss ss? so}", "name", pool->name, "command", pool->command,
                                "function", function, "tids", tids);
        json_append_row(rows, row, json_of_thread_sum(&pool->sum),
                        json_pack("{so}", "sizing", json_of_sizing(report, pool)));
    }
    json_object_set_new(root, "pools", rows);
}
