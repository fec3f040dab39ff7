/* The calls that can block, with their traits and their numbers in each Numbering. */
#include "sampler/arch/arch.h"

#include <string.h>

#define AGAIN CALL_REPEATABLE

static const Syscall syscalls[] = {
    {"futex", {202, 240, 98}, CALL_FUTEX, 0, 0, 0},
    {"futex", {-1, 422, -1}, CALL_FUTEX, 0, 0, 0},
    {"futex_wait", {455, 455, 455}, CALL_FUTEX, 0, 0, 0},
    {"futex_waitv", {449, 449, 449}, CALL_FUTEX, 0, 0, 0},
    {"epoll_wait", {232, 256, -1}, CALL_EPOLL, AGAIN, 0, 0},
    {"epoll_pwait", {281, 319, 22}, CALL_EPOLL, AGAIN, 0, 0},
    {"epoll_pwait2", {441, 441, 441}, CALL_EPOLL, AGAIN, 0, 0},
    {"read", {0, 3, 63}, CALL_READ, AGAIN, 2, 0},
    {"pread", {17, 180, 67}, CALL_READ, AGAIN, 2, 0},
    {"readv", {19, 145, 65}, CALL_READ, AGAIN | CALL_VECTOR, 2, 0},
    {"preadv", {295, 333, 69}, CALL_READ, AGAIN | CALL_VECTOR, 2, 0},
    {"preadv2", {327, 378, 286}, CALL_READ, AGAIN | CALL_VECTOR, 2, 0},
    {"recv", {45, 371, 207}, CALL_READ, AGAIN, 2, 3},
    {"recvmsg", {47, 372, 212}, CALL_READ, AGAIN | CALL_MESSAGE, 0, 2},
    {"recvmmsg", {299, 337, 243}, CALL_READ, AGAIN | CALL_BATCH, 2, 3},
    {"recvmmsg", {-1, 417, -1}, CALL_READ, AGAIN | CALL_BATCH, 2, 3},
    {"write", {1, 4, 64}, CALL_WRITE, AGAIN, 2, 0},
    {"pwrite", {18, 181, 68}, CALL_WRITE, AGAIN, 2, 0},
    {"writev", {20, 146, 66}, CALL_WRITE, AGAIN | CALL_VECTOR, 2, 0},
    {"pwritev", {296, 334, 70}, CALL_WRITE, AGAIN | CALL_VECTOR, 2, 0},
    {"pwritev2", {328, 379, 287}, CALL_WRITE, AGAIN | CALL_VECTOR, 2, 0},
    {"send", {44, 369, 206}, CALL_WRITE, AGAIN, 2, 3},
    {"sendmsg", {46, 370, 211}, CALL_WRITE, AGAIN | CALL_MESSAGE, 0, 2},
    {"sendmmsg", {307, 345, 269}, CALL_WRITE, AGAIN | CALL_BATCH, 2, 3},
    {"sendfile", {40, 187, 71}, CALL_WRITE, AGAIN | CALL_NARROW, 3, 0},
    {"sendfile", {-1, 239, -1}, CALL_WRITE, AGAIN, 3, 0},
    {"vmsplice", {278, 316, 75}, CALL_FILE, 0, 0, 0},
    {"splice", {275, 313, 76}, CALL_TRANSFER, AGAIN, 4, 0},
    {"copy_file_range", {326, 377, 285}, CALL_TRANSFER, AGAIN, 4, 0},
    {"tee", {276, 315, 77}, CALL_FILE, 0, 0, 0},
    {"accept", {43, -1, 202}, CALL_ACCEPT, AGAIN, 0, 0},
    {"accept", {288, 364, 242}, CALL_ACCEPT, AGAIN, 0, 0},
    {"connect", {42, 362, 203}, CALL_CONNECT, CALL_IRREVERSIBLE, 0, 0},
    {"socketcall", {-1, 102, -1}, CALL_SOCKETCALL, 0, 0, 0},
    {"poll", {7, 168, -1}, CALL_POLL, 0, 0, 0},
    {"ppoll", {271, 309, 73}, CALL_POLL, 0, 0, 0},
    {"ppoll", {-1, 414, -1}, CALL_POLL, 0, 0, 0},
    {"select", {23, 142, -1}, CALL_SELECT, 0, 0, 0},
    {"pselect", {270, 308, 72}, CALL_SELECT, 0, 0, 0},
    {"pselect", {-1, 413, -1}, CALL_SELECT, 0, 0, 0},
    {"nanosleep", {35, 162, 101}, CALL_SLEEP, 0, 0, 0},
    {"clock_nanosleep", {230, 267, 115}, CALL_SLEEP, 0, 0, 0},
    {"clock_nanosleep", {-1, 407, -1}, CALL_SLEEP, 0, 0, 0},
    {"restart_syscall", {219, 0, 128}, CALL_RESTART, 0, 0, 0},
    {"pause", {34, 29, -1}, CALL_SIGNAL, 0, 0, 0},
    {"sigsuspend", {130, 179, 133}, CALL_SIGNAL, 0, 0, 0},
    {"sigtimedwait", {128, 177, 137}, CALL_SIGNAL, AGAIN, 0, 0},
    {"sigtimedwait", {-1, 421, -1}, CALL_SIGNAL, AGAIN, 0, 0},
    {"wait4", {61, 114, 260}, CALL_WAIT, 0, 0, 0},
    {"wait4", {-1, 7, -1}, CALL_WAIT, 0, 0, 0},
    {"waitid", {247, 284, 95}, CALL_WAIT, 0, 0, 0},
    {"vfork", {58, 190, -1}, CALL_FORK, 0, 0, 0},
    {"clone", {56, 120, 220}, CALL_FORK, 0, 0, 0},
    {"clone3", {435, 435, 435}, CALL_FORK, 0, 0, 0},
    {"execve", {59, 11, 221}, CALL_EXEC, 0, 0, 0},
    {"execveat", {322, 358, 281}, CALL_EXEC, 0, 0, 0},
    {"flock", {73, 143, 32}, CALL_FLOCK, 0, 0, 0},
    {"fcntl", {72, 55, 25}, CALL_FCNTL, 0, 0, 0},
    {"fcntl", {-1, 221, -1}, CALL_FCNTL, 0, 0, 0},
    {"semop", {65, -1, 193}, CALL_SEMAPHORE, AGAIN, 0, 0},
    {"semtimedop", {220, 420, 192}, CALL_SEMAPHORE, AGAIN, 0, 0},
    {"ipc", {-1, 117, -1}, CALL_SEMAPHORE, AGAIN, 0, 0},
    {"msgsnd", {69, 400, 189}, CALL_QUEUE, 0, 0, 0},
    {"msgrcv", {70, 401, 188}, CALL_QUEUE, 0, 0, 0},
    {"mq_timedsend", {242, 279, 182}, CALL_QUEUE, 0, 0, 0},
    {"mq_timedsend", {-1, 418, -1}, CALL_QUEUE, 0, 0, 0},
    {"mq_timedreceive", {243, 280, 183}, CALL_QUEUE, 0, 0, 0},
    {"mq_timedreceive", {-1, 419, -1}, CALL_QUEUE, 0, 0, 0},
    {"io_getevents", {208, 247, 4}, CALL_RING, AGAIN, 0, 0},
    {"io_pgetevents", {333, 385, 292}, CALL_RING, AGAIN, 0, 0},
    {"io_pgetevents", {-1, 416, -1}, CALL_RING, AGAIN, 0, 0},
    {"io_uring_enter", {426, 426, 426}, CALL_RING, AGAIN, 0, 0},
    {"fsync", {74, 118, 82}, CALL_FILE, 0, 0, 0},
    {"fdatasync", {75, 148, 83}, CALL_FILE, 0, 0, 0},
    {"sync_file_range", {277, 314, 84}, CALL_FILE, 0, 0, 0},
    {"syncfs", {306, 344, 267}, CALL_FILE, 0, 0, 0},
    {"close", {3, 6, 57}, CALL_OTHER, CALL_IRREVERSIBLE, 0, 0},
    {"fstat", {5, 197, 80}, CALL_FILE, 0, 0, 0},
    {"lseek", {8, 140, 62}, CALL_FILE, 0, 0, 0},
    {"ioctl", {16, 54, 29}, CALL_FILE, 0, 0, 0},
    {"ftruncate", {77, 194, 46}, CALL_FILE, 0, 0, 0},
    {"fallocate", {285, 324, 47}, CALL_FILE, 0, 0, 0},
    {"fadvise", {221, 272, 223}, CALL_FILE, 0, 0, 0},
    {"readahead", {187, 225, 213}, CALL_FILE, 0, 0, 0},
    {"getdents", {217, 220, 61}, CALL_FILE, 0, 0, 0},
    {"open", {2, 5, -1}, CALL_PATH, 0, 0, 0},
    {"creat", {85, 8, -1}, CALL_PATH, 0, 0, 0},
    {"stat", {4, 195, -1}, CALL_PATH, 0, 0, 0},
    {"lstat", {6, 196, -1}, CALL_PATH, 0, 0, 0},
    {"statfs", {137, 268, 43}, CALL_PATH, 0, 0, 0},
    {"access", {21, 33, -1}, CALL_PATH, 0, 0, 0},
    {"truncate", {76, 193, 45}, CALL_PATH, 0, 0, 0},
    {"chdir", {80, 12, 49}, CALL_PATH, 0, 0, 0},
    {"rename", {82, 38, -1}, CALL_PATH, 0, 0, 0},
    {"mkdir", {83, 39, -1}, CALL_PATH, 0, 0, 0},
    {"rmdir", {84, 40, -1}, CALL_PATH, 0, 0, 0},
    {"link", {86, 9, -1}, CALL_PATH, 0, 0, 0},
    {"unlink", {87, 10, -1}, CALL_PATH, 0, 0, 0},
    {"readlink", {89, 85, -1}, CALL_PATH, 0, 0, 0},
    {"openat", {257, 295, 56}, CALL_PATH_AT, 0, 0, 0},
    {"openat2", {437, 437, 437}, CALL_PATH_AT, 0, 0, 0},
    {"mkdirat", {258, 296, 34}, CALL_PATH_AT, 0, 0, 0},
    {"fstatat", {262, 300, 79}, CALL_PATH_AT, 0, 0, 0},
    {"statx", {332, 383, 291}, CALL_PATH_AT, 0, 0, 0},
    {"unlinkat", {263, 301, 35}, CALL_PATH_AT, 0, 0, 0},
    {"renameat", {264, 302, 38}, CALL_PATH_AT, 0, 0, 0},
    {"renameat2", {316, 353, 276}, CALL_PATH_AT, 0, 0, 0},
    {"faccessat", {269, 307, 48}, CALL_PATH_AT, 0, 0, 0},
    {"faccessat2", {439, 439, 439}, CALL_PATH_AT, 0, 0, 0},
    {"sync", {162, 36, 81}, CALL_DISK, 0, 0, 0},
    {"msync", {26, 144, 227}, CALL_DISK, 0, 0, 0},
    {"io_submit", {209, 248, 2}, CALL_DISK, 0, 0, 0},
    {"mmap", {9, 192, 222}, CALL_MEMORY, 0, 0, 0},
    {"mprotect", {10, 125, 226}, CALL_MEMORY, 0, 0, 0},
    {"munmap", {11, 91, 215}, CALL_MEMORY, 0, 0, 0},
    {"brk", {12, 45, 214}, CALL_MEMORY, 0, 0, 0},
    {"mremap", {25, 163, 216}, CALL_MEMORY, 0, 0, 0},
    {"madvise", {28, 219, 233}, CALL_MEMORY, 0, 0, 0},
    {"mlock", {149, 150, 228}, CALL_MEMORY, 0, 0, 0},
    {"fork", {57, 2, -1}, CALL_MEMORY, 0, 0, 0},
    {"exit", {60, 1, 93}, CALL_MEMORY, 0, 0, 0},
    {"exit_group", {231, 252, 94}, CALL_MEMORY, 0, 0, 0},
    {"getrandom", {318, 355, 278}, CALL_RANDOM, AGAIN, 1, 0},
    {"sched_yield", {24, 158, 124}, CALL_OTHER, 0, 0, 0},
    {"fchdir", {81, 133, 50}, CALL_FILE, 0, 0, 0},
    {"fchmod", {91, 94, 52}, CALL_FILE, 0, 0, 0},
    {"fchown", {93, 207, 55}, CALL_FILE, 0, 0, 0},
    {"fstatfs", {138, 269, 44}, CALL_FILE, 0, 0, 0},
    {"fsetxattr", {190, 228, 7}, CALL_FILE, 0, 0, 0},
    {"fgetxattr", {193, 231, 10}, CALL_FILE, 0, 0, 0},
    {"flistxattr", {196, 234, 13}, CALL_FILE, 0, 0, 0},
    {"chmod", {90, 15, -1}, CALL_PATH, 0, 0, 0},
    {"chown", {92, 212, -1}, CALL_PATH, 0, 0, 0},
    {"lchown", {94, 198, -1}, CALL_PATH, 0, 0, 0},
    {"utimes", {235, 271, -1}, CALL_PATH, 0, 0, 0},
    {"setxattr", {188, 226, 5}, CALL_PATH, 0, 0, 0},
    {"lsetxattr", {189, 227, 6}, CALL_PATH, 0, 0, 0},
    {"getxattr", {191, 229, 8}, CALL_PATH, 0, 0, 0},
    {"lgetxattr", {192, 230, 9}, CALL_PATH, 0, 0, 0},
    {"listxattr", {194, 232, 11}, CALL_PATH, 0, 0, 0},
    {"llistxattr", {195, 233, 12}, CALL_PATH, 0, 0, 0},
    {"mknodat", {259, 297, 33}, CALL_PATH_AT, 0, 0, 0},
    {"fchownat", {260, 298, 54}, CALL_PATH_AT, 0, 0, 0},
    {"linkat", {265, 303, 37}, CALL_PATH_AT, 0, 0, 0},
    {"readlinkat", {267, 305, 78}, CALL_PATH_AT, 0, 0, 0},
    {"fchmodat", {268, 306, 53}, CALL_PATH_AT, 0, 0, 0},
    {"utimensat", {280, 320, 88}, CALL_PATH_AT, 0, 0, 0},
    {"utimensat", {-1, 412, -1}, CALL_PATH_AT, 0, 0, 0},
    {"fchmodat2", {452, 452, 452}, CALL_PATH_AT, 0, 0, 0},
    {"symlink", {88, 83, -1}, CALL_DISK, 0, 0, 0},
    {"symlinkat", {266, 304, 36}, CALL_DISK, 0, 0, 0},
};

