/* States that hang or confuse tracers. Each has a thread that is busy in keep_busy().
 *
 * Usage: awkward STATE [COUNT] */
#include "tests/targets/target.h"

#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

static char **arguments;
static long count;

static NOINLINE void *keep_busy(void *unused)
{
    spin_until(INT64_MAX);
    KEEP_FRAME();
    return unused;
}

static int nap(void *length_ms)
{
    return poll(NULL, 0, *(int *)length_ms);
}

/* The parent is in state D until its child exits. */
static NOINLINE void wait_in_vfork(int length_ms)
{
    static _Alignas(16) char stack[1 << 16];
    int child = clone(nap, stack + sizeof stack, CLONE_VM | CLONE_VFORK | SIGCHLD, &length_ms);
    MUST(waitpid(child, NULL, 0) == child);
}

static void *stay_in_vfork(void *unused)
{
    wait_in_vfork(-1);
    return unused;
}

/* Often enough that stops are asked for just as it enters state D. */
static void *slip_into_vfork(void *unused)
{
    for (;;) {
        spin_until(now_ns() + 100 * MICROSECOND);
        wait_in_vfork(random() % 200 ? 0 : 300);
    }
    return unused;
}

static void *live_briefly(void *unused)
{
    spin_until(now_ns() + 100 * MICROSECOND);
    return unused;
}

static void *churn(void *unused)
{
    for (;;)
        pthread_join(start_thread("brief", live_briefly, NULL), NULL);
    return unused;
}

static NOINLINE void finish(void)
{
    spin_until(now_ns() + 300 * MILLISECOND);
    _exit(42);
}

static void *exec_again(void *unused)
{
    char left[32];
    spin_until(now_ns() + random() % MILLISECOND + MILLISECOND);
    if (count == 0)
        finish();
    snprintf(left, sizeof left, "%ld", count - 1);
    MUST(execl(arguments[0], arguments[0], arguments[1], left, NULL) == 0);
    return unused;
}

static void *poll_page(void *page)
{
    poll(page, 1, -1);
    return NULL;
}

/* Takes away the page that holds a sleeping thread's poll set. Reading it then never returns. */
static void trap_readers(void)
{
    int faults = (int)syscall(SYS_userfaultfd, 0);
    struct pollfd *set =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    struct uffdio_register range = {{(uintptr_t)set, 4096}, .mode = UFFDIO_REGISTER_MODE_MISSING};
    MUST(ioctl(faults, UFFDIO_API, &(struct uffdio_api){.api = UFFD_API}) == 0);
    MUST(ioctl(faults, UFFDIO_REGISTER, &range) == 0);
    start_thread("trap", poll_page, set);
}

static int is(const char *state)
{
    return strcmp(arguments[1], state) == 0;
}

int main(int argc, char **argv)
{
    arguments = argv;
    count = argument(argc, argv, 2, 0);
    MUST(argc > 1);
    start_thread("busy", keep_busy, NULL);
    if (is("vfork"))
        start_thread("vfork", stay_in_vfork, NULL);
    if (is("slip"))
        start_thread("vfork", slip_into_vfork, NULL);
    if (is("churn"))
        start_thread("churn", churn, NULL);
    if (is("trap"))
        trap_readers();
    if (is("undumpable"))
        prctl(PR_SET_DUMPABLE, 0UL);
    if (is("exec"))
        exec_again(NULL);
    if (is("thread-exec"))
        pthread_join(start_thread("exec", exec_again, NULL), NULL);
    if (is("headless")) {
        MUST(puts("ready") > 0 && fflush(stdout) == 0);
        pthread_exit(NULL);
    }
    serve(NULL);
}
