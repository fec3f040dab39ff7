/* Follows one thread state's chain of frames. */
#pragma once

#include "sampler/runtimes/python/codes.h"

/* Appends each LanguageFrame up to the first that is not sound, and says why they end. */
StackEnd frames_read(const Heap *heap, Codes *codes, uint64_t state, uint64_t pause,
                     GArray *frames);
