#include "sampler/linux/backlog.h"

#include "sampler/linux/alarms.h"
#include "sampler/linux/clock.h"
#include "sampler/linux/descriptors.h"

#include <stdlib.h>

/* The launch waits meanwhile. What is left unread by then is only less certain later. */
#define MOST_NS (100 * NS_PER_MS)

enum {
    MAX_THREADS = 4096,
    MAX_DESCRIPTORS = 256
};

static void add_sockets(Backlog *backlog, Task task)
{
    char name[PROC_PATH_MAX];
    procfs_path(name, task, "fd");
    g_autoptr(GArray) fds = procfs_list_numbers(task.pid, name, MAX_DESCRIPTORS);
    for (guint i = 0; fds && i < fds->len; i++) {
        int fd = g_array_index(fds, int, i);
        g_snprintf(name, sizeof name, "fd/%d", fd);
        g_auto(Descriptor) each = descriptor_from_link(fd, procfs_read_link(task, name));
        if (each.type == DESCRIPTOR_SOCKET)
            g_hash_table_add(backlog->sockets, GSIZE_TO_POINTER(each.inode));
    }
}

/* Appends its children to `pids`. */
static void add_thread(Backlog *backlog, Task task, GArray *pids)
{
    ProcSyscall call;
    if (!procfs_read_syscall(task, NULL, &call))
        return;
    g_hash_table_insert(backlog->calls, GINT_TO_POINTER(task.tid), g_memdup2(&call, sizeof call));
    g_autofree char *children = procfs_read_whole(task, "children");
    char *at = children;
    for (int child; at && (child = (int)strtol(at, &at, 10)) > 0;)
        g_array_append_val(pids, child);
}

Backlog *backlog_new(const GArray *servers)
{
    Backlog *backlog = g_new(Backlog, 1);
    *backlog = (Backlog){.calls = g_hash_table_new_full(NULL, NULL, NULL, g_free),
                         .sockets = g_hash_table_new(NULL, NULL),
                         .alarms = alarms_list()};
    g_autoptr(GArray) pids = g_array_new(false, false, sizeof(int));
    if (servers)
        g_array_append_vals(pids, servers->data, servers->len);
    int64_t until_ns = clock_now() + MOST_NS;
    for (guint i = 0; i < pids->len && clock_now() < until_ns; i++) {
        int pid = g_array_index(pids, int, i);
        if (g_hash_table_contains(backlog->calls, GINT_TO_POINTER(pid)))
            continue;
        g_autofree char *folder = g_strdup_printf("/proc/%d/task", pid);
        g_autoptr(GArray) tids = procfs_list_numbers(pid, folder, MAX_THREADS);
        for (guint t = 0; tids && t < tids->len; t++)
            add_thread(backlog, (Task){pid, g_array_index(tids, int, t)}, pids);
        add_sockets(backlog, (Task){pid, pid});
    }
    backlog->taken_ns = clock_now();
    return backlog;
}

void backlog_free(Backlog *backlog)
{
    g_hash_table_unref(backlog->calls);
    g_hash_table_unref(backlog->sockets);
    g_clear_pointer(&backlog->alarms, g_hash_table_unref);
    g_free(backlog);
}
