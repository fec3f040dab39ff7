/* The thread that takes batches off a bounded queue, so that loading symbols or writing output
 * never delays a pause. */
#pragma once

#include "sampler/linux/cgroup.h"
#include "sampler/resolve/resolver.h"

typedef struct {
    PauseFunc on_pause;
    NoticeFunc on_notice;
    void *data;
    GMutex *mutex; /* held around it, and around every change to the catalog */
} Listener;

typedef struct Worker Worker;

Worker *worker_start(Resolver *resolver, Cgroup *cgroup, const Listener *listener,
                     atomic_bool *hinted);

bool worker_has_room(Worker *worker);
bool worker_is_idle(Worker *worker);
void worker_push(Worker *worker, Batch *batch);

/* Returns when the queue is empty, and frees the worker. */
void worker_finish(Worker *worker);
