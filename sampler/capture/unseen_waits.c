#include "sampler/capture/unseen_waits.h"

typedef struct {
    bool is_loop;
    uint64_t running_at; /* these two are serials */
    uint64_t read_at;
    int64_t waits; /* without our stops */
} Counts;

DEFINE_STATE(Counts, counts_of, Thread, until_exec, NULL)
DEFINE_STATE(ProcFile, status_file_of, Thread, while_recent, proc_file_close)

bool unseen_waits_check(const Target *target, Thread *thread)
{
    Counts *counts = counts_of(thread);
    CallRole role = call_role(&thread->snapshot->call);
    counts->is_loop |=
        role == CALL_EPOLL || role == CALL_POLL || role == CALL_SELECT || role == CALL_RING;
    if (!counts->is_loop || thread->snapshot->state != 'R')
        return false;
    Counts before = *counts;
    ProcStatus status;
    counts->running_at = target->serial;
    if (before.running_at + 1 != target->serial ||
        !procfs_read_status(thread->task, status_file_of(thread), &status))
        return false;
    counts->read_at = target->serial;
    counts->waits = (int64_t)status.blocks - thread->stops;
    return before.read_at + 1 == target->serial && counts->waits > before.waits;
}
