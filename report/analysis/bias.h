/* Checks the samples against the kernel's own account of each thread's time. */
#pragma once

#include "report/analysis/selection.h"

/* The share of samples by which short system calls are overstated at the least; 0 if that is small,
 * or could be chance. */
double bias_toward_calls(const Selection *selection);

/* Whether the threads were found running much more or less often than the kernel says. It gives
 * both, in threads. */
bool bias_in_running(const Selection *selection, double *sampled, double *counted);
