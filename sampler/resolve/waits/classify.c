#include "sampler/resolve/waits/classify.h"

#include "profile/key.h"
#include "sampler/resolve/waits/bounds.h"
#include "sampler/resolve/waits/signatures.h"
#include "sampler/resolve/waits/verdict.h"
#include "sampler/snapshot/futex_layout.h"

/* What the rules make of one stack, for a running thread or for one system call. */
typedef struct {
    const Syscall *syscall;
    const HiddenFrame *hidden;
    uint32_t stack;
    uint32_t running;

    const Rule *rule; /* NULL if none gives a class */
    uint32_t rule_at; /* the stack at its frame, or just outside a hidden one */
    bool is_rule_hidden;
    bool has_language;
    uint32_t site;
    uint32_t idle_at; /* the frame that an idle rule matches, or 0 */
    Kind idle_kind;   /* that rule's, if it gives one */
    bool is_active;   /* an active rule matches further in than any idle rule */
} Reading;

DEFINE_KEY(reading, Reading, running)

struct Classifier {
    Catalog *catalog;
    Namer *namer;
    GHashTable *readings;
    Bounds *bounds;
};

Classifier *classifier_new(Catalog *catalog, Namer *namer)
{
    Classifier *classifier = g_new0(Classifier, 1);
    classifier->catalog = catalog;
    classifier->namer = namer;
    classifier->readings = g_hash_table_new_full(reading_hash, reading_equal, g_free, NULL);
    classifier->bounds = bounds_new();
    return classifier;
}

void classifier_free(Classifier *classifier)
{
    g_hash_table_unref(classifier->readings);
    bounds_free(classifier->bounds);
    g_free(classifier);
}

static uint32_t parent_of(const Classifier *classifier, uint32_t stack)
{
    return catalog_stack(classifier->catalog, stack)->parent;
}

static const FrameRules *rules_of(const Classifier *classifier, uint32_t stack)
{
    return namer_frame_rules(classifier->namer, catalog_stack(classifier->catalog, stack)->frame);
}

/* A static program's libc has no lines, while its own code may. In Rust it can be the reverse. */
static bool is_linked_in_library(const Classifier *classifier, uint32_t stack)
{
    const Frame *frame = catalog_innermost_frame(classifier->catalog, stack);
    for (; !frame->file && stack; stack = parent_of(classifier, stack)) {
        const Frame *outer = catalog_innermost_frame(classifier->catalog, stack);
        if (outer->module != frame->module)
            return false;
        if (outer->file && !rules_of(classifier, stack)->skipped)
            return true;
    }
    return false;
}

static bool is_wrapper(const Classifier *classifier, uint32_t stack, bool running)
{
    return rules_of(classifier, stack)->skipped ||
           (!running && is_linked_in_library(classifier, stack));
}

/* Native code that a language's frames call is the user's only if it has lines and is not
 * installed. */
static bool is_beside_language(const Classifier *classifier, const Reading *reading, uint32_t stack)
{
    const Frame *frame = catalog_innermost_frame(classifier->catalog, stack);
    const char *path = catalog_module(classifier->catalog, frame->module)->path ?: "";
    return reading->has_language && !frame->language &&
           (!frame->file || frame->flags & FRAME_RUNTIME || strstr(path, "/lib/") ||
            strstr(path, "/lib64/"));
}

static void match_frame(Reading *reading, const FrameRules *frame, uint32_t at, bool direct,
                        bool is_hidden)
{
    const char *call = reading->syscall ? reading->syscall->name : NULL;
    bool is_futex = reading->syscall && reading->syscall->role == CALL_FUTEX;
    FOR_EACH (const Rule, rule, frame->matches) {
        bool is_for_running = rule->action == RULE_CLASS && rule->wait_class == CLASS_RUNNING;
        if (is_for_running != reading->running || (rule->direct && !direct) ||
            !(rule_allows_call(rule, call) || (is_futex && rule_allows_call(rule, "futex"))))
            continue;
        if (!reading->idle_at && !reading->is_active) {
            reading->idle_at = rule->action == RULE_IDLE ? at : 0;
            reading->idle_kind = reading->idle_at ? rule->kind : KIND_NONE;
            reading->is_active = rule->action == RULE_ACTIVE;
        }
        if (rule->action == RULE_CLASS && (!reading->rule || rule->order <= reading->rule->order)) {
            reading->rule = rule;
            reading->rule_at = at;
            reading->is_rule_hidden = is_hidden;
        }
    }
}

