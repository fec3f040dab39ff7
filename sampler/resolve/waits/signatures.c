#include "sampler/resolve/waits/signatures.h"

#include <linux/futex.h>

#define RULE(class, ...)                                                                           \
    {                                                                                              \
        .action = RULE_CLASS, .wait_class = (class), .kind = __VA_ARGS__                           \
    }

#define MUSL_FILE_WAITERS 0x40000000U

static const Rule mutex = RULE(CLASS_LOCK, KIND_MUTEX);
static const Rule once = RULE(CLASS_LOCK, KIND_ONCE, .ownerless = true);
static const Rule internal = RULE(CLASS_LOCK, KIND_LIBC, .ownerless = true);
static const Rule openmp = RULE(CLASS_LOCK, KIND_OPENMP, .ownerless = true);
static const Rule semaphore = RULE(CLASS_SYNC, KIND_SEMAPHORE);

typedef struct {
    const char *module; /* a pattern */
    unsigned operation;
    uint32_t mask;
    uint32_t value;
    const Rule *meaning;
} Signature;

static const Signature signatures[] = {
    /* glibc: pthread_once counts forks in its upper bits; a mutex with a timeout; a robust one. */
    {"libc.so.6", FUTEX_WAIT | FUTEX_PRIVATE_FLAG, 3, 1, &once},
    {"libc.so.6", FUTEX_WAIT_BITSET | FUTEX_PRIVATE_FLAG, UINT32_MAX, 2, &mutex},
    {"libc.so.6", FUTEX_WAIT, FUTEX_WAITERS, FUTEX_WAITERS, &mutex},
    /* A semaphore waits for 0, and in 32-bit code for 1. */
    {"libc.so.6", FUTEX_WAIT_BITSET | FUTEX_PRIVATE_FLAG, ~1U, 0, &semaphore},
    {"libc.so.6", FUTEX_WAIT_BITSET, ~1U, 0, &semaphore},
    /* musl, under each name that it is installed as: pthread_once, and a FILE's lock. */
    {"libc.so", FUTEX_WAIT | FUTEX_PRIVATE_FLAG, UINT32_MAX, 3, &once},
    {"ld-musl*", FUTEX_WAIT | FUTEX_PRIVATE_FLAG, UINT32_MAX, 3, &once},
    {"libc.so", FUTEX_WAIT | FUTEX_PRIVATE_FLAG, 3U << 30, MUSL_FILE_WAITERS, &internal},
    {"ld-musl*", FUTEX_WAIT | FUTEX_PRIVATE_FLAG, 3U << 30, MUSL_FILE_WAITERS, &internal},
    /* malloc and musl's other parts count a lock's users below its top bit. */
    {"libc.so", FUTEX_WAIT | FUTEX_PRIVATE_FLAG, 0xffff0000, 1U << 31, &internal},
    {"ld-musl*", FUTEX_WAIT | FUTEX_PRIVATE_FLAG, 0xffff0000, 1U << 31, &internal},
    /* A critical section or an omp_lock_t. Barriers wait for their generation. */
    {"libgomp*", FUTEX_WAIT | FUTEX_PRIVATE_FLAG, UINT32_MAX, UINT32_MAX, &openmp},
};

const Rule *signatures_find(const char *module, const Call *call)
{
    unsigned operation = (unsigned)call->arguments[1] & ~(unsigned)FUTEX_CLOCK_REALTIME;
    for (size_t i = 0; module && i < G_N_ELEMENTS(signatures); i++) {
        const Signature *each = &signatures[i];
        if (each->operation == operation && (call->arguments[2] & each->mask) == each->value &&
            g_pattern_match_simple(each->module, module))
            return each->meaning;
    }
    return NULL;
}

/* take_gil is not exported, but the GIL's condition variables are the only ones in CPython's
 * global state. */
const Rule *signatures_find_variable(const char *variable)
{
    static const Rule gil = RULE(CLASS_LOCK, KIND_GIL, .text = "the GIL", .ownerless = true);
    return g_str_has_prefix(variable, "_PyRuntime+") ? &gil : NULL;
}
