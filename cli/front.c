#include "cli/front.h"

#include "profile/error.h"
#include "sampler/linux/procfs.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct {
    enum {
        ORDER_STOP,
        ORDER_DIE,
        ORDER_EXIT
    } what;
    int number;
} Order;

static char *title;
static size_t title_size;

/* The sampler's. */
static int front;
static int job;
static bool has_job_control;
static int front_link = -1;
static int witness_link = -1;
static GArray *inherited;
static ProcFile front_stat;

char **front_copy_arguments(char **arguments)
{
    const char *last = arguments[g_strv_length(arguments) - 1];
    title = arguments[0];
    title_size = last + strlen(last) - title;
    static char **copy;
    return copy = g_strdupv(arguments);
}

/* So that killall, pkill and pidof find the front alone. */
static void take_title(const char *name)
{
    prctl(PR_SET_NAME, name);
    strncpy(title, name, title_size);
}

static void raise_unblocked(int number)
{
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    signal(number, SIG_DFL);
    raise(number);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    sigprocmask(SIG_BLOCK, &only, NULL);
}

/* Nothing tells a signal for a pid from one for its group. So this process stays in the group, and
 * nobody knows its pid: what it gets, the command has got too. */
static _Noreturn void be_witness(int link)
{
    sigset_t all;
    take_title("sp-witness");
    sigfillset(&all);
    for (char question; read(link, &question, 1) == 1;) {
        SignalCounts seen = {0};
        for (int number; (number = sigtimedwait(&all, NULL, &(struct timespec){0})) > 0;)
            seen.of[number]++;
        send(link, &seen, sizeof seen, 0);
    }
    _exit(EXIT_SUCCESS);
}

static void relay(int signals, int link, int sampler)
{
    struct signalfd_siginfo info;
    if (read(signals, &info, sizeof info) != sizeof info || (int)info.ssi_pid == sampler ||
        (info.ssi_signo == SIGCHLD && info.ssi_code > 0))
        return;
    FrontSignal arrived = {(int)info.ssi_signo, (int)info.ssi_pid, info.ssi_code,
                           .value.sival_ptr = GSIZE_TO_POINTER(info.ssi_ptr)};
    send(link, &arrived, sizeof arrived, 0);
}

static Order await_end(int link, int sampler)
{
    sigset_t all, pending;
    sigfillset(&all);
    struct pollfd events[] = {{link, POLLIN, 0}, {signalfd(-1, &all, SFD_NONBLOCK), POLLIN, 0}};
    for (Order order; poll(events, G_N_ELEMENTS(events), -1) >= 0 || errno == EINTR;) {
        if (!events[0].revents) {
            relay(events[1].fd, link, sampler);
            continue;
        }
        if (read(link, &order, sizeof order) != sizeof order)
            break;
        if (order.what != ORDER_STOP)
            return order;
        /* If the job has been continued since, the order is out of date. */
        if (sigpending(&pending) != 0 || !sigismember(&pending, SIGCONT))
            raise_unblocked(order.number);
        send(link, &(FrontSignal){0}, sizeof(FrontSignal), 0);
    }
    /* Waiting for it also makes its CPU time count as ours. */
    int status = 0;
    waitpid(sampler, &status, 0);
    return WIFSIGNALED(status) ? (Order){ORDER_DIE, WTERMSIG(status)}
                               : (Order){ORDER_EXIT, WEXITSTATUS(status)};
}

static _Noreturn void be_front(int link, int sampler, int witness)
{
    Order end = await_end(link, sampler);
    if (witness > 0 && kill(witness, SIGKILL) == 0)
        waitpid(witness, NULL, 0);
    if (end.what == ORDER_DIE) {
        prctl(PR_SET_DUMPABLE, 0UL); /* its core would replace the sampler's */
        raise_unblocked(end.number);
    }
    _exit(end.what == ORDER_DIE ? 128 + end.number : end.number);
}

/* As fork() does, and gives each side its end of a link. */
static int fork_linked(int *link)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return -1;
    int child = fork();
    *link = ends[child == 0];
    close(ends[child != 0]);
    return child;
}

