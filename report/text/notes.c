#include "report/text/notes.h"

#include "report/analysis/pools/growth.h"
#include "report/analysis/quality.h"
#include "report/text/names.h"
#include "report/text/text.h"

enum {
    MAX_NOTES_PER_TOPIC = 3
};

static G_GNUC_PRINTF(3, 4) void add(GArray *notes, const char *topic, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    ReportNote note = {topic, g_strdup_vprintf(format, arguments)};
    va_end(arguments);
    g_array_append_val(notes, note);
}

static void note_pauses(GArray *notes, const Profile *profile)
{
    const RunTotals *total = &profile->total;
    if (total->pauses < ENOUGH_PAUSES)
        add(notes, "few-pauses",
            "Only %s, so the shares are rough. Sample for longer, or with a shorter -i.",
            text_amount(total->pauses, "pause").text);
    /* Fewer widen the intervals by under an eighth. A busy hypervisor alone can cost a tenth. */
    if (total->missed * 4 > total->pauses)
        add(notes, "missed",
            "%s of %s pauses were missed; the others stand for their time. A longer -i, or a free "
            "core, avoids that.",
            text_count(total->missed).text, text_count(total->missed + total->pauses).text);
}

#define SPARED_FOR_CUTS "A stop could cut a large transfer or an io_uring wait short"

static const char *const cures[STACK_END_COUNT] = {
    [STACK_NO_UNWIND_INFO] = ("Build that code with unwind tables, or give its debug file. Java "
                              "needs -XX:+PreserveFramePointer."),
    [STACK_NO_FRAME_POINTER] = "--freeze all reads every register.",
    [STACK_BAD_FRAME] = "The stack is damaged, or is a coroutine's with no marked end.",
    [STACK_TOO_DEEP] = "The limits are 4,096 frames and 8 MiB, or 32 KiB through perf.",
    [STACK_UNREADABLE] = "The thread was starting or exiting, or its memory was locked.",
    [STACK_MOVED] = "Those waits were shorter than a reading; their class is still right.",
    [STACK_SWITCHED] = "The runtime switched stacks there.",
    [STACK_NOT_STOPPED] = "--freeze none needs perf for these, which is denied or saw nothing.",
    [STACK_SPARED] =
        (SPARED_FOR_CUTS ", or upset a program that is starting, uses ptrace or checks "
                         "for leaks. Where perf is permitted, such threads get stacks too."),
    [STACK_TRACED] = "Detach gdb or strace, or run where perf is permitted.",
    [STACK_LATE] = "They were exiting, or got no CPU for 100 ms.",
};

static void note_stacks(GArray *notes, const Selection *selection)
{
    int64_t ends_ns[STACK_END_COUNT] = {0};
    int64_t perf_ns = 0;
    g_autoptr(Sums) spared = sums_new();
    FOR_EACH (const Entry, entry, selection->ranked_entries) {
        if (kind_has(entry->sample->kind, KIND_HAS_NO_STACK) ||
            thread_is_stand_in(catalog_thread(selection->catalog, entry->cell->thread)))
            continue;
        ends_ns[entry->sample->end] += entry->cell->ns;
        perf_ns += entry->sample->flags & SAMPLE_FROM_PERF ? entry->cell->ns : 0;
        if (entry->sample->end == STACK_SPARED || entry->sample->flags & SAMPLE_FROM_PERF)
            sums_add(spared, catalog_thread(selection->catalog, entry->cell->thread)->name, NULL,
                     entry->cell->ns);
    }
    double whole_ns = (double)selection->ranked.ns;
    const char *example = sums_count(spared) ? sums_largest(spared)->key : "";
    const char *others = sums_count(spared) > 1 ? " and others were" : " was";
    for (StackEnd end = STACK_COMPLETE + 1; end < STACK_END_COUNT; end++) {
        double share = ratio(ends_ns[end], whole_ns);
        if (end == STACK_SPARED && share >= 0.02)
            add(notes, "not-stopped", "%s of samples have no stack: %s%s not stopped. %s",
                text_percent(share).text, example, others,
                perf_ns ? SPARED_FOR_CUTS "." : cures[end]);
        else if (end == STACK_NOT_STOPPED && perf_ns && share >= 0.02)
            add(notes, "not-stopped",
                "%s of stacks are missing: those threads ran too briefly for perf to see them.",
                text_percent(share).text);
        else if (share >= 0.02)
            add(notes, end >= STACK_NOT_STOPPED ? "not-stopped" : "cut",
                "%s of stacks are %s: %s. %s", text_percent(share).text,
                end >= STACK_NOT_STOPPED ? "missing" : "cut", name_stack_end(end), cures[end]);
    }
    if (perf_ns)
        add(notes, "not-stopped", "%s%s not stopped, so %s of stacks come from perf.", example,
            others, text_percent(ratio(perf_ns, whole_ns)).text);
}

