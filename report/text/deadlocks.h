/* Deadlocks, and locks whose owner has exited, in words. */
#pragma once

#include "profile/totals.h"
#include "report/text/text.h"

/* "DEADLOCK: 2 threads wait for each other" */
char *deadlock_describe(const Deadlock *deadlock);

/* "waits for mutex a, held by left (12)" */
char *deadlock_describe_wait(const Catalog *catalog, const Change *member);

/* Nothing if there are none. */
void deadlocks_write_text(Page *page, const Profile *profile);