/* The winning rule's frame is the outermost, if it matches several. */
static void find_rule(const Classifier *classifier, Reading *reading)
{
    const HiddenFrame *hidden = reading->hidden;
    bool direct = true;
    for (uint32_t at = reading->stack;; at = parent_of(classifier, at)) {
        for (; hidden && hidden->callers == at; hidden = hidden->outer)
            match_frame(reading, namer_frame_rules(classifier->namer, hidden->frame), at, direct,
                        true);
        if (!at || rules_of(classifier, at)->is_signal_return)
            break;
        match_frame(reading, rules_of(classifier, at), at, direct, false);
        direct = direct && (is_wrapper(classifier, at, reading->running) ||
                            is_beside_language(classifier, reading, at));
    }
}

/* How well a frame names a site; lower is better. */
typedef enum {
    FIT_OWN,
    FIT_IDLE_RULE,
    FIT_RUNTIME,
    FIT_LIBRARY, /* the library that called libc says more than libc does */
    FIT_NAMED,
    FIT_NAMELESS_LIBRARY,
    FIT_NONE,
} Fit;

/* Every thread has these, so they say nothing about it. */
static bool starts_threads(const Frame *frame)
{
    static const char *const names[] = {"start_thread", "clone", "clone3", NULL};
    return g_strv_contains(names, frame->function);
}

static Fit fit_as_site(const Classifier *classifier, const Reading *reading, uint32_t at)
{
    const Frame *frame = catalog_innermost_frame(classifier->catalog, at);
    bool wrapper = is_wrapper(classifier, at, reading->running);
    bool runtime = rules_of(classifier, at)->runtime;
    /* All nameless generated code is one frame, which would make all its waits one site. */
    if (!reading->running && g_strcmp0(frame->function, "[jit]") == 0)
        return FIT_NAMED;
    if (is_beside_language(classifier, reading, at))
        return FIT_NONE;
    if (!wrapper && !runtime)
        return FIT_OWN;
    if (at == reading->idle_at)
        return FIT_IDLE_RULE;
    if (frame->function && runtime)
        return FIT_RUNTIME;
    if (frame->language)
        return FIT_LIBRARY;
    uint32_t innermost = catalog_innermost_frame(classifier->catalog, reading->stack)->module;
    bool is_library = !reading->running && frame->module != innermost;
    if (!frame->function)
        return is_library ? FIT_NAMELESS_LIBRARY : FIT_NONE;
    if (frame->function[0] == '_' || frame->flags & FRAME_INLINED || starts_threads(frame))
        return FIT_NONE;
    return is_library ? FIT_LIBRARY : FIT_NAMED;
}

/* The innermost of the frames that fit best, outside the one that the rule matched. */
static uint32_t find_site(const Classifier *classifier, const Reading *reading)
{
    uint32_t site = reading->stack, rule_at = reading->rule_at;
    uint32_t first = !rule_at                  ? site
                     : reading->is_rule_hidden ? rule_at
                                               : parent_of(classifier, rule_at);
    Fit best = FIT_NONE;
    for (uint32_t at = first; at && best != FIT_OWN; at = parent_of(classifier, at)) {
        Fit fit = fit_as_site(classifier, reading, at);
        if (fit < best) {
            best = fit;
            site = at;
        }
    }
    return best == FIT_NONE && rule_at ? rule_at : site;
}

static const Reading *read_stack(Classifier *classifier, const Snapshot *snapshot,
                                 const NamedStack *named)
{
    bool running = snapshot->state == 'R';
    Reading wanted = {.syscall = snapshot->call.syscall,
                      .hidden = named->hidden,
                      .stack = named->stack,
                      .running = running};
    Reading *reading = g_hash_table_lookup(classifier->readings, &wanted);
    if (reading)
        return reading;
    for (uint32_t at = named->stack; at && !wanted.has_language; at = parent_of(classifier, at))
        wanted.has_language = catalog_innermost_frame(classifier->catalog, at)->language;
    find_rule(classifier, &wanted);
    wanted.site = find_site(classifier, &wanted);
    return key_intern(classifier->readings, &wanted, sizeof wanted);
}

