/* Puts what a pause has found into the batch for the worker. */
#pragma once

#include "sampler/capture/target.h"

/* Gives ids to the process and its threads, if they are new, and tells of new names. */
void news_announce(Target *target, Process *process);

/* Moves the snapshots and counters. Nothing is held by now, so sockets are looked up here. */
void news_hand_over(Target *target, Process *process);
