/* Programs that a careless stop kills, deadlocks or holds for long. Each exits with 0 if all went
 * as it does unobserved.
 *
 * Usage: wary sandbox|exec|self-trace [COUNT], or wary lazy|map-lock [MEGABYTES], which serve. */
#include "tests/targets/target.h"

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/futex.h>
#include <linux/seccomp.h>
#include <linux/userfaultfd.h>
#include <poll.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <ucontext.h>

enum {
    SMALL_STACK = 64 << 10
};

static long count;
static atomic_bool calm;
static _Atomic int64_t longest_hold_ns;

static NOINLINE void work(long rounds)
{
    for (volatile long round = 0; round < rounds; round++)
        continue;
}

#define ALLOW(name)                                                                                \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##name, 0, 1),                                         \
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)

/* The filter allows only what it calls itself. */
static int wait_in_sandbox(void)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
#ifdef SYS_poll
        ALLOW(poll),
#else
        ALLOW(ppoll),
#endif
        ALLOW(nanosleep),
        ALLOW(futex),
        ALLOW(exit_group),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS)};
    struct timespec moment = {.tv_nsec = 100 * MICROSECOND};
    MUST(prctl(PR_SET_NO_NEW_PRIVS, 1UL, 0UL, 0UL, 0UL) == 0);
    MUST(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
               &(struct sock_fprog){sizeof steps / sizeof *steps, steps}) == 0);
    for (long turn = 0; turn < count; turn++) {
        work(50000);
        if (turn % 8 == 0 ? poll(NULL, 0, 1)
            : turn % 2    ? syscall(SYS_nanosleep, &moment, NULL)
                          : syscall(SYS_futex, &(int){0}, FUTEX_WAIT, 0, &moment) != -1)
            return 1;
    }
    return 0;
}

static void *keep_working(void *unused)
{
    for (;;)
        work(10000);
    return unused;
}

/* Exec waits until each of the other threads has been reaped, by its tracer if it has one. */
static int exec_among_threads(char **arguments)
{
    char left[32];
    for (int i = 0; !arguments[3] && i < 3; i++) {
        if (fork() == 0 && prctl(PR_SET_PDEATHSIG, SIGKILL) == 0)
            keep_working(NULL);
    }
    for (int i = 0; count && i < 16; i++)
        start_thread("busy", keep_working, NULL);
    usleep(5000);
    snprintf(left, sizeof left, "%ld", count - 1);
    return count ? execl(arguments[0], arguments[0], "exec", left, "again", NULL) : 0;
}

/* As debuggers start their programs. Importing ptrace() would have every mode spared at first. */
static int trace_children(void)
{
    for (int status; count-- > 0;) {
        if (fork() == 0) {
            work(300000);
            _exit(syscall(SYS_ptrace, PTRACE_TRACEME, 0, NULL, NULL) != 0);
        }
        if (wait(&status) < 0 || status)
            return 1;
    }
    return 0;
}

static int64_t read_queued_ns(int fd)
{
    char text[96] = "";
    MUST(pread(fd, text, sizeof text - 1, 0) > 0);
    return strtoll(strchr(text, ' '), NULL, 10);
}

/* It never blocks by itself, so a gap that it did not spend queueing for a CPU is a hold. */
static NOINLINE void feel_holds(void)
{
    int counters = open("/proc/thread-self/schedstat", O_RDONLY);
    for (int64_t before_ns = 0;;) {
        work(100000);
        int64_t queued_ns = read_queued_ns(counters), own_ns = now_ns() - queued_ns;
        if (queued_ns != read_queued_ns(counters))
            continue;
        if (before_ns && own_ns - before_ns > longest_hold_ns)
            longest_hold_ns = own_ns - before_ns;
        before_ns = own_ns;
    }
}

static void *feel_in_thread(void *unused)
{
    feel_holds();
    return unused;
}

/* Just above the coroutine's stack are pages that nobody will ever fill. It never touches them. */
static void *feel_beside_lazy_page(void *unused)
{
    static ucontext_t coroutine;
    char *stack =
        mmap(NULL, 2 * SMALL_STACK, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    int faults = (int)syscall(SYS_userfaultfd, 0);
    struct uffdio_register range = {{(uintptr_t)stack + SMALL_STACK, SMALL_STACK},
                                    .mode = UFFDIO_REGISTER_MODE_MISSING};
    MUST(ioctl(faults, UFFDIO_API, &(struct uffdio_api){.api = UFFD_API}) == 0);
    MUST(ioctl(faults, UFFDIO_REGISTER, &range) == 0 && getcontext(&coroutine) == 0);
    coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = SMALL_STACK};
    makecontext(&coroutine, feel_holds, 0);
    setcontext(&coroutine);
    return unused;
}

static NOINLINE void rest(void)
{
    pause();
    KEEP_FRAME();
}

static void *map_scratch(void *unused)
{
    size_t size = (size_t)count << 20;
    while (!calm)
        munmap(mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE,
                    -1, 0),
               size);
    rest();
    return unused;
}

static void answer(const char *question)
{
    calm |= *question == 'c';
    printf("{\"longest_hold_ms\": %.1f}", (double)longest_hold_ns / MILLISECOND);
}

int main(int argc, char **argv)
{
    MUST(argc > 1);
    count = argument(argc, argv, 2, 0);
    if (strcmp(argv[1], "sandbox") == 0)
        _exit(wait_in_sandbox());
    if (strcmp(argv[1], "exec") == 0)
        return exec_among_threads(argv);
    if (strcmp(argv[1], "self-trace") == 0)
        return trace_children();
    bool is_lazy = strcmp(argv[1], "lazy") == 0;
    start_thread("feeler", is_lazy ? feel_beside_lazy_page : feel_in_thread, NULL);
    while (!longest_hold_ns)
        usleep(1000);
    for (int i = 0; !is_lazy && i < 4; i++)
        start_thread("mapper", map_scratch, NULL);
    serve(answer);
}
