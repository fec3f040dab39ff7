/* Walks a goroutine's stack by the sizes in Go's own table, and finds what it waits on. */
#pragma once

#include "sampler/runtimes/go/record.h"
#include "sampler/runtimes/runtime.h"

/* What is known of each return address. */
typedef GHashTable GoPlaces;

GoPlaces *go_places_new(void);

/* Sets the task's callers, end, object and descriptor; or nothing, if the goroutine ran or its
 * stack moved meanwhile. Gives its record after that. */
GoRecord go_stack_read(GoPlaces *places, const GoLayout *layout, Excerpt *memory,
                       const GoRecord *record, LanguageTask *task);
