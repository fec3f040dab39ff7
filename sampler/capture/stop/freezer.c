#include "sampler/capture/stop/freezer.h"

#include "sampler/capture/stop/tracer.h"
#include "sampler/linux/clock.h"

typedef struct {
    Stop *stop;
    bool is_awaited;
} Pending;

struct Freezer {
    StopHandlers handlers;
    void *data;
    GArray *pending;
    GPtrArray *finishing; /* of Stop */
    bool holding;
    atomic_bool woken;
};

static void pending_clear(void *pending)
{
    g_atomic_rc_box_release(((Pending *)pending)->stop);
}

Freezer *freezer_new(const StopHandlers *handlers, void *data)
{
    Freezer *freezer = g_new0(Freezer, 1);
    freezer->handlers = *handlers;
    freezer->data = data;
    freezer->pending = g_array_new(false, false, sizeof(Pending));
    g_array_set_clear_func(freezer->pending, pending_clear);
    freezer->finishing = g_ptr_array_new_with_free_func(g_atomic_rc_box_release);
    return freezer;
}

void freezer_free(Freezer *freezer)
{
    g_array_unref(freezer->pending);
    g_ptr_array_unref(freezer->finishing);
    g_free(freezer);
}

static Pending *pending_at(const Freezer *freezer, guint index)
{
    return &g_array_index(freezer->pending, Pending, index);
}

void freezer_reset(Freezer *freezer)
{
    for (guint i = 0; i < freezer->pending->len; i++)
        pending_at(freezer, i)->is_awaited = false;
    freezer_release(freezer);
    tracer_part();
}

bool freezer_interrupt(Freezer *freezer, Task task, Pace pace)
{
    for (guint i = 0; i < freezer->pending->len; i++) {
        if (pending_at(freezer, i)->stop->task.tid == task.tid)
            return pace != PACE_UNAWAITED && (pending_at(freezer, i)->is_awaited = true);
    }
    if (freezer->holding)
        tracer_postpone();
    StopVisitor visit = pace == PACE_EXPRESS ? freezer->handlers.while_stopped : NULL;
    Pending pending = {tracer_interrupt(task, pace > PACE_SLOW, visit, freezer->data),
                       .is_awaited = pace != PACE_UNAWAITED};
    if (pending.stop)
        g_array_append_val(freezer->pending, pending);
    return pending.stop;
}

bool freezer_ambush(Freezer *freezer, Ambush ambush)
{
    ambush.is_called_off = &freezer->woken;
    Pending pending = {freezer->pending->len ? NULL : tracer_ambush(&ambush), .is_awaited = true};
    if (pending.stop)
        g_array_append_val(freezer->pending, pending);
    return pending.stop;
}

bool freezer_is_stopping(const Freezer *freezer, int tid)
{
    for (guint i = 0; i < freezer->pending->len; i++) {
        if (pending_at(freezer, i)->stop->task.tid == tid)
            return true;
    }
    return false;
}

const Stop *freezer_find_finishing(const Freezer *freezer, int tid)
{
    for (guint i = 0; i < freezer->finishing->len; i++) {
        const Stop *stop = freezer->finishing->pdata[i];
        if (stop->task.tid == tid && stop->state == STOP_FINISHING)
            return stop;
    }
    return NULL;
}

static void release(Freezer *freezer, guint index)
{
    Pending *pending = pending_at(freezer, index);
    Stop *stop = pending->stop;
    if (pending->is_awaited && stop->state == STOP_HELD)
        freezer->handlers.while_stopped(stop, freezer->data);
    else if (stop->state == STOP_HELD)
        freezer->handlers.while_stopped_late(stop, freezer->data);
    tracer_release(stop);
    g_ptr_array_add(freezer->finishing, g_atomic_rc_box_acquire(stop));
    g_array_remove_index_fast(freezer->pending, index);
    freezer->handlers.after_release(stop, freezer->data);
}

/* How many are still awaited. */
static unsigned collect(Freezer *freezer)
{
    unsigned awaited = 0;
    for (guint i = freezer->pending->len; i-- > 0;) {
        const Pending *pending = pending_at(freezer, i);
        StopState state = pending->stop->state;
        tracer_postpone();
        if (state == STOP_LOST)
            g_array_remove_index_fast(freezer->pending, i);
        else if (state == STOP_COMING)
            awaited += pending->is_awaited;
        else if (!freezer->holding)
            release(freezer, i);
    }
    for (guint i = freezer->finishing->len; i-- > 0;) {
        if (((const Stop *)freezer->finishing->pdata[i])->state != STOP_FINISHING)
            g_ptr_array_remove_index_fast(freezer->finishing, i);
    }
    return awaited;
}

void freezer_collect(Freezer *freezer)
{
    if (freezer->holding)
        tracer_postpone();
    else
        collect(freezer);
}

bool freezer_wait(Freezer *freezer, int64_t deadline_ns)
{
    while (collect(freezer)) {
        if (clock_now() >= deadline_ns)
            return false;
        tracer_await(deadline_ns);
    }
    return true;
}

void freezer_wait_briefly(Freezer *freezer)
{
    if (freezer->pending->len)
        freezer_wait(freezer, pending_at(freezer, freezer->pending->len - 1)->stop->interrupted_ns +
                                  STOP_BRIEF_NS);
}

void freezer_hold(Freezer *freezer)
{
    freezer->holding = true;
}

void freezer_release(Freezer *freezer)
{
    freezer->holding = false;
    collect(freezer);
}

bool freezer_sleep(Freezer *freezer, int64_t until_ns)
{
    for (;;) {
        collect(freezer);
        tracer_part();
        if (atomic_exchange(&freezer->woken, false))
            return false;
        if (clock_now() >= until_ns)
            return true;
        tracer_await(until_ns);
    }
}

void freezer_wake(Freezer *freezer)
{
    freezer->woken = true;
    tracer_nudge();
}

void freezer_review(Freezer *freezer, bool (*give_up)(Task task, void *data))
{
    for (guint i = 0; i < freezer->pending->len; i++) {
        Pending *pending = pending_at(freezer, i);
        if (pending->is_awaited && pending->stop->state == STOP_COMING &&
            give_up(pending->stop->task, freezer->data))
            pending->is_awaited = false;
    }
}