static bool rule_applies(const Rule *rule, const Snapshot *snapshot, const Verdict *verdict)
{
    if (!rule || verdict->wait_class == CLASS_STOPPED)
        return false;
    if (rule->is_users || verdict->wait_class == CLASS_RUNNING)
        return verdict->kind != KIND_QUEUED;
    /* The runtime knows better, except what a plain lock is used for. */
    if (snapshot->language_wait.kind)
        return !snapshot->language_wait.owner && !snapshot->language_wait.name && rule->languages;
    /* A condition variable's waiter takes the mutex back before it returns. */
    if (snapshot->futex == FUTEX_MUTEX && rule->wait_class == CLASS_SYNC && !rule->ownerless)
        return !futex_is_glibc_mutex_wait(&snapshot->call);
    return snapshot->state != 'D';
}

/* The library function that the site called, or NULL. */
static const char *find_callee(const Classifier *classifier, uint32_t stack, uint32_t site)
{
    const char *callee = NULL;
    for (uint32_t at = stack; at && at != site; at = parent_of(classifier, at)) {
        const Frame *frame = catalog_innermost_frame(classifier->catalog, at);
        if (frame->function && !(frame->flags & FRAME_INLINED))
            callee = frame->function;
    }
    return callee;
}

static const char *name_call(const Snapshot *snapshot)
{
    const Syscall *syscall = snapshot->call.syscall ?: snapshot->running_call;
    if (snapshot->state == 'R' && (snapshot->is_reclaiming || snapshot->is_in_fault))
        return snapshot->is_reclaiming ? CALL_RECLAIM : CALL_PAGE_FAULT;
    return syscall && !(snapshot->is_task && syscall->role == CALL_FUTEX) ? syscall->name : NULL;
}

static void apply_rule(const Rule *rule, Verdict *verdict)
{
    static const Kind usual_kinds[CLASS_COUNT] = {KIND_CPU,    KIND_POLL,   KIND_MUTEX,
                                                  KIND_FUTEX,  KIND_THREAD, KIND_TIMER,
                                                  KIND_SIGNAL, KIND_KERNEL};
    if (rule->text || (rule->wait_class != verdict->wait_class && rule->wait_class != CLASS_IO)) {
        g_free(verdict->object);
        verdict->object = g_strdup(rule->text);
    }
    if (rule->wait_class != CLASS_IO || (rule->is_users && rule->kind != KIND_POLL))
        verdict->flags &= ~SAMPLE_AWAITS_INPUT;
    if (rule->kind || rule->wait_class != verdict->wait_class)
        verdict->kind = rule->kind ? rule->kind : usual_kinds[rule->wait_class];
    verdict->wait_class = rule->wait_class;
}

static bool takes_blocker(const Snapshot *snapshot, const Rule *rule, const Sample *sample)
{
    if (sample->wait_class == CLASS_STOPPED)
        return false;
    if (snapshot->language_wait.kind)
        return snapshot->language_wait.owner &&
               sample->wait_class == snapshot->language_wait.wait_class;
    if (call_role(&snapshot->call) == CALL_SLEEP)
        return sample->wait_class == CLASS_LOCK && sample->kind == KIND_FILE;
    if (call_role(&snapshot->call) != CALL_FUTEX)
        return sample->wait_class != CLASS_LOCK || sample->kind == KIND_FILE;
    if (sample->wait_class == CLASS_JOIN)
        return snapshot->futex == FUTEX_JOIN;
    if (sample->wait_class != CLASS_LOCK || snapshot->futex == FUTEX_JOIN)
        return false;
    /* The user's lock may be of any make, so only a live owner shows that it is glibc's. */
    if (rule && rule->is_users)
        return !rule->ownerless && snapshot->futex != FUTEX_PLAIN;
    return snapshot->futex == FUTEX_STREAM || !(rule && rule->ownerless);
}

