#include "sampler/linux/perf.h"

#include "profile/lists.h"
#include "sampler/linux/clock.h"
#include "sampler/linux/procfs.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Rings count against the limit on locked memory. */
enum {
    STACK_BYTES = 32 << 10,
    RING_BYTES = 128 << 10,
    SAMPLES_PER_INTERVAL = 3,
    SPELL_STACK_BYTES = 12 << 10,
    SPELL_RING_BYTES = 512 << 10,
    MAX_SPELL_EVENTS = 128,
};

/* A period must be well below a thread's life, which makes 20,000 stacks a second. So it runs only
 * for as long as a ring holds them. */
#define SPELL_PERIOD_NS (45 * NS_PER_US)
#define SPELL_NS (1500 * NS_PER_US)

/* The start of the kernel's record. Then come the stack, which is shorter at the very top of the
 * address space, and the number of its bytes that could be read. */
typedef struct {
    struct perf_event_header header;
    union {
        uint64_t clock_ns; /* PERF_SAMPLE_READ */
        struct {
            int32_t pid, tid; /* PERF_SAMPLE_TID */
        };
    };
    uint64_t abi;
    uint64_t registers[PERF_REGISTER_COUNT];
    uint64_t stack_size;
} Record;

typedef struct {
    int fd;
    struct perf_event_mmap_page *control; /* NULL for an event that writes to another's ring */
} Event;

struct PerfRing {
    Event event;
    int64_t period_ns;
    bool is_user_only;
    uint64_t latest; /* where the sample is that was first seen with these mappings */
    Mappings *latest_mappings;
};

static struct perf_event_attr describe_event(int64_t period_ns, uint64_t label,
                                             uint32_t stack_bytes)
{
    return (struct perf_event_attr){
        .size = sizeof(struct perf_event_attr),
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_TASK_CLOCK,
        /* An odd one, so that it cannot keep step with the target's own beat. */
        .sample_period = period_ns + g_random_int_range(0, (int32_t)(period_ns / 4)),
        .sample_type = label | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
        .sample_regs_user = PERF_REGISTER_MASK,
        .sample_stack_user = stack_bytes,
        .exclude_hv = true,
    };
}

static void event_close(void *data)
{
    Event *event = data;
    if (event->control)
        munmap(event->control, event->control->data_offset + event->control->data_size);
    close(event->fd);
    procfs_return_descriptor();
}

/* Leaves out the kernel if it must, and says so in `attributes`. */
static bool event_open(Event *event, struct perf_event_attr *attributes, int tid, int cpu,
                       size_t ring_bytes)
{
    errno = EMFILE;
    if (!procfs_take_descriptor())
        return false;
    *event = (Event){
        (int)syscall(SYS_perf_event_open, attributes, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC), NULL};
    if (event->fd < 0) {
        procfs_return_descriptor();
        if (errno != EACCES || attributes->exclude_kernel)
            return false;
        attributes->exclude_kernel = true;
        return event_open(event, attributes, tid, cpu, ring_bytes);
    }
    /* The kernel overwrites a ring that we may not write to, and otherwise drops what is new. */
    int protection = attributes->write_backward ? PROT_READ : PROT_READ | PROT_WRITE;
    void *control =
        ring_bytes ? mmap(NULL, getpagesize() + ring_bytes, protection, MAP_SHARED, event->fd, 0)
                   : NULL;
    if (control == MAP_FAILED) {
        event_close(event);
        errno = ENOMEM;
        return false;
    }
    event->control = control;
    return true;
}

static uint64_t event_head(const Event *event)
{
    return __atomic_load_n(&event->control->data_head, __ATOMIC_ACQUIRE);
}

/* The CPU time that it has seen. */
static int64_t event_count(const Event *event)
{
    int64_t count_ns;
    return read(event->fd, &count_ns, sizeof count_ns) == sizeof count_ns ? count_ns : 0;
}

