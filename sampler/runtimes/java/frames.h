/* Walks the Java frames in the copy of a thread's stack. */
#pragma once

#include "sampler/runtimes/java/blobs.h"

/* A frame's registers. Where a thread has left Java, the JVM notes them. */
typedef struct {
    uint64_t sp;
    uint64_t fp;
    uint64_t pc;
} JavaPlace;

/* Sets the frames, bridges and end. `anchor` has no stack pointer while the thread is in Java. */
void java_frames_walk(const Jvm *jvm, Blobs *blobs, Methods *methods, const Snapshot *snapshot,
                      JavaPlace anchor, LanguageStack *stack);
