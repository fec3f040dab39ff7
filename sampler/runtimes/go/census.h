/* Keeps track of all goroutines, and chooses which to read.
 *
 * A hundred busy ones must not get lost among 100,000 that sleep. So they are sorted into strata,
 * by where they began and whether they have run of late, and each stratum is sampled at its own
 * rate. It is sorted by earlier readings alone, so that being out of date gives noise and no bias.
 */
#pragma once

#include "sampler/runtimes/go/record.h"
#include "sampler/runtimes/runtime.h"

typedef struct {
    GoRecord record;   /* as last read */
    LanguageTask task; /* it has no callers until they are read for that record */
    uint64_t ran_at;   /* a pause; 0 if it has not been seen to run */
    GPtrArray *stratum;
    guint place;
} Goroutine;

typedef struct Census Census;

Census *census_new(void);
void census_free(Census *census);

/* Takes in new goroutines, and reads a part of the rest again. */
void census_update(Census *census, const GoLayout *layout, Excerpt *memory, uint64_t pause);

/* Of Goroutine, each with its task's weight set. */
GPtrArray *census_choose(Census *census, guint most);

void census_note(Census *census, Goroutine *goroutine, const GoRecord *record, uint64_t pause);

/* Of each thread's record that a goroutine has led to since the last call. */
GHashTable *census_take_threads(Census *census);
