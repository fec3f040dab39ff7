/* How the ranked samples of several processes divide among their commands. */
#pragma once

#include "report/report.h"

/* Writes nothing if there is only one command. */
void commands_write_text(Page *page, const Selection *selection);
