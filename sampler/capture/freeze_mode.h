/* Which threads a pause stops. */
#pragma once

typedef enum {
    FREEZE_RUNNING,
    FREEZE_ALL,
    FREEZE_NONE
} FreezeMode;

static const char *const freeze_mode_names[] = {"running", "all", "none", 0};
