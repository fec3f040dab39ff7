/* Reads what a blocked thread's call refers to, while it still does: descriptors and paths. */
#pragma once

#include "sampler/snapshot.h"

void wait_facts_read(Snapshot *snapshot);
void wait_facts_read_wchan(Snapshot *snapshot);

/* For a wait that ended before its state letter was read. */
bool wait_facts_suggest_disk(const Snapshot *snapshot);
