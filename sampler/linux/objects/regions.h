/* Names the mapping that an address lies in: a path, a name such as "[heap]", or "". */
#pragma once

#include "sampler/linux/clock.h"
#include "sampler/linux/procfs.h"

/* Of one address space. Starts as zeros. */
typedef struct {
    ProcFile maps;
    char *listings[2]; /* the latest first */
    Ration ration;
} Regions;

void regions_clear(Regions *regions);

/* False before Linux 6.11, where only regions_look_up() answers. */
bool regions_can_be_asked(void);

/* Has to come before regions_ask(), which it makes quick. */
void regions_prepare(Regions *regions, Task task);

/* In about a microsecond. NULL if nothing is mapped there, or the process's memory is slow. */
char *regions_ask(const Regions *regions, Task task, uint64_t address);

/* From two readings of `maps`, which have to agree, since neither is of the moment. Or NULL. */
char *regions_look_up(Regions *regions, Task task, uint64_t address);

/* Whether the page is known to be missing from the process's page tables. */
bool regions_lack_page(Task task, uint64_t address);
