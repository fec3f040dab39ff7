/* Finds the JVM's records of its Java threads. */
#pragma once

#include "sampler/runtimes/java/layout.h"

/* From a thread's id to its JavaThread. */
typedef GHashTable JavaThreads;

/* Learns those that have joined the JVM's list, unless this one is known. */
void java_threads_learn(JavaThreads *threads, const Jvm *jvm, int tid);

/* Its JavaThread; 0 if it has none, or that has not been learnt. */
uint64_t java_threads_find(JavaThreads *threads, const Jvm *jvm, int tid);

/* 0 if there is no such thread. */
int java_thread_read_id(const Jvm *jvm, uint64_t thread);

/* The first for which `is_wanted` holds, or 0. `likely` is tried before the rest. */
uint64_t java_threads_search(const Jvm *jvm, uint64_t likely,
                             bool (*is_wanted)(const Jvm *jvm, uint64_t thread, const void *data),
                             const void *data);
