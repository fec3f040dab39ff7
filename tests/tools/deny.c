/* Runs a command with one system call denied, as a container's seccomp filter denies it.
 *
 * Usage: deny perf|ptrace|readv|writev COMMAND [ARGUMENT...]
 * The last two are process_vm_readv and its twin. They fail as if the kernel lacked them. */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    if (argc < 3)
        return 2;
    unsigned denied = strcmp(argv[1], "perf") == 0     ? SYS_perf_event_open
                      : strcmp(argv[1], "ptrace") == 0 ? SYS_ptrace
                      : strcmp(argv[1], "readv") == 0  ? SYS_process_vm_readv
                                                       : SYS_process_vm_writev;
    unsigned cause = argv[1][0] == 'p' ? EPERM : ENOSYS;
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, denied, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | cause),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {sizeof steps / sizeof *steps, steps};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1UL, 0UL, 0UL, 0UL) == 0 &&
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0)
        execvp(argv[2], argv + 2);
    perror(argv[2]);
    return 127;
}
