#include "report/analysis/objects/bundles.h"

#include "profile/object.h"

/* A folder gives way to what is in it if one thing has the first share of its time, and those with
 * the second have the third together. Otherwise its time is spread, and it is the answer. */
#define LEADING_SHARE (1.0 / 3)
#define LARGE_SHARE 0.1
#define EXPLAINED_SHARE 0.5

enum {
    /* The root and what is directly in it, such as /usr, hold things that have nothing in common.
     */
    LEAST_DEPTH = 2,
    MOST_DEPTH = 100
};

/* The parts whose objects start with the same `length` bytes. */
typedef struct {
    const char *name;
    size_t length;
    int64_t ns;
    GArray *parts;
} Node;

bool sample_uses_object(const Sample *sample)
{
    return sample_object(sample) &&
           (sample->wait_class == CLASS_RUNNING || sample->wait_class == CLASS_IO);
}

static GArray *parts_new(void)
{
    return g_array_new(false, false, sizeof(Part));
}

GArray *parts_of_entries(const GPtrArray *entries)
{
    GArray *parts = parts_new();
    FOR_EACH (const Entry, entry, entries)
        g_array_append_vals(parts, &(Part){entry->cell, entry->sample, entry->cell->ns}, 1);
    return parts;
}

GArray *parts_select(const GArray *parts, bool (*counts)(const Sample *sample))
{
    GArray *selected = parts_new();
    FOR_EACH_VALUE (const Part, part, parts)
        g_array_append_vals(selected, part, counts(part->sample));
    return selected;
}

int64_t parts_sum(const GArray *parts)
{
    int64_t ns = 0;
    FOR_EACH_VALUE (const Part, part, parts)
        ns += part->ns;
    return ns;
}

Tally bundle_tally(const Bundle *bundle)
{
    Tally tally = {0};
    FOR_EACH_VALUE (const Part, part, bundle->parts)
        tally_add(&tally, part->cell);
    return tally;
}

static void bundle_free(Bundle *bundle)
{
    g_free(bundle->name);
    g_array_unref(bundle->parts);
    g_free(bundle);
}

static void node_free(Node *node)
{
    g_array_unref(node->parts);
    g_free(node);
}

static guint node_hash(const void *key)
{
    const Node *node = key;
    return g_string_hash(&(GString){(char *)node->name, node->length, 0});
}

static gboolean node_equal(const void *a, const void *b)
{
    const Node *first = a, *second = b;
    return first->length == second->length && memcmp(first->name, second->name, first->length) == 0;
}

/* Up to the end of the next name on a path. A folder's own time, and its unnamed files', stay. */
static size_t descend(const char *name, size_t length)
{
    bool stays = !name[length] || !name[length + 1] || strcmp(name + length, "/*") == 0;
    return stays ? length : length + 1 + strcspn(name + length + 1, "/");
}

/* All paths are one tree, and a host's clients another. */
static size_t find_tree(const char *name, size_t length)
{
    (void)length;
    size_t stem = object_find_stem(name, strlen(name));
    return object_is_path(name) ? 0 : stem ? stem - 1 : strlen(name);
}

static Node *find_node(GHashTable *known, GPtrArray *nodes, const char *name, size_t length)
{
    Node wanted = {name, .length = length};
    Node *node = g_hash_table_lookup(known, &wanted);
    if (!node) {
        wanted.parts = parts_new();
        g_ptr_array_add(nodes, node = g_memdup2(&wanted, sizeof wanted));
        g_hash_table_add(known, node);
    }
    return node;
}

static int compare_nodes(const void *a, const void *b)
{
    return COMPARE((*(Node *const *)b)->ns, (*(Node *const *)a)->ns);
}

/* Of Node, largest first. */
static GPtrArray *divide(const GArray *parts, size_t length,
                         size_t (*measure)(const char *name, size_t length))
{
    GPtrArray *nodes = g_ptr_array_new_with_free_func((GDestroyNotify)node_free);
    g_autoptr(GHashTable) known = g_hash_table_new(node_hash, node_equal);
    FOR_EACH_VALUE (const Part, part, parts) {
        const char *name = sample_object(part->sample);
        Node *node = find_node(known, nodes, name, measure(name, length));
        node->ns += part->ns;
        g_array_append_vals(node->parts, part, 1);
    }
    g_ptr_array_sort(nodes, compare_nodes);
    return nodes;
}

static Bundle *add_bundle(GPtrArray *bundles, const Node *node, bool is_group)
{
    Bundle *bundle = g_new(Bundle, 1);
    *bundle = (Bundle){.ns = node->ns, .parts = g_array_ref(node->parts)};
    g_autoptr(GHashTable) names = g_hash_table_new(NULL, NULL);
    FOR_EACH_VALUE (const Part, part, node->parts) {
        const char *name = sample_object(part->sample);
        if (object_is_group(name))
            bundle->has_more = true;
        else
            g_hash_table_add(names, (void *)name);
        /* A folder that is listed. */
        is_group |= g_strcmp0(part->sample->call, "getdents") == 0 && object_is_path(name) &&
                    strlen(name) == node->length;
    }
    bundle->members = g_hash_table_size(names);
    bundle->is_group = is_group || bundle->has_more || bundle->members > 1;
    bundle->name = !bundle->is_group ? g_strdup(node->name)
                                     : g_strdup_printf("%.*s%c*", (int)node->length, node->name,
                                                       object_is_path(node->name) ? '/' : ':');
    g_ptr_array_add(bundles, bundle);
    return bundle;
}

