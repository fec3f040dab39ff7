#include "profile/sample.h"

const char *const wait_class_names[CLASS_COUNT] = {
    "running", "io", "lock", "sync", "join", "sleep", "stopped", "other",
};

const char *const stack_end_names[STACK_END_COUNT] = {
    "complete", "no-unwind-info", "no-frame-pointer", "bad-frame", "too-deep", "unreadable",
    "moved",    "switched",       "not-stopped",      "spared",    "traced",   "late",
};

const char *const link_names[LINK_COUNT] = {
    "none", "thread", "process", "children", "unknown", "changing", "exited", "outside",
};

bool wait_class_parse(const char *name, WaitClass *wait_class)
{
    if (g_ascii_strcasecmp(name, "i/o") == 0)
        name = "io";
    for (WaitClass each = 0; each < CLASS_COUNT; each++) {
        if (g_ascii_strcasecmp(name, wait_class_names[each]) == 0) {
            *wait_class = each;
            return true;
        }
    }
    return false;
}

bool sample_is_working(const Sample *sample)
{
    return sample->wait_class == CLASS_RUNNING ||
           (sample->wait_class == CLASS_IO && kind_has(sample->kind, KIND_IS_WORK));
}
