/* Each thread, or each process, starts the next and at once sleeps for good. So
 * whoever a pause knows of is asleep, while those after it are still being born. */
#include "tests/targets/target.h"

#include <signal.h>
#include <sys/prctl.h>

static long left;

static void *pass_on(void *unused)
{
    if (--left > 0)
        start_thread("link", pass_on, NULL);
    pause();
    return unused;
}

static void begin_chain(const char *question)
{
    left = strtol(question + 1, NULL, 10);
    if (*question == 't') {
        start_thread("link", pass_on, NULL);
    } else if (fork() == 0) {
        while (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && --left > 0 && fork() == 0)
            continue;
        pause();
    }
    printf("{}");
}

int main(void)
{
    serve(begin_chain);
}
