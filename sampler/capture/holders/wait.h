/* A wait that has a holder, who can change while the waiter sleeps on. */
#pragma once

#include "sampler/capture/target.h"

typedef struct {
    Thread *thread;
    Call call;
    GArray *descriptors;
    int64_t since_ns;
    LanguageWait language;
} Wait;
