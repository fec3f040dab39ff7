#include "sampler/capture/objects/faults.h"

#include "sampler/capture/placement.h"
#include "sampler/linux/memory.h"
#include "sampler/linux/objects/regions.h"

enum {
    MAX_KNOWN_INSTRUCTIONS = 4096,
    EXPECTED_PAUSES = 16,
    /* A glance costs a fifth of a stop, so few get one until reclaiming has been seen. */
    GLANCE_EVERY = 16,
    WATCHED_PAUSES = 1000,
    LEAST_STREAK = 8
};

/* Even huge pages take less than this each, so a thread that faults less often is not busy so. */
#define SLOWEST_FAULT_NS NS_PER_MS

typedef struct {
    Regions regions;
    GHashTable *code; /* address -> the bytes of an instruction that has faulted */
} Space;

/* What the stop at the end of a fault is to answer. */
typedef struct {
    FaultedMapping *mapping;
    uint64_t pc;
    uint64_t sp;
    bool is_certain; /* it was still in that fault when the stop was asked for */
} Question;

/* The latest faults that were seen running, as long as all were of one instruction and mapping. */
typedef struct {
    uint64_t pc;
    char *mapping;
    unsigned length;
} Streak;

typedef struct {
    uint64_t faults; /* the counters, at its last snapshot */
    uint64_t major_faults;
    int64_t counted_ns;
    unsigned expected;
    unsigned in_kernel; /* pauses for which it counts as having been there lately */
    uint64_t watched_until;
    Question question;
    uint64_t unnamed_address; /* for the question, where the kernel takes no queries */
    char *last_certain;       /* the last answer to a question that was */
    Streak streak;
} History;

static void space_clear(Space *space)
{
    regions_clear(&space->regions);
    g_clear_pointer(&space->code, g_hash_table_unref);
}

static void history_clear(History *history)
{
    g_clear_pointer(&history->question.mapping, faulted_mapping_unref);
    g_free(history->last_certain);
    g_free(history->streak.mapping);
}

DEFINE_STATE(Space, space_of, Process, until_exec, space_clear)
DEFINE_STATE(History, history_of, Thread, until_exec, history_clear)

bool faults_are_expected(const Thread *thread)
{
    return history_of(thread)->expected;
}

static void note_reclaiming(const Target *target, const Thread *thread)
{
    history_of(thread)->watched_until = target->serial + WATCHED_PAUSES;
}

void faults_glance(const Target *target, Thread *thread)
{
    const History *history = history_of(thread);
    ProcStat stat;
    bool is_due = target->serial < history->watched_until ||
                  (history->in_kernel && target->serial % GLANCE_EVERY == 0);
    if (!is_due || !procfs_read_stat(thread->task, NULL, &stat) || !(stat.flags & TASK_RECLAIMS))
        return;
    thread->snapshot->is_reclaiming = true;
    note_reclaiming(target, thread);
}

static const uint8_t *find_code(const Process *process, uint64_t pc)
{
    GHashTable *code = space_of(process)->code;
    return code ? g_hash_table_lookup(code, GSIZE_TO_POINTER(pc)) : NULL;
}

/* NULL if it cannot be read. `is_known` tells whether it was the same before. */
static const uint8_t *learn_code(const Thread *thread, uint64_t pc, bool *is_known)
{
    Space *space = space_of(thread->process);
    uint8_t code[FAULT_CODE_SIZE] = {0};
    *is_known = false;
    if (!memory_read(thread->task, pc, code, sizeof code))
        return NULL;
    const uint8_t *known = find_code(thread->process, pc);
    if ((*is_known = known && memcmp(known, code, sizeof code) == 0))
        return known;
    space->code = space->code ?: g_hash_table_new_full(NULL, NULL, NULL, g_free);
    if (g_hash_table_size(space->code) >= MAX_KNOWN_INSTRUCTIONS)
        g_hash_table_remove_all(space->code);
    g_hash_table_insert(space->code, GSIZE_TO_POINTER(pc), g_memdup2(code, sizeof code));
    return find_code(thread->process, pc);
}

