/* Folds the stream of pauses into totals. Its size follows the number of distinct samples, not
 * the duration, unless it keeps a timeline. Readers call profile_settle() first. */
#pragma once

#include "profile/totals.h"
#include "profile/weigher.h"

Profile *profile_new(Catalog *catalog, const ProfileOptions *options);
void profile_free(Profile *profile);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Profile, profile_free)

/* The pauses that follow are `run`'s, and no longer the first run's. Runs
 * are taken to have been made side by side. */
void profile_begin_run(Profile *profile, uint32_t run);

void profile_add_pause(Profile *profile, const Pause *pause);

/* A WeighedFunc, for a caller that weighs across several unweighted profiles or windows. */
void profile_add_weighed_pause(const Pause *pause, const Weight *weights, void *data);

/* Brings the totals up to the latest pause, which they trail by a second or two. More pauses may
 * follow. */
void profile_settle(Profile *profile);

/* Drops the totals, but remembers what each thread is doing: the start of a new window. */
void profile_clear(Profile *profile);

/* At the latest pause, which must have known the thread. One that is gone has no sample. */
const Change *profile_now(const Profile *profile, uint32_t thread);

const ThreadTotals *profile_thread(const Profile *profile, uint32_t thread);
