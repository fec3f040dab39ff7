#include "sampler/snapshot/futex_layout.h"

#include <linux/futex.h>

enum {
    CONTENDED = 2,     /* a mutex; or a rwlock in its read phase, with waiters */
    WRITE_PHASE = 3,   /* a rwlock that a writer has, with waiters */
    MAX_TID = 1 << 22, /* the kernel's limit on pid_max */
    MUTEX_KIND_BITS = 0x3ff,
    LOCK_PI2 = 13,
    MUSL_OWNED_TYPES = 0xf, /* recursive, error-checking, robust, priority-inheriting */
    MUSL_SHARED = 0x80,
};

static unsigned operation(const Call *call)
{
    return call->arguments[1] & FUTEX_CMD_MASK;
}

static uint32_t awaited_value(const Call *call)
{
    return call->arguments[2];
}

static bool is_plain_wait(const Call *call)
{
    return operation(call) == FUTEX_WAIT || operation(call) == FUTEX_WAIT_BITSET;
}

static bool is_tid(uint32_t value)
{
    return value > 0 && value <= MAX_TID;
}

bool futex_is_priority_inheriting(const Call *call)
{
    return operation(call) == FUTEX_LOCK_PI || operation(call) == LOCK_PI2;
}

bool futex_is_private(const Call *call)
{
    return call->arguments[1] & FUTEX_PRIVATE_FLAG;
}

bool futex_has_timeout(const Call *call)
{
    return call->arguments[3];
}

/* As glibc's robust mutexes wait, and those of musl that record their owner. */
static bool awaits_owned_word(const Call *call)
{
    return is_plain_wait(call) && awaited_value(call) & FUTEX_WAITERS &&
           is_tid(awaited_value(call) & FUTEX_TID_MASK);
}

/* musl's mutex has its type first and the futex word second. glibc's starts with the word. */
uint64_t futex_lock_address(const Call *call, bool is_32_bit)
{
    bool may_be_musl =
        !is_32_bit && (futex_is_priority_inheriting(call) || awaits_owned_word(call));
    return call->arguments[0] - (may_be_musl ? call->arguments[0] % sizeof(uint64_t) : 0);
}

bool futex_may_await_join_state(const Call *call)
{
    enum {
        EXITING = 1,
        JOINABLE = 2
    };
    return operation(call) == FUTEX_WAIT_BITSET && !futex_is_private(call) &&
           (awaited_value(call) == EXITING || awaited_value(call) == JOINABLE);
}

bool futex_may_be_lock(const Call *call)
{
    uint32_t value = awaited_value(call);
    return futex_is_priority_inheriting(call) || awaits_owned_word(call) ||
           futex_may_await_join_state(call) ||
           (is_plain_wait(call) && (value == CONTENDED || value == WRITE_PHASE));
}

int futex_joined_tid(const Call *call)
{
    uint32_t value = awaited_value(call);
    return is_plain_wait(call) && !futex_is_private(call) && is_tid(value) ? (int)value : 0;
}

static FutexOwner owned(FutexShape shape, uint32_t owner)
{
    return is_tid(owner) ? (FutexOwner){shape, (int)owner} : (FutexOwner){FUTEX_PLAIN, 0};
}

/* pthread_mutex_t: the word, a count, the owner, the number of users, the kind. The last two
 * swap places in 32-bit code. Other locks wait for 2 as well, but fail these checks. */
static FutexOwner find_mutex_owner(const uint32_t words[FUTEX_WORDS], bool is_32_bit)
{
    uint32_t users = words[is_32_bit ? 4 : 3];
    uint32_t kind = words[is_32_bit ? 3 : 4];
    bool plausible = words[0] >= 1 && words[0] <= CONTENDED && words[1] < MAX_TID &&
                     is_tid(users) && !(kind & ~MUTEX_KIND_BITS);
    return owned(FUTEX_MUTEX, plausible ? words[2] : 0);
}

/* pthread_rwlock_t: readers wait on its third word and writers on its fourth. Two words of
 * padding follow, and then the writer's id. In 32-bit code its alignment does not tell the two
 * apart. */
static FutexOwner find_rwlock_owner(const Call *call, const uint32_t words[FUTEX_WORDS],
                                    bool is_32_bit)
{
    bool is_writer = call->arguments[0] % sizeof(uint64_t);
    if (is_32_bit || words[2] || (is_writer ? words[1] : words[3]))
        return owned(FUTEX_PLAIN, 0);
    return owned(FUTEX_RWLOCK, words[is_writer ? 3 : 4]);
}

FutexOwner futex_find_owner(const Call *call, const uint32_t words[FUTEX_WORDS], bool is_32_bit)
{
    bool is_musl = futex_lock_address(call, is_32_bit) != call->arguments[0];
    uint32_t in_word = words[is_musl] & FUTEX_TID_MASK;
    if (futex_is_priority_inheriting(call))
        return owned(FUTEX_MUTEX, in_word);
    /* Many locks keep a flag and a small number in their word, so the rest has to agree. */
    if (is_musl) {
        uint32_t type = words[0] & ~MUSL_SHARED;
        return owned(FUTEX_MUTEX, type && type <= MUSL_OWNED_TYPES ? in_word : 0);
    }
    if (awaits_owned_word(call))
        return owned(FUTEX_MUTEX, !futex_is_private(call) && words[2] == in_word ? in_word : 0);
    FutexOwner mutex = find_mutex_owner(words, is_32_bit);
    if (awaited_value(call) == CONTENDED && mutex.owner)
        return mutex;
    return find_rwlock_owner(call, words, is_32_bit);
}

uint64_t futex_stream_owner(const Call *call, const uint32_t words[FUTEX_WORDS], bool is_32_bit)
{
    enum {
        MOST_USERS = 0x1000 /* where a pointer has its upper half, a mutex counts its users */
    };
    bool plausible = !is_32_bit && operation(call) == FUTEX_WAIT &&
                     awaited_value(call) == CONTENDED && words[2] % GLIBC_THREAD_ALIGNMENT == 0 &&
                     (!words[3] || words[3] >= MOST_USERS);
    return plausible ? (uint64_t)words[3] << 32 | words[2] : 0;
}

uint64_t futex_musl_joined(const Call *call, bool is_32_bit)
{
    enum {
        JOINABLE = 2,
        STATE_AFTER_TID = 8
    };
    bool plausible = !is_32_bit && operation(call) == FUTEX_WAIT &&
                     awaited_value(call) == JOINABLE && call->arguments[0] % sizeof(uint64_t) == 0;
    return plausible ? call->arguments[0] - STATE_AFTER_TID - musl_thread.tid : 0;
}

bool futex_is_glibc_mutex_wait(const Call *call)
{
    return (operation(call) == FUTEX_WAIT && awaited_value(call) == CONTENDED) ||
           futex_is_priority_inheriting(call) || awaits_owned_word(call);
}
