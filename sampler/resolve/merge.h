/* Makes one stack of a thread's native frames and its language's. */
#pragma once

#include "sampler/resolve/namer.h"

/* Whether the innermost frame of `walk` has the evaluator among its callers. */
bool merge_has_evaluator(const GArray *walk, const Interpreter *interpreter);

/* False if the runtime guessed where its frames begin, and the walk does not bear that out. */
bool merge_confirms_guess(const GArray *walk, const LanguageStack *language);

/* `walk` holds WalkFrame, and ends for `end`. The interpreter's frames are hidden, unless
 * `shows_all`. */
NamedStack merge_stacks(Namer *namer, const GArray *walk, StackEnd end,
                        const LanguageStack *language, JitMap *jit, bool shows_all);
