/* Has a child. Asked "replace", it ends that child and at once gives its pid to another. */
#include "tests/targets/target.h"

#include <linux/sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

static pid_t child;

static void start_child(const char *name)
{
    struct clone_args wanted = {.exit_signal = SIGCHLD};
    if (child) {
        wanted.set_tid = (uintptr_t)&child;
        wanted.set_tid_size = 1;
    }
    prctl(PR_SET_NAME, name);
    MUST((child = (pid_t)syscall(SYS_clone3, &wanted, sizeof wanted)) >= 0);
    if (child == 0)
        spin_until(INT64_MAX);
}

static void answer(const char *question)
{
    if (*question == 'r') {
        MUST(kill(child, SIGKILL) == 0 && waitpid(child, NULL, 0) == child);
        start_child("impostor");
    }
    printf("%d", child);
}

int main(void)
{
    start_child("original");
    serve(answer);
}