static void list_inherited(void)
{
    inherited = procfs_list_numbers(getpid(), "/proc/self/fd", G_MAXUINT);
    for (guint i = inherited ? inherited->len : 0; i-- > 0;) {
        if (fcntl(g_array_index(inherited, int, i), F_GETFD) != 0)
            g_array_remove_index_fast(inherited, i);
    }
}

bool front_split(bool is_launch, Inheritance *inheritance, GError **error)
{
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGABRT};
    sigset_t blocked;
    sigfillset(&blocked);
    sigprocmask(SIG_BLOCK, &blocked, &inheritance->blocked);
    inheritance->ignores_children = signal(SIGCHLD, SIG_DFL) == SIG_IGN;
    list_inherited();
    int own = getpid();
    job = getpgrp();
    has_job_control = getsid(getppid()) == getsid(0) && getsid(0) != job;
    int witness = is_launch ? fork_linked(&witness_link) : 0;
    if (is_launch && witness == 0) {
        front_release_streams();
        be_witness(witness_link);
    }
    int sampler = witness < 0 ? -1 : fork_linked(&front_link);
    if (sampler < 0)
        return FAIL(error, ERROR_FAILED, "cannot start the sampler: %s", g_strerror(errno));
    if (sampler > 0) {
        close(witness_link);
        be_front(front_link, sampler, witness);
    }
    front = own;
    take_title("sp-sampler");
    for (size_t i = 0; i < G_N_ELEMENTS(faults); i++)
        sigdelset(&blocked, faults[i]);
    sigprocmask(SIG_SETMASK, &blocked, NULL);
    front_take_group_signals(); /* the command is too late for those */
    return true;
}

void front_leave_job(bool reads_terminal)
{
    sigset_t all;
    sigfillset(&all);
    /* A group is an orphan, which Ctrl-Z does not stop, unless it has a parent in its session. So
     * for the command's sake we are in the session just when the front's own parent is. */
    if (has_job_control && !reads_terminal)
        setpgid(0, 0);
    else
        setsid();
    /* The front has had these too. */
    while (sigtimedwait(&all, NULL, &(struct timespec){0}) > 0)
        continue;
}

int front_pid(void)
{
    return front ? front : getpid();
}

int front_fd(void)
{
    return front_link;
}

SignalCounts front_take_group_signals(void)
{
    enum {
        ANSWER_MS = 1000 /* it may have been stopped with its group */
    };
    SignalCounts seen = {0};
    if (send(witness_link, "?", 1, MSG_DONTWAIT) == 1)
        poll(&(struct pollfd){witness_link, POLLIN, 0}, 1, ANSWER_MS);
    for (SignalCounts more; recv(witness_link, &more, sizeof more, MSG_DONTWAIT) == sizeof more;) {
        for (int number = 1; number < NSIG; number++)
            seen.of[number] += more.of[number];
    }
    return seen;
}

bool front_was_left_by(int command)
{
    return job == front && getpgid(command) == command && getsid(command) == getsid(front);
}

bool front_pass_terminal(int command)
{
    bool is_alone = lseek(STDOUT_FILENO, 0, SEEK_CUR) >= 0 || isatty(STDOUT_FILENO);
    return front_was_left_by(command) && is_alone && tcgetpgrp(STDIN_FILENO) == job &&
           tcsetpgrp(STDIN_FILENO, command) == 0;
}

void front_stop(int number)
{
    send(front_link, &(Order){ORDER_STOP, number}, sizeof(Order), 0);
}

void front_die(int number)
{
    send(front_link, &(Order){ORDER_DIE, number}, sizeof(Order), 0);
}

void front_exit(int status)
{
    send(front_link, &(Order){ORDER_EXIT, status}, sizeof(Order), 0);
}

bool front_is_stopped(void)
{
    ProcStat stat;
    return procfs_read_stat((Task){front, front}, &front_stat, &stat) && stat.state == 'T';
}

bool front_is_in_foreground(void)
{
    ProcStat stat;
    return procfs_read_stat((Task){front_pid(), front_pid()}, NULL, &stat) && stat.state != 'T' &&
           !stat.is_in_background;
}

void front_release_streams(void)
{
    int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    for (guint i = 0; inherited && i < inherited->len; i++) {
        if (dup2(nothing, g_array_index(inherited, int, i)) < 0)
            close(g_array_index(inherited, int, i));
    }
    if (front)
        shutdown(witness_link, SHUT_RDWR);
}
