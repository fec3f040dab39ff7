/* Makes one stack of a thread's native frames and its language's. */
#pragma once

#include "sampler/resolve/namer.h"

/* `walk` holds WalkFrame, and ends for `end`. The interpreter's frames are hidden, unless
 * `shows_all`. */
NamedStack merge_stacks(Namer *namer, const GArray *walk, StackEnd end,
                        const LanguageStack *language, JitMap *jit, bool shows_all);
