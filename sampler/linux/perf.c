#include "sampler/linux/perf.h"

#include "sampler/linux/procfs.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    PAGE = 4096,
    STACK_BYTES = 32 << 10,
    RING_BYTES = 256 << 10, /* seven samples; it counts against the limit on locked memory */
    SAMPLES_PER_INTERVAL = 3,
};

/* The kernel's record, for the sample type that we ask for. */
typedef struct {
    struct perf_event_header header;
    uint64_t abi;
    uint64_t registers[REGISTER_COUNT];
    uint64_t stack_size;
    uint8_t stack[STACK_BYTES];
    uint64_t stack_used;
} Record;

struct PerfRing {
    int fd;
    struct perf_event_mmap_page *control;
    int64_t period_ns;
    Record latest;
    int64_t latest_cpu_ns;
    Mappings *latest_mappings; /* NULL until there is a sample */
};

static int open_event(int tid, int64_t period_ns, bool user_only)
{
    struct perf_event_attr attributes = {
        .size = sizeof attributes,
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_TASK_CLOCK,
        .sample_period = period_ns,
        .sample_type = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
        .sample_regs_user = PERF_REGISTER_MASK,
        .sample_stack_user = STACK_BYTES,
        .exclude_kernel = user_only,
        .exclude_hv = true,
    };
    return (int)syscall(SYS_perf_event_open, &attributes, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

PerfRing *perf_ring_new(int tid, int64_t interval_ns)
{
    if (!procfs_take_descriptor()) {
        errno = EMFILE;
        return NULL;
    }
    /* An odd period, so that it cannot keep step with the target's own beat. */
    int64_t period_ns = CLAMP(interval_ns / SAMPLES_PER_INTERVAL, NS_PER_MS / 2, 5 * NS_PER_MS);
    period_ns += g_random_int_range(0, (int32_t)(period_ns / 8));
    int fd = open_event(tid, period_ns, false);
    if (fd < 0 && errno == EACCES)
        fd = open_event(tid, period_ns, true);
    void *control = fd < 0
                        ? MAP_FAILED
                        : mmap(NULL, PAGE + RING_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (control == MAP_FAILED) {
        if (fd >= 0) {
            close(fd);
            errno = ENOMEM;
        }
        procfs_return_descriptor();
        return NULL;
    }
    PerfRing *ring = g_new0(PerfRing, 1);
    ring->fd = fd;
    ring->control = control;
    ring->period_ns = period_ns;
    return ring;
}

void perf_ring_free(PerfRing *ring)
{
    munmap(ring->control, PAGE + RING_BYTES);
    close(ring->fd);
    procfs_return_descriptor();
    mappings_unref(ring->latest_mappings);
    g_free(ring);
}

static void copy_out(const PerfRing *ring, uint64_t position, void *buffer, size_t size)
{
    const uint8_t *data = (const uint8_t *)ring->control + PAGE;
    size_t start = position % RING_BYTES;
    size_t first = MIN(size, RING_BYTES - start);
    memcpy(buffer, data + start, first);
    memcpy((uint8_t *)buffer + first, data, size - first);
}

static bool drain(PerfRing *ring)
{
    uint64_t head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
    uint64_t latest = head;
    struct perf_event_header header;
    for (uint64_t at = ring->control->data_tail; at < head; at += MAX(header.size, sizeof header)) {
        copy_out(ring, at, &header, sizeof header);
        if (header.type == PERF_RECORD_SAMPLE && header.size == sizeof(Record))
            latest = at;
    }
    if (latest != head)
        copy_out(ring, latest, &ring->latest, sizeof(Record));
    __atomic_store_n(&ring->control->data_tail, head, __ATOMIC_RELEASE);
    return latest != head;
}

bool perf_ring_fill(PerfRing *ring, int64_t cpu_ns, Snapshot *snapshot)
{
    if (drain(ring)) {
        ring->latest_cpu_ns = cpu_ns;
        mappings_unref(ring->latest_mappings);
        ring->latest_mappings = mappings_ref(snapshot->mappings);
    }
    if (!ring->latest_mappings || !snapshot->mappings ||
        cpu_ns - ring->latest_cpu_ns > SAMPLES_PER_INTERVAL * ring->period_ns ||
        !mappings_extend(snapshot->mappings, ring->latest_mappings))
        return false;
    size_t size = MIN(ring->latest.stack_used, STACK_BYTES);
    snapshot_drop_stack(snapshot, STACK_COMPLETE);
    snapshot->registers = registers_from_perf(ring->latest.registers);
    snapshot->copies[0] = (StackCopy){
        .start = snapshot->registers.values[REGISTER_SP],
        .size = size,
        .bytes = g_memdup2(ring->latest.stack, size),
        .is_whole = size < STACK_BYTES,
    };
    snapshot->from_perf = snapshot->after_call = true;
    return true;
}
