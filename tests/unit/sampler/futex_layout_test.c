#include "sampler/snapshot/futex_layout.h"

#include <criterion/criterion.h>

enum {
    OWNER = 4321,
    WAIT = 0x80,
    SHARED_WAIT = 0,
    TIMED_WAIT = 0x189,
    LOCK_PI = 0x86
};
#define WAITERS 0x80000000U

typedef struct {
    const char *name;
    uint64_t address;
    uint32_t operation;
    uint32_t value;
    uint32_t words[FUTEX_WORDS];
    int owner;
} Case;

static void check(const Case *cases, size_t count)
{
    for (const Case *each = cases; each < cases + count; each++) {
        Call call = {.arguments = {each->address, each->operation, each->value}};
        cr_expect_eq(futex_find_owner(&call, each->words, false).owner, each->owner, "%s",
                     each->name);
    }
}

Test(futex_layout, owners_are_read)
{
    static const Case cases[] = {
        {"glibc mutex", 0x1000, WAIT, 2, {2, 0, OWNER, 1, 0}, OWNER},
        {"recursive, with a timeout", 0x1000, TIMED_WAIT, 2, {2, 3, OWNER, 1, 1}, OWNER},
        {"priority-inheriting", 0x1000, LOCK_PI, 0, {WAITERS | OWNER}, OWNER},
        {"robust", 0x1000, SHARED_WAIT, WAITERS | OWNER, {WAITERS | OWNER, 1, OWNER, 1}, OWNER},
        {"rwlock's reader", 0x1008, TIMED_WAIT, 3, {3, 1, 0, 0, OWNER}, OWNER},
        {"rwlock's writer", 0x100c, TIMED_WAIT, 3, {3, 0, 0, OWNER, 0}, OWNER},
        {"musl recursive mutex", 0x1004, WAIT, WAITERS | OWNER, {1, WAITERS | OWNER, 1}, OWNER},
    };
    check(cases, G_N_ELEMENTS(cases));
}

Test(futex_layout, none_is_guessed)
{
    static const Case cases[] = {
        {"a mutex that was just released", 0x1000, WAIT, 2, {0, 0, 0, 0, 0}, 0},
        {"a rwlock that readers have", 0x1008, TIMED_WAIT, 2, {2, 3, 0, 0, 0}, 0},
        {"a FILE's lock", 0x1000, WAIT, 2, {2, 1, 0xd4a6c740, 0x7f12, 0}, 0},
        {"a Rust mutex around two numbers", 0x1000, 0x89, 2, {2, 0, OWNER, 0, 7}, 0},
        {"musl's shared mutex, at EBUSY",
         0x1004,
         SHARED_WAIT,
         WAITERS | 16,
         {128, WAITERS | 16},
         0},
        {"musl's shared rwlock, one reader", 0x1000, SHARED_WAIT, WAITERS | 1, {WAITERS | 1, 1}, 0},
    };
    check(cases, G_N_ELEMENTS(cases));
}
