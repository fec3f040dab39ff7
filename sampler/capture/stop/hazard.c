#include "sampler/capture/stop/hazard.h"

#include "sampler/capture/stop/origin.h"
#include "sampler/linux/clock.h"
#include "sampler/linux/memory.h"

#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

/* Up to PIPE_BUF a pipe write is all or nothing. A socket takes about this much in one piece. */
enum {
    WHOLE_SOCKET_WRITE = 16 << 10
};

/* A writer at risk blocks whenever its reader is behind, so it shows itself within this time. */
#define WATCH_NS (2 * NS_PER_MS)
#define WATCH_STEP_NS (30 * NS_PER_US)

/* How long the `io` counters' evidence of large writes holds. */
#define LARGE_WRITER_NS (2 * NS_PER_SECOND)

/* A read that was issued again is left this long per byte to finish: 250 MB/s. */
enum {
    REISSUE_NS_PER_BYTE = 4,
    MAX_REISSUE_DOUBLINGS = 8
};

/* A child is this young while it is about to exec, which loses setuid privilege if it is traced,
 * or to be traced by its parent, which fails if we are there first. */
#define ABOUT_TO_EXEC_NS (30 * NS_PER_MS)

/* A program that traces itself, to keep debuggers out, does so as it starts. */
#define STARTING_NS NS_PER_SECOND

typedef struct {
    bool for_good;
    bool watched;
    bool is_acquainted;
    int64_t until_ns;
    unsigned reissues;
    uint64_t written;
    uint64_t writes;
} Hazard;

/* The mappings that origin.c was last told of. */
typedef struct {
    int pid;
    Mappings *mappings;
} Told;

static void told_clear(Told *told)
{
    origin_note_mappings(told->pid, NULL);
    mappings_unref(told->mappings);
}

DEFINE_STATE(Told, told_of, Process, until_exec, told_clear)
DEFINE_STATE(Hazard, hazard_of, Thread, until_exec, NULL)
DEFINE_STATE(ProcFile, io_file_of, Thread, while_recent, proc_file_close)

static bool has_unknown_calls(const Thread *thread)
{
    return NUMBERING_32 == NUMBERING_COUNT && thread->process->mappings->is_32_bit;
}

bool hazard_is_known(const Thread *thread)
{
    return hazard_of(thread)->for_good || has_unknown_calls(thread);
}

static bool can_be_cut(const Call *call, const Descriptor *descriptor, uint64_t size)
{
    if (!descriptor_is_stream(descriptor))
        return false;
    if (call_role(call) == CALL_READ || call->syscall->flags & CALL_BATCH)
        return size > 1;
    return size > (descriptor->type == DESCRIPTOR_SOCKET ? WHOLE_SOCKET_WRITE : PIPE_BUF);
}

/* A JIT's mappings keep changing, with the same files. */
static void tell_origin(const Process *process)
{
    Told *told = TRAP_KNOWS_CALL ? NULL : told_of(process);
    if (!told || !process->mappings || told->mappings == process->mappings)
        return;
    if (!told->mappings || !mappings_have_same_files(told->mappings, process->mappings))
        origin_note_mappings(process->pid, process->mappings);
    mappings_unref(told->mappings);
    *told = (Told){process->pid, mappings_ref(process->mappings)};
}

static void note_call(Thread *thread, const Call *call, bool is_32_bit)
{
    tell_origin(thread->process);
    hazard_of(thread)->for_good = hazard_of(thread)->for_good || call_can_end_early(call) ||
                                  origin_would_be_unknown(thread->task, call);
    if (hazard_of(thread)->for_good || !call_moves_everything(call))
        return;
    uint64_t size = call_transfer_size(thread->task, call, is_32_bit);
    g_auto(Descriptor) descriptor = descriptor_read(thread->task, call_written_descriptor(call));
    hazard_of(thread)->for_good = can_be_cut(call, &descriptor, size);
}

