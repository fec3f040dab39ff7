#include "report/analysis/holders.h"

#include "profile/key.h"

typedef struct {
    const Site *waiter;
    SiteKey key;
    SiteKey root_key;
    const char *command;
} Pairing;

/* SiteKey ends in padding, which must not be compared. */
static void copy_key(SiteKey *to, const Catalog *catalog, uint32_t sample)
{
    SiteKey key = site_key(catalog, catalog_sample(catalog, sample));
    memcpy(to, &key, KEY_SIZE(SiteKey, standing));
}

DEFINE_KEY(pairing, Pairing, command)

/* A Holder while it is being summed. */
typedef struct {
    Holder *holder;
    Weights *callers;
} Sum;

/* Threads may reach one line by several paths, and hold the lock on only one of them. */
static void finish_sum(Sum *sum)
{
    const Weight *commonest = weights_heaviest(sum->callers);
    if (commonest->ns >= sum->holder->ns - sum->holder->ns / 5)
        sum->holder->caller = GPOINTER_TO_UINT(commonest->key);
    g_hash_table_unref(sum->callers);
    g_free(sum);
}

static int compare_holders(const void *a, const void *b)
{
    const Holder *first = *(Holder *const *)a;
    const Holder *second = *(Holder *const *)b;
    if (first->ns != second->ns)
        return first->ns < second->ns ? 1 : -1;
    return (first->key.line > second->key.line) - (first->key.line < second->key.line);
}

static void add_holding(const Catalog *catalog, const Holding *holding, Site *site,
                        GHashTable *pairings, GHashTable *by_key)
{
    const ProcessInfo *process = catalog_process_of(catalog, holding->holder);
    Pairing pairing;
    memset(&pairing, 0, sizeof pairing);
    pairing.waiter = site;
    copy_key(&pairing.key, catalog, holding->holder_sample);
    copy_key(&pairing.root_key, catalog, holding->root_sample);
    if (process != catalog_process_of(catalog, holding->cell->thread))
        pairing.command = process->command;
    Sum *sum = g_hash_table_lookup(pairings, &pairing);
    Holder *holder = sum ? sum->holder : g_new0(Holder, 1);
    if (!sum) {
        sum = g_memdup2(&(Sum){holder, weights_new()}, sizeof *sum);
        holder->key = pairing.key;
        holder->command = pairing.command;
        holder->site = g_hash_table_lookup(by_key, &pairing.key);
        holder->root_site =
            holding->root_sample ? g_hash_table_lookup(by_key, &pairing.root_key) : NULL;
        g_hash_table_insert(pairings, g_memdup2(&pairing, sizeof pairing), sum);
        g_ptr_array_add(site->holders, holder);
    }
    holder->ns += holding->ns;
    uint32_t at = catalog_sample(catalog, holding->holder_sample)->site;
    uint32_t caller = site_next_caller(catalog, catalog_stack(catalog, at)->parent, false);
    weights_add(sum->callers, GUINT_TO_POINTER(catalog_stack(catalog, caller)->frame), NULL,
                holding->ns);
    if (holding->ns > holder->sample_ns) {
        holder->sample_ns = holding->ns;
        holder->sample = catalog_sample(catalog, holding->holder_sample);
        holder->root = holding->root_sample ? catalog_sample(catalog, holding->root_sample) : NULL;
        holder->thread = holding->holder;
    }
}

void holders_add_to_sites(const Profile *profile, GHashTable *by_cell, GHashTable *by_key)
{
    g_autoptr(GHashTable) pairings =
        g_hash_table_new_full(pairing_hash, pairing_equal, g_free, (GDestroyNotify)finish_sum);
    for (guint i = 0; i < profile->holdings->len; i++) {
        const Holding *holding = profile->holdings->pdata[i];
        Site *site = g_hash_table_lookup(by_cell, holding->cell);
        if (!site)
            continue;
        bool lost =
            !holding->holder && (holding->link == LINK_THREAD || holding->link == LINK_PROCESS);
        site->link_ns[lost ? LINK_CHANGING : holding->link] += holding->ns;
        if (holding->holder)
            add_holding(profile->catalog, holding, site, pairings, by_key);
    }
    GHashTableIter each;
    void *value;
    g_hash_table_iter_init(&each, by_key);
    while (g_hash_table_iter_next(&each, &value, NULL))
        g_ptr_array_sort(((Site *)value)->holders, compare_holders);
}

const char *holders_explain(Link link, const Sample *waiter)
{
    switch (link) {
    case LINK_UNKNOWN:
        if (waiter->kind == KIND_FILE || waiter->kind == KIND_MEMORY)
            return "holder unknown";
        return waiter->kind == KIND_RWLOCK ? "holder unknown: only glibc's writers are recorded"
                                           : "holder unknown: it cannot be read from this lock";
    case LINK_CHANGING:
        return waiter->wait_class == CLASS_LOCK ? "the lock was free or changing hands" : NULL;
    case LINK_EXITED:
        return "its holder has exited, or was left behind by fork";
    case LINK_OUTSIDE:
        return "its holder is not sampled: add its pid to -p";
    case LINK_CHILDREN:
        return waiter->wait_class == CLASS_IO ? "several sampled processes have its other end"
                                              : NULL;
    default:
        return NULL;
    }
}

const char *holders_activity(WaitClass wait_class)
{
    static const char *const phrases[CLASS_COUNT] = {
        "running",   "in I/O", "in a lock wait", "in a sync wait",
        "in a join", "asleep", "stopped",        "in the kernel"};
    return phrases[wait_class];
}

const char *holders_noun(const Sample *waiter)
{
    return waiter->wait_class == CLASS_LOCK ? "its holder"
           : waiter->wait_class == CLASS_IO ? "its other end"
                                            : "which";
}
