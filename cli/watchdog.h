/* Decides when --timeout or --fail-on has been met, and ends a launched command on their account.
 */
#pragma once

#include "cli/settings.h"
#include "profile/profile.h"

/* All zeros, it watches nothing. */
typedef struct {
    const Settings *settings;
    Profile *profile; /* unweighted, and so not held back as the result's is */
    int64_t next_check_ns;
    int status; /* to exit with, once it has been met */
} Watchdog;

/* Before the launch. */
void watchdog_begin(Watchdog *watchdog, const Settings *settings, Catalog *catalog);
void watchdog_clear(Watchdog *watchdog);

void watchdog_add_pause(Watchdog *watchdog, const Pause *pause);

/* These two set `status`. The first needs no mutex. */
bool watchdog_check_time(Watchdog *watchdog, int64_t launched_ns);
bool watchdog_check_deadlocks(Watchdog *watchdog);

/* Whether the latest pause has a deadlock that has lasted so long, and that nothing can break. */
bool watchdog_confirms(const Profile *profile, int64_t least_ns, GHashTable *foreign_alarms);

/* If time ran out, so that the result and the recording say so. */
void watchdog_add_note(const Watchdog *watchdog, Catalog *catalog);

/* Ends all our descendants, and reaps them. */
void watchdog_end_command(const Watchdog *watchdog);