void hazard_note_blocked(Thread *thread, const Snapshot *snapshot)
{
    note_call(thread, &snapshot->call, snapshot->is_32_bit);
    if (!hazard_of(thread)->for_good && call_role(&snapshot->call) == CALL_READ &&
        snapshot->descriptors && snapshot->descriptors->len)
        hazard_of(thread)->for_good =
            descriptor_least_read(thread->task,
                                  &g_array_index(snapshot->descriptors, Descriptor, 0),
                                  &(bool){false}) > 1;
}

static void note_transfer(Thread *thread, const StopEffect *stop)
{
    if (stop->size <= PIPE_BUF)
        return;
    g_auto(Descriptor) descriptor =
        descriptor_read(thread->task, call_written_descriptor(&stop->call));
    if (!can_be_cut(&stop->call, &descriptor, stop->size))
        return;
    descriptor_read_mode(thread->task, &descriptor);
    hazard_of(thread)->for_good |= descriptor.blocking;
}

static void note_exec(Target *target, const Thread *thread)
{
    char path[PROC_PATH_MAX];
    struct stat program;
    procfs_path(path, thread->task, "exe");
    /* Had it gained privilege, we could not look at it. */
    if (geteuid() != 0 && stat(path, &program) == 0 &&
        ((program.st_mode & S_ISUID && program.st_uid != geteuid()) ||
         (program.st_mode & S_ISGID && program.st_gid != getegid())))
        batch_notice(target->batch, (Notice){NOTICE_PRIVILEGE_LOST, .id = thread->task.pid});
}

void hazard_note_stop(Target *target, Thread *thread, const StopEffect *stop)
{
    Hazard *hazard = hazard_of(thread);
    if (stop->effect == EFFECT_REISSUED) {
        /* Every second time twice as long, every fourth four times: even a slow read ends. */
        hazard->reissues++;
        int doublings = MIN(__builtin_ctz(hazard->reissues), MAX_REISSUE_DOUBLINGS);
        int64_t size = (int64_t)MIN(stop->size, INT_MAX);
        hazard->until_ns = clock_now() + (size * REISSUE_NS_PER_BYTE << doublings);
    } else if (stop->effect == EFFECT_FAILED || stop->effect == EFFECT_SHORT) {
        hazard->for_good = true;
        batch_notice(target->batch,
                     (Notice){stop->effect == EFFECT_SHORT ? NOTICE_CUT : NOTICE_INTERRUPTED,
                              thread->task.tid, stop->call.number, thread->stat.name,
                              .call = stop->call.syscall->name});
    } else if (stop->effect == EFFECT_FINISHED || call_can_end_early(&stop->call)) {
        hazard->for_good = true;
    } else if (call_moves_everything(&stop->call)) {
        note_transfer(thread, stop);
    } else if (stop->began_program) {
        note_exec(target, thread);
    }
}

/* Whether its writes since the last look, or else since it began, were large on average. */
static bool writes_much(Thread *thread)
{
    char text[256];
    Hazard *hazard = hazard_of(thread);
    if (!procfs_read(thread->task, "io", io_file_of(thread), text, sizeof text))
        return false;
    uint64_t written = procfs_field(text, "wchar:", 10, 0);
    uint64_t writes = procfs_field(text, "syscw:", 10, 0);
    bool large =
        writes > hazard->writes && written - hazard->written > (writes - hazard->writes) * PIPE_BUF;
    hazard->written = written;
    hazard->writes = writes;
    return large;
}

typedef struct {
    bool pipe;
    bool socket;
    bool harmless; /* a file or a socket that does not block, which may be what it writes to */
} Outlets;

/* Standard error is left out: nearly every process has a pipe or socket there, and its lines are
 * short. */
