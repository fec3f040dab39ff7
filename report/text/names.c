#include "report/text/names.h"

#include "profile/object.h"
#include "report/analysis/quality.h"
#include "report/text/objects/words.h"
#include "report/text/text.h"

char *name_as_running(const Catalog *catalog, char *text)
{
    const char *end = strstr(text, "+0x"), *start = end;
    if (!end)
        return text;
    while (start > text && start[-1] != ' ')
        start--;
    g_autofree char *before = text;
    g_autofree char *module = g_strndup(start, end - start);
    return g_strdup_printf("%.*s%s%s", (int)(start - before), before,
                           catalog_running_name(catalog, module), end);
}

/* Takes `function`. Java's is known by its class, and Go's by the last part of its package. */
static char *shorten_function(const Catalog *catalog, const Frame *frame, char *function)
{
    g_autofree char *full = name_as_running(catalog, function);
    const char *start = full;
    if (g_strcmp0(frame->language, "java") == 0) {
        for (const char *dot; (dot = strchr(start, '.')) != strrchr(start, '.');)
            start = dot + 1;
    } else if (g_strcmp0(frame->language, "go") == 0) {
        for (const char *at = full; *at && *at != '['; at++)
            start = *at == '/' ? at + 1 : start;
    }
    return symbol_shorten(start);
}

char *name_location(const Catalog *catalog, const Frame *frame, int width)
{
    g_autofree char *function = shorten_function(catalog, frame, symbol_of_frame(catalog, frame));
    if (!frame->file)
        return text_fit_middle(function, width);
    g_autofree char *file = g_path_get_basename(frame->file);
    g_autofree char *line =
        frame->line ? g_strdup_printf("%s:%u", file, frame->line) : g_strdup(file);
    g_autofree char *fitted_line =
        text_fit_middle(line, MAX(width / 2, width - 1 - text_width(function)));
    g_autofree char *fitted = text_fit_middle(function, width - 1 - text_width(fitted_line));
    return g_strconcat(fitted, " ", fitted_line, NULL);
}

char *name_site_address(const Catalog *catalog, const Sample *sample)
{
    const Frame *frame = catalog_innermost_frame(catalog, sample->site);
    if (!sample->site || frame->function)
        return NULL;
    return name_as_running(catalog, sample->wait_class == CLASS_RUNNING
                                        ? symbol_of_function(catalog, frame)
                                        : symbol_of_frame(catalog, frame));
}

char *name_site(const Catalog *catalog, const Sample *sample, int width)
{
    if (!sample->site)
        return g_strdup_printf("(%s)", name_absence(sample));
    g_autofree char *address = name_site_address(catalog, sample);
    if (!address)
        return name_location(catalog, catalog_innermost_frame(catalog, sample->site), width);
    uint32_t named = symbol_find_named(catalog, sample->site);
    enum {
        LEAST_NAME = 8
    };
    int room = width - text_width(address) - text_width(" → ");
    if (!named || room < LEAST_NAME)
        return text_fit_middle(address, width);
    g_autofree char *caller = symbol_shorten(catalog_innermost_frame(catalog, named)->function);
    g_autofree char *fitted = text_fit_middle(caller, room);
    return g_strconcat(fitted, " → ", address, NULL);
}

char *name_state(const Sample *sample, char state)
{
    if (sample->wait_class == CLASS_IO)
        return g_strdup_printf("%c I/O %s", state, kind_name(sample->kind));
    const char *word = sample->kind == KIND_QUEUED ? "queued" : text_class(sample->wait_class);
    return g_strdup_printf("%c %s", state, sample_spins(sample) ? "spinning" : word);
}

static char *join_words(const char *first, const char *second)
{
    return g_strconcat(first ? first : "", first && second ? " " : "", second, NULL);
}

char *name_object(const Catalog *catalog, const Sample *sample)
{
    const char *path =
        sample->object ? object_shorten(sample->object, catalog_run(catalog, 1)->folder) : NULL;
    switch (sample->wait_class) {
    case CLASS_RUNNING: {
        if (sample->kind == KIND_QUEUED)
            return g_strdup("waiting for a thread");
        g_autofree char *callee = sample->object ? symbol_shorten(sample->object) : NULL;
        return join_words(callee ? "in" : NULL, callee);
    }
    case CLASS_LOCK:
    case CLASS_SYNC:
        if (sample->object && kind_has(sample->kind, KIND_HAS_PHRASE))
            return g_strdup(sample->object);
        if (sample->object && sample->kind != KIND_FILE) {
            g_autofree char *variable = symbol_shorten(sample->object);
            return join_words(kind_name(sample->kind), variable);
        }
        return join_words(kind_name(sample->kind), path);
    case CLASS_JOIN:
        return join_words("waits for", sample->object               ? sample->object
                                       : sample->kind == KIND_CHILD ? "a child"
                                                                    : "a thread");
    case CLASS_STOPPED:
        return join_words("by a",
                          sample->kind == KIND_FROZEN ? "frozen cgroup" : kind_name(sample->kind));
    default:
        /* A runtime's way to sleep is no news. */
        if (sample->wait_class == CLASS_SLEEP && g_strcmp0(sample->call, "futex") == 0)
            return g_strdup("");
        return join_words(name_call(sample), path);
    }
}

