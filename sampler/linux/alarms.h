/* Whether a timer may yet send a process a signal, and so end a wait that has no timeout. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* The alarms that are set on the machine, as a set of strings. The kernel lists them for root only,
 * and not whose they are. NULL if they cannot be read. */
GHashTable *alarms_list(void);

/* `foreign` is an earlier list, from before the process could have set one; or NULL. */
bool alarms_may_be_pending(int pid, GHashTable *foreign);
