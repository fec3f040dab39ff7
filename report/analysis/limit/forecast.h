/* How long a run would take without one of its stages, or without the waits for a lock. */
#pragma once

#include "report/analysis/limit/finding.h"

Forecast forecast_without_stage(const Limit *limit, const Profile *profile, const Stage *stage);

/* `takers` are the Members that take turns at it. */
Forecast forecast_without_lock(const Limit *limit, const Profile *profile, const GPtrArray *takers);
