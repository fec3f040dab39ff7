/* Notices work that is done by threads that end before a pause can read them. */
#pragma once

#include "sampler/capture/target.h"

/* At each pause, once the process's usage has been added to its ledger. It leaves one note. */
void brief_threads_check(Target *target, Process *process);

/* What a thread that was read has used. */
void brief_threads_add_usage(const Process *process, const Usage *gained);
