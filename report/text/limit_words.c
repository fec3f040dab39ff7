#include "report/text/limit_words.h"

#include "report/analysis/budget.h"
#include "report/text/json_fields.h"
#include "report/text/names.h"
#include "report/text/text.h"

#include <math.h>

enum {
    NAME_WIDTH = 40
};

/* A thread's own name, or else the function that tells it from the others; or NULL. */
static char *name_role(const Catalog *catalog, const Stage *stage)
{
    const char *command = catalog_process_of(catalog, stage->sum.thread)->command;
    if (stage->name && !g_str_has_prefix(command, stage->name))
        return g_strdup(stage->name);
    bool has_function = stage->name && stage->entry_frame && stage->entry_frame->function &&
                        stage->entry_frame->function[0] != '[';
    return has_function ? symbol_shorten(stage->entry_frame->function) : NULL;
}

static bool has_other_threads(const Limit *limit, const Stage *stage, bool of_tasks)
{
    FOR_EACH (const Stage, other, limit->stages->all) {
        if (other->label == stage->label && other->name && other->is_tasks == of_tasks)
            return true;
    }
    return false;
}

/* "cc1 huge.c", "thread parser", "the 4 worker* threads of zstd" */
static char *name_stage(const Report *report, const Limit *limit, const Stage *stage)
{
    g_autofree char *label = text_fit(stage->label, NAME_WIDTH);
    g_autofree char *whole_role = name_role(report->catalog, stage);
    g_autofree char *role = whole_role ? text_fit_middle(whole_role, NAME_WIDTH) : NULL;
    g_autofree char *owner = report->selection->process_count > 1 || !role
                                 ? g_strconcat(" of ", label, NULL)
                                 : g_strdup("");
    int tid = catalog_thread(report->catalog, stage->sum.thread)->tid;
    if (stage->is_tasks)
        return stage->width > 1
                   ? g_strdup_printf("the %s %s goroutines%s", text_count(stage->width).text,
                                     role ?: "worker", owner)
                   : g_strdup_printf("goroutine %s%s", role ?: "", owner);
    /* Which thread runs a goroutine is chance. */
    if (has_other_threads(limit, stage, true))
        return g_steal_pointer(&label);
    if (!stage->name && stage->width > 1)
        return g_strdup_printf("the %u %s processes", stage->width, label);
    if (stage->peers && stage->members->len > 1 && stage->name == stage->peers->name)
        return g_strdup_printf("the slowest %s of each round", role ?: label);
    if (!stage->name && stage->peers)
        return g_strdup_printf("%s (pid %d)", label, tid);
    if (!stage->name)
        return g_strconcat(has_other_threads(limit, stage, false) ? "the main thread of " : "",
                           label, NULL);
    if (stage->width > 1)
        return g_strdup_printf("the %u %s threads%s", stage->width, role ?: "worker", owner);
    if (!role)
        return g_strdup_printf("thread %d%s", tid, owner);
    bool is_ambiguous = stage->peers && stage->peers->name == stage->name;
    return is_ambiguous ? g_strdup_printf("thread %s (%d)%s", role, tid, owner)
                        : g_strdup_printf("thread %s%s", role, owner);
}

/* A program's name keeps its case. */
static char *begin_sentence(char *text)
{
    if (g_str_has_prefix(text, "the ") || g_str_has_prefix(text, "thread ") ||
        g_str_has_prefix(text, "goroutine "))
        *text = g_ascii_toupper(*text);
    return text;
}