/* The page of an instruction that has faulted before is there, so this fault is for its data. */
static bool find_data(const Thread *thread, const Trap *trap, uint64_t *address)
{
    const uint8_t *code = trap->registers.may_be_in_fault || !REGISTERS_SHOW_FAULTS
                              ? find_code(thread->process, trap->registers.values[REGISTER_PC])
                              : NULL;
    Fault fault = code ? fault_find_address(code, &trap->registers, trap->is_32_bit) : (Fault){0};
    *address = fault.address;
    return fault.place == FAULT_IN_DATA;
}

/* Takes `name`, which may be NULL. */
static void set_mapping(Snapshot *snapshot, char *name)
{
    g_clear_pointer(&snapshot->faulted, faulted_mapping_unref);
    if (name)
        (snapshot->faulted = faulted_mapping_new())->name = name;
}

static void blame_code(Snapshot *snapshot, uint64_t pc)
{
    const CodeRegion *code = snapshot->mappings ? mappings_find_code(snapshot->mappings, pc) : NULL;
    set_mapping(snapshot, code ? g_strdup(code->path ?: "") : NULL);
}

void faults_read_held(Thread *thread, const Stop *stop)
{
    uint64_t address;
    if (history_of(thread)->expected && find_data(thread, &stop->trap, &address))
        set_mapping(thread->snapshot,
                    regions_ask(&space_of(thread->process)->regions, thread->task, address));
}

/* A thread that hangs in its only fault is not traced for all that time. */
bool faults_read_blocked(Thread *thread)
{
    Snapshot *snapshot = thread->snapshot;
    History *history = history_of(thread);
    uint64_t pc = snapshot->registers.values[REGISTER_PC];
    snapshot->is_reclaiming = thread->stat.state == 'D' && thread->stat.flags & TASK_RECLAIMS;
    if (snapshot->state != 'D' || snapshot->call.syscall || snapshot->kernel_role || !pc ||
        snapshot->is_frozen || !snapshot->copies[0].size || history->question.mapping)
        return false;
    if (regions_lack_page(thread->task, pc)) {
        blame_code(snapshot, pc);
        return false;
    }
    bool keeps_faulting = history->counted_ns && thread->stat.major_faults > history->major_faults;
    if (!keeps_faulting || (!find_code(thread->process, pc) && !learn_code(thread, pc, &(bool){0})))
        return false;
    regions_prepare(&space_of(thread->process)->regions, thread->task);
    return true;
}

void faults_note_asked(const Target *target, Thread *thread)
{
    Snapshot *snapshot = thread->snapshot;
    Schedstat now;
    snapshot->faulted = faulted_mapping_new();
    history_of(thread)->question = (Question){
        g_atomic_rc_box_acquire(snapshot->faulted), snapshot->registers.values[REGISTER_PC],
        snapshot->registers.values[REGISTER_SP],
        thread_read_counters(target, thread, &now) && now.arrivals == thread->counters.arrivals};
}

/* Takes `name`. If the thread had moved on, that is of a later fault of the same instruction. */
static void answer(History *history, char *name)
{
    Question *question = &history->question;
    if (name && question->is_certain) {
        g_free(history->last_certain);
        history->last_certain = g_strdup(name);
    }
    if (g_strcmp0(name, history->last_certain) == 0)
        question->mapping->name = name;
    else
        g_free(name);
    g_clear_pointer(&question->mapping, faulted_mapping_unref);
}

void faults_read_late(Thread *thread, const Stop *stop)
{
    History *history = history_of(thread);
    const Regions *regions = &space_of(thread->process)->regions;
    const uint64_t *values = stop->trap.registers.values;
    uint64_t address;
    if (!history->question.mapping || history->unnamed_address)
        return;
    if (values[REGISTER_PC] != history->question.pc ||
        values[REGISTER_SP] != history->question.sp || !find_data(thread, &stop->trap, &address))
        answer(history, NULL);
    else if (regions_can_be_asked())
        answer(history, regions_ask(regions, thread->task, address));
    else
        history->unnamed_address = address;
}