const Syscall *syscall_find(long number, bool is_32_bit)
{
    static const Syscall unknown = {.role = CALL_OTHER};
    Numbering numbering = is_32_bit ? NUMBERING_32 : NUMBERING_64;
    for (const Syscall *each = syscalls; each < syscalls + G_N_ELEMENTS(syscalls); each++) {
        if (number >= 0 && numbering != NUMBERING_COUNT && number == each->numbers[numbering])
            return each;
    }
    return &unknown;
}

const Syscall *syscall_named(const char *name)
{
    const Syscall *each = syscalls;
    while (!g_str_equal(each->name, name))
        each++;
    return each;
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
    static const char *const meanings[] = {
        [3] = "connect", [5] = "accept",    [9] = "send",      [10] = "recv",
        [11] = "send",   [12] = "recv",     [16] = "sendmsg",  [17] = "recvmsg",
        [18] = "accept", [19] = "recvmmsg", [20] = "sendmmsg",
    };
    uint32_t words[CALL_ARGUMENTS] = {0};
    uint64_t which = call->arguments[0];
    if (which >= G_N_ELEMENTS(meanings) || !meanings[which] ||
        !memory.read(memory.data, call->arguments[1], words, sizeof words))
        return;
    call->syscall = syscall_named(meanings[which]);
    for (int i = 0; i < CALL_ARGUMENTS; i++)
        call->arguments[i] = words[i];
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
        const Syscall *loaded = is_32_bit ? NULL : code_find_loaded_call(memory, raw->pc);
        call.syscall = loaded ?: syscall_named(call_infer_resumed(&call, is_32_bit, memory));
    }
    /* This is how the C library makes it, where the kernel has no such call. */
    if (call_is(&call, "ppoll") && !call.arguments[1] && !call.arguments[2])
        call.syscall = syscall_named("pause");
    call_rewrite_futex(&call, memory);
    return call;
}
