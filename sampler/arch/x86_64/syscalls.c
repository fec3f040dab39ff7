#include "sampler/arch/arch.h"

#include <string.h>
#include <sys/syscall.h>

#define AGAIN CALL_REPEATABLE

static const Syscall syscalls[] = {
    {"futex", 202, 240, CALL_FUTEX, 0, 0, 0},
    {"futex", -1, 422, CALL_FUTEX, 0, 0, 0},
    {"futex_wait", 455, 455, CALL_FUTEX, 0, 0, 0},
    {"futex_waitv", 449, 449, CALL_FUTEX, 0, 0, 0},
    {"epoll_wait", 232, 256, CALL_EPOLL, AGAIN, 0, 0},
    {"epoll_pwait", 281, 319, CALL_EPOLL, AGAIN, 0, 0},
    {"epoll_pwait2", 441, 441, CALL_EPOLL, AGAIN, 0, 0},
    {"read", 0, 3, CALL_READ, AGAIN, 2, 0},
    {"pread", 17, 180, CALL_READ, AGAIN, 2, 0},
    {"readv", 19, 145, CALL_READ, AGAIN | CALL_VECTOR, 2, 0},
    {"preadv", 295, 333, CALL_READ, AGAIN | CALL_VECTOR, 2, 0},
    {"preadv2", 327, 378, CALL_READ, AGAIN | CALL_VECTOR, 2, 0},
    {"recv", 45, 371, CALL_READ, AGAIN, 2, 3},
    {"recvmsg", 47, 372, CALL_READ, AGAIN | CALL_MESSAGE, 0, 2},
    {"recvmmsg", 299, 337, CALL_READ, AGAIN | CALL_BATCH, 2, 3},
    {"recvmmsg", -1, 417, CALL_READ, AGAIN | CALL_BATCH, 2, 3},
    {"write", 1, 4, CALL_WRITE, AGAIN, 2, 0},
    {"pwrite", 18, 181, CALL_WRITE, AGAIN, 2, 0},
    {"writev", 20, 146, CALL_WRITE, AGAIN | CALL_VECTOR, 2, 0},
    {"pwritev", 296, 334, CALL_WRITE, AGAIN | CALL_VECTOR, 2, 0},
    {"pwritev2", 328, 379, CALL_WRITE, AGAIN | CALL_VECTOR, 2, 0},
    {"send", 44, 369, CALL_WRITE, AGAIN, 2, 3},
    {"sendmsg", 46, 370, CALL_WRITE, AGAIN | CALL_MESSAGE, 0, 2},
    {"sendmmsg", 307, 345, CALL_WRITE, AGAIN | CALL_BATCH, 2, 3},
    {"sendfile", 40, 187, CALL_WRITE, AGAIN | CALL_NARROW, 3, 0},
    {"sendfile", -1, 239, CALL_WRITE, AGAIN, 3, 0},
    {"vmsplice", 278, 316, CALL_FILE, 0, 0, 0},
    {"splice", 275, 313, CALL_TRANSFER, AGAIN, 4, 0},
    {"copy_file_range", 326, 377, CALL_TRANSFER, AGAIN, 4, 0},
    {"tee", 276, 315, CALL_FILE, 0, 0, 0},
    {"accept", 43, -1, CALL_ACCEPT, AGAIN, 0, 0},
    {"accept", 288, 364, CALL_ACCEPT, AGAIN, 0, 0},
    {"connect", 42, 362, CALL_CONNECT, CALL_IRREVERSIBLE, 0, 0},
    {"socketcall", -1, 102, CALL_SOCKETCALL, 0, 0, 0},
    {"poll", 7, 168, CALL_POLL, 0, 0, 0},
    {"ppoll", 271, 309, CALL_POLL, 0, 0, 0},
    {"ppoll", -1, 414, CALL_POLL, 0, 0, 0},
    {"select", 23, 142, CALL_SELECT, 0, 0, 0},
    {"pselect", 270, 308, CALL_SELECT, 0, 0, 0},
    {"pselect", -1, 413, CALL_SELECT, 0, 0, 0},
    {"nanosleep", 35, 162, CALL_SLEEP, 0, 0, 0},
    {"clock_nanosleep", 230, 267, CALL_SLEEP, 0, 0, 0},
    {"clock_nanosleep", -1, 407, CALL_SLEEP, 0, 0, 0},
    {"restart_syscall", 219, 0, CALL_RESTART, 0, 0, 0},
    {"pause", 34, 29, CALL_SIGNAL, 0, 0, 0},
    {"sigsuspend", 130, 179, CALL_SIGNAL, 0, 0, 0},
    {"sigtimedwait", 128, 177, CALL_SIGNAL, AGAIN, 0, 0},
    {"sigtimedwait", -1, 421, CALL_SIGNAL, AGAIN, 0, 0},
    {"wait4", 61, 114, CALL_WAIT, 0, 0, 0},
    {"wait4", -1, 7, CALL_WAIT, 0, 0, 0},
    {"waitid", 247, 284, CALL_WAIT, 0, 0, 0},
    {"vfork", 58, 190, CALL_FORK, 0, 0, 0},
    {"clone", 56, 120, CALL_FORK, 0, 0, 0},
    {"clone3", 435, 435, CALL_FORK, 0, 0, 0},
    {"execve", 59, 11, CALL_EXEC, 0, 0, 0},
    {"execveat", 322, 358, CALL_EXEC, 0, 0, 0},
    {"flock", 73, 143, CALL_FLOCK, 0, 0, 0},
    {"fcntl", 72, 55, CALL_FCNTL, 0, 0, 0},
    {"fcntl", -1, 221, CALL_FCNTL, 0, 0, 0},
    {"semop", 65, -1, CALL_SEMAPHORE, AGAIN, 0, 0},
    {"semtimedop", 220, 420, CALL_SEMAPHORE, AGAIN, 0, 0},
    {"ipc", -1, 117, CALL_SEMAPHORE, AGAIN, 0, 0},
    {"msgsnd", 69, 400, CALL_QUEUE, 0, 0, 0},
    {"msgrcv", 70, 401, CALL_QUEUE, 0, 0, 0},
    {"mq_timedsend", 242, 279, CALL_QUEUE, 0, 0, 0},
    {"mq_timedsend", -1, 418, CALL_QUEUE, 0, 0, 0},
    {"mq_timedreceive", 243, 280, CALL_QUEUE, 0, 0, 0},
    {"mq_timedreceive", -1, 419, CALL_QUEUE, 0, 0, 0},
    {"io_getevents", 208, 247, CALL_RING, AGAIN, 0, 0},
    {"io_pgetevents", 333, 385, CALL_RING, AGAIN, 0, 0},
    {"io_pgetevents", -1, 416, CALL_RING, AGAIN, 0, 0},
    {"io_uring_enter", 426, 426, CALL_RING, AGAIN, 0, 0},
    {"fsync", 74, 118, CALL_FILE, 0, 0, 0},
    {"fdatasync", 75, 148, CALL_FILE, 0, 0, 0},
    {"sync_file_range", 277, 314, CALL_FILE, 0, 0, 0},
    {"syncfs", 306, 344, CALL_FILE, 0, 0, 0},
    {"close", 3, 6, CALL_OTHER, CALL_IRREVERSIBLE, 0, 0},
    {"fstat", 5, 197, CALL_FILE, 0, 0, 0},
    {"lseek", 8, 140, CALL_FILE, 0, 0, 0},
    {"ioctl", 16, 54, CALL_FILE, 0, 0, 0},
    {"ftruncate", 77, 194, CALL_FILE, 0, 0, 0},
    {"fallocate", 285, 324, CALL_FILE, 0, 0, 0},
    {"fadvise", 221, 272, CALL_FILE, 0, 0, 0},
    {"readahead", 187, 225, CALL_FILE, 0, 0, 0},
    {"getdents", 217, 220, CALL_FILE, 0, 0, 0},
    {"open", 2, 5, CALL_PATH, 0, 0, 0},
    {"creat", 85, 8, CALL_PATH, 0, 0, 0},
    {"stat", 4, 195, CALL_PATH, 0, 0, 0},
    {"lstat", 6, 196, CALL_PATH, 0, 0, 0},
    {"statfs", 137, 268, CALL_PATH, 0, 0, 0},
    {"access", 21, 33, CALL_PATH, 0, 0, 0},
    {"truncate", 76, 193, CALL_PATH, 0, 0, 0},
    {"chdir", 80, 12, CALL_PATH, 0, 0, 0},
    {"rename", 82, 38, CALL_PATH, 0, 0, 0},
    {"mkdir", 83, 39, CALL_PATH, 0, 0, 0},
    {"rmdir", 84, 40, CALL_PATH, 0, 0, 0},
    {"link", 86, 9, CALL_PATH, 0, 0, 0},
    {"unlink", 87, 10, CALL_PATH, 0, 0, 0},
    {"readlink", 89, 85, CALL_PATH, 0, 0, 0},
    {"openat", 257, 295, CALL_PATH_AT, 0, 0, 0},
    {"openat2", 437, 437, CALL_PATH_AT, 0, 0, 0},
    {"mkdirat", 258, 296, CALL_PATH_AT, 0, 0, 0},
    {"fstatat", 262, 300, CALL_PATH_AT, 0, 0, 0},
    {"statx", 332, 383, CALL_PATH_AT, 0, 0, 0},
    {"unlinkat", 263, 301, CALL_PATH_AT, 0, 0, 0},
    {"renameat", 264, 302, CALL_PATH_AT, 0, 0, 0},
    {"renameat2", 316, 353, CALL_PATH_AT, 0, 0, 0},
    {"faccessat", 269, 307, CALL_PATH_AT, 0, 0, 0},
    {"faccessat2", 439, 439, CALL_PATH_AT, 0, 0, 0},
    {"sync", 162, 36, CALL_DISK, 0, 0, 0},
    {"msync", 26, 144, CALL_DISK, 0, 0, 0},
    {"io_submit", 209, 248, CALL_DISK, 0, 0, 0},
    {"mmap", 9, 192, CALL_MEMORY, 0, 0, 0},
    {"mprotect", 10, 125, CALL_MEMORY, 0, 0, 0},
    {"munmap", 11, 91, CALL_MEMORY, 0, 0, 0},
    {"brk", 12, 45, CALL_MEMORY, 0, 0, 0},
    {"mremap", 25, 163, CALL_MEMORY, 0, 0, 0},
    {"madvise", 28, 219, CALL_MEMORY, 0, 0, 0},
    {"mlock", 149, 150, CALL_MEMORY, 0, 0, 0},
    {"fork", 57, 2, CALL_MEMORY, 0, 0, 0},
    {"exit", 60, 1, CALL_MEMORY, 0, 0, 0},
    {"exit_group", 231, 252, CALL_MEMORY, 0, 0, 0},
    {"getrandom", 318, 355, CALL_RANDOM, AGAIN, 1, 0},
    {"sched_yield", 24, 158, CALL_OTHER, 0, 0, 0},
    {"fchdir", 81, 133, CALL_FILE, 0, 0, 0},
    {"fchmod", 91, 94, CALL_FILE, 0, 0, 0},
    {"fchown", 93, 207, CALL_FILE, 0, 0, 0},
    {"fstatfs", 138, 269, CALL_FILE, 0, 0, 0},
    {"fsetxattr", 190, 228, CALL_FILE, 0, 0, 0},
    {"fgetxattr", 193, 231, CALL_FILE, 0, 0, 0},
    {"flistxattr", 196, 234, CALL_FILE, 0, 0, 0},
    {"chmod", 90, 15, CALL_PATH, 0, 0, 0},
    {"chown", 92, 212, CALL_PATH, 0, 0, 0},
    {"lchown", 94, 198, CALL_PATH, 0, 0, 0},
    {"utimes", 235, 271, CALL_PATH, 0, 0, 0},
    {"setxattr", 188, 226, CALL_PATH, 0, 0, 0},
    {"lsetxattr", 189, 227, CALL_PATH, 0, 0, 0},
    {"getxattr", 191, 229, CALL_PATH, 0, 0, 0},
    {"lgetxattr", 192, 230, CALL_PATH, 0, 0, 0},
    {"listxattr", 194, 232, CALL_PATH, 0, 0, 0},
    {"llistxattr", 195, 233, CALL_PATH, 0, 0, 0},
    {"mknodat", 259, 297, CALL_PATH_AT, 0, 0, 0},
    {"fchownat", 260, 298, CALL_PATH_AT, 0, 0, 0},
    {"linkat", 265, 303, CALL_PATH_AT, 0, 0, 0},
    {"readlinkat", 267, 305, CALL_PATH_AT, 0, 0, 0},
    {"fchmodat", 268, 306, CALL_PATH_AT, 0, 0, 0},
    {"utimensat", 280, 320, CALL_PATH_AT, 0, 0, 0},
    {"utimensat", -1, 412, CALL_PATH_AT, 0, 0, 0},
    {"fchmodat2", 452, 452, CALL_PATH_AT, 0, 0, 0},
    {"symlink", 88, 83, CALL_DISK, 0, 0, 0},
    {"symlinkat", 266, 304, CALL_DISK, 0, 0, 0},
};

