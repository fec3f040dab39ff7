#include "sampler/freezer.h"

#include "sampler/clock.h"
#include "sampler/guard.h"

#include <errno.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

/* A thread that entered state D just as it was interrupted stops only when it leaves it. Waiting
 * lets us repair its call; this long after, letting go matters more. */
#define MAX_TRACED_NS (200 * NS_PER_MS)

/* Were we to sleep, the stopped thread would also wait for our core to wake. */
#define SPIN_NS (80 * NS_PER_US)

typedef struct {
    Stop stop;
    int64_t interrupted_ns;
    int signal; /* that it was about to receive */
    bool stopped;
    bool awaited;
} Tracee;

struct Freezer {
    StopHandlers handlers;
    void *data;
    int own_child;
    GArray *tracees;
    int64_t spin_until_ns;
    bool holding;
    bool lost_track;
    bool woken;
};

typedef enum {
    TRACEE_RUNNING,
    TRACEE_STOPPED,
    TRACEE_ENDED
} TraceeState;

Freezer *freezer_new(const StopHandlers *handlers, void *data, int own_child)
{
    Freezer *freezer = g_new0(Freezer, 1);
    freezer->handlers = *handlers;
    freezer->data = data;
    freezer->own_child = own_child;
    freezer->tracees = g_array_new(false, false, sizeof(Tracee));
    return freezer;
}

void freezer_free(Freezer *freezer)
{
    g_array_unref(freezer->tracees);
    g_free(freezer);
}

void freezer_reset(Freezer *freezer)
{
    g_array_set_size(freezer->tracees, 0);
    freezer->holding = freezer->lost_track = freezer->woken = false;
}

static Tracee *tracee_at(const Freezer *freezer, guint index)
{
    return &g_array_index(freezer->tracees, Tracee, index);
}

bool freezer_interrupt(Freezer *freezer, Task task, bool is_prompt)
{
    for (guint i = 0; i < freezer->tracees->len; i++) {
        if (tracee_at(freezer, i)->stop.task.tid == task.tid)
            return tracee_at(freezer, i)->awaited = true;
    }
    if (!guard_enter(GUARD_TRACE, task.pid, task.pid))
        return false;
    long failed = ptrace(PTRACE_SEIZE, task.tid, NULL, NULL);
    guard_leave();
    if (failed)
        return false;
    Tracee tracee = {.stop.task = task, .interrupted_ns = clock_now(), .awaited = true};
    freezer->spin_until_ns = is_prompt ? tracee.interrupted_ns + SPIN_NS : 0;
    /* It fails only if the thread has exited, or has taken its leader's id by exec. */
    freezer->lost_track |= ptrace(PTRACE_INTERRUPT, task.tid, NULL, NULL) != 0;
    g_array_append_val(freezer->tracees, tracee);
    return true;
}

static TraceeState poll_tracee(Freezer *freezer, Tracee *tracee)
{
    int tid = tracee->stop.task.tid;
    siginfo_t info = {0};
    if (waitid(P_PID, tid, &info, WEXITED | WSTOPPED | WNOHANG | WNOWAIT | __WALL) != 0) {
        freezer->lost_track = true;
        return TRACEE_ENDED;
    }
    if (!info.si_pid)
        return TRACEE_RUNNING;
    if (info.si_code != CLD_TRAPPED) {
        /* Its parent, or a sibling in exec, waits until its tracer has seen it go. */
        if (tid != freezer->own_child)
            waitid(P_PID, tid, &info, WEXITED | WNOHANG | __WALL);
        return TRACEE_ENDED;
    }
    struct user_regs_struct registers;
    if (ptrace(PTRACE_GETREGS, tid, NULL, &registers) != 0)
        return TRACEE_RUNNING; /* killed meanwhile: its end comes next */
    int signal = info.si_status & 0xff;
    bool is_our_trap = info.si_status >> 8 == PTRACE_EVENT_STOP;
    bool is_job_control =
        signal == SIGSTOP || signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU;
    tracee->signal = is_our_trap ? 0 : signal;
    tracee->stop.registers = registers_from_ptrace(&registers);
    tracee->stop.effect = repair_stop(tracee->stop.task, &registers, is_job_control);
    return TRACEE_STOPPED;
}