const char *name_stack_end(StackEnd end)
{
    static const char *const phrases[STACK_END_COUNT] = {
        [STACK_COMPLETE] = "complete",
        [STACK_NO_UNWIND_INFO] = "no unwind tables",
        [STACK_NO_FRAME_POINTER] = "frame pointer unknown",
        [STACK_BAD_FRAME] = "invalid return address",
        [STACK_TOO_DEEP] = "too deep",
        [STACK_UNREADABLE] = "memory unreadable",
        [STACK_MOVED] = "changed while read",
        [STACK_SWITCHED] = "called from another stack",
        [STACK_NOT_STOPPED] = "not stopped",
        [STACK_SPARED] = "not stopped, for safety",
        [STACK_TRACED] = "under another tracer",
        [STACK_LATE] = "did not stop in time",
    };
    return phrases[end];
}

const char *name_absence(const Sample *sample)
{
    static const char *const phrases[KIND_FIRST_ADDED] = {
        [KIND_UNSEEN] = "between pauses",
        [KIND_BRIEF_THREADS] = "threads too brief to stop",
        [KIND_BRIEF_CHILDREN] = "children too brief to stop",
        [KIND_HIDDEN_KERNEL] = "in the kernel, hidden from perf",
    };
    return kind_has(sample->kind, KIND_HAS_NO_STACK) ? phrases[sample->kind]
                                                     : name_stack_end(sample->end);
}

const char *name_unknown_holder(Link link, const Sample *waiter)
{
    if (kind_has(waiter->kind, KIND_STOPS_WORLD))
        return NULL;
    switch (link) {
    case LINK_UNKNOWN:
        if (waiter->kind == KIND_FILE || waiter->kind == KIND_MEMORY)
            return "holder unknown";
        return waiter->kind == KIND_RWLOCK
                   ? "holder unknown: a reader has it, or this lock records none"
                   : "holder unknown: it cannot be read from this lock";
    case LINK_CHANGING:
        return waiter->wait_class == CLASS_LOCK ? "the lock was free or changing hands" : NULL;
    case LINK_EXITED:
        return "its holder has exited, or was left behind by fork";
    case LINK_OUTSIDE:
        return waiter->wait_class == CLASS_IO ? "its other end is not sampled: add its pid to -p"
                                              : "its holder is not sampled: add its pid to -p";
    case LINK_CHILDREN:
        return waiter->wait_class == CLASS_IO ? "several sampled processes have its other end"
                                              : NULL;
    default:
        return NULL;
    }
}

const char *name_activity(WaitClass wait_class)
{
    static const char *const phrases[CLASS_COUNT] = {
        "running",   "in I/O", "in a lock wait", "in a sync wait",
        "in a join", "asleep", "stopped",        "in the kernel"};
    return phrases[wait_class];
}

const char *name_holder(const Sample *waiter)
{
    return waiter->wait_class == CLASS_LOCK ? "its holder"
           : waiter->wait_class == CLASS_IO ? "its other end"
                                            : "which";
}

char *name_report(const Report *report)
{
    const RunInfo *run = catalog_run(report->catalog, 1);
    uint32_t runs = catalog_count(report->catalog, TABLE_RUNS);
    guint processes = report->selection->process_count;
    g_autofree char *command = text_fit(run->command, 24);
    if (runs > 1)
        return g_strdup_printf("%s (%s runs)", command, text_count(runs).text);
    if (processes > 1)
        return g_strdup_printf("%s (%s processes)", command, text_count(processes).text);
    return g_strdup_printf("%s (pid %d)", command, run->pid);
}

char *name_short_function(const Catalog *catalog, const Frame *frame)
{
    if (!frame->function && !frame->module)
        return g_strdup("(no stack)");
    return shorten_function(catalog, frame, symbol_of_function(catalog, frame));
}

char *name_unbroken_wait(const Site *site)
{
    if (!site_is_unbroken(site))
        return NULL;
    if (site->episodes == 1)
        return g_strdup_printf("one unbroken wait of %s", text_duration(site->longest_ns).text);
    return g_strdup_printf("%s threads, each in one unbroken wait of up to %s",
                           text_count(site->episodes).text, text_duration(site->longest_ns).text);
}

char *name_queueing(const Selection *selection)
{
    const double worth_saying = 0.1;
    double share = selection_queued_share(selection);
    const char *cause = quality_blames_cgroup(selection) ? ": cgroup CPU limit" : " for a CPU";
    return share < worth_saying
               ? NULL
               : g_strdup_printf("%s of it queued%s", text_percent(share).text, cause);
}

char *name_track(const ThreadInfo *thread)
{
    return thread->tasks > 1
               ? g_strdup_printf("%s × %s", text_count(thread->tasks).text, thread->name)
               : g_strdup(thread->name);
}

char *name_headcount(uint64_t threads, uint64_t tasks)
{
    return g_strconcat(threads || !tasks ? text_amount(threads, "thread").text : "",
                       threads && tasks ? ", " : "",
                       tasks ? text_amount(tasks, "goroutine").text : "", NULL);
}
