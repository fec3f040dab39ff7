#include "sampler/runtimes/go/census.h"

enum {
    MAX_GOROUTINES = 1 << 21,
    SWEPT = 512,        /* records in each pause */
    BUSY_PAUSES = 1000, /* for which one that has run counts as busy */
    QUIET_DIVISOR = 8,  /* a quiet stratum gets this much less than a busy one */
    WORD = sizeof(uint64_t)
};

struct Census {
    GPtrArray *all;     /* of Goroutine, as in the runtime's slice, which only grows */
    GHashTable *strata; /* twice their start, and one more if they are busy -> array of Goroutine */
    GHashTable *threads;
    guint next_swept;
    bool has_begun;
};

static void goroutine_free(Goroutine *goroutine)
{
    g_bytes_unref(goroutine->task.callers);
    g_free(goroutine);
}

Census *census_new(void)
{
    Census census = {g_ptr_array_new_with_free_func((GDestroyNotify)goroutine_free),
                     g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref),
                     .threads = g_hash_table_new(NULL, NULL)};
    return g_memdup2(&census, sizeof census);
}

void census_free(Census *census)
{
    g_hash_table_unref(census->threads);
    g_hash_table_unref(census->strata);
    g_ptr_array_unref(census->all);
    g_free(census);
}

static void move_to_stratum(Census *census, Goroutine *goroutine, uint64_t key)
{
    GPtrArray *old = goroutine->stratum;
    GPtrArray *stratum = g_hash_table_lookup(census->strata, GSIZE_TO_POINTER(key));
    if (!stratum)
        g_hash_table_insert(census->strata, GSIZE_TO_POINTER(key), stratum = g_ptr_array_new());
    if (stratum == old)
        return;
    if (old) {
        ((Goroutine *)old->pdata[old->len - 1])->place = goroutine->place;
        g_ptr_array_remove_index_fast(old, goroutine->place);
    }
    goroutine->stratum = stratum;
    goroutine->place = stratum->len;
    g_ptr_array_add(stratum, goroutine);
}

void census_note(Census *census, Goroutine *goroutine, const GoRecord *record, uint64_t pause)
{
    if (!go_record_is_unchanged(&goroutine->record, record) || record->state == GO_ON_THREAD) {
        g_clear_pointer(&goroutine->task.callers, g_bytes_unref);
        goroutine->task.has_run = census->has_begun;
        goroutine->ran_at = census->has_begun ? pause : 0;
    }
    goroutine->record = *record;
    if (record->m)
        g_hash_table_add(census->threads, GSIZE_TO_POINTER(record->m));
    bool is_busy = goroutine->ran_at && pause - goroutine->ran_at < BUSY_PAUSES;
    /* The runtime soon gives a dead one's record to a new goroutine, which may be of any kind. */
    move_to_stratum(census, goroutine,
                    (record->state == GO_DEAD ? 0 : 2 * record->start) + is_busy);
}

static void add_new(Census *census, const GoLayout *layout, Excerpt *memory, uint64_t pause)
{
    uint64_t slice[2];
    excerpt_read(memory, layout->all_gs, slice, sizeof slice);
    while (census->all->len < MIN(slice[1], MAX_GOROUTINES)) {
        uint64_t addresses[SWEPT];
        GoRecord records[SWEPT];
        MemoryRange range = {slice[0] + (uint64_t)census->all->len * WORD,
                             MIN(slice[1] - census->all->len, SWEPT) * WORD};
        size_t count = excerpt_read_past(memory, &range, 1, addresses) / WORD;
        /* Its length can change before its array does, and the old array is then freed. */
        excerpt_forget(memory, layout->all_gs);
        if (!count || excerpt_word(memory, layout->all_gs) != slice[0])
            return;
        for (size_t i = 0; i < count; i++)
            records[i].address = addresses[i];
        go_records_read(layout, memory, records, count);
        for (size_t i = 0; i < count; i++) {
            if (!addresses[i])
                return;
            g_ptr_array_add(census->all, g_new0(Goroutine, 1));
            census_note(census, census->all->pdata[census->all->len - 1], &records[i], pause);
        }
    }
}

void census_update(Census *census, const GoLayout *layout, Excerpt *memory, uint64_t pause)
{
    GoRecord records[SWEPT];
    guint first = census->next_swept, count = MIN(census->all->len - first, SWEPT);
    for (guint i = 0; i < count; i++)
        records[i].address = ((Goroutine *)census->all->pdata[first + i])->record.address;
    go_records_read(layout, memory, records, count);
    for (guint i = 0; i < count; i++)
        census_note(census, census->all->pdata[first + i], &records[i], pause);
    census->next_swept = first + count < census->all->len ? first + count : 0;
    add_new(census, layout, memory, pause);
    census->has_begun = true;
}

/* A power of two, so that it seldom changes. */
static guint find_weight(const GPtrArray *stratum, guint quota)
{
    guint weight = 1;
    while (stratum->len > (uint64_t)weight * MAX(quota, 1))
        weight *= 2;
    return weight;
}

/* One at random from each run of `weight`. Gives how many; `chosen` may be NULL. */
static guint draw(const Census *census, guint quota, GPtrArray *chosen)
{
    GHashTableIter all;
    void *key, *value;
    guint count = 0;
    g_hash_table_iter_init(&all, census->strata);
    while (g_hash_table_iter_next(&all, &key, &value)) {
        const GPtrArray *stratum = value;
        guint weight =
            find_weight(stratum, GPOINTER_TO_SIZE(key) % 2 ? quota : quota / QUIET_DIVISOR);
        count += (stratum->len + weight - 1) / weight;
        for (guint first = 0; chosen && first < stratum->len; first += weight) {
            guint index = first + g_random_int() % weight;
            if (index >= stratum->len)
                continue;
            ((Goroutine *)stratum->pdata[index])->task.weight = weight;
            g_ptr_array_add(chosen, stratum->pdata[index]);
        }
    }
    return count;
}

GPtrArray *census_choose(Census *census, guint most)
{
    GPtrArray *chosen = g_ptr_array_new();
    guint quota = most * QUIET_DIVISOR;
    while (quota > 1 && draw(census, quota, NULL) > most)
        quota /= 2;
    draw(census, quota, chosen);
    return chosen;
}

GHashTable *census_take_threads(Census *census)
{
    GHashTable *threads = census->threads;
    census->threads = g_hash_table_new(NULL, NULL);
    return threads;
}
