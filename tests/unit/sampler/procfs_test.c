#include "sampler/linux/procfs.h"

#include "sampler/linux/guard.h"

#include <criterion/criterion.h>
#include <unistd.h>

Test(procfs, a_name_cannot_pass_for_the_fields_after_it)
{
    ProcStat stat;
    cr_assert(procfs_parse_stat("7 (a) Z 9\n(b) S 41 7 7 0 -1 64 0 0 0 0 0 0\n", &stat));
    cr_assert_str_eq(stat.name, "a) Z 9\n(b");
    cr_assert_eq(stat.state, 'S');
    cr_assert_eq(stat.parent, 41);
    cr_assert_eq(stat.flags, TASK_FORKED_WITHOUT_EXEC);
}

Test(procfs, a_line_that_ends_early_is_refused)
{
    ProcStat stat;
    cr_assert(!procfs_parse_stat("", &stat));
    cr_assert(!procfs_parse_stat("7 (a)", &stat));
}

Test(procfs, a_field_starts_its_line)
{
    const char *status = "Name:\tPid: 1\nTracerPid:\t2\nPid:\t3\n";
    cr_assert_eq(procfs_field(status, "Pid:", 10, 0), 3);
    cr_assert_eq(procfs_field(status, "Uid:", 10, 9), 9);
}

Test(procfs, a_read_that_is_refused_leaves_empty_text)
{
    static jmp_buf leave;
    int pid = getpid();
    Guard *stuck = guard_new();
    guard_install(stuck, &leave);
    cr_assert(guard_enter(GUARD_PROC, pid) && guard_abandon_if_stuck(stuck, 0, &pid));
    char text[] = "stale";
    cr_assert_not(procfs_read((Task){pid, pid}, "stat", NULL, text, sizeof text));
    cr_assert_str_empty(text);
}
