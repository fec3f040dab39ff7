/* The stalls of the selected threads, each with the part of its stack that held throughout. */
#pragma once

#include "profile/stalls.h"
#include "report/analysis/selection.h"

typedef struct {
    Stall stall;
    Sample sample; /* its site is the deepest function of the program's own */
} ShownStall;

/* Of ShownStall, longest first. */
GArray *stall_list_new(const Selection *selection);

/* The longest, if it is worth a line in a listing whose shares would hide it; or NULL. */
const ShownStall *stall_list_find_striking(const GArray *stalls, const Profile *profile);

static inline int64_t stall_length(const Stall *stall)
{
    return stall->end_ns - stall->start_ns;
}
