#include "sampler/capture/wait_facts.h"

#include "sampler/linux/clock.h"
#include "sampler/linux/memory.h"

#include <limits.h>
#include <poll.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/select.h>

/* NULL if there are too many to keep. */
static Descriptor *add_descriptor(Snapshot *snapshot, int fd, bool writing)
{
    if (snapshot->descriptor_count++ >= SNAPSHOT_MAX_DESCRIPTORS)
        return NULL;
    Descriptor descriptor = descriptor_read(snapshot->task, fd);
    descriptor.writing = writing;
    descriptor.reading = !writing;
    if (!snapshot->descriptors)
        snapshot->descriptors = descriptors_new();
    g_array_append_val(snapshot->descriptors, descriptor);
    return &g_array_index(snapshot->descriptors, Descriptor, snapshot->descriptors->len - 1);
}

static void read_poll_set(Snapshot *snapshot, uint64_t address, uint32_t count)
{
    struct pollfd set[4 * SNAPSHOT_MAX_DESCRIPTORS];
    size_t wanted = MIN(count, G_N_ELEMENTS(set));
    size_t read = memory_read(snapshot->task, address, set, wanted * sizeof *set) / sizeof *set;
    for (size_t i = 0; i < read; i++) {
        if (set[i].fd >= 0)
            add_descriptor(snapshot, set[i].fd, set[i].events & POLLOUT);
    }
    snapshot->descriptor_count += count - read;
}

static void read_select_sets(Snapshot *snapshot, const uint64_t *arguments)
{
    uint8_t sets[2][FD_SETSIZE / CHAR_BIT] = {{0}};
    int limit = CLAMP((int)arguments[0], 0, FD_SETSIZE);
    for (int i = 0; i < 2; i++) {
        if (arguments[1 + i])
            memory_read(snapshot->task, arguments[1 + i], sets[i],
                        (limit + CHAR_BIT - 1) / CHAR_BIT);
    }
    for (int fd = 0; fd < limit; fd++) {
        bool reading = sets[0][fd / CHAR_BIT] >> fd % CHAR_BIT & 1;
        bool writing = sets[1][fd / CHAR_BIT] >> fd % CHAR_BIT & 1;
        if (reading || writing)
            add_descriptor(snapshot, fd, writing);
    }
}

void epoll_memory_clear(EpollMemory *memory)
{
    proc_file_close(&memory->file);
    g_clear_pointer(&memory->info, g_free);
    g_clear_pointer(&memory->descriptors, g_array_unref);
}

void large_sets_clear(LargeSets *sets)
{
    g_clear_pointer(&sets->next_read_ns, g_hash_table_unref);
}

static void forget_identity(Descriptor *descriptor)
{
    descriptor_clear(descriptor);
    descriptor->inode = 0;
}

static void add_epoll_members(Snapshot *snapshot, char *info)
{
    for (char *at = info; (at = strstr(at, "tfd:"));) {
        int fd = (int)strtol(at + strlen("tfd:"), &at, 10);
        const char *events = strstr(at, "events:");
        const char *inode = strstr(at, "ino:");
        Descriptor *member = add_descriptor(
            snapshot, fd, events && strtoul(events + strlen("events:"), NULL, 16) & POLLOUT);
        if (member && member->type == DESCRIPTOR_SOCKET && inode &&
            member->inode != strtoull(inode + strlen("ino:"), NULL, 16))
            forget_identity(member);
    }
}

/* The kernel lists the whole set however little is read, and the event loop waits meanwhile: 12 ms
 * for 10,000 members. So a set that has proved too large to show is asked for again only seldom. */
static bool read_epoll_info(Task task, EpollMemory *memory, LargeSets *large_sets, char *info,
                            size_t size)
{
    enum {
        LARGE_SET_RATION = 2000
    };
    char name[32];
    void *key = GINT_TO_POINTER(memory->fd);
    if (!large_sets->next_read_ns)
        large_sets->next_read_ns = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    const int64_t *next_ns = g_hash_table_lookup(large_sets->next_read_ns, key);
    int64_t began_ns = clock_now();
    if (next_ns && began_ns < *next_ns)
        return false;
    g_snprintf(name, sizeof name, "fdinfo/%d", memory->fd);
    bool is_read = procfs_read(task, name, &memory->file, info, size);
    if (strlen(info) < size - 1)
        return is_read;
    int64_t until_ns = clock_ration_to(began_ns, LARGE_SET_RATION);
    g_hash_table_insert(large_sets->next_read_ns, key, g_memdup2(&until_ns, sizeof until_ns));
    return false;
}

/* The kernel's list has each member's inode, so an equal list means the same descriptors. */
static void read_epoll_set(Snapshot *snapshot, int epoll, EpollMemory *memory,
                           LargeSets *large_sets)
{
    char info[128 * (SNAPSHOT_MAX_DESCRIPTORS + 2)];
    if (memory->fd != epoll)
        epoll_memory_clear(memory);
    memory->fd = epoll;
    if (!read_epoll_info(snapshot->task, memory, large_sets, info, sizeof info)) {
        snapshot->descriptor_count = UINT_MAX;
    } else if (memory->descriptors && strcmp(info, memory->info) == 0) {
        snapshot->descriptors = g_array_ref(memory->descriptors);
        snapshot->descriptor_count = memory->count;
    } else {
        add_epoll_members(snapshot, info);
        g_free(memory->info);
        g_clear_pointer(&memory->descriptors, g_array_unref);
        memory->info = g_strdup(info);
        memory->descriptors = snapshot->descriptors ? g_array_ref(snapshot->descriptors) : NULL;
        memory->count = snapshot->descriptor_count;
    }
}

