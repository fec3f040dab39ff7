#include "sampler/linux/access.h"

#include "profile/error.h"
#include "sampler/linux/memory.h"

#include <errno.h>
#include <linux/capability.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    YAMA_DESCENDANTS = 1,
    YAMA_ADMIN = 2,
    YAMA_NOBODY = 3
};

char *access_explain(const AccessFacts *facts, int pid, const char *command_line)
{
    if (facts->yama_scope >= YAMA_NOBODY)
        return g_strdup("Yama forbids all tracing here (kernel.yama.ptrace_scope is 3); only a "
                        "reboot with a lower setting allows it");
    if (facts->own_uid == 0 && !facts->has_ptrace_capability)
        return g_strdup(
            "root lacks CAP_SYS_PTRACE here; start the container with --cap-add SYS_PTRACE");
    if (facts->own_uid == 0 || facts->has_ptrace_capability)
        return g_strdup_printf("cannot read process %d: a security policy (seccomp, AppArmor, "
                               "SELinux) or a user namespace forbids it; run stackpause outside it",
                               pid);
    if (facts->target_uid != facts->own_uid)
        return g_strdup_printf("process %d belongs to another user (uid %u); run: sudo %s", pid,
                               facts->target_uid, command_line);
    if (!facts->is_dumpable)
        return g_strdup_printf("process %d is not dumpable (setuid, or it asked not to be traced); "
                               "run: sudo %s",
                               pid, command_line);
    if (facts->yama_scope >= YAMA_DESCENDANTS)
        return g_strdup_printf("Yama (kernel.yama.ptrace_scope is %d) lets only root do this; "
                               "run: sudo %s",
                               facts->yama_scope, command_line);
    return g_strdup_printf("cannot read process %d: it has other groups or capabilities, or a "
                           "security policy forbids it; run: sudo %s",
                           pid, command_line);
}

static AccessFacts gather_own_facts(void)
{
    g_autofree char *scope = NULL;
    g_autofree char *own = procfs_read_whole((Task){getpid(), getpid()}, "status");
    g_file_get_contents("/proc/sys/kernel/yama/ptrace_scope", &scope, NULL, NULL);
    return (AccessFacts){
        .own_uid = geteuid(),
        .target_uid = geteuid(),
        .yama_scope = scope ? (int)strtol(scope, NULL, 10) : 0,
        .has_ptrace_capability = own && procfs_field(own, "CapEff:", 16, 0) >> CAP_SYS_PTRACE & 1,
        .is_dumpable = true,
    };
}

static AccessFacts gather_facts(Task task, const ProcStatus *status)
{
    char path[PROC_PATH_MAX];
    struct stat file;
    AccessFacts facts = gather_own_facts();
    facts.target_uid = status->uid;
    /* The files of a process that is not dumpable belong to root. */
    procfs_path(path, task, "syscall");
    facts.is_dumpable = stat(path, &file) != 0 || file.st_uid == status->uid;
    return facts;
}

/* The kernel makes the same check for `syscall` as for ptrace itself. */
static bool is_refused(Task task)
{
    ProcSyscall call;
    return !procfs_read_syscall(task, NULL, &call) && (errno == EACCES || errno == EPERM);
}

/* In another PID namespace's /proc, our pids stand for unrelated processes. */
static bool check_proc(const char *command_line, GError **error)
{
    ProcStatus status;
    g_autofree char *self = g_file_read_link("/proc/self", NULL);
    if (!self && access("/proc/sys", F_OK) != 0 && access("/proc/1", F_OK) != 0)
        return FAIL(error, ERROR_FAILED, "/proc is not mounted; run: mount -t proc proc /proc");
    if (!self || strtol(self, NULL, 10) != getpid() ||
        (procfs_read_status((Task){getpid(), getpid()}, NULL, &status) && status.is_nested))
        return FAIL(error, ERROR_FAILED,
                    "/proc belongs to another PID namespace, so its pids are other processes'; "
                    "mount this one's: unshare --mount-proc %s",
                    command_line);
    return true;
}

/* All is tried on ourselves, so only a filter or a lack in the kernel can object. */
static bool check_kernel(GError **error)
{
    char path[PROC_PATH_MAX];
    procfs_path(path, (Task){getpid(), getpid()}, "syscall");
    if (access(path, F_OK) != 0)
        return FAIL(error, ERROR_FAILED,
                    "this kernel has no /proc/PID/syscall, which shows what a thread waits for; "
                    "gVisor and WSL 1 lack it, so run the program on Linux itself (runc, WSL 2)");
    if (ptrace(PTRACE_INTERRUPT, getpid(), NULL, NULL) != 0 && errno != ESRCH)
        return errno == ENOSYS
                   ? FAIL(error, ERROR_FAILED,
                          "ptrace is not implemented here, as under an emulator or in a sandbox; "
                          "run stackpause and the program outside it")
                   : FAIL(error, ERROR_FAILED,
                          "a seccomp filter denies ptrace here; start the container with --cap-add "
                          "SYS_PTRACE");
    return memory_choose_way() ||
           FAIL(error, ERROR_FAILED,
                "no memory can be read here: process_vm_readv fails (%s), and so does "
                "/proc/PID/mem; allow one in the sandbox, or run stackpause outside it",
                g_strerror(errno));
}

bool access_check_system(const char *command_line, GError **error)
{
    if (!check_proc(command_line, error) || !check_kernel(error))
        return false;
    AccessFacts facts = gather_own_facts();
    if (facts.yama_scope < (facts.has_ptrace_capability ? YAMA_NOBODY : YAMA_ADMIN))
        return true;
    g_autofree char *explanation = access_explain(&facts, getpid(), command_line);
    return FAIL(error, ERROR_FAILED, "%s", explanation);
}

bool access_check(int id, const char *command_line, Task *task, char name[THREAD_NAME_MAX],
                  GError **error)
{
    ProcStatus status;
    ProcStat stat;
    if (!procfs_read_status((Task){id, id}, NULL, &status) ||
        !procfs_read_stat((Task){status.pid, status.pid}, NULL, &stat)) {
        if (kill(id, 0) != 0 && errno == EPERM)
            return FAIL(error, ERROR_FAILED, "process %d is hidden from you; run: sudo %s", id,
                        command_line);
        return FAIL(error, ERROR_FAILED, "no process has pid %d; -p takes its name too", id);
    }
    *task = (Task){status.pid, id};
    g_strlcpy(name, stat.name, THREAD_NAME_MAX);
    if (status.pid == getpid())
        return FAIL(error, ERROR_FAILED, "pid %d is stackpause itself; give another process's", id);
    if (stat.flags & TASK_KERNEL_THREAD)
        return FAIL(error, ERROR_FAILED,
                    "%s (pid %d) is a kernel thread, which has no user stack; use perf", name, id);
    Task live = stat.state == 'Z' ? procfs_find_live_thread(status.pid) : *task;
    if (stat.state == 'Z' && live.tid == live.pid)
        return FAIL(error, ERROR_FAILED,
                    "%s (pid %d) is a zombie: it has exited; sample its parent, pid %d, to see why "
                    "that does not wait for it",
                    name, id, stat.parent);
    if (!is_refused(live))
        return true;
    AccessFacts facts = gather_facts(live, &status);
    g_autofree char *explanation = access_explain(&facts, id, command_line);
    return FAIL(error, ERROR_FAILED, "%s", explanation);
}
