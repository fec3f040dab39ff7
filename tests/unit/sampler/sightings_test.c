#include "sampler/resolve/sightings.h"

#include <criterion/criterion.h>

static Snapshot at(uint64_t sp)
{
    Snapshot snapshot = {0};
    snapshot.registers.values[REGISTER_SP] = sp;
    snapshot.registers.values[REGISTER_PC] = 0x1000;
    return snapshot;
}

Test(sightings, a_torn_reading_joins_only_the_one_stack_that_is_known_at_its_depth)
{
    Sightings *sightings = sightings_new();
    Snapshot here = at(0x7000), deeper = at(0x6000);
    sightings_add(sightings, &here, 5);
    cr_expect_eq(sightings_claim(sightings, &here), 0, "one sighting is not enough");
    for (int i = 0; i < 9; i++)
        sightings_add(sightings, &here, 5);
    cr_expect_eq(sightings_claim(sightings, &here), 5);
    cr_expect_eq(sightings_claim(sightings, &deeper), 0);
    sightings_add(sightings, &here, 6);
    sightings_add(sightings, &here, 5);
    cr_expect_eq(sightings_claim(sightings, &here), 0, "two chains have this size");
    sightings_free(sightings);
}

Test(sightings, torn_readings_cannot_outnumber_the_whole_ones)
{
    Sightings *sightings = sightings_new();
    Snapshot here = at(0x7000);
    unsigned joined = 0;
    for (int i = 0; i < 4; i++)
        sightings_add(sightings, &here, 5);
    for (int i = 0; i < 100; i++)
        joined += sightings_claim(sightings, &here) == 5;
    cr_expect_eq(joined, 4);
    sightings_free(sightings);
}
