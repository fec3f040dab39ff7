/* Folded stacks, as flame-graph tools read them: THREAD;outermost;…;innermost;[class] COUNT */
#pragma once

#include "report/report.h"

void folded_write(Page *page, const Report *report);
