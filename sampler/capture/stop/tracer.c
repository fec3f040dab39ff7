#include "sampler/capture/stop/tracer.h"

#include "sampler/capture/stop/tracee.h"
#include "sampler/linux/clock.h"
#include "sampler/linux/errand.h"
#include "sampler/linux/priority.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <unistd.h>

/* No thread stays held for longer than this without word from the pause thread. */
#define DEADLINE_NS (20 * NS_PER_MS)

/* Were we to sleep, the stopped thread would also wait for our core to wake. */
#define SPIN_NS (80 * NS_PER_US)

/* A seize waits for an exec, which may be waiting for us to reap a thread. A timer that is due
 * before the next tick would cost more. */
#define SEIZE_LIMIT_NS (5 * NS_PER_MS)

#define WAKE_SIGNAL SIGRTMIN
#define UNSTICK_SIGNAL (SIGRTMIN + 1)

typedef struct Request {
    void (*serve)(struct Request *request);
    Task task;
    bool is_prompt;
    int error;
    Stop *stop;
    StopVisitor visit;
    void *data;
    const Ambush *ambush;
} Request;

/* A process has one tracer, since SIGCHLD is the whole process's. */
static struct {
    pthread_t thread;
    int pid;
    int tid;
    GPtrArray *tracees;
    int own_child;
    ProcFile counters;
    int64_t queued_ns; /* at their last reading; -1 if that is of no use now */
    sigjmp_buf unstuck;
    atomic_bool is_seizing;

    _Atomic(Request *) request;
    atomic_bool awaits_signals;
    sem_t asked;
    sem_t answered;
    sem_t news;
    _Atomic int64_t heard_ns;
    atomic_bool is_closed;
    atomic_bool gives_up;
    atomic_bool has_ended;
    GMutex mutex; /* keeps the thread from ending as it is asked for something */
    GCond ended;

    /* The pause thread's. */
    int cpu;
    bool is_joined;
    cpu_set_t own_cpus;
} tracer = {.has_ended = true};

static void leave_seize(int signal)
{
    (void)signal;
    if (tracer.is_seizing && pthread_equal(pthread_self(), tracer.thread))
        siglongjmp(tracer.unstuck, 1);
}

/* Gives errno. After a jump, the interrupt shows whether the seize had just succeeded. */
static int seize(int tid)
{
    if (sigsetjmp(tracer.unstuck, false)) {
        tracer.is_seizing = false;
        return ptrace(PTRACE_INTERRUPT, tid, NULL, NULL) == 0 ? 0 : EAGAIN;
    }
    tracer.is_seizing = true;
    long failed = ptrace(PTRACE_SEIZE, tid, NULL, PTRACE_O_TRACESYSGOOD);
    tracer.is_seizing = false;
    if (failed)
        return errno;
    ptrace(PTRACE_INTERRUPT, tid, NULL, NULL);
    return 0;
}

static void serve_interrupt(Request *request)
{
    int64_t began_ns = clock_now();
    request->error = tracer.is_closed ? EAGAIN : seize(request->task.tid);
    if (request->error)
        return;
    Tracee *tracee = tracee_new(request->task, tracer.own_child);
    g_ptr_array_add(tracer.tracees, tracee);
    request->stop = g_atomic_rc_box_acquire(tracee_stop(tracee));
    while (request->is_prompt && !tracee_poll(tracee, 0, false) && clock_now() < began_ns + SPIN_NS)
        continue;
    if (request->visit && request->stop->state == STOP_HELD) {
        request->visit(request->stop, request->data);
        tracee_release(tracee);
    }
}

static bool is_due(const Request *request)
{
    const Ambush *ambush = request->ambush;
    return !ambush || *ambush->is_called_off || tracer.is_closed || clock_now() >= ambush->at_ns;
}

static void serve_ambush(Request *request)
{
    const Ambush *ambush = request->ambush;
    if (clock_now() >= ambush->at_ns && ambush->is_ready(ambush->data))
        serve_interrupt(request);
}

static void serve_release(Request *request)
{
    for (guint i = tracer.tracees->len; request->stop->state == STOP_HELD && i-- > 0;) {
        if (tracee_stop(tracer.tracees->pdata[i]) == request->stop)
            tracee_release(tracer.tracees->pdata[i]);
    }
}

static void serve_visit(Request *request)
{
    if (request->stop->state == STOP_HELD)
        request->visit(request->stop, request->data);
}

