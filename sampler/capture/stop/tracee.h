/* One thread from its interrupt to its detach, as the tracing thread leads it. */
#pragma once

#include "sampler/capture/stop/stop.h"

typedef struct Tracee Tracee;

/* For a thread that has just been interrupted. */
Tracee *tracee_new(Task task, int own_child);
void tracee_free(Tracee *tracee);

Stop *tracee_stop(const Tracee *tracee);
int64_t tracee_stopped_ns(const Tracee *tracee);

/* When one that is running has to be polled, even if no SIGCHLD has come. */
int64_t tracee_check_ns(const Tracee *tracee);

/* Handles what it has done since, without waiting. True if the stop's state has changed. It may
 * have stopped up to `late_ns` ago. If we are `giving_up`, a remainder is ended. */
bool tracee_poll(Tracee *tracee, int64_t late_ns, bool giving_up);

/* For one that is held. */
void tracee_release(Tracee *tracee);

bool tracee_is_running(const Tracee *tracee);
bool tracee_is_done(const Tracee *tracee);

/* False for one that has been in state D for long. The end of the tracing thread releases it. */
bool tracee_needs_tracer(const Tracee *tracee);
