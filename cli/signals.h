/* Signals reach the main thread through a descriptor, so none can stop us inside a pause. */
#pragma once

#include "sampler/launch.h"

/* Blocks them, and gives the descriptor. Must come before any thread is started. */
int signals_take(Inheritance *inheritance);

/* They are held back until this call, which starts a thread. */
void signals_begin(void);

/* The next that has arrived, or 0. */
int signals_read(int fd);

/* Stops this process as that signal would have, and returns when it is continued. */
void signals_stop_self(int number);
