/* Reads a lock's owner out of the bytes at its futex word, as glibc and the kernel lay them out. */
#pragma once

#include "sampler/snapshot/snapshot.h"

enum {
    FUTEX_WORDS = 5
};

typedef struct {
    FutexShape shape;
    int owner; /* in the target's PID namespace */
} FutexOwner;

bool futex_is_priority_inheriting(const Call *call);
bool futex_is_private(const Call *call);
bool futex_has_timeout(const Call *call);

/* Whether the call waits for a value that one of the locks with an owner uses. */
bool futex_may_be_lock(const Call *call);

/* The thread that the call would be joining, or 0. */
int futex_joined_tid(const Call *call);

/* From 2.43 on, glibc's join waits on a state in the thread's descriptor, and not on its id. */
bool futex_may_await_join_state(const Call *call);

/* Where the lock starts, and so where `words` are read from. */
uint64_t futex_lock_address(const Call *call, bool is_32_bit);

FutexOwner futex_find_owner(const Call *call, const uint32_t words[FUTEX_WORDS], bool is_32_bit);

/* A FILE's lock records its owner as a pointer to glibc's thread descriptor. Gives that, or 0. */
uint64_t futex_stream_owner(const Call *call, const uint32_t words[FUTEX_WORDS], bool is_32_bit);

/* musl's join waits on a word in the thread's descriptor. Gives where that would start, or 0. */
uint64_t futex_musl_joined(const Call *call, bool is_32_bit);

/* As pthread_mutex_lock makes it. glibc's condition variables and semaphores wait otherwise. */
bool futex_is_glibc_mutex_wait(const Call *call);
