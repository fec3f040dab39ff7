#include "sampler/runtimes/go/record.h"

enum {
    STATUS_RUNNABLE = 1,
    STATUS_RUNNING,
    STATUS_SYSCALL,
    STATUS_WAITING,
    STATUS_COPYING = 8,
    STATUS_PREEMPTED,
    STATUS_LEAKED,
    STATUS_BEING_SCANNED = 0x1000,
    MOST_GAP = 1024 /* copying this much costs less than asking for another range */
};

static GoState decode_state(uint32_t status, uint64_t m)
{
    switch (status & ~STATUS_BEING_SCANNED) {
    case STATUS_RUNNING:
    case STATUS_SYSCALL:
        return GO_ON_THREAD;
    case STATUS_RUNNABLE:
    case STATUS_PREEMPTED:
        return m ? GO_ON_THREAD : GO_QUEUED;
    /* The collector's workers call themselves waiting while they run. */
    case STATUS_WAITING:
    case STATUS_LEAKED:
        return m ? GO_ON_THREAD : GO_PARKED;
    case STATUS_COPYING:
        return GO_MOVING;
    default:
        return GO_DEAD;
    }
}

GoRecord go_record_decode(const GoLayout *layout, uint64_t address, const uint8_t *bytes)
{
    const GoFields *at = &layout->at;
    uint64_t syscall_sp = go_word(bytes, at->g_syscall_sp), m = go_word(bytes, at->g_m);
    return (GoRecord){address,
                      go_word(bytes, at->g_id),
                      go_word(bytes, at->g_start),
                      m,
                      go_word(bytes, at->g_waiting),
                      {go_word(bytes, at->g_stack), go_word(bytes, at->g_stack + sizeof(uint64_t))},
                      syscall_sp ?: go_word(bytes, at->g_sched + at->sched_sp),
                      go_word(bytes, syscall_sp ? at->g_syscall_pc : at->g_sched + at->sched_pc),
                      syscall_sp ? 0 : go_word(bytes, at->g_sched + at->sched_link),
                      decode_state(go_word(bytes, at->g_status), m),
                      bytes[at->g_turns]};
}

/* The allocator puts most of them side by side. */
void go_records_read(const GoLayout *layout, const Excerpt *memory, GoRecord *records, size_t count)
{
    enum {
        BATCH = 64
    };
    MemoryRange ranges[BATCH];
    size_t offsets[BATCH];
    g_autofree uint8_t *bytes = g_malloc(MIN(count, BATCH) * (layout->g_size + MOST_GAP));
    for (size_t first = 0; first < count; first += BATCH) {
        size_t used = 0, size = 0, batch = MIN(count - first, BATCH);
        for (size_t i = 0; i < batch; i++) {
            uint64_t address = records[first + i].address;
            uint64_t gap =
                used ? address - ranges[used - 1].address - ranges[used - 1].size : UINT64_MAX;
            if (gap <= MOST_GAP)
                ranges[used - 1].size += gap + layout->g_size;
            else
                ranges[used++] = (MemoryRange){address, layout->g_size};
            offsets[i] = size + (gap <= MOST_GAP ? gap : 0);
            size = offsets[i] + layout->g_size;
        }
        size = excerpt_read_past(memory, ranges, used, bytes);
        for (size_t i = 0; i < batch; i++) {
            GoRecord *record = &records[first + i];
            *record = offsets[i] + layout->g_size <= size
                          ? go_record_decode(layout, record->address, bytes + offsets[i])
                          : (GoRecord){.address = record->address};
        }
    }
}

bool go_record_is_unchanged(const GoRecord *before, const GoRecord *after)
{
    return before->id == after->id && before->turns == after->turns && before->pc == after->pc &&
           before->stack.end - before->sp == after->stack.end - after->sp &&
           (before->state == GO_DEAD) == (after->state == GO_DEAD) &&
           (before->state == GO_ON_THREAD) == (after->state == GO_ON_THREAD);
}