static Outlets find_outlets(const Thread *thread)
{
    DescriptorTable *table = &thread->process->descriptors;
    descriptor_table_update(table, thread->task);
    Outlets outlets = {table->partial, table->partial, false};
    for (guint i = 0; i < table->descriptors->len; i++) {
        const Descriptor *each = &g_array_index(table->descriptors, Descriptor, i);
        if (!each->writing || each->fd == STDERR_FILENO)
            continue;
        outlets.harmless |=
            each->type == DESCRIPTOR_FILE || (each->type == DESCRIPTOR_SOCKET && !each->blocking);
        outlets.pipe |= each->blocking && each->type == DESCRIPTOR_PIPE;
        outlets.socket |= each->blocking && each->type == DESCRIPTOR_SOCKET;
    }
    return outlets;
}

static void watch(Target *target, Thread *thread)
{
    bool is_32_bit = thread->process->mappings && thread->process->mappings->is_32_bit;
    int64_t deadline_ns = clock_now() + WATCH_NS;
    ProcSyscall raw;
    hazard_of(thread)->watched = true;
    while (!hazard_of(thread)->for_good && clock_now() < deadline_ns &&
           procfs_read_syscall(thread->task, NULL, &raw)) {
        if (!raw.running) {
            Call call = call_decode(&raw, is_32_bit, memory_reader(&thread->task));
            note_call(thread, &call, is_32_bit);
        }
        /* Sleeping lets it run, if it shares our core. */
        struct timespec step = clock_timespec(WATCH_STEP_NS);
        nanosleep(&step, NULL);
        freezer_collect(target->freezer);
    }
}

static int64_t age_of(const Thread *thread)
{
    return clock_read(CLOCK_BOOTTIME) - thread->process->started_ns;
}

static bool is_about_to_exec(const Target *target, const Thread *thread)
{
    return thread->stat.flags & TASK_FORKED_WITHOUT_EXEC && thread->task.tid == thread->task.pid &&
           target->options.children && age_of(thread) < ABOUT_TO_EXEC_NS;
}

/* A thread has one tracer at most. LeakSanitizer traces all of its process's threads at exit, with
 * no sign beforehand, and reports false leaks for one that it cannot have. */
static bool may_trace_itself(Target *target, Thread *thread)
{
    const Process *process = thread->process;
    if (process->mappings->checks_leaks) {
        batch_notice(target->batch, (Notice){.kind = NOTICE_LEAK_CHECK});
        return true;
    }
    if (age_of(thread) >= STARTING_NS)
        return false;
    /* The mappings may be those of the program that it has just replaced. */
    return process->mappings->calls_ptrace || !thread_read_stat(target, thread) || process->execed;
}

/* One that is still in its first turn on a CPU has never blocked, and may not last for a watch. */
static void watch_if_new(Target *target, Thread *thread)
{
    Hazard *hazard = hazard_of(thread);
    if (hazard->is_acquainted || !thread->was_running ||
        (target->has_schedstat && thread->counters.arrivals <= 1))
        return;
    hazard->is_acquainted = true;
    if (origin_may_be_hidden(thread->task))
        watch(target, thread);
}

bool hazard_forbids_stop(Target *target, Thread *thread)
{
    Hazard *hazard = hazard_of(thread);
    if (hazard_is_known(thread) || is_about_to_exec(target, thread) ||
        may_trace_itself(target, thread))
        return true;
    tell_origin(thread->process);
    watch_if_new(target, thread);
    bool large = writes_much(thread);
    /* `io` does not count send(), but a thread that sends much spends its time in the kernel. */
    bool may_send = !hazard->watched && thread->stat.system_ns > thread->stat.user_ns / 3;
    if (large || may_send) {
        Outlets outlets = find_outlets(thread);
        bool at_risk = outlets.socket || (large && outlets.pipe);
        if (at_risk && large && !outlets.harmless)
            hazard->until_ns = MAX(hazard->until_ns, target->now_ns + LARGE_WRITER_NS);
        else if (at_risk && !hazard->watched)
            watch(target, thread);
    }
    return hazard->for_good || target->now_ns < hazard->until_ns;
}
