#include "report/formats/html/page_tables.h"

#include "profile/key.h"
#include "report/analysis/holders.h"
#include "report/analysis/limit/route.h"
#include "report/text/names.h"
#include "report/text/objects/words.h"
#include "report/text/text.h"

typedef struct {
    uint32_t pool;
    uint32_t sample;
    uint32_t ranked;
    uint32_t idle_test; /* IdleTest */
    int32_t lane;       /* for a test that depends on the thread, or -1 */
} PageGroup;

typedef struct {
    const char *command; /* the holder's, if it is in another process */
    uint32_t group;
    uint32_t link; /* Link, if no holder is known */
    uint32_t is_owed;
    uint32_t holder_sample;
    uint32_t root_sample;
} GroupHolding;

DEFINE_KEY(group, PageGroup, lane)
DEFINE_KEY(holding, GroupHolding, root_sample)
DEFINE_KEY(site, SiteKey, standing)

void page_tables_init(PageTables *tables, const Report *report)
{
    *tables = (PageTables){
        .report = report,
        .thread_rows = g_new0(int, catalog_count(report->catalog, TABLE_THREADS) + 1),
        .pools = NUMBERING_OF_POINTERS(),
        .groups = NUMBERING_OF(group, PageGroup),
        .holdings = NUMBERING_OF(holding, GroupHolding),
        .samples = NUMBERING_OF_POINTERS(),
        .sites = NUMBERING_OF(site, SiteKey),
        .stacks = NUMBERING_OF_POINTERS(),
        .frames = NUMBERING_OF_POINTERS(),
    };
    g_autoptr(GArray) parts = parts_of_entries(report->selection->ranked_entries);
    tables->bundles = bundles_new(parts);
    tables->bundle_of = g_hash_table_new(NULL, NULL);
    FOR_EACH (Bundle, bundle, tables->bundles) {
        FOR_EACH_VALUE (const Part, part, bundle->parts)
            g_hash_table_insert(tables->bundle_of, GUINT_TO_POINTER(part->cell->sample), bundle);
    }
    /* Ranked sites come first, so that a site's number leads back to it. */
    FOR_EACH (const Site, site, report->sites) {
        if (site->rank)
            numbering_add(tables->sites, &site->key);
    }
}

void page_tables_clear(PageTables *tables)
{
    Numbering *all[] = {tables->pools, tables->groups, tables->holdings, tables->samples,
                        tables->sites, tables->stacks, tables->frames};
    for (size_t i = 0; i < G_N_ELEMENTS(all); i++)
        numbering_free(all[i]);
    g_free(tables->thread_rows);
    g_hash_table_unref(tables->bundle_of);
    g_ptr_array_unref(tables->bundles);
}

json_t *page_text(const char *text)
{
    g_autofree char *clean = text ? text_clean(text) : NULL;
    return clean ? json_string(clean) : json_null();
}

json_t *page_take_text(char *text)
{
    g_autofree char *owned = text;
    return page_text(owned);
}

guint page_tables_add_group(PageTables *tables, guint pool, int lane, const Entry *entry)
{
    IdleTest test = idle_test(tables->report->catalog, entry->cell);
    return numbering_add(tables->groups,
                         &(PageGroup){pool, entry->cell->sample, entry->standing == STANDING_RANKED,
                                      test, test >= IDLE_BY_RULE ? lane : -1});
}

/* The holder owes it a reply, a lock or data: it waits neither for work nor for a child. */
static bool is_owed(const Catalog *catalog, const Holding *holding)
{
    const Sample *sample = catalog_sample(catalog, holding->cell->sample);
    return route_is_request(catalog, holding) ||
           (sample->wait_class != CLASS_JOIN && !(sample->flags & SAMPLE_AWAITS_INPUT));
}

guint page_tables_add_holding(PageTables *tables, guint group, const Holding *holding)
{
    const Catalog *catalog = tables->report->catalog;
    GroupHolding key = {holding_label(catalog, holding),
                        group,
                        holding->holder ? LINK_NONE : holding_link(holding),
                        is_owed(catalog, holding),
                        holding->holder_sample,
                        holding->root_sample};
    return numbering_add(tables->holdings, &key);
}

guint page_tables_add_site(PageTables *tables, const Sample *sample)
{
    SiteKey site = site_key(tables->report->catalog, sample);
    return numbering_add(tables->sites, &site);
}

int page_tables_find_thread(const PageTables *tables, uint32_t thread)
{
    return tables->thread_rows[thread] - 1;
}

/* A row's number, or -1 for the catalog's "none". */
static int refer(Numbering *table, uint32_t id)
{
    return id ? (int)numbering_add_id(table, id) : -1;
}

static json_t *json_of_pool(G_GNUC_UNUSED PageTables *tables, const void *key)
{
    return page_text(key);
}

