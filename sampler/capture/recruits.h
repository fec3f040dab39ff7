/* Takes in the new processes that --follow and --cgroup ask for. */
#pragma once

#include "sampler/capture/target.h"

void recruits_find(Target *target);