static void copy_out(const Event *event, uint64_t position, void *buffer, size_t size)
{
    const uint8_t *data = (const uint8_t *)event->control + event->control->data_offset;
    size_t start = position % event->control->data_size;
    size_t first = MIN(size, event->control->data_size - start);
    memcpy(buffer, data + start, first);
    memcpy((uint8_t *)buffer + first, data, size - first);
}

static bool read_record(const Event *event, uint64_t position, Record *record)
{
    copy_out(event, position, record, sizeof *record);
    return record->header.type == PERF_RECORD_SAMPLE && record->header.size > sizeof *record &&
           record->stack_size == record->header.size - sizeof *record - sizeof(uint64_t);
}

static void copy_stack(const Event *event, uint64_t position, const Record *record, size_t most,
                       Snapshot *snapshot)
{
    uint64_t size;
    copy_out(event, position + sizeof *record + record->stack_size, &size, sizeof size);
    size = MIN(size, record->stack_size);
    snapshot_drop_stack(snapshot, STACK_COMPLETE);
    snapshot->registers = registers_from_perf(record->registers);
    snapshot->copies[0] = (StackCopy){snapshot->registers.values[REGISTER_SP], size,
                                      g_malloc(size + 1), .is_whole = size < most};
    copy_out(event, position + sizeof *record, snapshot->copies[0].bytes, size);
    snapshot->from_perf = snapshot->after_call = true;
}

PerfRing *perf_ring_new(int tid, int64_t interval_ns)
{
    struct perf_event_attr attributes =
        describe_event(CLAMP(interval_ns / SAMPLES_PER_INTERVAL, NS_PER_MS / 2, 5 * NS_PER_MS),
                       PERF_SAMPLE_READ, STACK_BYTES);
    attributes.write_backward = true;
    Event event;
    if (!event_open(&event, &attributes, tid, -1, RING_BYTES))
        return NULL;
    return g_memdup2(&(PerfRing){event, (int64_t)attributes.sample_period,
                                 .is_user_only = attributes.exclude_kernel},
                     sizeof(PerfRing));
}

void perf_ring_free(PerfRing *ring)
{
    event_close(&ring->event);
    mappings_unref(ring->latest_mappings);
    g_free(ring);
}

void perf_ring_fill(PerfRing *ring, Snapshot *snapshot)
{
    Record record;
    int64_t clock_ns = event_count(&ring->event);
    uint64_t head = event_head(&ring->event);
    bool has_sample = head && read_record(&ring->event, head, &record);
    if (head != ring->latest) {
        ring->latest = head;
        mappings_unref(ring->latest_mappings);
        ring->latest_mappings = mappings_ref(snapshot->mappings);
    }
    /* The timer has fired since, and left no sample. */
    if (ring->is_user_only && clock_ns - (has_sample ? (int64_t)record.clock_ns : 0) >
                                  ring->period_ns + ring->period_ns / 50) {
        snapshot->stand_in = KIND_HIDDEN_KERNEL;
        return;
    }
    if (!has_sample || !ring->latest_mappings || !snapshot->mappings ||
        !mappings_extend(snapshot->mappings, ring->latest_mappings))
        return;
    StackEnd absence = snapshot->absence;
    copy_stack(&ring->event, head, &record, STACK_BYTES, snapshot);
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
    if (head - event_head(&ring->event) > RING_BYTES / 3)
        snapshot_drop_stack(snapshot, absence); /* it may have been overwritten meanwhile */
}

static bool is_creator(const GArray *creators, int tid)
{
    FOR_EACH_VALUE (const int, creator, creators) {
        if (*creator == tid)
            return true;
    }
    return false;
}

