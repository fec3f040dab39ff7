/* Puts what a pause has found into the batch for the worker. */
#pragma once

#include "sampler/capture/target.h"

/* Gives ids to the process and its threads, if they are new, and tells of new names. */
void news_announce(Target *target, Process *process);

/* Moves the snapshots and counters. Nothing is held by now, so sockets are looked up here. */
void news_hand_over(Target *target, Process *process);

/* Gives the id of a new thread that the kernel does not know: see FIRST_STAND_IN_TID. */
uint32_t news_add_stand_in(Target *target, const Process *process, const char *name, int tid,
                           uint32_t tasks);
