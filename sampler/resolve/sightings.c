#include "sampler/resolve/sightings.h"

#include "profile/key.h"

enum {
    LEAST_SIGHTINGS = 3,
    MAX_SPOTS = 1024 /* deep recursion has no end of them */
};

typedef struct {
    uint64_t sp;
    uint64_t pc;

    uint32_t stack; /* 0 once two have been seen */
    uint64_t whole;
    uint64_t torn;
} Spot;

DEFINE_KEY(spot, Spot, pc)

struct Sightings {
    GHashTable *spots;
};

Sightings *sightings_new(void)
{
    Sightings *sightings = g_new(Sightings, 1);
    sightings->spots = g_hash_table_new_full(spot_hash, spot_equal, g_free, NULL);
    return sightings;
}

void sightings_free(Sightings *sightings)
{
    g_hash_table_unref(sightings->spots);
    g_free(sightings);
}

static Spot spot_of(const Snapshot *snapshot, uint32_t stack)
{
    const uint64_t *values = snapshot->registers.values;
    return (Spot){values[REGISTER_SP], values[REGISTER_PC], .stack = stack};
}

void sightings_add(Sightings *sightings, const Snapshot *whole, uint32_t stack)
{
    Spot wanted = spot_of(whole, stack);
    Spot *spot = g_hash_table_lookup(sightings->spots, &wanted);
    if (!spot && g_hash_table_size(sightings->spots) == MAX_SPOTS)
        return;
    spot = spot ?: key_intern(sightings->spots, &wanted, sizeof wanted);
    spot->stack = spot->stack == stack ? stack : 0;
    spot->whole++;
}

/* If torn readings outnumber whole ones, they may be of a second chain whose waits are all short.
 */
uint32_t sightings_claim(Sightings *sightings, const Snapshot *torn)
{
    Spot wanted = spot_of(torn, 0);
    Spot *spot = g_hash_table_lookup(sightings->spots, &wanted);
    return spot && ++spot->torn <= spot->whole && spot->whole >= LEAST_SIGHTINGS ? spot->stack : 0;
}
