/* The live view: the latest pauses on an open terminal, and the keys that explore them. */
#pragma once

#include "report/live/setup.h"

Live *live_new(const LiveOptions *options);
void live_free(Live *live);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Live, live_free)

/* A PauseFunc. */
void live_add_pause(const Pause *pause, void *live);

/* Reads keys, and draws if there is something new. Never waits. */
LiveRequest live_step(Live *live, LiveStatus status);

/* Readable when there is a key for live_step(); negative while none would be read. */
int live_key_fd(const Live *live);

/* The latest pauses; or, if sampling is not going on, those on the screen. */
Profile *live_profile(Live *live);