/* An event that is inherited can have a ring only if it keeps to one CPU. */
static void open_spell(GArray *events, struct perf_event_attr *attributes, const GArray *creators,
                       int pid)
{
    cpu_set_t cpus;
    errno = ESRCH;
    if (sched_getaffinity(creators->len ? g_array_index(creators, int, 0) : pid, sizeof cpus,
                          &cpus) != 0)
        return;
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        int ring_fd = -1;
        for (guint i = 0;
             CPU_ISSET(cpu, &cpus) && i < creators->len && events->len < MAX_SPELL_EVENTS; i++) {
            Event event;
            if (!event_open(&event, attributes, g_array_index(creators, int, i), cpu,
                            ring_fd < 0 ? SPELL_RING_BYTES : 0))
                continue;
            if (ring_fd < 0)
                ring_fd = event.fd;
            else
                ioctl(event.fd, PERF_EVENT_IOC_SET_OUTPUT, ring_fd);
            g_array_append_val(events, event);
        }
    }
}

static void note_exit(const Event *event, uint64_t position, int pid, GHashTable *ended)
{
    struct {
        struct perf_event_header header;
        int32_t pid, parent_pid, tid;
    } record;
    copy_out(event, position, &record, sizeof record);
    if (record.header.type == PERF_RECORD_EXIT && record.pid == pid)
        g_hash_table_add(ended, GINT_TO_POINTER(record.tid));
}

static gboolean is_among(void *key, G_GNUC_UNUSED void *value, void *set)
{
    return g_hash_table_contains(set, key);
}

GPtrArray *perf_sample_new_threads(const GArray *creators, const Snapshot *model,
                                   double *seen_share)
{
    struct perf_event_attr attributes =
        describe_event(SPELL_PERIOD_NS, PERF_SAMPLE_TID, SPELL_STACK_BYTES);
    attributes.inherit = attributes.task = true;
    g_autoptr(GArray) events = g_array_new(false, false, sizeof(Event));
    g_array_set_clear_func(events, event_close);
    open_spell(events, &attributes, creators, model->task.pid);
    if (!events->len)
        return NULL;
    g_usleep(SPELL_NS / NS_PER_US);
    GPtrArray *stacks = g_ptr_array_new_with_free_func((GDestroyNotify)snapshot_free);
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) ended = g_hash_table_new(NULL, NULL);
    int64_t theirs_ns = 0;
    FOR_EACH_VALUE (const Event, event, events)
        ioctl(event->fd, PERF_EVENT_IOC_DISABLE, 0);
    FOR_EACH_VALUE (const Event, event, events) {
        Record record;
        theirs_ns += event_count(event);
        for (uint64_t at = 0; event->control && at < event_head(event);
             at += MAX(record.header.size, sizeof record.header)) {
            if (!read_record(event, at, &record)) {
                note_exit(event, at, model->task.pid, ended);
                continue;
            }
            if (record.pid != model->task.pid || is_creator(creators, record.tid)) {
                theirs_ns -= (int64_t)attributes.sample_period;
                continue;
            }
            Snapshot *snapshot = snapshot_new(model->task, model->mappings, model->hints, 'R');
            copy_stack(event, at, &record, SPELL_STACK_BYTES, snapshot);
            g_ptr_array_add(stacks, snapshot);
            g_hash_table_add(seen, GINT_TO_POINTER(record.tid));
        }
    }
    /* On average, a thread lives for half a period after its last sample. */
    double seen_ns =
        (stacks->len + g_hash_table_size(seen) / 2.0) * (double)attributes.sample_period;
    /* The count also has perf's own work, which is a fifth of it on some virtual machines. A thread
     * without a sample lived for less than a period. */
    g_hash_table_foreach_remove(ended, is_among, seen);
    double missed_ns = CLAMP((double)theirs_ns - seen_ns, 0,
                             (double)(g_hash_table_size(ended) * attributes.sample_period));
    *seen_share = seen_ns / MAX(seen_ns + missed_ns, 1);
    return stacks;
}

Snapshot *perf_copy_sample(const Snapshot *sample)
{
    Snapshot *copy = snapshot_new(sample->task, sample->mappings, sample->hints, 'R');
    copy->registers = sample->registers;
    copy->copies[0] = sample->copies[0];
    copy->copies[0].bytes = g_memdup2(sample->copies[0].bytes, sample->copies[0].size + 1);
    copy->absence = sample->absence;
    copy->from_perf = copy->after_call = true;
    return copy;
}
