#include "cli/signals.h"

#include "cli/front.h"
#include "cli/output.h"
#include "sampler/capture/stop/tracer.h"
#include "sampler/linux/clock.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

/* A service manager signals the front, and then every other process. One that gets to the witness
 * this much later still counts as the group's. */
#define GRACE_NS (10 * NS_PER_MS)

/* Two signals of a kind, this close together and by different ways, are one. */
#define SAME_NS (50 * NS_PER_MS)

/* A container ends with its first process, so the front waits this long for remainders. */
#define LAST_REMAINDERS_NS NS_PER_SECOND

static SignalOptions options;
static int arrivals[2] = {-1, -1};
static atomic_bool is_front_gone;
static atomic_bool has_command_ended;
static atomic_int front_stopped_by; /* at our word */
static _Atomic int64_t front_continued_ns;
static atomic_bool have_stopped_command;
static volatile sig_atomic_t sent_to_sampler;

static bool is_ignored(int number)
{
    struct sigaction action;
    return sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

static bool is_stop(int number)
{
    return number == SIGTSTP || number == SIGTTIN || number == SIGTTOU;
}

static bool has_command(void)
{
    return options.command && !has_command_ended;
}

/* SIGINT and SIGUSR2 are for us. SIGUSR1 is, unless it can only be meant for the command. */
static bool is_ours(int number, bool is_groups)
{
    ProcSignals signals;
    int pid = options.command;
    if (number != SIGUSR1 || options.is_switchable)
        return number == SIGINT || number == SIGUSR2 || number == SIGUSR1;
    return !is_groups && procfs_read_signals((Task){pid, pid}, &signals) &&
           !((signals.caught | signals.blocked) & PROC_SIGNAL_BIT(SIGUSR1));
}

/* A tool that finds processes by their file signals both the front and the sampler. */
static void tell_main_thread(int number, bool is_relayed)
{
    static int64_t told_ns[2][NSIG];
    int64_t now_ns = clock_now();
    if (now_ns - told_ns[!is_relayed][number] < SAME_NS)
        return;
    told_ns[is_relayed][number] = now_ns;
    if (write(arrivals[1], &number, sizeof number) < 0)
        return; /* thousands are unread already */
}

static void pass_on(const FrontSignal *arrived, bool is_groups)
{
    int number = arrived->number;
    bool ends_sampling = number == SIGTERM || (number == SIGHUP && !is_ignored(SIGHUP));
    bool is_kept = is_ours(number, is_groups);
    if (is_kept || ends_sampling)
        tell_main_thread(number, true);
    if (is_groups && front_was_left_by(options.command)) {
        killpg(options.command, number);
        return;
    }
    /* A stop of ours may have come after the group's SIGCONT. */
    bool undoes_stop = number == SIGCONT && atomic_exchange(&have_stopped_command, false);
    if (is_kept || (is_groups && !undoes_stop))
        return;
    have_stopped_command |= is_stop(number);
    if (arrived->code == SI_QUEUE)
        sigqueue(options.command, number, arrived->value);
    else
        kill(options.command, number);
}

static void act_on(int number)
{
    static const int always[] = {SIGINT, SIGTERM, SIGUSR1, SIGUSR2, SIGQUIT};
    static const int harmless[] = {SIGCHLD, SIGURG, SIGPIPE, SIGXFSZ};
    bool is_taken = !is_ignored(number) && (number == SIGHUP || is_stop(number));
    bool is_fatal = !is_ignored(number);
    for (size_t i = 0; i < G_N_ELEMENTS(always); i++)
        is_taken |= number == always[i];
    for (size_t i = 0; i < G_N_ELEMENTS(harmless); i++)
        is_fatal &= number != harmless[i];
    if (is_taken) {
        tell_main_thread(number, true);
    } else if (number == SIGWINCH || number == SIGCONT) {
        kill(getpid(), number); /* for the live view, which polls for them */
    } else if (is_fatal) {
        if (options.before_dying)
            options.before_dying();
        front_die(number);
    }
}

static void note_own_signal(int number)
{
    sent_to_sampler = number;
}

typedef struct {
    FrontSignal signal;
    int64_t due_ns;
} Delayed;

/* Gathers signals until the first has waited `grace_ns`. False once the front has gone. */
static bool gather(GArray *gathered, int64_t grace_ns, const sigset_t *mask)
{
    for (;;) {
        int64_t left_ns =
            gathered->len ? g_array_index(gathered, Delayed, 0).due_ns - clock_now() : 1;
        if (left_ns <= 0)
            return true;
        struct timespec left = clock_timespec(left_ns);
        FrontSignal arrived;
        int ready =
            ppoll(&(struct pollfd){front_fd(), POLLIN, 0}, 1, gathered->len ? &left : NULL, mask);
        /* A command's parent is the sampler. */
        if (ready < 0 && sent_to_sampler)
            tell_main_thread(sent_to_sampler, false);
        sent_to_sampler = 0;
        if (ready <= 0)
            continue;
        if (read(front_fd(), &arrived, sizeof arrived) != sizeof arrived)
            return false;
        if (arrived.number) {
            g_array_append_vals(gathered, &(Delayed){arrived, clock_now() + grace_ns}, 1);
        } else {
            front_continued_ns = clock_now();
            front_stopped_by = 0;
        }
    }
}

/* Remainders can block for hours. SIGTERM ends them with a short count, before SIGKILL can come. */
static _Noreturn void outlive_front(void)
{
    sigset_t term;
    sigemptyset(&term);
    sigaddset(&term, SIGTERM);
    is_front_gone = true;
    tracer_close(false);
    front_release_streams();
    while (!tracer_await_end(NS_PER_SECOND / 4)) {
        if (sigtimedwait(&term, NULL, &(struct timespec){0}) > 0)
            tracer_close(true);
    }
    _exit(EXIT_SUCCESS);
}

/* A stop and a SIGCONT cancel each other while they are pending, so the witness may show either. */
static int family_of(int number)
{
    return is_stop(number) ? SIGCONT : number;
}

/* Real-time signals are queued, so each that the group got accounts for just one of the front's. */
static bool was_sent_to_group(int number)
{
    static int64_t seen_ns[NSIG];
    static unsigned unmatched[NSIG];
    SignalCounts seen = front_take_group_signals();
    int64_t now_ns = clock_now();
    for (int each = 1; each < NSIG; each++) {
        unmatched[each] = (now_ns - seen_ns[each] < SAME_NS ? unmatched[each] : 0) + seen.of[each];
        if (seen.of[each])
            seen_ns[family_of(each)] = now_ns;
    }
    if (number < SIGRTMIN)
        return now_ns - seen_ns[family_of(number)] < SAME_NS;
    if (!unmatched[number])
        return false;
    unmatched[number]--;
    seen_ns[number] = now_ns;
    return true;
}

static void *take_signals(void *unused)
{
    static const int own[] = {SIGINT, SIGTERM, SIGUSR1, SIGUSR2};
    g_autoptr(GArray) gathered = g_array_new(false, false, sizeof(Delayed));
    sigset_t mask;
    pthread_sigmask(SIG_BLOCK, NULL, &mask);
    for (size_t i = 0; i < G_N_ELEMENTS(own); i++) {
        sigaction(own[i], &(struct sigaction){.sa_handler = note_own_signal}, NULL);
        sigdelset(&mask, own[i]);
    }
    while (gather(gathered, options.command ? GRACE_NS : 0, &mask)) {
        FrontSignal arrived = g_array_index(gathered, Delayed, 0).signal;
        g_array_remove_index(gathered, 0);
        if (has_command())
            pass_on(&arrived, was_sent_to_group(arrived.number));
        else
            act_on(arrived.number);
    }
    outlive_front();
    return unused;
}

int signals_begin(const SignalOptions *given)
{
    options = *given;
    if (pipe2(arrivals, O_CLOEXEC | O_NONBLOCK) != 0)
        arrivals[0] = -1;
    g_thread_unref(g_thread_new("sp-signals", take_signals, NULL));
    return arrivals[0];
}

void signals_forget_command(void)
{
    has_command_ended = true;
}

int signals_read(int fd)
{
    int number;
    return read(fd, &number, sizeof number) == sizeof number ? number : 0;
}

static void ask_front_to_stop(int number)
{
    front_stopped_by = number;
    front_stop(number);
}

void signals_stop_front(int number)
{
    ask_front_to_stop(number);
    while (front_stopped_by)
        g_usleep(GRACE_NS / NS_PER_US);
}

bool signals_follow_job(void)
{
    static int64_t stopped_alone_ns;
    int command_stopped_by = has_command() ? launch_find_stop(options.command) : 0;
    bool is_stopped = front_is_stopped();
    int64_t now_ns = clock_now();
    bool may_need_terminal =
        !command_stopped_by || command_stopped_by == SIGTTIN || command_stopped_by == SIGTTOU;
    if (has_command() && may_need_terminal && !is_stopped && front_pass_terminal(options.command))
        killpg(options.command, SIGCONT);
    else if (command_stopped_by > 0 && !is_stopped && !front_stopped_by &&
             now_ns - front_continued_ns > SAME_NS)
        ask_front_to_stop(command_stopped_by);
    else if (!command_stopped_by && front_stopped_by && !is_front_gone)
        kill(front_pid(), SIGCONT);
    /* SIGSTOP cannot be relayed. If it was the group's, the command soon shows that. */
    bool is_alone = is_stopped && !front_stopped_by && !command_stopped_by && has_command();
    stopped_alone_ns = !is_alone ? 0 : stopped_alone_ns ? stopped_alone_ns : now_ns;
    if (is_alone && now_ns - stopped_alone_ns > SAME_NS) {
        have_stopped_command = true;
        kill(options.command, SIGSTOP);
    }
    return is_front_gone || (is_stopped && front_stopped_by != SIGSTOP);
}

void signals_end(int status)
{
    if (arrivals[1] < 0)
        return;
    if (front_stopped_by && !is_front_gone)
        kill(front_pid(), SIGCONT);
    tracer_close(false);
    if (tracer_await_end(LAST_REMAINDERS_NS))
        return;
    output_message("a call that a stop cut is still blocked. sp-sampler (pid %d) stays until it "
                   "ends, and must not get SIGKILL before then",
                   getpid());
    front_exit(status);
    for (;;)
        pause();
}