static char *describe_lock(const Report *report, const Subject *subject, const char *doing)
{
    const Limit *limit = subject->limit;
    g_autofree char *whole = name_object(report->catalog, limit->wait);
    g_autofree char *lock = text_fit_middle(whole, NAME_WIDTH);
    g_autofree char *site = name_site(report->catalog, limit->wait, NAME_WIDTH);
    g_autofree char *label = text_fit(subject->label, NAME_WIDTH);
    g_autofree char *who = limit->stage->name || limit->stage->width < 2
                               ? g_strdup(limit->stage->is_tasks ? "goroutines" : "threads")
                               : g_strconcat(label, " processes", NULL);
    return g_strdup_printf("The limit is %s, at %s: %s of %u %s wait for it. %s %s.", lock, site,
                           text_threads(limit->waiters).text, limit->taker_width, who,
                           subject->is_holder ? "Its holder" : "Those not waiting", doing);
}

static char *describe_spread(const Report *report, const Subject *subject, const char *name,
                             const char *doing)
{
    const Limit *limit = subject->limit;
    bool is_tie = limit_is_tie(limit, report->profile);
    g_autofree char *rival = is_tie ? name_stage(report, limit, limit->forecast.next) : NULL;
    if (is_tie)
        return g_strdup_printf("No one limit stands out. %s %s, with %s about as busy beside it.",
                               name, doing, rival);
    if (subject->runs || 2 * subject->ns > report->profile->total.wall_ns)
        return g_strdup_printf("%s %s.", name, doing);
    return g_strdup_printf("No one step decides the length of this run. In the longest, %s %s.",
                           name, doing);
}

char *limit_words_on_cause(const Report *report, const Subject *subject, const char *doing)
{
    const Limit *limit = subject->limit;
    if (limit->kind == LIMIT_LOCK)
        return describe_lock(report, subject, doing);
    g_autofree char *label = text_fit(subject->label, NAME_WIDTH);
    g_autofree char *name = subject->stage
                                ? begin_sentence(name_stage(report, limit, subject->stage))
                            : subject->runs ? g_strdup_printf("%s, on many inputs,", label)
                                            : g_strdup(label);
    if (limit->kind == LIMIT_SPREAD)
        return describe_spread(report, subject, name, doing);
    bool is_plural = subject->stage && subject->stage->width > 1;
    g_autofree char *verdict = NULL;
    if (limit->kind == LIMIT_STAGE && budget_exists(report->profile))
        verdict = g_strdup_printf(", and decide%s the length of this run", is_plural ? "" : "s");
    else if (limit->kind == LIMIT_STAGE)
        verdict = g_strdup_printf(", and the others wait for %s", is_plural ? "them" : "it");
    g_autofree char *full =
        is_plural && limit_has_full_pool(limit) && subject->stage->name
            ? g_strdup_printf(" The pool is full: %s busy.", text_percent(limit->busy_share).text)
            : NULL;
    return g_strdup_printf("%s %s%s.%s", name, doing, verdict ?: "", full ?: "");
}

static char *name_cores(double cpus)
{
    return cpus == 1 ? g_strdup("the one core") : g_strdup_printf("the %.3g cores", cpus);
}

/* NULL if it is nothing in particular. */
static char *name_next(const Report *report, const Limit *limit)
{
    if (limit_speedup(limit, report->profile) >= MOST_SPEEDUP)
        return NULL;
    const Stage *next = limit->forecast.next;
    if (next && !next->is_tasks && has_other_threads(limit, next, true))
        return NULL;
    return limit->forecast.needs_cores ? name_cores(limit->cpus)
           : limit->forecast.next      ? name_stage(report, limit, limit->forecast.next)
                                       : NULL;
}

static void add_gain(GString *text, const Report *report, const Limit *limit)
{
    double speedup = limit_speedup(limit, report->profile);
    g_autofree char *next = name_next(report, limit);
    const char *what = limit->kind == LIMIT_LOCK ? "the lock"
                       : limit->stage->width > 1 ? "their work"
                                                 : "its work";
    int64_t gain_ns = report->profile->total.wall_ns - (int64_t)limit->forecast.ns;
    if (speedup >= MOST_SPEEDUP / 2.0) {
        g_string_append(text, " Nothing else takes time.");
        return;
    }
    g_string_append_printf(text, " Removing %s wins at most ", what);
    if (budget_exists(report->profile))
        g_string_append_printf(text, "%s (%.1f×)", text_duration(gain_ns).text, speedup);
    else
        g_string_append_printf(text, "%.1f×", speedup);
    g_string_append_printf(text, "%s%s.", next ? "; the next limit is " : "", next ?: "");
}

