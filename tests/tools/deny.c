/* Runs a command with one system call denied, as a container's seccomp filter denies it.
 *
 * Usage: deny CALL COMMAND [ARGUMENT...], with a name from the table. */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* ENOSYS is as if the kernel lacked the call. */
static const struct {
    const char *name;
    unsigned number, cause;
} calls[] = {
    {"perf", SYS_perf_event_open, EPERM},
    {"ptrace", SYS_ptrace, EPERM},
    {"vm_read", SYS_process_vm_readv, ENOSYS},
    {"vm_write", SYS_process_vm_writev, ENOSYS},
};

int main(int argc, char **argv)
{
    if (argc < 3)
        return 2;
    size_t i = 0;
    while (strcmp(argv[1], calls[i].name) != 0) {
        if (++i == sizeof calls / sizeof *calls)
            return 2;
    }
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, calls[i].number, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | calls[i].cause),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {sizeof steps / sizeof *steps, steps};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1UL, 0UL, 0UL, 0UL) == 0 &&
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0)
        execvp(argv[2], argv + 2);
    perror(argv[2]);
    return 127;
}