static json_t *json_of_page_group(PageTables *tables, const void *key)
{
    const PageGroup *group = key;
    return json_pack("{si si sb si si}", "pool", group->pool, "sample",
                     refer(tables->samples, group->sample), "ranked", group->ranked, "idleTest",
                     group->idle_test, "thread", group->lane);
}

static json_t *json_of_holding(PageTables *tables, const void *key)
{
    const GroupHolding *holding = key;
    const PageGroup *group = numbering_key(tables->groups, holding->group);
    const Sample *waiter = catalog_sample(tables->report->catalog, group->sample);
    int root = refer(tables->samples, holding->root_sample);
    return json_pack("{si sb si si so ss?}", "group", holding->group, "isOwed", holding->is_owed,
                     "holder", refer(tables->samples, holding->holder_sample), "root", root,
                     "command", page_text(holding->command), "words",
                     holding->holder_sample ? name_holder(waiter)
                                            : name_unknown_holder(holding->link, waiter));
}

static json_t *json_of_page_sample(PageTables *tables, const void *key)
{
    const Catalog *catalog = tables->report->catalog;
    const Sample *sample = catalog_sample(catalog, GPOINTER_TO_UINT(key));
    const Bundle *bundle = g_hash_table_lookup(tables->bundle_of, key);
    g_autofree char *rolled = bundle ? name_bundle(catalog, bundle) : NULL;
    const char *call = name_call(sample);
    char *object = rolled && call ? g_strconcat(call, " ", rolled, NULL)
                   : g_strdup(sample_burden(sample) ? call : NULL) ?: name_object(catalog, sample);
    /* Not among the arguments, whose order differs between processors. */
    int site_stack = refer(tables->stacks, sample->site);
    return json_pack(
        "{so so so si sb sb si si si so so so so ss?}", "address",
        page_take_text(name_site_address(catalog, sample)), "bundle", page_text(rolled), "call",
        page_text(call), "waitClass", sample->wait_class, "isTimerOrEvent",
        idle_is_timer_or_event(sample), "isParking", idle_is_parking(sample), "site",
        page_tables_add_site(tables, sample), "stack", refer(tables->stacks, sample->stack),
        "siteStack", site_stack, "state", page_take_text(name_state(sample, sample->state)),
        "where", page_take_text(name_site(catalog, sample, PAGE_NAME_WIDTH)), "object",
        page_take_text(name_as_running(catalog, object)), "wchan", page_text(sample->wchan), "cut",
        sample->end == STACK_COMPLETE ? NULL : name_absence(sample));
}

static json_t *json_of_page_stack(PageTables *tables, const void *key)
{
    const Stack *stack = catalog_stack(tables->report->catalog, GPOINTER_TO_UINT(key));
    return json_pack("[ii]", refer(tables->frames, stack->frame),
                     refer(tables->stacks, stack->parent));
}

static json_t *json_of_page_frame(PageTables *tables, const void *key)
{
    const Catalog *catalog = tables->report->catalog;
    const Frame *frame = catalog_frame(catalog, GPOINTER_TO_UINT(key));
    g_autofree char *name = name_as_running(catalog, symbol_of_function(catalog, frame));
    return json_pack("{so sb so so so so si so sb sb sb}", "name", page_text(name), "nameless",
                     !frame->function, "language", page_text(frame->language), "short",
                     page_take_text(symbol_shorten(name)), "place",
                     page_take_text(name_location(catalog, frame, PAGE_NAME_WIDTH)), "file",
                     page_text(frame->file), "line", frame->line, "module",
                     page_text(catalog_module(catalog, frame->module)->name), "inlined",
                     frame->flags & FRAME_INLINED, "inferred", frame->flags & FRAME_INFERRED,
                     "runtime", frame->flags & FRAME_RUNTIME);
}

static void add_table(json_t *root, const char *name, PageTables *tables, const Numbering *table,
                      json_t *(*json_of_row)(PageTables *tables, const void *key))
{
    json_t *rows = json_array();
    /* The table of stacks grows meanwhile, by their parents. */
    for (guint i = 0; i < numbering_count(table); i++)
        json_array_append_new(rows, json_of_row(tables, numbering_key(table, i)));
    json_object_set_new(root, name, rows);
}

/* In this order, since each table adds to those after it. */
void page_tables_write(PageTables *tables, json_t *root)
{
    add_table(root, "pools", tables, tables->pools, json_of_pool);
    add_table(root, "groups", tables, tables->groups, json_of_page_group);
    add_table(root, "holdings", tables, tables->holdings, json_of_holding);
    add_table(root, "samples", tables, tables->samples, json_of_page_sample);
    add_table(root, "stacks", tables, tables->stacks, json_of_page_stack);
    add_table(root, "frames", tables, tables->frames, json_of_page_frame);
}
