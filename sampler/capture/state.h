/* What one module remembers of a thread, a process or the target. No other module sees it.
 *
 * It hangs from a list of its owner's, which decides how long it lasts, and starts as zeros. */
#pragma once

#include <glib.h>

typedef struct State State;

typedef struct {
    size_t size;
    GDestroyNotify clear; /* may be NULL */
} StateType;

void *state_get(State **list, const StateType *type);
void states_clear(State **list);

/* Defines `Type *name(const Owner *)`. */
#define DEFINE_STATE(Type, name, Owner, list, clear)                                               \
    static __typeof__(Type) *name(const Owner *owner)                                              \
    {                                                                                              \
        static const StateType type = {sizeof(Type), (GDestroyNotify)(clear)};                     \
        return state_get((State **)&owner->list, &type);                                           \
    }