/* Gives when it has to be done again. `late_ns` is how long we waited for a CPU after waking. */
static int64_t tend_tracees(bool polls, int64_t late_ns)
{
    int64_t now_ns = clock_now(), next_ns = INT64_MAX;
    bool has_news = false;
    for (guint i = tracer.tracees->len; i-- > 0;) {
        Tracee *tracee = tracer.tracees->pdata[i];
        Stop *stop = tracee_stop(tracee);
        has_news |= polls && tracee_poll(tracee, late_ns, tracer.gives_up);
        if (stop->state == STOP_HELD) {
            int64_t due_ns = MAX(tracee_stopped_ns(tracee), tracer.heard_ns) + DEADLINE_NS;
            next_ns = MIN(next_ns, due_ns);
            stop->is_overdue = now_ns >= due_ns || tracer.is_closed;
            if (stop->is_overdue)
                tracee_release(tracee);
        }
        if (tracee_is_running(tracee))
            next_ns = MIN(next_ns, tracee_check_ns(tracee));
        if (tracee_is_done(tracee))
            g_ptr_array_remove_index_fast(tracer.tracees, i);
    }
    if (has_news)
        sem_post(&tracer.news);
    return next_ns;
}

static bool any_tracee(bool (*test)(const Tracee *tracee))
{
    for (guint i = 0; i < tracer.tracees->len; i++) {
        if (test(tracer.tracees->pdata[i]))
            return true;
    }
    return false;
}

static bool end_if_closed(void)
{
    if (!tracer.is_closed || any_tracee(tracee_needs_tracer))
        return false;
    g_mutex_lock(&tracer.mutex);
    bool ends = !tracer.request;
    tracer.has_ended = ends;
    g_mutex_unlock(&tracer.mutex);
    g_cond_broadcast(&tracer.ended);
    return ends;
}

static int64_t read_own_queueing(void)
{
    Schedstat own = {0};
    procfs_read_schedstat((Task){tracer.pid, tracer.tid}, &tracer.counters, &own);
    return own.queued_ns;
}

static bool await_semaphore(sem_t *semaphore, int64_t until_ns)
{
    if (until_ns == INT64_MAX)
        return sem_wait(semaphore) == 0;
    struct timespec until = clock_timespec(until_ns);
    return sem_clockwait(semaphore, CLOCK_MONOTONIC, &until) == 0;
}

/* True if a tracee may have something to tell. `late_ns` is how long we then waited for a CPU. */
static bool await_work(int64_t until_ns, int64_t *late_ns)
{
    /* A futex is quicker than a signal, and serves while no SIGCHLD can come. */
    if (!any_tracee(tracee_is_running)) {
        tracer.queued_ns = -1;
        await_semaphore(&tracer.asked, until_ns);
        return false;
    }
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, WAKE_SIGNAL);
    sigaddset(&signals, SIGCHLD);
    tracer.queued_ns = tracer.queued_ns < 0 ? read_own_queueing() : tracer.queued_ns;
    int64_t left_ns = until_ns - clock_now();
    struct timespec timeout = clock_timespec(MAX(left_ns, 0));
    tracer.awaits_signals = true;
    bool is_asked =
        sem_trywait(&tracer.asked) == 0 || sigtimedwait(&signals, NULL, &timeout) == WAKE_SIGNAL;
    tracer.awaits_signals = false;
    if (is_asked && tracer.request)
        return false;
    *late_ns = read_own_queueing() - tracer.queued_ns;
    tracer.queued_ns += *late_ns;
    return true;
}

static void wake_tracer(void)
{
    sem_post(&tracer.asked);
    if (tracer.awaits_signals)
        tgkill(tracer.pid, tracer.tid, WAKE_SIGNAL);
}

static void *run_tracer(void *unused)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, UNSTICK_SIGNAL);
    pthread_sigmask(SIG_UNBLOCK, &signals, NULL);
    pthread_setname_np(pthread_self(), "sp-tracer");
    tracer.tid = gettid();
    priority_hasten();
    errand_insist(DEADLINE_NS / 2);
    for (int64_t next_ns = INT64_MAX, late_ns = 0; !end_if_closed();) {
        bool polls = await_work(next_ns, &late_ns);
        Request *request = tracer.request;
        bool serves = request && is_due(request);
        if (serves)
            request->serve(request);
        next_ns = tend_tracees(polls, late_ns);
        if (serves) {
            tracer.request = NULL;
            sem_post(&tracer.answered);
        } else if (request) {
            next_ns = MIN(next_ns, request->ambush->at_ns);
        }
    }
    g_ptr_array_unref(tracer.tracees);
    return unused;
}

