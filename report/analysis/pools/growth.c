#include "report/analysis/pools/growth.h"

/* Each quarter must have this much more than the last, which chance and a steady load do not give.
 */
#define LEAST_RISE 1.05

/* The same for a group that is nearly all stuck, since load does not move that at all. */
#define LEAST_STUCK_RISE 1.003
#define MOSTLY 0.9

enum {
    QUARTERS = 4,
    STUCK = QUARTERS, /* after the quarters' counts */
    LEAST_GAIN = 20,
    LEAST_PAUSES = 40
};

Growth growth_find(const Selection *selection)
{
    const Profile *profile = selection->profile;
    g_autoptr(GHashTable) groups = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    Growth most = {0};
    if (profile->total.pauses < LEAST_PAUSES)
        return most;
    /* The last batch may be short. */
    unsigned length = (profile->batch_count - 1) / QUARTERS;
    double quarter_ns = (double)profile->total.wall_ns * length / (profile->batch_count - 0.5);
    FOR_EACH_VALUE (const Entry, entry, selection->entries) {
        const ThreadInfo *thread = catalog_thread(selection->catalog, entry->cell->thread);
        double *counts = g_hash_table_lookup(groups, thread->name);
        if (thread->tasks && !counts)
            g_hash_table_insert(groups, (void *)thread->name,
                                counts = g_new0(double, QUARTERS + 1));
        for (unsigned batch = 0; thread->tasks && batch < QUARTERS * length; batch++) {
            double count = entry->cell->batch_ns[batch] / quarter_ns;
            counts[batch / length] += count;
            counts[STUCK] +=
                entry->idle && entry->sample->wait_class == CLASS_SYNC ? count / QUARTERS : 0;
        }
    }
    GHashTableIter all;
    g_hash_table_iter_init(&all, groups);
    for (void *group, *value; g_hash_table_iter_next(&all, &group, &value);) {
        const double *counts = value;
        double gain = counts[QUARTERS - 1] - counts[0];
        bool rises = gain >= MAX(LEAST_GAIN, (double)(most.last - most.first));
        double least = counts[STUCK] > MOSTLY * counts[0] ? LEAST_STUCK_RISE : LEAST_RISE;
        for (int i = 1; i < QUARTERS; i++)
            rises &= counts[i] > least * counts[i - 1] && counts[i] - counts[i - 1] > gain / 8;
        if (rises)
            most = (Growth){group, (uint64_t)counts[0], (uint64_t)counts[QUARTERS - 1]};
    }
    return most;
}
