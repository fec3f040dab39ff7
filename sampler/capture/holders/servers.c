#include "sampler/capture/holders/servers.h"

#include "profile/lists.h"
#include "sampler/capture/holders/peers.h"
#include "sampler/linux/clock.h"
#include "sampler/snapshot/futex_layout.h"

#include <inttypes.h>
#include <string.h>

/* A connection that led to nobody is looked for again after this long. */
#define DOUBT_EXPIRES_NS (250 * NS_PER_MS)

enum {
    MAX_KNOWN = 1 << 14,
    MAX_DESCRIPTORS = 4096,
    SEARCH_RATION = 20
};

/* What a thread was last seen at. */
typedef struct {
    GArray *set;        /* of Descriptor: what it waits on now, or NULL */
    bool has_large_set; /* of which that is only a part */
    bool awaits_work;
    bool is_passing;
    int64_t busy_since_ns; /* the start of the first pause that saw it so */
} Duty;

typedef struct {
    FarEnd far_end;
    int pid;
    int64_t expires_ns;
} Connection;

typedef struct {
    GHashTable *connections; /* by the client's inode */
    GHashTable *users;       /* an accepted socket or a listener -> the tid last seen on it */
    Ration searches;
} Directory;

static void duty_clear(Duty *duty)
{
    g_clear_pointer(&duty->set, g_array_unref);
}

static void directory_clear(Directory *directory)
{
    g_clear_pointer(&directory->connections, g_hash_table_unref);
    g_clear_pointer(&directory->users, g_hash_table_unref);
}

DEFINE_STATE(Duty, duty_of, Thread, until_exec, duty_clear)
DEFINE_STATE(Directory, directory_state, Target, for_life, directory_clear)

static Directory *directory_of(const Target *target)
{
    Directory *directory = directory_state(target);
    if (!directory->users) {
        directory->connections = g_hash_table_new_full(NULL, NULL, NULL, g_free);
        directory->users = g_hash_table_new(NULL, NULL);
    }
    return directory;
}

static void remember(GHashTable *table, uint64_t inode, void *value)
{
    if (g_hash_table_size(table) >= MAX_KNOWN)
        g_hash_table_remove_all(table);
    g_hash_table_insert(table, GSIZE_TO_POINTER(inode), value);
}

static bool is_only_for_work(CallRole role)
{
    return role == CALL_ACCEPT || role == CALL_SIGNAL || role == CALL_EPOLL;
}

static bool is_wait_for_work(const Snapshot *snapshot)
{
    CallRole role = call_role(&snapshot->call);
    if (snapshot->is_task)
        return !snapshot->is_serving;
    if (role == CALL_FUTEX)
        return snapshot->language_wait.kind ? snapshot->language_wait.wait_class != CLASS_LOCK
                                            : !futex_is_glibc_mutex_wait(&snapshot->call);
    return snapshot->state == 'S' &&
           (is_only_for_work(role) ||
            ((role == CALL_POLL || role == CALL_SELECT || role == CALL_READ) &&
             snapshot->descriptor_count));
}

/* On one connection, which it had opened before the launch. */
static bool awaits_old_answer(const Backlog *backlog, const Snapshot *snapshot)
{
    return snapshot->sockets && snapshot->descriptor_count == 1 &&
           snapshot->sockets[0].role == SOCKET_OPENED &&
           g_hash_table_contains(
               backlog->sockets,
               GSIZE_TO_POINTER(g_array_index(snapshot->descriptors, Descriptor, 0).inode));
}