static void read_futex_words(Snapshot *snapshot, uint64_t address, uint64_t count)
{
    FutexWaiter words[SNAPSHOT_MAX_FUTEXES] = {0};
    memory_read(snapshot->task, address, words, MIN(count, G_N_ELEMENTS(words)) * sizeof *words);
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
        snapshot->futex_words[i] = words[i].address;
}

static bool is_vfork(const Snapshot *snapshot)
{
    uint64_t flags = snapshot->call.arguments[0];
    if (call_is(&snapshot->call, "clone3"))
        memory_read(snapshot->task, snapshot->call.arguments[0], &flags, sizeof flags);
    return call_is(&snapshot->call, "vfork") || flags & CLONE_VFORK;
}

void wait_facts_read(Snapshot *snapshot, EpollMemory *epoll, LargeSets *large_sets)
{
    const uint64_t *arguments = snapshot->call.arguments;
    CallRole role = call_role(&snapshot->call);
    switch (role) {
    case CALL_READ:
    case CALL_WRITE:
    case CALL_FILE:
    case CALL_ACCEPT:
    case CALL_CONNECT:
    case CALL_FLOCK:
    case CALL_FCNTL:
        add_descriptor(snapshot, (int)arguments[0], role == CALL_WRITE || role == CALL_CONNECT);
        break;
    case CALL_TRANSFER:
        add_descriptor(snapshot, (int)arguments[0], false);
        add_descriptor(snapshot, (int)arguments[2], true);
        break;
    case CALL_POLL:
        read_poll_set(snapshot, arguments[0], arguments[1]);
        break;
    case CALL_SELECT:
        read_select_sets(snapshot, arguments);
        break;
    case CALL_EPOLL:
        read_epoll_set(snapshot, (int)arguments[0], epoll, large_sets);
        break;
    case CALL_FUTEX:
        if (arguments[1] == FUTEX_WAIT_SEVERAL)
            read_futex_words(snapshot, arguments[0], arguments[2]);
        break;
    case CALL_FORK:
        snapshot->is_vfork = is_vfork(snapshot);
        break;
    default:
        break;
    }
}

typedef struct {
    uint64_t inode;
    DescriptorType type;
    bool is_confirmed; /* a thread has been seen to wait on it throughout a reading */
    bool was_reused;   /* the number has meant another file */
    bool was_retyped;  /* of another type */
} Sighting;

void sighted_files_clear(SightedFiles *files)
{
    g_clear_pointer(&files->by_number, g_hash_table_unref);
}

static Sighting *find_sighting(SightedFiles *files, const Descriptor *descriptor, bool *is_new)
{
    if (!files->by_number)
        files->by_number = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    Sighting *last = g_hash_table_lookup(files->by_number, GINT_TO_POINTER(descriptor->fd));
    *is_new = !last || last->inode != descriptor->inode || last->type != descriptor->type;
    if (!*is_new)
        return last;
    Sighting now = {descriptor->inode, descriptor->type, .was_reused = last,
                    .was_retyped = last && (last->was_retyped || last->type != descriptor->type)};
    last = g_memdup2(&now, sizeof now);
    g_hash_table_insert(files->by_number, GINT_TO_POINTER(descriptor->fd), last);
    return last;
}

static bool is_only_for_files(const Call *call)
{
    return call_role(call) == CALL_FILE &&
           (strstr(call->syscall->name, "sync") || call_is(call, "fallocate") ||
            call_is(call, "ftruncate") || call_is(call, "getdents"));
}

/* A number that meant the same socket or pipe before the call was read, and again after, did so in
 * between. A file can be closed and opened again, so its number must never have meant another. */
void wait_facts_confirm(Snapshot *snapshot, SightedFiles *files, bool has_moved_on)
{
    for (guint i = 0; i < snapshot->descriptors->len; i++) {
        Descriptor *each = &g_array_index(snapshot->descriptors, Descriptor, i);
        if (each->type == DESCRIPTOR_CLOSED)
            continue;
        bool is_new;
        Sighting *sighting = find_sighting(files, each, &is_new);
        sighting->is_confirmed |= !has_moved_on;
        bool is_unique = each->type == DESCRIPTOR_SOCKET || each->type == DESCRIPTOR_PIPE;
        if (!has_moved_on ||
            (is_unique ? !is_new : sighting->is_confirmed && !sighting->was_reused))
            continue;
        if (sighting->was_retyped)
            each->type = DESCRIPTOR_CLOSED;
        if (each->type != DESCRIPTOR_EVENT) /* whose name is only its type */
            forget_identity(each);
    }
    Descriptor *first = &g_array_index(snapshot->descriptors, Descriptor, 0);
    if (first->type == DESCRIPTOR_CLOSED && is_only_for_files(&snapshot->call))
        first->type = DESCRIPTOR_FILE;
}

void wait_facts_read_wchan(Snapshot *snapshot)
{
    char name[128];
    if (procfs_read(snapshot->task, "wchan", NULL, name, sizeof name) && strcmp(name, "0") != 0)
        snapshot->wchan = g_strndup(name, strcspn(name, ".\n"));
    snapshot->opens_pipe = g_strcmp0(snapshot->wchan, "wait_for_partner") == 0 ||
                           g_strcmp0(snapshot->wchan, "fifo_open") == 0;
}

bool wait_facts_suggest_disk(const Snapshot *snapshot)
{
    CallRole role = call_role(&snapshot->call);
    if (role == CALL_READ || role == CALL_WRITE || role == CALL_FILE || role == CALL_TRANSFER)
        return g_array_index(snapshot->descriptors, Descriptor, 0).type == DESCRIPTOR_FILE;
    return role == CALL_PATH || role == CALL_PATH_AT || role == CALL_DISK || role == CALL_MEMORY ||
           role == CALL_EXEC || role == CALL_FORK;
}
