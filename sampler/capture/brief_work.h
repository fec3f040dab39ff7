/* Finding and stopping a new thread takes about 150 us, so brief threads and children are seldom
 * sampled. Their process's clock has their time, and stand-ins run for as long. */
#pragma once

#include "sampler/capture/target.h"

/* Once in each pause, between the announcing of threads and the handing over of their snapshots. */
void brief_work_update(Target *target, Process *process);

/* Its time will reappear in its parent's count of children. */
void brief_work_end_process(Target *target, Process *process);
