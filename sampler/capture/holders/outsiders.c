#include "sampler/capture/holders/outsiders.h"

#include "profile/lists.h"
#include "sampler/linux/clock.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

/* Most pipes without a known other end lead to a child that has only just started or exited. */
#define PATIENCE_NS (100 * NS_PER_MS)
#define FORGOTTEN_NS (10 * NS_PER_SECOND)

enum {
    SEARCH_RATION = 20,
    MAX_DESCRIPTORS = 4096, /* of one process; each takes 3 us */
    MAX_PROCESSES = 1 << 20
};

typedef enum {
    STAGE_WANTED,
    STAGE_SEARCHING,
    STAGE_DONE
} Stage;

typedef struct {
    Descriptor other; /* what it must be like; `path` is the last part of its link, and its key */
    Stage stage;
    int pid;
    int64_t due_ns; /* for its search, or for checking that the process still has it */
    int64_t asked_ns;
} Inquiry;

typedef struct {
    GHashTable *inquiries;
    GArray *pids; /* that this round has yet to search */
    unsigned searching;
    bool any_due;
    int64_t round_ns;
    Ration ration;
} Search;

static void inquiry_free(Inquiry *inquiry)
{
    descriptor_clear(&inquiry->other);
    g_free(inquiry);
}

static void search_clear(Search *search)
{
    g_clear_pointer(&search->inquiries, g_hash_table_unref);
    g_clear_pointer(&search->pids, g_array_unref);
}

DEFINE_STATE(Search, search_of, Target, for_life, search_clear)

static bool is_other_end(const Descriptor *wanted, int pid, int fd)
{
    g_auto(Descriptor) found = descriptor_read((Task){pid, pid}, fd);
    if (found.inode != wanted->inode || found.device != wanted->device)
        return false;
    char info[1024];
    if (wanted->type != DESCRIPTOR_PIPE && wanted->type != DESCRIPTOR_SOCKET)
        return descriptor_read_info((Task){pid, pid}, fd, info, sizeof info) &&
               strstr(info, " FLOCK ");
    descriptor_read_mode((Task){pid, pid}, &found);
    return wanted->writing ? found.writing : found.reading;
}

static bool is_due(const Inquiry *inquiry)
{
    return inquiry->stage == STAGE_WANTED && inquiry->asked_ns >= inquiry->due_ns;
}

int outsiders_find(Target *target, const Descriptor *end, uint64_t inode)
{
    Search *search = search_of(target);
    if (!search->inquiries)
        search->inquiries =
            g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)inquiry_free);
    /* A FIFO has another path in another container. */
    g_autofree char *name = end->type == DESCRIPTOR_SOCKET
                                ? g_strdup_printf("socket:[%" PRIu64 "]", inode)
                                : g_path_get_basename(end->path);
    Inquiry *inquiry = g_hash_table_lookup(search->inquiries, name);
    if (!inquiry) {
        inquiry = g_new0(Inquiry, 1);
        inquiry->other = (Descriptor){.type = end->type,
                                      .device = end->device,
                                      .inode = inode,
                                      .path = g_steal_pointer(&name),
                                      .writing = !end->writing};
        inquiry->due_ns = target->now_ns + (target->serial > 1 ? PATIENCE_NS : 0);
        g_hash_table_insert(search->inquiries, inquiry->other.path, inquiry);
    }
    const Descriptor *other = &inquiry->other;
    if (other->inode != inode || other->device != end->device || other->writing == end->writing)
        return 0;
    if (inquiry->pid && target->now_ns >= inquiry->due_ns) {
        inquiry->due_ns = target->now_ns + PATIENCE_NS;
        if (!is_other_end(other, inquiry->pid, other->fd)) {
            inquiry->pid = 0;
            inquiry->stage = STAGE_WANTED;
        }
    }
    inquiry->asked_ns = target->now_ns;
    search->any_due |= is_due(inquiry) || target->now_ns - search->round_ns > FORGOTTEN_NS;
    return inquiry->pid;
}

/* Also forgets the pipes that nobody waits on any more. */
static void begin_round(const Target *target, Search *search)
{
    GHashTableIter inquiries;
    void *each;
    g_hash_table_iter_init(&inquiries, search->inquiries);
    while (g_hash_table_iter_next(&inquiries, NULL, &each)) {
        Inquiry *inquiry = each;
        if (inquiry->stage == STAGE_SEARCHING)
            inquiry->stage = STAGE_DONE;
        if (target->now_ns - inquiry->asked_ns > FORGOTTEN_NS) {
            g_hash_table_iter_remove(&inquiries);
        } else if (is_due(inquiry)) {
            inquiry->stage = STAGE_SEARCHING;
            search->searching++;
        }
    }
    search->any_due = false;
    search->round_ns = target->now_ns;
    g_clear_pointer(&search->pids, g_array_unref);
    search->pids = search->searching ? procfs_list_numbers(getpid(), "/proc", MAX_PROCESSES) : NULL;
}

static void search_process(Search *search, int pid)
{
    char path[PROC_PATH_MAX];
    procfs_path(path, (Task){pid, pid}, "fd");
    g_autoptr(GArray) fds = procfs_list_numbers(pid, path, MAX_DESCRIPTORS);
    for (guint i = 0; fds && i < fds->len && search->searching; i++) {
        int fd = g_array_index(fds, int, i);
        g_snprintf(path, sizeof path, "fd/%d", fd);
        g_autofree char *link = procfs_read_link((Task){pid, pid}, path);
        const char *slash = link ? strrchr(link, '/') : NULL;
        Inquiry *inquiry =
            link ? g_hash_table_lookup(search->inquiries, slash ? slash + 1 : link) : NULL;
        if (!inquiry || inquiry->stage != STAGE_SEARCHING ||
            !is_other_end(&inquiry->other, pid, fd))
            continue;
        inquiry->stage = STAGE_DONE;
        inquiry->pid = pid;
        inquiry->other.fd = fd;
        search->searching--;
    }
}

/* The youngest come first, since a shell keeps a copy of the end that it handed to its child. */
bool outsiders_search(Target *target)
{
    Search *search = search_of(target);
    bool any_found = false;
    while ((search->searching || search->any_due) && ration_allows(&search->ration)) {
        int64_t began_ns = clock_now();
        unsigned before = search->searching;
        if (!search->searching) {
            begin_round(target, search);
        } else if (!search->pids || !search->pids->len) {
            search->searching = 0;
        } else {
            int pid = g_array_index(search->pids, int, search->pids->len - 1);
            g_array_set_size(search->pids, search->pids->len - 1);
            if (pid != getpid() && pid != getppid() && !target_find_process(target, pid))
                search_process(search, pid);
            any_found |= search->searching < before;
        }
        ration_charge(&search->ration, began_ns, SEARCH_RATION);
    }
    return any_found;
}

bool outsiders_has_other_end(int pid, const GArray *pipes)
{
    char path[PROC_PATH_MAX];
    Task task = procfs_find_live_thread(pid);
    procfs_path(path, task, "fd");
    g_autoptr(GArray) fds = procfs_list_numbers(pid, path, G_MAXUINT);
    for (guint i = 0; fds && i < fds->len; i++) {
        Descriptor found = {.fd = g_array_index(fds, int, i)};
        g_snprintf(path, sizeof path, "fd/%d", found.fd);
        g_autofree char *link = procfs_read_link(task, path);
        FOR_EACH_VALUE (const Descriptor, end, pipes) {
            if (g_strcmp0(link, end->path) != 0)
                continue;
            descriptor_read_mode(task, &found);
            if (end->writing ? found.reading : found.writing)
                return true;
        }
    }
    return false;
}