static void release(Freezer *freezer, guint index)
{
    Tracee tracee = *tracee_at(freezer, index);
    g_array_remove_index_fast(freezer->tracees, index);
    if (tracee.awaited) {
        tracee.stop.held_ns = clock_now() - tracee.interrupted_ns;
        freezer->handlers.while_stopped(&tracee.stop, freezer->data);
    }
    tracee.stop.held_ns = clock_now() - tracee.interrupted_ns;
    if (ptrace(PTRACE_DETACH, tracee.stop.task.tid, NULL, GINT_TO_POINTER(tracee.signal)) != 0)
        freezer->lost_track = true;
    freezer->handlers.after_release(&tracee.stop, freezer->data);
}

/* How many are still awaited. */
static unsigned collect(Freezer *freezer)
{
    unsigned awaited = 0;
    for (guint i = freezer->tracees->len; i-- > 0;) {
        Tracee *tracee = tracee_at(freezer, i);
        TraceeState state = tracee->stopped ? TRACEE_STOPPED : poll_tracee(freezer, tracee);
        tracee->stopped = state == TRACEE_STOPPED;
        if (state == TRACEE_ENDED)
            g_array_remove_index_fast(freezer->tracees, i);
        else if (state == TRACEE_RUNNING)
            awaited += tracee->awaited;
        else if (!freezer->holding)
            release(freezer, i);
    }
    return awaited;
}

void freezer_collect(Freezer *freezer)
{
    if (!freezer->holding)
        collect(freezer);
}

/* False once the deadline has passed. */
static bool await_signal(Freezer *freezer, int64_t deadline_ns)
{
    int64_t left_ns = deadline_ns - clock_now();
    if (left_ns <= 0)
        return false;
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, FREEZER_WAKE_SIGNAL);
    if (freezer->tracees->len)
        sigaddset(&signals, SIGCHLD);
    struct timespec timeout = clock_timespec(left_ns);
    freezer->woken |= sigtimedwait(&signals, NULL, &timeout) == FREEZER_WAKE_SIGNAL;
    return true;
}

bool freezer_wait(Freezer *freezer, int64_t deadline_ns)
{
    while (collect(freezer)) {
        if (clock_now() < freezer->spin_until_ns)
            continue;
        if (freezer->lost_track || !await_signal(freezer, deadline_ns))
            return false;
    }
    return true;
}

void freezer_wait_briefly(Freezer *freezer)
{
    if (freezer->tracees->len)
        freezer_wait(freezer, tracee_at(freezer, freezer->tracees->len - 1)->interrupted_ns +
                                  FREEZER_BRIEF_NS);
}

void freezer_wait_for_prompt(Freezer *freezer)
{
    freezer_wait(freezer, freezer->spin_until_ns);
}

void freezer_hold(Freezer *freezer)
{
    freezer->holding = true;
}

void freezer_release(Freezer *freezer)
{
    freezer->holding = false;
    collect(freezer);
}

bool freezer_sleep(Freezer *freezer, int64_t until_ns)
{
    for (;;) {
        collect(freezer);
        if (freezer->woken || freezer_must_retire(freezer)) {
            freezer->woken = false;
            return false;
        }
        int64_t now_ns = clock_now();
        if (now_ns >= until_ns)
            return true;
        await_signal(freezer,
                     freezer->tracees->len ? MIN(until_ns, now_ns + MAX_TRACED_NS) : until_ns);
    }
}

void freezer_review(Freezer *freezer, bool (*give_up)(Task task, void *data))
{
    for (guint i = 0; i < freezer->tracees->len; i++) {
        Tracee *tracee = tracee_at(freezer, i);
        if (tracee->awaited && !tracee->stopped && give_up(tracee->stop.task, freezer->data))
            tracee->awaited = false;
    }
}

bool freezer_must_retire(const Freezer *freezer)
{
    for (guint i = 0; i < freezer->tracees->len; i++) {
        if (clock_now() - tracee_at(freezer, i)->interrupted_ns > MAX_TRACED_NS)
            return true;
    }
    return freezer->lost_track;
}