static bool is_large(const Node *node, const Node *child, int depth)
{
    return child->length > node->length &&
           (depth < LEAST_DEPTH || ratio(child->ns, node->ns) >= LARGE_SHARE);
}

static bool gives_way(const Node *node, const GPtrArray *children, int depth)
{
    double leading = 0, explained = 0;
    FOR_EACH (const Node, child, children) {
        double share = is_large(node, child, depth) ? ratio(child->ns, node->ns) : 0;
        leading = MAX(leading, share);
        explained += share;
    }
    /* A thousand files in /tmp do have something in common. */
    double least = depth >= LEAST_DEPTH ? LEADING_SHARE : depth ? LARGE_SHARE : 0;
    return depth < MOST_DEPTH && leading >= least && explained >= EXPLAINED_SHARE;
}

static void add_folder(GPtrArray *bundles, const Node *node, int depth)
{
    g_autoptr(GPtrArray) children = divide(node->parts, node->length, descend);
    if (!gives_way(node, children, depth)) {
        add_bundle(bundles, node, false);
        return;
    }
    g_autoptr(GArray) small = parts_new();
    guint small_count = 0;
    const Node *last = NULL;
    FOR_EACH (const Node, child, children) {
        if (is_large(node, child, depth ? LEAST_DEPTH : 0)) {
            add_folder(bundles, child, depth + 1);
            continue;
        }
        g_array_append_vals(small, child->parts->data, child->parts->len);
        small_count++;
        last = child;
    }
    if (small_count == 1 && last->length > node->length)
        add_folder(bundles, last, depth + 1);
    else if (small_count)
        add_bundle(bundles, &(Node){node->name, node->length, parts_sum(small), small}, true)
            ->is_rest = true;
}

static int compare_bundles(const void *a, const void *b)
{
    return COMPARE((*(Bundle *const *)b)->ns, (*(Bundle *const *)a)->ns);
}

static GPtrArray *bundles_new_empty(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)bundle_free);
}

GPtrArray *bundles_new(const GArray *parts)
{
    GPtrArray *bundles = bundles_new_empty();
    g_autoptr(GArray) users = parts_select(parts, sample_uses_object);
    g_autoptr(GPtrArray) trees = divide(users, 0, find_tree);
    FOR_EACH (const Node, tree, trees) {
        if (object_is_path(tree->name))
            add_folder(bundles, tree, 0);
        else
            add_bundle(bundles, tree, false);
    }
    g_ptr_array_sort(bundles, compare_bundles);
    return bundles;
}

/* False if neither `node` nor anything in it has more than `least_ns`. */
static bool add_deepest(GPtrArray *bundles, const Node *node, int64_t least_ns, int depth)
{
    if (node->ns <= least_ns)
        return false;
    g_autoptr(GPtrArray) children = divide(node->parts, node->length, descend);
    const Node *largest = children->pdata[0];
    if (depth < MOST_DEPTH && largest->length > node->length &&
        add_deepest(bundles, largest, least_ns, depth + 1))
        return true;
    return depth && add_bundle(bundles, node, false);
}

GPtrArray *bundles_new_leading(const GArray *parts)
{
    GPtrArray *bundles = bundles_new(parts);
    g_autoptr(GArray) users = parts_select(parts, sample_uses_object);
    int64_t named_ns = parts_sum(users);
    if (!bundles->len || 2 * ((const Bundle *)bundles->pdata[0])->ns > named_ns) {
        g_ptr_array_set_size(bundles, (int)MIN(bundles->len, 1));
        return bundles;
    }
    g_autoptr(GPtrArray) trees = divide(users, 0, find_tree);
    g_ptr_array_set_size(bundles, 0);
    if (object_is_path(((const Node *)trees->pdata[0])->name))
        add_deepest(bundles, trees->pdata[0], named_ns / 2, 0);
    return bundles;
}

GPtrArray *bundles_new_within(const Bundle *folder)
{
    GPtrArray *bundles = bundles_new_empty();
    if (!folder->is_group || !object_is_path(folder->name))
        return bundles;
    size_t length = strlen(folder->name) - strlen("/*");
    g_autoptr(GPtrArray) children = divide(folder->parts, length, descend);
    FOR_EACH (const Node, child, children) {
        if (child->length > length)
            add_bundle(bundles, child, false);
    }
    return bundles;
}

GPtrArray *bundles_gather_folders(const GPtrArray *bundles)
{
    GPtrArray *folders = bundles_new_empty();
    g_autoptr(GPtrArray) nodes = g_ptr_array_new_with_free_func((GDestroyNotify)node_free);
    g_autoptr(GHashTable) known = g_hash_table_new(node_hash, node_equal);
    FOR_EACH (const Bundle, bundle, bundles) {
        if (!object_is_path(bundle->name))
            continue;
        Node *node =
            find_node(known, nodes, bundle->name, strrchr(bundle->name, '/') - bundle->name);
        node->ns += bundle->ns;
        g_array_append_vals(node->parts, bundle->parts->data, bundle->parts->len);
    }
    FOR_EACH (const Node, node, nodes)
        add_bundle(folders, node, true);
    g_ptr_array_sort(folders, compare_bundles);
    return folders;
}

GHashTable *bundles_index(const GPtrArray *bundles)
{
    GHashTable *by_cell = g_hash_table_new(NULL, NULL);
    FOR_EACH (Bundle, bundle, bundles) {
        FOR_EACH_VALUE (const Part, part, bundle->parts)
            g_hash_table_insert(by_cell, (void *)part->cell, bundle);
    }
    return by_cell;
}