static void note_calls(GArray *notes, const Selection *selection)
{
    double excess = quality_excess_of_calls(selection);
    if (excess > 0)
        add(notes, "call-bias",
            "System calls are overstated, by %s of samples or more, since the sampler never ran on "
            "their threads' cores. Let it use those too: leave out taskset.",
            text_percent(excess).text);
}

static bool has_any_line(const Catalog *catalog, const ModuleInfo *module)
{
    for (uint32_t id = 1; id <= catalog_count(catalog, TABLE_FRAMES); id++) {
        const Frame *frame = catalog_frame(catalog, id);
        if (frame->file && catalog_module(catalog, frame->module) == module)
            return true;
    }
    return false;
}

static void note_stripped(GArray *notes, const Selection *selection, const GPtrArray *sites,
                          unsigned shown)
{
    g_autoptr(Sums) modules = sums_new();
    bool nameless = false;
    FOR_EACH (const Site, site, sites) {
        if (site->rank > shown || (site->rank > 1 && site->share.value < 0.03))
            continue;
        nameless |= site->rank && g_strcmp0(site->key.function, "[jit]") == 0;
        const Frame *frame = catalog_innermost_frame(selection->catalog, site->sample->site);
        const ModuleInfo *module = catalog_module(selection->catalog, frame->module);
        if (site->rank && site->sample->site && !frame->file && !(frame->flags & FRAME_RUNTIME))
            sums_add(modules, module, NULL, site->tally.ns);
    }
    const ModuleInfo *module = sums_count(modules) ? sums_largest(modules)->key : NULL;
    if (!module)
        return;
    const char *name = catalog_running_name(selection->catalog, module->name);
    if (g_strcmp0(module->name, "[jit]") == 0) {
        if (nameless)
            add(notes, "jit",
                "Generated code is named from /tmp/perf-PID.map: start node with "
                "--perf-basic-prof.");
    } else if (module->wanted_debug_file) {
        add(notes, "stripped",
            "%s has no line numbers. Build it with -g, or install its debug "
            "package or use --debuginfod, for %s",
            name, module->wanted_debug_file);
    } else if (module->name[0] != '[' && !has_any_line(selection->catalog, module)) {
        add(notes, "stripped", "%s has no line numbers. Build it with -g.", name);
    }
}

static void note_unknown_holders(GArray *notes, const GPtrArray *sites)
{
    FOR_EACH (const Site, site, sites) {
        if (site->key.wait_class == CLASS_LOCK && site_is_unbroken(site) &&
            !kind_has(site->key.kind, KIND_NEVER_DEADLOCKS) &&
            site->link_ns[LINK_UNKNOWN] + site->link_ns[LINK_OUTSIDE] > site->tally.ns / 2) {
            add(notes, "holders",
                "Some lock waits never ended and their holders are unknown, so a "
                "deadlock cannot be ruled out. 'stackpause dump' shows every thread.");
            return;
        }
    }
}

static void note_growth(GArray *notes, const Selection *selection)
{
    Growth growth = growth_find(selection);
    if (growth.group)
        add(notes, "growth",
            "Goroutines that began in %s keep growing in number, from about %s to %s, as in a "
            "leak. "
            "'stackpause dump' shows where they wait.",
            growth.group, text_count(growth.first).text, text_count(growth.last).text);
}

static void note_samplers(GArray *notes, const Catalog *catalog, bool harm)
{
    g_autoptr(Sums) topics = sums_new();
    for (uint32_t id = 1; id <= catalog_count(catalog, TABLE_NOTES); id++) {
        const Note *note = catalog_note(catalog, id);
        if ((strcmp(note->topic, "harm") == 0) != harm)
            continue;
        sums_add(topics, note->topic, NULL, 1);
        int64_t count = ((const Sum *)g_hash_table_lookup(topics, note->topic))->ns;
        if (count <= MAX_NOTES_PER_TOPIC)
            add(notes, note->topic, "%s", note->text);
    }
    g_autoptr(GList) counts = sums_sorted(topics);
    for (const GList *at = counts; at; at = at->next) {
        const Sum *topic = at->data;
        if (topic->ns > MAX_NOTES_PER_TOPIC)
            add(notes, topic->key, "There are %s more notes on \"%s\".",
                text_count(topic->ns - MAX_NOTES_PER_TOPIC).text, (const char *)topic->key);
    }
}

static void note_clear(void *note)
{
    g_free(((ReportNote *)note)->text);
}

GArray *notes_collect(const Report *report, unsigned shown)
{
    const Selection *selection = report->selection;
    GArray *notes = g_array_new(false, false, sizeof(ReportNote));
    g_array_set_clear_func(notes, note_clear);
    note_samplers(notes, selection->catalog, true);
    if (!report->options->view->shows_one_pause)
        note_pauses(notes, selection->profile);
    note_growth(notes, selection);
    note_stacks(notes, selection);
    note_calls(notes, selection);
    note_unknown_holders(notes, report->sites);
    note_stripped(notes, selection, report->sites, shown);
    note_samplers(notes, selection->catalog, false);
    return notes;
}
