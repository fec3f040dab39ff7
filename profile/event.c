#include "profile/event.h"

Pause *pause_copy(const Pause *pause)
{
    Pause *copy = g_memdup2(pause, sizeof *pause);
    copy->changes = g_memdup2(pause->changes, pause->change_count * sizeof(Change));
    copy->usages = g_memdup2(pause->usages, pause->usage_count * sizeof(Usage));
    copy->stops_us = g_memdup2(pause->stops_us, pause->stop_count * sizeof(uint32_t));
    copy->starts = g_memdup2(pause->starts, pause->start_count * sizeof(Start));
    return copy;
}

void pause_free(void *copy)
{
    Pause *pause = copy;
    g_free((void *)pause->changes);
    g_free((void *)pause->usages);
    g_free((void *)pause->stops_us);
    g_free((void *)pause->starts);
    g_free(pause);
}
