/* Finds the script that a shell is carrying out, of which its stack says nothing. */
#pragma once

#include "sampler/capture/target.h"

/* After any stop. Does nothing for a thread of another program. */
void scripts_read(Thread *thread);
