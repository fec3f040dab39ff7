/* Finds the processes that sampled ones have started. */
#pragma once

#include "sampler/capture/target.h"

/* Adds the children of those threads that have just run. Without --children, only notes that
 * there are some. */
void children_find(Target *target, Process *process);

/* Adds those that children_find() cannot see: a launch's orphans, which become ours, and on a
 * kernel without `children` files, all of them. */
void children_find_others(Target *target);
