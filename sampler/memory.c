#include "sampler/memory.h"

#include "sampler/guard.h"

#include <sys/uio.h>

enum {
    RANGES_PER_CALL = 256
};

size_t memory_read_ranges(Task task, const MemoryRange *ranges, size_t count, void *buffer)
{
    size_t done = 0;
    for (size_t first = 0; first < count; first += RANGES_PER_CALL) {
        struct iovec remote[RANGES_PER_CALL];
        struct iovec local = {(char *)buffer + done, 0};
        size_t batch = MIN(count - first, RANGES_PER_CALL);
        for (size_t i = 0; i < batch; i++) {
            const MemoryRange *range = &ranges[first + i];
            remote[i] = (struct iovec){GSIZE_TO_POINTER(range->address), range->size};
            local.iov_len += range->size;
        }
        if (!guard_enter(GUARD_MEMORY, task.pid, task.tid))
            break;
        /* By tid, since a leader that has exited has no memory. */
        ssize_t length = process_vm_readv(task.tid, &local, 1, remote, batch, 0);
        guard_leave();
        done += MAX(length, 0);
        if (length != (ssize_t)local.iov_len)
            break;
    }
    return done;
}

size_t memory_read(Task task, uint64_t address, void *buffer, size_t size)
{
    return memory_read_ranges(task, &(MemoryRange){address, size}, 1, buffer);
}
