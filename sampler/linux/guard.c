#include "sampler/linux/guard.h"

#include <errno.h>
#include <glib.h>
#include <stdatomic.h>
#include <stdint.h>

#define ABANDONED UINT64_MAX

struct Guard {
    _Atomic uint64_t call; /* odd inside a call */
    uint64_t entered;
    GuardKind kind;
    int pid;
    jmp_buf *leave;

    uint64_t call_last_seen;
    unsigned beats_in_call;
};

static _Thread_local Guard *own;
static _Thread_local unsigned refusals;
static GMutex stuck_mutex;
static GSList *stuck;

Guard *guard_new(void)
{
    return g_new0(Guard, 1);
}

void guard_free(Guard *guard)
{
    g_free(guard);
}

void guard_install(Guard *guard, jmp_buf *leave)
{
    guard->leave = leave;
    own = guard;
}

bool guard_is_stuck(GuardKind kind, int pid)
{
    if (!g_atomic_pointer_get(&stuck))
        return false;
    bool found = false;
    g_mutex_lock(&stuck_mutex);
    for (const GSList *each = stuck; each; each = each->next) {
        const Guard *guard = each->data;
        found |= guard->kind == kind && guard->pid == pid;
    }
    g_mutex_unlock(&stuck_mutex);
    return found;
}

void guard_refuse(void)
{
    refusals++;
    errno = EWOULDBLOCK;
}

unsigned guard_count_refusals(void)
{
    return refusals;
}

bool guard_enter(GuardKind kind, int pid)
{
    if (guard_is_stuck(kind, pid) && (own || kind != GUARD_PROC)) {
        guard_refuse();
        return false;
    }
    if (!own)
        return true;
    own->kind = kind;
    own->pid = pid;
    own->entered = atomic_fetch_add(&own->call, 1) + 1;
    return true;
}

void guard_leave(void)
{
    if (!own)
        return;
    uint64_t entered = own->entered;
    if (atomic_compare_exchange_strong(&own->call, &entered, entered + 1))
        return;
    jmp_buf *leave = own->leave;
    g_mutex_lock(&stuck_mutex);
    g_atomic_pointer_set(&stuck, g_slist_remove(stuck, own));
    g_mutex_unlock(&stuck_mutex);
    g_clear_pointer(&own, guard_free);
    longjmp(*leave, 1);
}

bool guard_abandon_if_stuck(Guard *guard, unsigned beats, int *pid)
{
    uint64_t call = atomic_load(&guard->call);
    guard->beats_in_call = call % 2 && call == guard->call_last_seen ? guard->beats_in_call + 1 : 0;
    guard->call_last_seen = call;
    if (guard->beats_in_call < beats)
        return false;
    g_mutex_lock(&stuck_mutex);
    bool abandoned = atomic_compare_exchange_strong(&guard->call, &call, ABANDONED);
    if (abandoned) {
        *pid = guard->pid;
        g_atomic_pointer_set(&stuck, g_slist_prepend(stuck, guard));
    }
    g_mutex_unlock(&stuck_mutex);
    return abandoned;
}
