#include "report/analysis/objects/kernel_time.h"

Burden sample_burden(const Sample *sample)
{
    if (sample->kind == KIND_RECLAIM || g_strcmp0(sample->call, CALL_RECLAIM) == 0)
        return BURDEN_RECLAIM;
    if (sample->kind == KIND_FAULT || g_strcmp0(sample->call, CALL_PAGE_FAULT) == 0)
        return BURDEN_FAULTS;
    return sample->kind == KIND_SWAP        ? BURDEN_SWAP
           : sample->kind == KIND_WRITEBACK ? BURDEN_WRITEBACK
                                            : BURDEN_NONE;
}

static double measure_rate(const GArray *parts, const Profile *profile)
{
    g_autoptr(GHashTable) threads = g_hash_table_new(NULL, NULL);
    int64_t faults = 0, observed_ns = 0;
    FOR_EACH_VALUE (const Part, part, parts) {
        if (!g_hash_table_add(threads, GUINT_TO_POINTER(part->cell->thread)))
            continue;
        faults += profile_thread(profile, part->cell->thread)->usage.faults;
        observed_ns += profile_thread(profile, part->cell->thread)->observed_ns;
    }
    return ratio(faults, MIN(observed_ns, profile->total.wall_ns)) * NS_PER_SECOND;
}

static char *find_object(const GArray *parts, int64_t ns)
{
    g_autoptr(GPtrArray) bundles = bundles_new_leading(parts);
    const Bundle *leading = bundles->len ? bundles->pdata[0] : NULL;
    return leading && leading->ns >= ns / 4 ? g_strdup(leading->name) : NULL;
}

KernelTime kernel_time_find(const GArray *parts, const Profile *profile)
{
    int64_t sums_ns[BURDEN_COUNT] = {0};
    KernelTime time = {.parts = g_array_new(false, false, sizeof(Part))};
    FOR_EACH_VALUE (const Part, part, parts)
        sums_ns[sample_burden(part->sample)] += part->ns;
    for (Burden each = BURDEN_FAULTS; each < BURDEN_COUNT; each++) {
        if (sums_ns[each] > time.ns)
            time = (KernelTime){each, time.parts, .ns = sums_ns[each]};
    }
    FOR_EACH_VALUE (const Part, part, parts)
        g_array_append_vals(time.parts, part,
                            time.burden && sample_burden(part->sample) == time.burden);
    time.object = find_object(time.parts, time.ns);
    time.rate = measure_rate(time.parts, profile);
    return time;
}

void kernel_time_clear(KernelTime *time)
{
    g_array_unref(time->parts);
    g_free(time->object);
}