void tracer_start(int own_child)
{
    tracer.own_child = own_child;
    tracer.pid = getpid();
    tracer.cpu = -1;
    tracer.tracees = g_ptr_array_new_with_free_func((GDestroyNotify)tracee_free);
    sem_init(&tracer.asked, false, 0);
    sem_init(&tracer.answered, false, 0);
    sem_init(&tracer.news, false, 0);
    sigaction(UNSTICK_SIGNAL,
              &(struct sigaction){.sa_handler = leave_seize, .sa_flags = SA_NODEFER}, NULL);
    tracer.has_ended = pthread_create(&tracer.thread, NULL, run_tracer, NULL) != 0;
}

/* A hand-over within one core takes 3 us. The scheduler would use the core that the stopped thread
 * has just left, which takes ten times as long to wake, and is then in that thread's way. */
static void share_core(bool pins_caller)
{
    if (tracer.is_joined)
        return;
    int cpu = sched_getcpu();
    cpu_set_t only;
    CPU_ZERO(&only);
    CPU_SET(cpu, &only);
    tracer.is_joined = pins_caller && sched_getaffinity(0, sizeof only, &tracer.own_cpus) == 0;
    if (tracer.is_joined && !CPU_EQUAL(&only, &tracer.own_cpus))
        sched_setaffinity(0, sizeof only, &only);
    if (cpu != tracer.cpu)
        pthread_setaffinity_np(tracer.thread, sizeof only, &only);
    tracer.cpu = cpu;
}

void tracer_part(void)
{
    if (tracer.is_joined && CPU_COUNT(&tracer.own_cpus) > 1)
        sched_setaffinity(0, sizeof tracer.own_cpus, &tracer.own_cpus);
    tracer.is_joined = false;
}

static void ask(Request *request)
{
    g_mutex_lock(&tracer.mutex);
    bool is_there = !tracer.has_ended;
    if (is_there) {
        share_core(request->stop || !request->visit);
        tracer.request = request;
    }
    g_mutex_unlock(&tracer.mutex);
    if (!is_there)
        return;
    /* Only a seize can hang. */
    int64_t begins_ns = MAX(clock_now(), request->ambush ? request->ambush->at_ns : 0);
    int64_t until_ns = request->stop ? INT64_MAX : begins_ns + SEIZE_LIMIT_NS;
    wake_tracer();
    for (; !await_semaphore(&tracer.answered, until_ns); until_ns = clock_now() + SEIZE_LIMIT_NS) {
        if (tracer.is_seizing)
            pthread_kill(tracer.thread, UNSTICK_SIGNAL);
    }
}

Stop *tracer_interrupt(Task task, bool is_prompt, StopVisitor visit, void *data)
{
    Request request = {serve_interrupt, task,           is_prompt,
                       .error = EAGAIN, .visit = visit, .data = data};
    ask(&request);
    errno = request.error;
    return request.stop;
}

Stop *tracer_ambush(const Ambush *ambush)
{
    Request request = {serve_ambush, ambush->task, .ambush = ambush};
    ask(&request);
    return request.stop;
}

void tracer_release(Stop *stop)
{
    if (stop->state == STOP_HELD)
        ask(&(Request){serve_release, .stop = stop});
}

void tracer_visit(Stop *stop, StopVisitor visit, void *data)
{
    ask(&(Request){serve_visit, .stop = stop, .visit = visit, .data = data});
}

void tracer_postpone(void)
{
    tracer.heard_ns = clock_now();
}

void tracer_await(int64_t until_ns)
{
    await_semaphore(&tracer.news, until_ns);
}

void tracer_nudge(void)
{
    sem_post(&tracer.news);
    wake_tracer();
}

void tracer_close(bool gives_up)
{
    g_mutex_lock(&tracer.mutex);
    tracer.gives_up |= gives_up;
    tracer.is_closed = true;
    if (!tracer.has_ended)
        wake_tracer();
    g_mutex_unlock(&tracer.mutex);
}

bool tracer_await_end(int64_t limit_ns)
{
    int64_t until_us = limit_ns < 0 ? G_MAXINT32 * G_TIME_SPAN_SECOND
                                    : g_get_monotonic_time() + limit_ns / NS_PER_US;
    g_mutex_lock(&tracer.mutex);
    while (!tracer.has_ended && g_cond_wait_until(&tracer.ended, &tracer.mutex, until_us))
        continue;
    g_mutex_unlock(&tracer.mutex);
    return tracer.has_ended;
}