const Syscall *syscall_find(long number, bool is_32_bit)
{
    static const Syscall unknown = {.role = CALL_OTHER};
    for (const Syscall *each = syscalls; each < syscalls + G_N_ELEMENTS(syscalls); each++) {
        if (number >= 0 && number == (is_32_bit ? each->number_32 : each->number_64))
            return each;
    }
    return &unknown;
}

bool syscall_any_matches(const char *pattern)
{
    g_autoptr(GPatternSpec) names = g_pattern_spec_new(pattern);
    for (const Syscall *each = syscalls; each < syscalls + G_N_ELEMENTS(syscalls); each++) {
        if (g_pattern_match_string(names, each->name))
            return true;
    }
    return false;
}

static void decode_socketcall(MemoryReader memory, Call *call)
{
    /* By the SYS_ numbers of <linux/net.h>. */
    static const short meanings[] = {
        [3] = SYS_connect,  [5] = SYS_accept,    [9] = SYS_sendto,    [10] = SYS_recvfrom,
        [11] = SYS_sendto,  [12] = SYS_recvfrom, [16] = SYS_sendmsg,  [17] = SYS_recvmsg,
        [18] = SYS_accept4, [19] = SYS_recvmmsg, [20] = SYS_sendmmsg,
    };
    uint32_t words[CALL_ARGUMENTS] = {0};
    uint64_t which = call->arguments[0];
    if (which >= G_N_ELEMENTS(meanings) || !meanings[which] ||
        !memory.read(memory.data, call->arguments[1], words, sizeof words))
        return;
    call->syscall = syscall_find(meanings[which], false);
    for (int i = 0; i < CALL_ARGUMENTS; i++)
        call->arguments[i] = words[i];
}

