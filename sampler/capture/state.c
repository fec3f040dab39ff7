#include "sampler/capture/state.h"

/* Side by side, since a pause finds every thread's memory cold. */
struct State {
    size_t count;
    struct {
        const StateType *type;
        void *data;
    } slots[];
};

void *state_get(State **list, const StateType *type)
{
    size_t count = *list ? (*list)->count : 0;
    for (size_t i = 0; i < count; i++) {
        if ((*list)->slots[i].type == type)
            return (*list)->slots[i].data;
    }
    State *grown = *list = g_realloc(*list, sizeof(State) + (count + 1) * sizeof *grown->slots);
    grown->count = count + 1;
    grown->slots[count].type = type;
    return grown->slots[count].data = g_malloc0(type->size);
}

void states_clear(State **list)
{
    /* Clearing one may ask for another, which then starts afresh. */
    for (State *taken; (taken = g_steal_pointer(list)); g_free(taken)) {
        for (size_t i = 0; i < taken->count; i++) {
            if (taken->slots[i].type->clear)
                taken->slots[i].type->clear(taken->slots[i].data);
            g_free(taken->slots[i].data);
        }
    }
}