/* A rule that names a function, or is the user's, knows better than a signature. */
static const Rule *choose_rule(const Classifier *classifier, const Snapshot *snapshot,
                               const Reading *reading, const Verdict *verdict)
{
    const Rule *rule = rule_applies(reading->rule, snapshot, verdict) ? reading->rule : NULL;
    if (call_role(&snapshot->call) != CALL_FUTEX || verdict->wait_class != CLASS_SYNC ||
        snapshot->language_wait.kind || (rule && (rule->functions || rule->is_users)))
        return rule;
    uint32_t at = reading->stack;
    const char *innermost = catalog_innermost_frame(classifier->catalog, at)->function;
    if (g_strcmp0(innermost, "__kernel_vsyscall") == 0 || g_strcmp0(innermost, "syscall") == 0)
        at = parent_of(classifier, at);
    const Frame *frame = catalog_innermost_frame(classifier->catalog, at);
    const char *module = catalog_module(classifier->catalog, frame->module)->name;
    const Rule *signature = frame->function ? NULL : signatures_find(module, &snapshot->call);
    return signature ? signature : rule;
}

static char *name_futex_words(Classifier *classifier, const Snapshot *snapshot)
{
    GString *names = g_string_new(NULL);
    uint64_t count = 0, total = snapshot->call.arguments[2];
    for (; count < SNAPSHOT_MAX_FUTEXES && snapshot->futex_words[count]; count++) {
        g_autofree char *name = namer_name_address(classifier->namer, snapshot->mappings,
                                                   snapshot->futex_words[count], false);
        g_string_append_printf(names, count ? ", %s" : "%s", name);
    }
    if (count && count < total)
        g_string_append_printf(names, " and %u more", (unsigned)(total - count));
    return g_string_free(names, false);
}

/* Gives the rule that the name implies, if there is one. */
static const Rule *name_futex(Classifier *classifier, const Snapshot *snapshot, Verdict *verdict)
{
    if (call_role(&snapshot->call) != CALL_FUTEX || verdict->object ||
        (verdict->wait_class != CLASS_LOCK && verdict->wait_class != CLASS_SYNC))
        return NULL;
    if (snapshot->call.arguments[1] == FUTEX_WAIT_SEVERAL) {
        verdict->object = name_futex_words(classifier, snapshot);
        return NULL;
    }
    bool is_mutex = verdict->kind == KIND_MUTEX;
    uint64_t address = is_mutex ? futex_lock_address(&snapshot->call, snapshot->is_32_bit)
                                : snapshot->call.arguments[0];
    address = snapshot->language_wait.object ?: address;
    if (snapshot->is_task && !snapshot->language_wait.object)
        return NULL;
    verdict->object = namer_name_address(classifier->namer, snapshot->mappings, address, is_mutex);
    return verdict->wait_class == CLASS_SYNC ? signatures_find_variable(verdict->object) : NULL;
}

/* A sleep that a rule knows as a wait for a file lock is a pause between two tries. */
static void name_polled_file(const Snapshot *snapshot, Verdict *verdict)
{
    if (call_role(&snapshot->call) != CALL_SLEEP || verdict->wait_class != CLASS_LOCK ||
        verdict->kind != KIND_FILE)
        return;
    verdict->flags |= SAMPLE_TIMED;
    verdict->object = verdict->object ? verdict->object : g_strdup(snapshot->path);
    if (!atomic_exchange(&snapshot->hints->polls_for_lock, true) && !verdict->object)
        snapshot->hints->read_again = true;
}

