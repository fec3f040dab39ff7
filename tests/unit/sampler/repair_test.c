/* The registers are made up, and the code that they point at is this process's data. */
#include "sampler/repair.h"

#include <criterion/criterion.h>
#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    ASKED = 256 << 10,
    PAGE = 4096,
    AT_CALL = 2,
    AFTER_CALL = 4,
    HANDLER = 6
};

/* Its first two bytes end another instruction, and only look like a call. */
static const uint8_t code[] = {0x0f, 0x05, 0x0f, 0x05, 0xc3, 0x90, 0x55, 0xc3};

static StopEffect stop_at(size_t offset, long number, long rax)
{
    int ends[2];
    cr_assert_eq(pipe(ends), 0);
    struct user_regs_struct registers = {.rdi = ends[1],
                                         .rip = (uintptr_t)code + offset,
                                         .orig_rax = number,
                                         .rax = rax,
                                         .rsi = ASKED,
                                         .rdx = ASKED};
    return repair_stop((Task){getpid(), gettid()}, &registers, false);
}

Test(repair, a_cut_call_is_issued_again_or_reported)
{
    cr_assert_eq(stop_at(AFTER_CALL, SYS_getrandom, PAGE).effect, EFFECT_REISSUED);
    cr_assert_eq(stop_at(AFTER_CALL, SYS_write, PAGE).effect, EFFECT_SHORT);
}

Test(repair, a_call_that_is_already_wound_back_is_left_alone)
{
    static const long numbers[] = {SYS_getrandom, SYS_write, SYS_sendto};
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++) {
        StopEffect stop = stop_at(AT_CALL, numbers[i], numbers[i]);
        cr_assert_eq(stop.effect, EFFECT_NONE);
        cr_assert(!stop.completed && !stop.call.syscall);
    }
}

Test(repair, a_call_that_seccomp_trapped_is_left_alone)
{
    cr_assert_eq(stop_at(AFTER_CALL, SYS_getrandom, SYS_getrandom).effect, EFFECT_NONE);
}

Test(repair, a_thread_about_to_enter_a_handler_is_leaving_no_call)
{
    StopEffect stop = stop_at(HANDLER, SYS_getrandom, SIGALRM);
    cr_assert_eq(stop.effect, EFFECT_NONE);
    cr_assert_null(stop.call.syscall);
}

Test(repair, an_exec_is_noticed)
{
    cr_assert(stop_at(HANDLER, SYS_execve, 0).began_program);
    cr_assert(!stop_at(AFTER_CALL, SYS_execve, -ENOENT).began_program);
}