static void add_shortage(GString *text, const Report *report, const Limit *limit)
{
    g_autofree char *cores = name_cores(limit->cpus);
    double throttled = ratio(report->profile->total.throttled_ns, report->profile->total.wall_ns);
    if (limit->shortage == SHORTAGE_CORES &&
        !(limit_is_named(limit) && limit->forecast.needs_cores))
        g_string_append_printf(text, " %s %s full, so more threads would not help.",
                               begin_sentence(cores), limit->cpus == 1 ? "was" : "were");
    else if (limit->shortage == SHORTAGE_QUOTA)
        g_string_append_printf(
            text, " Its cgroup's CPU quota is the limit: it held the run back %s of the time.",
            text_percent(throttled).text);
    else if (limit->shortage == SHORTAGE_CROWDED)
        g_string_append_printf(text, " It was short of cores: %s of its running was queued.",
                               text_percent(limit->queued_share).text);
    else if (limit->shortage == SHORTAGE_DISK)
        g_string_append(text, " The disk sets the pace.");
}

char *limit_words_on_outlook(const Report *report, const Limit *limit)
{
    GString *text = g_string_new(NULL);
    if (limit_is_named(limit))
        add_gain(text, report, limit);
    add_shortage(text, report, limit);
    return g_strchug(g_string_free(text, false));
}

static const char *name_threads(const Catalog *catalog, const Stage *stage)
{
    return stage->name ?: catalog_thread(catalog, stage->sum.thread)->name;
}

static json_t *json_of_limit(const Report *report, const Subject *subject)
{
    const Limit *limit = subject->limit;
    const Catalog *catalog = report->catalog;
    const Frame *frame = subject_focus(subject).frame;
    g_autofree char *function = frame ? symbol_of_function(catalog, frame) : NULL;
    const Stage *stage = limit->forecast.next;
    g_autofree char *role = stage ? name_role(catalog, stage) : NULL;
    const char *next = limit->forecast.needs_cores ? "cores" : role ?: stage ? stage->label : NULL;
    return json_pack("{ss ss ss? so sf ss? si so}", "thread", name_threads(catalog, limit->stage),
                     "label", subject->label, "function", function, "busy_percent",
                     json_of_percent(limit->busy_share), "speedup",
                     round(100 * limit_speedup(limit, report->profile)) / 100, "next", next,
                     "threads", (int)(limit->wait ? limit->taker_width : limit->stage->width),
                     "lock", limit->wait ? json_of_sample(catalog, limit->wait) : json_null());
}

static json_t *json_of_route(const Route *route)
{
    json_t *labels = json_array();
    FOR_EACH (const char, label, route->labels)
        json_array_append_new(labels, json_string(label));
    return json_pack("{so so so}", "labels", labels, "seconds", json_of_seconds(route->ns),
                     "unsure_percent", json_of_percent(route->unsure_share));
}

void limit_add_json(json_t *root, const Report *report)
{
    static const char *const shortages[] = {[SHORTAGE_CORES] = "cores",
                                            [SHORTAGE_QUOTA] = "quota",
                                            [SHORTAGE_CROWDED] = "crowded",
                                            [SHORTAGE_DISK] = "disk"};
    g_autoptr(Subject) subject = subject_find(report->selection);
    json_add(root, "{so ss?}", "limit",
             subject && !subject->route && !subject->has_hung && limit_is_named(subject->limit)
                 ? json_of_limit(report, subject)
                 : json_null(),
             "shortage", subject ? shortages[subject->limit->shortage] : NULL);
    json_add(root, "{so}", "route",
             subject && subject->route ? json_of_route(subject->route) : json_null());
}