void faults_note_release(Thread *thread)
{
    History *history = history_of(thread);
    Regions *regions = &space_of(thread->process)->regions;
    uint64_t address = history->unnamed_address;
    history->unnamed_address = 0;
    if (history->question.mapping)
        answer(history, address ? regions_look_up(regions, thread->task, address) : NULL);
}

/* A hypervisor's own faults leave the same mark in the registers, but none in the counters. */
static void judge_running(const Thread *thread, uint64_t faults, int64_t elapsed_ns)
{
    Snapshot *snapshot = thread->snapshot;
    Regions *regions = &space_of(thread->process)->regions;
    uint64_t pc = snapshot->registers.values[REGISTER_PC];
    bool is_known;
    const uint8_t *code = faults ? learn_code(thread, pc, &is_known) : NULL;
    Fault fault =
        code ? fault_find_address(code, &snapshot->registers, snapshot->is_32_bit) : (Fault){0};
    snapshot->is_in_fault =
        fault.place != FAULT_NONE &&
        (!fault.is_doubtful || (int64_t)faults >= elapsed_ns / SLOWEST_FAULT_NS);
    if (!snapshot->is_in_fault || !is_known)
        set_mapping(snapshot, NULL);
    if (!snapshot->is_in_fault)
        return;
    regions_prepare(regions, thread->task);
    bool was_asked = regions_can_be_asked() && !snapshot->from_perf;
    if (fault.place == FAULT_IN_CODE)
        blame_code(snapshot, pc);
    else if (fault.place == FAULT_IN_DATA && is_known && !was_asked)
        set_mapping(snapshot, regions_look_up(regions, thread->task, fault.address));
}

/* A fast disk ends the wait before a stop can be asked for. Where nearly all of a thread's faults
 * wait, those that were seen running are the same faults, a moment earlier or later. */
static void follow_streak(const Thread *thread, History *history)
{
    Snapshot *snapshot = thread->snapshot;
    Streak *streak = &history->streak;
    uint64_t pc = snapshot->registers.values[REGISTER_PC];
    const char *mapping =
        snapshot->is_in_fault && snapshot->faulted ? snapshot->faulted->name : NULL;
    if (mapping && (pc != streak->pc || g_strcmp0(mapping, streak->mapping) != 0)) {
        g_free(streak->mapping);
        *streak = (Streak){pc, g_strdup(mapping), 0};
    }
    streak->length += mapping != NULL;
    uint64_t major = thread->stat.major_faults - history->major_faults;
    bool is_unanswered =
        !snapshot->faulted || (!snapshot->faulted->name && !history->question.mapping);
    if (snapshot->state == 'D' && !snapshot->call.syscall && is_unanswered && pc == streak->pc &&
        streak->length >= LEAST_STREAK && major &&
        10 * major >= 9 * (thread->stat.faults - history->faults))
        set_mapping(snapshot, g_strdup(streak->mapping));
}

void faults_finish(const Target *target, Thread *thread)
{
    Snapshot *snapshot = thread->snapshot;
    History *history = history_of(thread);
    /* The counters of a thread that is new to us are of its whole life. */
    bool is_counted = history->counted_ns || !target_predates(target, thread->stat.started_ns);
    if (snapshot->state == 'R' && snapshot->registers.may_be_in_fault)
        judge_running(thread, is_counted ? thread->stat.faults - history->faults : 0,
                      history->counted_ns ? target->now_ns - history->counted_ns : 0);
    follow_streak(thread, history);
    if (snapshot->is_in_fault && !snapshot->from_perf) {
        history->expected = EXPECTED_PAUSES;
        placement_note_call(target, thread);
    } else {
        history->expected -= history->expected > 0;
    }
    history->in_kernel = snapshot->is_in_fault || snapshot->landed_on_call
                             ? EXPECTED_PAUSES
                             : history->in_kernel - (history->in_kernel > 0);
    if (thread->stat.flags & TASK_RECLAIMS)
        note_reclaiming(target, thread);
    history->faults = thread->stat.faults;
    history->major_faults = thread->stat.major_faults;
    history->counted_ns = target->now_ns;
}
