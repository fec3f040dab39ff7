#include "sampler/capture/state.h"

struct State {
    State *next;
    const StateType *type;
    max_align_t data[];
};

void *state_get(State **list, const StateType *type)
{
    while (*list && (*list)->type != type)
        list = &(*list)->next;
    if (!*list) {
        *list = g_malloc0(sizeof(State) + type->size);
        (*list)->type = type;
    }
    return (*list)->data;
}

void states_clear(State **list)
{
    for (State *state; (state = *list); g_free(state)) {
        *list = state->next;
        if (state->type->clear)
            state->type->clear(state->data);
    }
}
