/* Refuses to run under a debugger, which it finds out by asking to be traced. */
#include "tests/targets/target.h"

#include <sys/ptrace.h>

int main(void)
{
    spin_until(now_ns() + 2 * MILLISECOND);
    _exit(ptrace(PTRACE_TRACEME, 0, NULL, NULL) != 0);
}