/* For a thread that is newly seen at work. */
static int64_t find_busy_since(const Target *target, const Thread *thread)
{
    const Backlog *backlog = target->options.backlog;
    const ProcSyscall *call =
        backlog && target->serial == 1 && !target->after_gap
            ? g_hash_table_lookup(backlog->calls, GINT_TO_POINTER(thread->task.tid))
            : NULL;
    if (!call)
        return target->now_ns;
    CallRole role = call->running || call->number < 0
                        ? CALL_OTHER
                        : syscall_find(call->number, thread->snapshot->is_32_bit)->role;
    /* A futex may have been a wait for work or for a lock, and so proves nothing. */
    bool was_busy = role == CALL_POLL || role == CALL_SELECT || role == CALL_READ
                        ? awaits_old_answer(backlog, thread->snapshot)
                        : role != CALL_FUTEX && !is_only_for_work(role);
    return was_busy ? backlog->taken_ns - 1 : target->now_ns;
}

void servers_note(Target *target, Thread *thread)
{
    const Snapshot *snapshot = thread->snapshot;
    const GArray *set = snapshot->descriptors;
    if (target->processes->len < 2)
        return;
    Duty *duty = duty_of(thread);
    bool was_busy = duty->busy_since_ns && (!duty->awaits_work || duty->is_passing);
    duty_clear(duty);
    *duty =
        (Duty){set && snapshot->state == 'S' ? g_array_ref(snapshot->descriptors) : NULL,
               snapshot->descriptor_count > (set ? set->len : 0), is_wait_for_work(snapshot),
               .busy_since_ns = was_busy ? duty->busy_since_ns : find_busy_since(target, thread)};
    for (guint i = 0; set && snapshot->sockets && !thread->is_seat && i < set->len; i++) {
        SocketRole role = snapshot->sockets[i].role;
        if (role == SOCKET_ACCEPTED || role == SOCKET_LISTENING)
            remember(directory_of(target)->users, g_array_index(set, Descriptor, i).inode,
                     GINT_TO_POINTER(thread->task.tid));
    }
}

void servers_set_passing(Thread *thread, bool is_passing)
{
    duty_of(thread)->is_passing = is_passing;
}

static Thread *find_user(const Target *target, uint64_t inode)
{
    void *tid = g_hash_table_lookup(directory_of(target)->users, GSIZE_TO_POINTER(inode));
    return tid ? target_find_thread(target, GPOINTER_TO_INT(tid)) : NULL;
}

/* Its table of descriptors is too old for a connection that lives 20 ms. */
static bool has_socket(const Process *process, uint64_t inode)
{
    char name[PROC_PATH_MAX], wanted[32];
    Task task = process_task(process);
    g_snprintf(wanted, sizeof wanted, "socket:[%" PRIu64 "]", inode);
    procfs_path(name, task, "fd");
    g_autoptr(GArray) fds = procfs_list_numbers(task.pid, name, MAX_DESCRIPTORS);
    for (guint i = fds ? fds->len : 0; i-- > 0;) {
        g_snprintf(name, sizeof name, "fd/%d", g_array_index(fds, int, i));
        g_autofree char *link = procfs_read_link(task, name);
        if (g_strcmp0(link, wanted) == 0)
            return true;
    }
    return false;
}

/* Those that have just run come first, and the youngest among them, as it may have inherited it. */
static int search_processes(const Target *target, const Process *own, uint64_t inode)
{
    const Thread *user = find_user(target, inode);
    for (int has_run = 1; has_run >= 0 && !user; has_run--) {
        for (guint i = target->processes->len; i-- > 0;) {
            const Process *process = target->processes->pdata[i];
            if (process != own && (process->touched->len > 0) == has_run &&
                has_socket(process, inode))
                return process->pid;
        }
    }
    return user ? user->process->pid : 0;
}

/* Any of the workers may take it. Their parent holds the listener too, and takes none. */
static int find_acceptor(const Target *target, const Process *own, uint64_t listener)
{
    const Descriptor end = {.type = DESCRIPTOR_SOCKET};
    const Process *found = NULL;
    FOR_EACH (Process, process, target->processes) {
        if (process != own && (!found || process->parent == found->pid) &&
            peers_has_other_end(process, &end, listener))
            found = process;
    }
    return found ? found->pid : 0;
}