/* The call whose number the code loads just before, if it is one that restart_syscall resumes. */
static const Syscall *find_loaded_call(MemoryReader memory, uint64_t pc)
{
    enum {
        MOVE_TO_EAX = 0xb8
    };
    uint8_t code[24] = {0};
    memory.read(memory.data, pc - sizeof code, code, sizeof code);
    for (size_t at = sizeof code - 1 - sizeof(int32_t); at-- > 0;) {
        int32_t number;
        memcpy(&number, code + at + 1, sizeof number);
        if (code[at] == MOVE_TO_EAX && (number == SYS_nanosleep || number == SYS_clock_nanosleep ||
                                        number == SYS_poll || number == SYS_futex))
            return syscall_find(number, false);
    }
    return NULL;
}

Call call_decode(const ProcSyscall *raw, bool is_32_bit, MemoryReader memory)
{
    Call call = {.number = raw->number};
    if (raw->number < 0)
        return call;
    call.syscall = syscall_find(raw->number, is_32_bit);
    memcpy(call.arguments, raw->arguments, sizeof call.arguments);
    if (call.syscall->role == CALL_SOCKETCALL)
        decode_socketcall(memory, &call);
    return call;
}

Call call_decode_wait(const ProcSyscall *raw, bool is_32_bit, MemoryReader memory)
{
    Call call = call_decode(raw, is_32_bit, memory);
    /* Any stop turns a timed sleep, poll or futex wait into this, with its arguments intact. */
    if (call_role(&call) == CALL_RESTART) {
        const Syscall *loaded = is_32_bit ? NULL : find_loaded_call(memory, raw->pc);
        call.syscall =
            loaded ? loaded : syscall_find(call_infer_resumed(&call, is_32_bit, memory), false);
    }
    call_rewrite_futex(&call, memory);
    return call;
}
