/* Reads what a process is called, and notices when it gives itself a new title. */
#pragma once

#include "sampler/capture/target.h"

/* Sets the command, the label and the file of a process that is about to be announced. */
void labels_introduce(const Target *target, const Thread *thread, ProcessNews *news);

/* Adds a new label to the batch, if the process has one. */
void labels_update(Target *target, Process *process);
