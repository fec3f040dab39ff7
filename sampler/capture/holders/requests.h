/* Leads a wait on a connection that the process opened to whoever owes the answer.
 *
 * A thread that waits on one connection awaits that. An event loop waits on all of its own at once,
 * so only those count whose server is at work on them. */
#pragma once

#include "sampler/capture/holders/wait.h"

/* For each new snapshot. True if it waits on such a connection. */
bool requests_note_wait(const Target *target, Thread *thread);

Blocker requests_resolve(Target *target, const Wait *wait);

/* Whether, since the last call, a server has learned whose request it has. That can change which of
 * its own requests counts. */
bool requests_take_news(Target *target);
