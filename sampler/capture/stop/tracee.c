#include "sampler/capture/stop/tracee.h"

#include "sampler/linux/clock.h"
#include "sampler/linux/errand.h"

#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

/* A thread that entered state D just as it was interrupted stops only when it leaves it. Waiting
 * lets us repair its call; when sampling has ended and this long has passed, leaving matters more.
 */
#define MAX_AWAITED_NS (200 * NS_PER_MS)

/* Exec says nothing to the tracer, so a silent thread is checked: at first often, then seldom. */
#define FIRST_CHECK_NS (4 * NS_PER_MS)
#define LAST_CHECK_NS (200 * NS_PER_MS)

typedef enum {
    EVENT_NONE,
    EVENT_GONE,
    EVENT_TRAP, /* our interrupt, or word of a SIGCONT */
    EVENT_JOB_CONTROL,
    EVENT_SIGNAL,
    EVENT_CALL, /* its entry, or its exit */
} Event;

typedef enum {
    STAGE_COMING,
    STAGE_HELD,
    STAGE_BEFORE_PIECE,
    STAGE_IN_PIECE,
    STAGE_BEFORE_SIGPIPE,
    STAGE_DYING, /* it was killed while it was stopped, and has yet to be reaped */
    STAGE_DONE,
} Stage;

struct Tracee {
    Stop *stop;
    Task task; /* which exec can change */
    int own_child;
    Stage stage;
    int signal; /* that it was about to receive */
    int64_t stopped_ns;
    int64_t check_ns;
    Remainder *remainder;
};

Tracee *tracee_new(Task task, int own_child)
{
    Tracee *tracee = g_new0(Tracee, 1);
    *tracee = (Tracee){g_atomic_rc_box_new0(Stop), task, own_child, .stage = STAGE_COMING};
    tracee->stop->task = task;
    tracee->stop->interrupted_ns = clock_now();
    tracee->check_ns = tracee->stop->interrupted_ns + FIRST_CHECK_NS;
    return tracee;
}

void tracee_free(Tracee *tracee)
{
    g_clear_pointer(&tracee->remainder, remainder_free);
    g_atomic_rc_box_release(tracee->stop);
    g_free(tracee);
}

Stop *tracee_stop(const Tracee *tracee)
{
    return tracee->stop;
}

int64_t tracee_stopped_ns(const Tracee *tracee)
{
    return tracee->stopped_ns;
}

int64_t tracee_check_ns(const Tracee *tracee)
{
    return tracee->check_ns;
}

static bool is_ours(Task task)
{
    ProcStatus status;
    return procfs_read_status(task, NULL, &status) && status.tracer == gettid();
}

/* A thread that calls exec takes its leader's id, the leader vanishes, and an interrupt that was
 * asked for meanwhile can be lost. */
static Event find_again(Tracee *tracee)
{
    bool is_coming = tracee->stage == STAGE_COMING;
    int64_t now_ns = clock_now();
    tracee->check_ns =
        now_ns + CLAMP(now_ns - tracee->stop->interrupted_ns, FIRST_CHECK_NS, LAST_CHECK_NS);
    if (!is_ours(tracee->task)) {
        tracee->task.tid = tracee->task.pid;
        if (!is_coming || !is_ours(tracee->task))
            return EVENT_GONE;
    }
    if (is_coming)
        ptrace(PTRACE_INTERRUPT, tracee->task.tid, NULL, NULL);
    return EVENT_NONE;
}

static Event read_event(Tracee *tracee)
{
    int tid = tracee->task.tid;
    siginfo_t info = {0};
    bool failed = waitid(P_PID, tid, &info, WEXITED | WNOHANG | WNOWAIT | __WALL) != 0;
    if (!info.si_pid)
        return failed || clock_now() >= tracee->check_ns ? find_again(tracee) : EVENT_NONE;
    if (info.si_code != CLD_TRAPPED) {
        /* Its parent, or a sibling in exec, waits until its tracer has seen it go. */
        if (tid != tracee->own_child)
            waitid(P_PID, tid, &info, WEXITED | WNOHANG | __WALL);
        return EVENT_GONE;
    }
    int signal = info.si_status & 0xff;
    tracee->signal = 0;
    if (info.si_status >> 8 == PTRACE_EVENT_STOP)
        return signal == SIGTRAP ? EVENT_TRAP : EVENT_JOB_CONTROL;
    if (signal == (SIGTRAP | 0x80))
        return EVENT_CALL;
    tracee->signal = signal;
    return EVENT_SIGNAL;
}

static void detach(Tracee *tracee)
{
    long failed = ptrace(PTRACE_DETACH, tracee->task.tid, NULL, GINT_TO_POINTER(tracee->signal));
    tracee->stage = failed ? STAGE_DYING : STAGE_DONE;
    tracee->stop->state = STOP_OVER;
}

