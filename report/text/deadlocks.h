/* Shows deadlocks, and locks whose owner has exited. */
#pragma once

#include "report/report.h"

void deadlocks_write_text(Page *page, const Profile *profile);
json_t *deadlocks_json(const Profile *profile);
