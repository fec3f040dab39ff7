#include "sampler/capture/returns.h"

#include "sampler/capture/languages.h"
#include "sampler/linux/maps.h"
#include "sampler/linux/memory.h"

/* A whole reading also has its name, and its user and system time, which count in ticks. */
#define EXPIRES_NS (500 * NS_PER_MS)
#define TICK_NS (10 * NS_PER_MS)

enum {
    LEAST_POOL = 8, /* active threads. With fewer there is little to save. */
    MOST_WORDS = 1024
};

typedef struct {
    ProcSyscall call;
    Mappings *mappings;
    uint64_t *words; /* from the stack pointer on; NULL if nothing is remembered */
    size_t size;
    int64_t until_ns;
    int64_t until_cpu_ns;
    bool is_in_doubt;
} LastWait;

static void last_wait_clear(LastWait *last)
{
    mappings_unref(last->mappings);
    g_free(last->words);
    *last = (LastWait){0};
}

DEFINE_STATE(LastWait, last_wait_of, Thread, while_recent, last_wait_clear)

void returns_forget(Thread *thread)
{
    if (thread->wakes)
        last_wait_clear(last_wait_of(thread));
}

void returns_remember(const Target *target, Thread *thread, const ProcSyscall *call)
{
    const Snapshot *snapshot = thread->snapshot;
    const StackCopy *copy = &snapshot->copies[0];
    CallRole role = call_role(&snapshot->call);
    uint64_t top = snapshot->hints->top, end = copy->start + copy->size;
    size_t size =
        ((top > call->sp ? MIN(top, end) : end) - call->sp) / sizeof(uint64_t) * sizeof(uint64_t);
    /* A descriptor's number, or a language's frames, may have come to mean something else. */
    if (!thread->wakes || !thread->settled || snapshot->state != 'S' || snapshot->is_32_bit ||
        snapshot->is_frozen || snapshot->copies[1].size || size > MOST_WORDS * sizeof(uint64_t) ||
        (role != CALL_FUTEX && role != CALL_SLEEP) || thread->process->recent->len < LEAST_POOL ||
        languages_are_read(thread->process) || snapshot->hints->polls_for_lock)
        return;
    *last_wait_of(thread) = (LastWait){*call,
                                       mappings_ref(snapshot->mappings),
                                       g_memdup2(copy->bytes + (call->sp - copy->start), size),
                                       size,
                                       target->now_ns + EXPIRES_NS,
                                       .until_cpu_ns = thread->counters.cpu_ns + TICK_NS};
}

static bool may_lead_walk(const LastWait *last, uint64_t word)
{
    return word - last->call.sp < last->size ||
           mappings_find_code(last->mappings, address_strip(word));
}

/* Registers that the call does not use hold anything. */
static bool is_same_call(const ProcSyscall *a, const ProcSyscall *b)
{
    enum {
        USED_ARGUMENTS = 4
    };
    return a->number == b->number && a->sp == b->sp && a->pc == b->pc &&
           memcmp(a->arguments, b->arguments, USED_ARGUMENTS * sizeof *a->arguments) == 0;
}

bool returns_prove(const Target *target, Thread *thread, const ProcSyscall *call)
{
    LastWait *last = thread->wakes ? last_wait_of(thread) : NULL;
    uint64_t words[MOST_WORDS];
    if (!last || !last->words || !is_same_call(call, &last->call) ||
        target->now_ns >= last->until_ns || thread->counters.cpu_ns >= last->until_cpu_ns ||
        last->mappings != thread->process->mappings || mappings_may_swap(last->mappings) ||
        thread->process->is_frozen || freezer_is_stopping(target->freezer, thread->task.tid) ||
        memory_read(thread->task, call->sp, words, last->size) != last->size)
        return false;
    for (size_t i = 0; i < last->size / sizeof *words; i++) {
        if (words[i] != last->words[i] &&
            (may_lead_walk(last, words[i]) || may_lead_walk(last, last->words[i])))
            return false;
    }
    last->is_in_doubt = true;
    return true;
}

bool returns_take_doubt(Thread *thread)
{
    LastWait *last = thread->recent && thread->wakes ? last_wait_of(thread) : NULL;
    bool is_in_doubt = last && last->is_in_doubt;
    if (is_in_doubt)
        last->is_in_doubt = false;
    return is_in_doubt;
}
