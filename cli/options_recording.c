/* When to sample, and what to keep. */
#include "cli/options.h"
#include "cli/values.h"

const Option recording_options[] = {
    {0},
};