Classified classify_snapshot(Classifier *classifier, const Snapshot *snapshot, NamedStack named)
{
    uint32_t stack = named.stack;
    const Reading *reading = read_stack(classifier, snapshot, &named);
    Verdict verdict = verdict_from_call(snapshot);
    const Rule *rule = choose_rule(classifier, snapshot, reading, &verdict);
    if (rule)
        apply_rule(rule, &verdict);
    const Rule *implied = name_futex(classifier, snapshot, &verdict);
    if (implied && !(rule && rule->is_users)) {
        rule = implied;
        apply_rule(rule, &verdict);
    }
    name_polled_file(snapshot, &verdict);
    g_autofree char *object = verdict.object;
    g_autofree char *operand = snapshot->state == 'R' ? verdict_find_operand(snapshot) : NULL;
    Seat seat = {snapshot->task.tid, stack, reading->site};
    Sample sample = {
        .kind = snapshot->stand_in ?: verdict.kind,
        .object = object && *object ? bounds_fit(classifier->bounds, seat, object) : NULL,
        .call = name_call(snapshot),
        .script = snapshot->script,
        .wchan = snapshot->state == 'D' ? snapshot->wchan : NULL,
        .stack = stack,
        .site = reading->site,
        .wait_class = verdict.wait_class,
        .end = named.end,
        .flags = verdict.flags | (snapshot->from_perf ? SAMPLE_FROM_PERF : 0) |
                 (snapshot->landed_on_call ? SAMPLE_FROM_CALL : 0),
        .state = snapshot->state,
    };
    if (operand && !object)
        sample.operand = bounds_fit(classifier->bounds, seat, operand);
    if (verdict.wait_class == CLASS_RUNNING && !object && !snapshot->is_task)
        sample.object = find_callee(classifier, stack, reading->site);
    if (reading->idle_at && verdict.wait_class != CLASS_LOCK && !sample_is_working(&sample)) {
        sample.flags |= SAMPLE_IDLE_RULE;
        sample.kind = reading->idle_kind ?: sample.kind;
        sample.object = reading->idle_kind ? NULL : sample.object;
    }
    if (reading->is_active)
        sample.flags = (sample.flags & ~SAMPLE_AWAITS_INPUT) | SAMPLE_ACTIVE_RULE;
    return (Classified){catalog_add_sample(classifier->catalog, &sample),
                        takes_blocker(snapshot, rule, &sample)};
}

static char *describe_awaited(const Catalog *catalog, const Blocker *blocker)
{
    if (!blocker->holder)
        return g_strdup(blocker->link == LINK_CHILDREN ? "its children" : NULL);
    const ThreadInfo *thread = catalog_thread(catalog, blocker->holder);
    if (blocker->is_child)
        return g_strdup(catalog_process(catalog, thread->process)->command);
    return g_strdup_printf("%s (%d)", thread->name, thread->tid);
}

static char *describe_outsider(const Sample *sample, const Blocker *blocker)
{
    if (!blocker->outside_name[0])
        return g_strdup_printf("%s, taken by pid %d", sample->object, blocker->outside_pid);
    return g_strdup_printf("%s, %s by %s (pid %d)", sample->object,
                           sample->wait_class == CLASS_IO ? "kept open" : "held",
                           blocker->outside_name, blocker->outside_pid);
}

void classify_blocker(Classifier *classifier, Classified classified, const Blocker *blocker,
                      Change *change)
{
    Sample sample = *catalog_sample(classifier->catalog, classified.sample);
    change->sample = classified.sample;
    if (!classified.takes_blocker || (blocker->link == LINK_NONE && !blocker->is_child)) {
        change->link = sample.wait_class == CLASS_LOCK ? LINK_UNKNOWN : LINK_NONE;
        return;
    }
    change->link = blocker->link;
    change->holder = blocker->holder;
    change->flags |= blocker->flags;
    g_autofree char *object = NULL;
    if (blocker->is_child || sample.wait_class == CLASS_JOIN) {
        object = describe_awaited(classifier->catalog, blocker);
        sample.wait_class = CLASS_JOIN;
        sample.kind = blocker->is_child ? KIND_CHILD : KIND_THREAD;
        sample.object = NULL;
        sample.flags = (sample.flags & SAMPLE_TIMED) | SAMPLE_DELEGATED;
        /* It may be waiting for a signal, or for another child that we have not seen yet. */
        if (blocker->is_child && g_strcmp0(sample.call, "wait4") != 0 &&
            g_strcmp0(sample.call, "waitid") != 0)
            sample.flags |= SAMPLE_TIMED;
    } else if (blocker->outside_pid && sample.object) {
        object = describe_outsider(&sample, blocker);
    } else {
        return;
    }
    if (object)
        sample.object = bounds_fit(classifier->bounds, (Seat){.site = sample.site}, object);
    change->sample = catalog_add_sample(classifier->catalog, &sample);
}
