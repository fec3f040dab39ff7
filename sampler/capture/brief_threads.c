#include "sampler/capture/brief_threads.h"

#include "sampler/linux/clock.h"

#include <math.h>

#define LEAST_SHARE 0.05
#define STANDARD_ERRORS 3

/* Reading the process's clock takes time for each of its threads. */
enum {
    CHECK_PAUSES = 50
};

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
static double missing_threads(const Ledger *ledger, int64_t cpu_ns, int64_t elapsed_ns)
{
    double counted = (double)(cpu_ns + ledger->queued_ns) / (double)elapsed_ns;
    double sampled = (double)ledger->running / (double)ledger->pauses;
    /* A shortfall among the threads that were read has other causes. */
    double unread = (double)(cpu_ns - ledger->cpu_ns) / (double)elapsed_ns;
    double missing = MIN(counted - sampled, unread);
    bool is_significant = missing > LEAST_SHARE * MAX(counted, 1) &&
                          missing > STANDARD_ERRORS * sqrt(counted / (double)ledger->pauses);
    return is_significant ? missing : 0;
}

void brief_threads_check(Target *target, Process *process)
{
    Ledger *ledger = &process->ledger;
    if (!process->has_clock || process->has_brief_threads)
        return;
    if (target->after_gap || !ledger->opened_ns) {
        *ledger = (Ledger){.opened_ns = clock_now(), .opening_cpu_ns = clock_read(process->clock)};
        return;
    }
    ledger->running += count_running(process);
    if (++ledger->pauses % CHECK_PAUSES)
        return;
    double missing = missing_threads(ledger, clock_read(process->clock) - ledger->opening_cpu_ns,
                                     clock_now() - ledger->opened_ns);
    process->has_brief_threads = missing > 0;
    if (process->has_brief_threads)
        batch_notice(target->batch,
                     (Notice){NOTICE_BRIEF_THREADS, process->pid, .number = lround(100 * missing)});
}
