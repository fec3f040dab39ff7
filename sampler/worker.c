#include "sampler/worker.h"

#include "sampler/linux/clock.h"

/* Half a minute of ordinary pauses: enough for the largest debug files to load. */
enum {
    MAX_QUEUED_BYTES = 64 << 20
};

/* Waking a thread costs as much as a small pause, so several pauses are handled at once. */
#define NAP_US (100 * G_TIME_SPAN_MILLISECOND)

struct Worker {
    Resolver *resolver;
    Cgroup *cgroup;
    Listener listener;
    atomic_bool *hinted;
    GThread *thread;
    int64_t cpu_ns;

    GMutex mutex;
    GCond needed;
    GQueue batches;
    size_t queued_bytes;
    bool has_begun;
    bool finishing;
};

static void handle(Worker *worker, const Batch *batch, bool is_last)
{
    const Listener *listener = &worker->listener;
    bool hinted = false;
    g_mutex_lock(listener->mutex);
    Pause pause = resolver_read(worker->resolver, batch, &hinted);
    if (hinted)
        *worker->hinted = true;
    if (is_last) {
        int64_t cpu_ns = clock_read(CLOCK_PROCESS_CPUTIME_ID);
        pause.sampler_cpu_ns = cpu_ns - worker->cpu_ns;
        pause.throttled_ns = cgroup_take_throttled(worker->cgroup);
        worker->cpu_ns = cpu_ns;
    }
    listener->on_pause(&pause, listener->data);
    g_mutex_unlock(listener->mutex);
}

/* NULL when there will be no more. */
static Batch *take(Worker *worker, size_t done_bytes, bool *is_last)
{
    g_mutex_lock(&worker->mutex);
    worker->queued_bytes -= done_bytes;
    while (!worker->finishing && (*is_last || !worker->batches.length)) {
        g_cond_wait_until(&worker->needed, &worker->mutex, g_get_monotonic_time() + NAP_US);
        *is_last = false;
    }
    Batch *batch = g_queue_pop_head(&worker->batches);
    *is_last = !worker->batches.length;
    g_mutex_unlock(&worker->mutex);
    return batch;
}

static void *run(void *data)
{
    Worker *worker = data;
    size_t done_bytes = 0;
    bool is_last = false;
    for (Batch *batch; (batch = take(worker, done_bytes, &is_last)); batch_free(batch)) {
        handle(worker, batch, is_last);
        done_bytes = batch->size;
    }
    return NULL;
}

Worker *worker_start(Resolver *resolver, Cgroup *cgroup, const Listener *listener,
                     atomic_bool *hinted)
{
    Worker *worker = g_new0(Worker, 1);
    worker->resolver = resolver;
    worker->cgroup = cgroup;
    worker->listener = *listener;
    worker->hinted = hinted;
    worker->thread = g_thread_new("sp-worker", run, worker);
    return worker;
}

static size_t count_queued(Worker *worker)
{
    g_mutex_lock(&worker->mutex);
    size_t bytes = worker->queued_bytes;
    g_mutex_unlock(&worker->mutex);
    return bytes;
}

bool worker_has_room(Worker *worker)
{
    return count_queued(worker) < MAX_QUEUED_BYTES;
}

bool worker_is_idle(Worker *worker)
{
    return !count_queued(worker);
}

void worker_push(Worker *worker, Batch *batch)
{
    g_mutex_lock(&worker->mutex);
    worker->queued_bytes += batch->size;
    g_queue_push_tail(&worker->batches, batch);
    /* The first has files to load, and hints for the pauses that follow. */
    if (!worker->has_begun)
        g_cond_signal(&worker->needed);
    worker->has_begun = true;
    g_mutex_unlock(&worker->mutex);
}

void worker_finish(Worker *worker)
{
    g_mutex_lock(&worker->mutex);
    worker->finishing = true;
    g_cond_signal(&worker->needed);
    g_mutex_unlock(&worker->mutex);
    g_thread_join(worker->thread);
    g_mutex_clear(&worker->mutex);
    g_cond_clear(&worker->needed);
    g_free(worker);
}
