/* Knows a futex wait as one for a monitor, a lock, a thread or the JVM, and finds whose that is. */
#pragma once

#include "sampler/runtimes/java/objects.h"

typedef struct JavaWaits JavaWaits;

JavaWaits *java_waits_new(Objects *objects);
void java_waits_free(JavaWaits *waits);

/* The thread that stops the world. */
void java_waits_note_vm_thread(JavaWaits *waits, int tid);

/* The thread is read anew, and so may have left its wait. */
void java_waits_forget(JavaWaits *waits, uint64_t thread);

LanguageWait java_waits_identify(JavaWaits *waits, const Jvm *jvm, const Snapshot *snapshot,
                                 uint64_t thread);
int java_waits_find_owner(JavaWaits *waits, const Jvm *jvm, const LanguageWait *wait);