Server servers_find(Target *target, const Thread *client, uint64_t inode)
{
    Directory *directory = directory_of(target);
    Connection *known = g_hash_table_lookup(directory->connections, GSIZE_TO_POINTER(inode));
    int64_t began_ns = clock_now();
    if ((!known || began_ns >= known->expires_ns) && ration_allows(&directory->searches)) {
        FarEnd end = known && known->far_end.accepted
                         ? known->far_end
                         : sockets_find_far_end(target->sockets, client->task, inode);
        int pid = end.accepted   ? search_processes(target, client->process, end.accepted)
                  : end.listener ? find_acceptor(target, client->process, end.listener)
                                 : 0;
        bool is_final = end.accepted ? pid : !end.listener;
        int64_t expires_ns = is_final       ? INT64_MAX
                             : end.accepted ? began_ns + (known ? DOUBT_EXPIRES_NS : 0)
                                            : began_ns;
        known = g_memdup2(&(Connection){end, pid, expires_ns}, sizeof *known);
        remember(directory->connections, inode, known);
        ration_charge(&directory->searches, began_ns, SEARCH_RATION);
    }
    if (!known)
        return (Server){0};
    Process *process = target_find_process(target, known->pid);
    /* It has handed the connection to a child, and ended. */
    if (known->pid && !process)
        known->expires_ns = 0;
    return (Server){known->far_end,
                    process != client->process && process && process->id ? process : NULL};
}

static bool is_idle(const Thread *thread)
{
    return duty_of(thread)->awaits_work && !duty_of(thread)->is_passing;
}

static bool waits_on(const Thread *thread, uint64_t inode)
{
    const Duty *duty = duty_of(thread);
    for (guint i = 0; duty->set && i < duty->set->len; i++) {
        if (g_array_index(duty->set, Descriptor, i).inode == inode)
            return true;
    }
    return duty->has_large_set;
}

bool servers_await_request(const Target *target, const Server *server)
{
    const Thread *user = find_user(target, server->far_end.accepted);
    if (user)
        return is_idle(user) && waits_on(user, server->far_end.accepted);
    FOR_EACH (const Thread, thread, server->process->threads) {
        if (is_idle(thread) && duty_of(thread)->has_large_set)
            return true;
    }
    return false;
}

/* Of those that set to work after the request was made, the one that has been at it longest: other
 * clients' requests come and go meanwhile. */
static Thread *find_worker(const GPtrArray *threads, int64_t after_ns, guint *count)
{
    Thread *longest = NULL;
    FOR_EACH (Thread, thread, threads) {
        int64_t began_ns = duty_of(thread)->busy_since_ns;
        if (thread->gone || !thread->id || (thread->is_seat && !thread->settled) ||
            is_idle(thread) || thread->ran_ns < after_ns)
            continue;
        ++*count;
        bool is_earlier = began_ns < after_ns;
        bool was_earlier = longest && duty_of(longest)->busy_since_ns < after_ns;
        if (!longest ||
            (is_earlier == was_earlier ? began_ns < duty_of(longest)->busy_since_ns : was_earlier))
            longest = thread;
    }
    return longest;
}

Blocker servers_choose_thread(const Target *target, const Server *server, int64_t after_ns,
                              Choice *choice)
{
    const Process *process = server->process;
    Thread *user = find_user(target, server->far_end.accepted ?: server->far_end.listener);
    user = user && user->process == process && user->id ? user : NULL;
    guint workers = 0;
    Thread *chosen = find_worker(process->seats, after_ns, &workers);
    if (!chosen)
        chosen = user && !is_idle(user) ? user : find_worker(process->threads, after_ns, &workers);
    chosen = chosen ?: user ?: process->threads->len == 1 ? process->threads->pdata[0] : NULL;
    *choice = (Choice){chosen, after_ns, chosen && duty_of(chosen)->busy_since_ns < after_ns};
    if (!chosen || !chosen->id)
        return process_as_blocker(process);
    return (Blocker){LINK_THREAD, chosen->id, .flags = workers > 1 ? CHANGE_SHARED : 0};
}
