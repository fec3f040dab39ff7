#include "sampler/capture/brief_threads.h"

#include "sampler/linux/clock.h"

#include <math.h>

#define LEAST_SHARE 0.05
#define STANDARD_ERRORS 3

/* Reading the process's clock takes time for each of its threads. */
enum {
    CHECK_PAUSES = 50
};

/* What the pauses have seen of a process since a reading of its clock. */
typedef struct {
    int64_t opened_ns;
    int64_t opening_cpu_ns;
    int64_t cpu_ns; /* these two are of the threads that were read */
    int64_t queued_ns;
    uint64_t pauses;
    uint64_t running; /* samples */
    bool is_noticed;
} Sightings;

DEFINE_STATE(Sightings, sightings_of, Process, for_life, NULL)

void brief_threads_add_usage(const Process *process, const Usage *gained)
{
    sightings_of(process)->cpu_ns += gained->cpu_ns;
    sightings_of(process)->queued_ns += gained->queued_ns;
}

static unsigned count_running(const Process *process)
{
    unsigned running = 0;
    for (guint i = 0; i < process->recent->len; i++) {
        const Thread *thread = process->recent->pdata[i];
        running += !thread->gone && thread->was_running;
    }
    return running;
}

/* Finding and stopping a new thread takes about 150 us, so that much of each one's life is never
 * sampled. The process's clock has it. The result is in threads, and 0 if small or by chance. */
static double missing_threads(const Sightings *seen, int64_t cpu_ns, int64_t elapsed_ns)
{
    double counted = (double)(cpu_ns + seen->queued_ns) / (double)elapsed_ns;
    double sampled = (double)seen->running / (double)seen->pauses;
    /* A shortfall among the threads that were read has other causes. */
    double unread = (double)(cpu_ns - seen->cpu_ns) / (double)elapsed_ns;
    double missing = MIN(counted - sampled, unread);
    bool is_significant = missing > LEAST_SHARE * MAX(counted, 1) &&
                          missing > STANDARD_ERRORS * sqrt(counted / (double)seen->pauses);
    return is_significant ? missing : 0;
}

void brief_threads_check(Target *target, Process *process)
{
    Sightings *seen = sightings_of(process);
    if (!process->clock || seen->is_noticed)
        return;
    if (target->after_gap || !seen->opened_ns) {
        *seen = (Sightings){.opened_ns = clock_now(), .opening_cpu_ns = clock_read(process->clock)};
        return;
    }
    seen->running += count_running(process);
    if (++seen->pauses % CHECK_PAUSES)
        return;
    double missing = missing_threads(seen, clock_read(process->clock) - seen->opening_cpu_ns,
                                     clock_now() - seen->opened_ns);
    seen->is_noticed = missing > 0;
    if (seen->is_noticed)
        batch_notice(target->batch,
                     (Notice){NOTICE_BRIEF_THREADS, process->pid, .number = lround(100 * missing)});
}
