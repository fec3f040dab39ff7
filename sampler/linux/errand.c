#include "sampler/linux/errand.h"

#include "sampler/linux/clock.h"
#include "sampler/linux/guard.h"
#include "sampler/linux/procfs.h"

#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

/* How long memory counts as slow after the last sign of it, and after a lone one. */
#define SLOW_NS NS_PER_SECOND
#define FIRST_SLOW_NS (50 * NS_PER_MS)

/* An errand that is asleep after this long is given up. One that is at work gets longer. */
#define PATIENCE_US (2 * G_TIME_SPAN_MILLISECOND)
#define WORKING_LIMIT_NS NS_PER_SECOND

/* Most holds of the lock are short, so a part of our time goes into outwaiting them. */
#define OUTWAIT_NS (15 * NS_PER_MS)
enum {
    OUTWAIT_RATION = 6
};

/* The lock holds up every read, but a dead page only its own. After this long, others are tried. */
#define SHARED_CAUSE_NS (250 * NS_PER_MS)
enum {
    MAX_BLOCKED_PER_PROCESS = 8
};

typedef struct {
    int pid;
    uint64_t address;
    ErrandFunc run;
    void *arguments;
    void *result;
    int64_t began_ns;
    atomic_int tid;
    bool is_done;
} Errand;

static GMutex mutex;
static GCond done;
static GSList *given_up;
static GHashTable *slow_until; /* pid -> milliseconds on our clock */
static _Atomic int64_t any_slow_until_ns;
static _Thread_local int64_t insisted_limit_ns;
static _Thread_local bool is_vital;

void errand_insist(int64_t limit_ns)
{
    insisted_limit_ns = limit_ns;
}

void errand_set_vital(bool vital)
{
    is_vital = vital;
}

bool errand_is_needed(int pid)
{
    if (insisted_limit_ns || guard_is_stuck(GUARD_MEMORY, pid))
        return true;
    int64_t now_ns = clock_now();
    if (now_ns >= any_slow_until_ns)
        return false;
    g_mutex_lock(&mutex);
    int64_t until_ms = GPOINTER_TO_SIZE(g_hash_table_lookup(slow_until, GINT_TO_POINTER(pid)));
    g_mutex_unlock(&mutex);
    return now_ns < until_ms * NS_PER_MS;
}

void errand_note_slow(int pid)
{
    int64_t now_ns = clock_now();
    g_mutex_lock(&mutex);
    if (!slow_until)
        slow_until = g_hash_table_new(NULL, NULL);
    if (now_ns >= any_slow_until_ns)
        g_hash_table_remove_all(slow_until);
    any_slow_until_ns = now_ns + (now_ns < any_slow_until_ns + SLOW_NS ? SLOW_NS : FIRST_SLOW_NS);
    g_hash_table_insert(slow_until, GINT_TO_POINTER(pid),
                        GSIZE_TO_POINTER(any_slow_until_ns / NS_PER_MS));
    g_mutex_unlock(&mutex);
}

static void errand_free(Errand *errand)
{
    g_free(errand->arguments);
    g_free(errand->result);
    g_free(errand);
}

static void *run_errand(void *data)
{
    Errand *errand = data;
    errand->tid = gettid();
    errand->result = errand->run(errand->arguments);
    g_mutex_lock(&mutex);
    errand->is_done = true;
    if (g_slist_find(given_up, errand)) {
        given_up = g_slist_remove(given_up, errand);
        errand_free(errand);
    }
    g_mutex_unlock(&mutex);
    g_cond_broadcast(&done);
    return NULL;
}

static bool is_asleep(const Errand *errand)
{
    ProcStat stat;
    return errand->tid && procfs_read_stat((Task){getpid(), errand->tid}, NULL, &stat) &&
           stat.state != 'R';
}

static bool would_block_too(int pid, uint64_t address)
{
    unsigned blocked = 0;
    for (const GSList *each = given_up; each; each = each->next) {
        const Errand *errand = each->data;
        if (errand->pid == pid && (!is_vital || is_asleep(errand)) &&
            (errand->address == address || clock_now() - errand->began_ns < SHARED_CAUSE_NS ||
             ++blocked == MAX_BLOCKED_PER_PROCESS))
            return true;
    }
    return false;
}

static bool is_worth_waiting(const Errand *errand)
{
    int64_t waited_ns = clock_now() - errand->began_ns;
    if (insisted_limit_ns)
        return waited_ns < (is_vital && !is_asleep(errand) ? WORKING_LIMIT_NS : insisted_limit_ns);
    if (!is_asleep(errand))
        return waited_ns < WORKING_LIMIT_NS;
    static _Thread_local Ration outwaiting;
    if (waited_ns >= OUTWAIT_NS || !ration_allows(&outwaiting))
        return false;
    errand_note_slow(errand->pid);
    ration_charge(&outwaiting, clock_now() - PATIENCE_US * NS_PER_US, OUTWAIT_RATION);
    return true;
}

static bool await(Errand *errand)
{
    g_mutex_lock(&mutex);
    for (bool goes_on = true; goes_on && !errand->is_done;) {
        if (g_cond_wait_until(&done, &mutex, g_get_monotonic_time() + PATIENCE_US))
            continue;
        g_mutex_unlock(&mutex);
        goes_on = is_worth_waiting(errand);
        g_mutex_lock(&mutex);
    }
    bool is_done = errand->is_done;
    if (!is_done)
        given_up = g_slist_prepend(given_up, errand);
    g_mutex_unlock(&mutex);
    return is_done;
}

void *errand_run(int pid, uint64_t address, ErrandFunc run, const void *arguments, size_t size)
{
    g_mutex_lock(&mutex);
    bool is_hopeless = would_block_too(pid, address);
    g_mutex_unlock(&mutex);
    Errand *errand = g_new0(Errand, 1);
    *errand = (Errand){pid, address, run, g_memdup2(arguments, size), .began_ns = clock_now()};
    pthread_t thread;
    if (is_hopeless || pthread_create(&thread, NULL, run_errand, errand) != 0) {
        errand_free(errand);
    } else if (pthread_detach(thread) == 0 && await(errand)) {
        void *result = g_steal_pointer(&errand->result);
        errand_free(errand);
        return result;
    }
    errand_note_slow(pid);
    guard_refuse();
    return NULL;
}
