#include "sampler/linux/objects/process_log.h"

#include "profile/lists.h"
#include "sampler/linux/clock.h"

#include <linux/perf_event.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    /* An event that is inherited needs a ring for each CPU, and a fork copies all of those events.
     * Up to here, that adds less than a tenth to the cost of the smallest process. */
    MAX_CPUS = 32,
    MAX_EVENTS = 256,
    RING_BYTES = 64 << 10 /* 500 processes */
};

typedef struct {
    int cpu;
    int fd;
    struct perf_event_mmap_page *control;
} Ring;

struct ProcessLog {
    GArray *rings;
    GArray *events; /* of descriptors, beside the rings' own */
};

/* Each ends in its time. */
typedef struct {
    struct perf_event_header header;
    union {
        struct {
            int32_t pid, parent_pid, tid, parent_tid;
        } task;
        struct {
            int32_t pid, tid;
            char name[16];
        } comm;
        struct {
            uint64_t id, count;
        } lost;
    };
} Record;

static int open_event(int tid, int cpu, bool logs)
{
    struct perf_event_attr attributes = {
        .size = sizeof attributes,
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_DUMMY,
        .sample_type = PERF_SAMPLE_TIME,
        .sample_id_all = true,
        .use_clockid = true,
        .clockid = CLOCK_MONOTONIC,
        .inherit = logs,
        .task = logs,
        .comm = logs,
        .exclude_kernel = true,
        .exclude_hv = true,
    };
    return (int)syscall(SYS_perf_event_open, &attributes, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

static void ring_clear(void *data)
{
    const Ring *ring = data;
    if (ring->control != MAP_FAILED)
        munmap(ring->control, getpagesize() + RING_BYTES);
    if (ring->fd >= 0)
        close(ring->fd);
}

static void event_clear(void *fd)
{
    close(*(int *)fd);
}

ProcessLog *process_log_new(bool own_children)
{
    long cpus = sysconf(_SC_NPROCESSORS_ONLN);
    if (cpus > MAX_CPUS)
        return NULL;
    ProcessLog *log = g_new(ProcessLog, 1);
    *log = (ProcessLog){g_array_new(false, false, sizeof(Ring)),
                        g_array_new(false, false, sizeof(int))};
    g_array_set_clear_func(log->rings, ring_clear);
    g_array_set_clear_func(log->events, event_clear);
    /* Where the CPUs that are online have gaps between them, one of these fails. */
    for (int cpu = 0; cpu < cpus; cpu++) {
        Ring ring = {cpu, open_event(0, cpu, own_children), MAP_FAILED};
        if (ring.fd >= 0)
            ring.control = mmap(NULL, getpagesize() + RING_BYTES, PROT_READ | PROT_WRITE,
                                MAP_SHARED, ring.fd, 0);
        g_array_append_val(log->rings, ring);
        if (ring.control == MAP_FAILED) {
            process_log_free(log);
            return NULL;
        }
    }
    return log;
}

void process_log_free(ProcessLog *log)
{
    g_array_unref(log->events);
    g_array_unref(log->rings);
    g_free(log);
}

static bool add_thread(ProcessLog *log, int tid)
{
    FOR_EACH_VALUE (const Ring, ring, log->rings) {
        int fd = open_event(tid, ring->cpu, true);
        if (fd < 0)
            return false;
        g_array_append_val(log->events, fd);
        if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) != 0)
            return false;
    }
    return true;
}

bool process_log_add(ProcessLog *log, const GArray *tids)
{
    guint before = log->events->len;
    bool is_added = before + tids->len * log->rings->len <= MAX_EVENTS;
    FOR_EACH_VALUE (const int, tid, tids)
        is_added = is_added && add_thread(log, *tid);
    if (!is_added)
        g_array_set_size(log->events, before);
    return is_added;
}

static void copy_out(const Ring *ring, uint64_t position, void *buffer, size_t size)
{
    const uint8_t *data = (const uint8_t *)ring->control + getpagesize();
    for (size_t i = 0; i < size; i++)
        ((uint8_t *)buffer)[i] = data[(position + i) % RING_BYTES];
}

/* False for a record of a thread, or of a new name that no exec gave. */
static bool translate(const Record *record, Logged *logged)
{
    switch (record->header.type) {
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        logged->kind = record->header.type == PERF_RECORD_FORK ? LOGGED_FORK : LOGGED_EXIT;
        logged->pid = record->task.pid;
        logged->parent_pid = record->task.parent_pid;
        logged->parent_tid = record->task.parent_tid;
        return record->task.pid == record->task.tid;
    case PERF_RECORD_COMM:
        logged->kind = LOGGED_EXEC;
        logged->pid = record->comm.pid;
        memcpy(logged->command, record->comm.name,
               strnlen(record->comm.name, sizeof logged->command - 1));
        return record->header.misc & PERF_RECORD_MISC_COMM_EXEC;
    case PERF_RECORD_LOST:
        logged->kind = LOGGED_LOSS;
        logged->lost = (unsigned)record->lost.count;
        return true;
    default:
        return false;
    }
}

static void drain(const Ring *ring, int64_t until_ns, GArray *entries)
{
    uint64_t head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
    uint64_t tail = ring->control->data_tail;
    while (tail < head) {
        Record record;
        Logged logged = {0};
        copy_out(ring, tail, &record, sizeof record);
        copy_out(ring, tail + record.header.size - sizeof logged.time_ns, &logged.time_ns,
                 sizeof logged.time_ns);
        if (logged.time_ns > until_ns)
            break;
        if (translate(&record, &logged))
            g_array_append_val(entries, logged);
        tail += MAX(record.header.size, sizeof record.header);
    }
    __atomic_store_n(&ring->control->data_tail, tail, __ATOMIC_RELEASE);
}

static int compare_times(const void *a, const void *b)
{
    return COMPARE(((const Logged *)a)->time_ns, ((const Logged *)b)->time_ns);
}

/* What happens while the rings are read is left for next time, or an exec could precede its fork.
 */
GArray *process_log_take(ProcessLog *log)
{
    GArray *entries = g_array_new(false, false, sizeof(Logged));
    int64_t until_ns = clock_now();
    FOR_EACH_VALUE (const Ring, ring, log->rings)
        drain(ring, until_ns, entries);
    g_array_sort(entries, compare_times);
    return entries;
}