static void resume(Tracee *tracee, Stage stage)
{
    ptrace(PTRACE_SYSCALL, tracee->task.tid, NULL, NULL);
    tracee->stage = stage;
}

/* A thread that is slow to stop is queued or throttled meanwhile, which is not our doing. */
static void hold(Tracee *tracee, Event event, int64_t late_ns)
{
    Stop *stop = tracee->stop;
    int64_t now_ns = clock_now();
    if (!trap_read(tracee->task.tid, &stop->trap))
        return; /* killed meanwhile: its end comes next */
    stop->was_prompt = now_ns - stop->interrupted_ns < STOP_BRIEF_NS;
    tracee->stopped_ns =
        stop->was_prompt ? stop->interrupted_ns : MAX(stop->interrupted_ns, now_ns - late_ns);
    stop->held_ns = now_ns - tracee->stopped_ns;
    errand_set_vital(true);
    if (event != EVENT_JOB_CONTROL)
        stop->effect = repair_stop(tracee->task, &stop->trap, tracee->signal, &tracee->remainder);
    errand_set_vital(false);
    tracee->stage = STAGE_HELD;
    stop->state = STOP_HELD;
}

void tracee_release(Tracee *tracee)
{
    Stop *stop = tracee->stop;
    bool goes_on = tracee->remainder && remainder_issue(tracee->remainder);
    if (tracee->remainder && !goes_on)
        stop->effect.effect = EFFECT_SHORT;
    stop->held_ns = clock_now() - tracee->stopped_ns;
    if (!goes_on) {
        detach(tracee);
        return;
    }
    stop->state = STOP_FINISHING;
    resume(tracee, STAGE_BEFORE_PIECE);
}

static void leave_piece(Tracee *tracee, bool giving_up)
{
    Trap trap;
    if (!trap_read(tracee->task.tid, &trap))
        return;
    RemainderState state = remainder_advance(tracee->remainder, trap.result);
    if (state == REMAINDER_GOES_ON && giving_up)
        remainder_end(tracee->remainder);
    if (state == REMAINDER_GOES_ON && !giving_up)
        resume(tracee, STAGE_BEFORE_PIECE);
    else if (state == REMAINDER_RAISED_SIGPIPE)
        resume(tracee, STAGE_BEFORE_SIGPIPE);
    else
        detach(tracee);
}

/* An ignored signal wakes only a thread that is traced, so it is dropped, and the call goes on. */
static void lead_remainder(Tracee *tracee, Event event, bool giving_up)
{
    if (tracee->stage == STAGE_IN_PIECE) {
        leave_piece(tracee, giving_up);
    } else if (event == EVENT_TRAP) {
        resume(tracee, tracee->stage);
    } else if (tracee->stage == STAGE_BEFORE_SIGPIPE) {
        tracee->signal = tracee->signal == SIGPIPE ? 0 : tracee->signal;
        detach(tracee);
    } else if (event == EVENT_CALL) {
        resume(tracee, STAGE_IN_PIECE);
    } else if (event == EVENT_SIGNAL && procfs_ignores_signal(tracee->task, tracee->signal)) {
        resume(tracee, STAGE_BEFORE_PIECE);
    } else {
        remainder_end(tracee->remainder);
        detach(tracee);
    }
}

bool tracee_poll(Tracee *tracee, int64_t late_ns, bool giving_up)
{
    Stop *stop = tracee->stop;
    StopState before = stop->state;
    Event event = tracee_is_running(tracee) ? read_event(tracee) : EVENT_NONE;
    if (event == EVENT_GONE) {
        stop->state = tracee->stage == STAGE_COMING ? STOP_LOST : STOP_OVER;
        tracee->stage = STAGE_DONE;
    } else if (event && tracee->stage == STAGE_COMING) {
        hold(tracee, event, late_ns);
    } else if (event && tracee->stage == STAGE_DYING) {
        detach(tracee); /* its id has passed to a thread that called exec */
    } else if (event) {
        lead_remainder(tracee, event, giving_up);
    } else if (giving_up && tracee->stage == STAGE_IN_PIECE) {
        ptrace(PTRACE_INTERRUPT, tracee->task.tid, NULL, NULL);
    }
    return stop->state != before;
}

bool tracee_is_running(const Tracee *tracee)
{
    return tracee->stage != STAGE_HELD && tracee->stage != STAGE_DONE;
}

bool tracee_is_done(const Tracee *tracee)
{
    return tracee->stage == STAGE_DONE;
}

bool tracee_needs_tracer(const Tracee *tracee)
{
    ProcStat stat;
    if (tracee->stage != STAGE_COMING)
        return tracee->stage < STAGE_DYING;
    return clock_now() - tracee->stop->interrupted_ns < MAX_AWAITED_NS ||
           (procfs_read_stat(tracee->task, NULL, &stat) && stat.state == 'R');
}
