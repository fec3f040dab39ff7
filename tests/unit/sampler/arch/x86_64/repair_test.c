/* The registers are made up, and the descriptors are this process's own. */
#include "sampler/arch/x86_64/registers.h"
#include "sampler/capture/stop/repair.h"

#include <criterion/criterion.h>
#include <errno.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    ASKED = 256 << 10,
    PAGE = 4096,
    AT_CALL = 0x1002,
    AFTER_CALL = 0x1004,
    HANDLER = 0x2000
};

static StopEffect stop_on(int fd, uint64_t pc, long number, long rax, uint64_t flags)
{
    struct user_regs_struct user = {.rdi = fd,
                                    .rip = pc,
                                    .rcx = AFTER_CALL,
                                    .orig_rax = number,
                                    .rax = rax,
                                    .rsi = ASKED,
                                    .rdx = ASKED,
                                    .r10 = flags};
    Trap trap = trap_from_ptrace(gettid(), &user);
    Remainder *remainder = NULL;
    StopEffect stop = repair_stop((Task){getpid(), gettid()}, &trap, 0, &remainder);
    cr_assert_eq(remainder != NULL, stop.effect == EFFECT_FINISHED);
    g_clear_pointer(&remainder, remainder_free);
    return stop;
}

static StopEffect stop_at(uint64_t pc, long number, long rax)
{
    int ends[2];
    cr_assert_eq(pipe(ends), 0);
    return stop_on(ends[1], pc, number, rax, 0);
}

static Effect effect_on_socket(int type, long number, uint64_t flags)
{
    int ends[2];
    cr_assert_eq(socketpair(AF_UNIX, type, 0, ends), 0);
    return stop_on(ends[0], AFTER_CALL, number, PAGE, flags).effect;
}

Test(repair, a_cut_call_is_issued_again_or_finished)
{
    cr_assert_eq(stop_at(AFTER_CALL, SYS_getrandom, PAGE).effect, EFFECT_REISSUED);
    cr_assert_eq(stop_at(AFTER_CALL, SYS_write, PAGE).effect, EFFECT_FINISHED);
    cr_assert_eq(effect_on_socket(SOCK_STREAM, SYS_recvfrom, MSG_WAITALL), EFFECT_FINISHED);
    cr_assert_eq(effect_on_socket(SOCK_STREAM, SYS_recvfrom, MSG_WAITALL | MSG_PEEK),
                 EFFECT_REISSUED);
}

Test(repair, a_count_that_is_short_for_its_own_reason_is_left_alone)
{
    cr_assert_eq(effect_on_socket(SOCK_STREAM | SOCK_NONBLOCK, SYS_write, 0), EFFECT_NONE);
    cr_assert_eq(effect_on_socket(SOCK_STREAM, SYS_sendto, MSG_DONTWAIT), EFFECT_NONE);
    cr_assert_eq(effect_on_socket(SOCK_STREAM, SYS_recvfrom, 0), EFFECT_NONE);
    cr_assert_eq(effect_on_socket(SOCK_STREAM, SYS_read, 0), EFFECT_NONE);
    cr_assert_eq(effect_on_socket(SOCK_DGRAM, SYS_recvfrom, MSG_WAITALL), EFFECT_NONE);
    cr_assert_eq(effect_on_socket(SOCK_SEQPACKET, SYS_recvfrom, MSG_WAITALL), EFFECT_NONE);
    cr_assert_eq(stop_on(memfd_create("file", 0), AFTER_CALL, SYS_write, PAGE, 0).effect,
                 EFFECT_NONE);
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
