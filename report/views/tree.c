/* The call tree of all selected threads. */
#include "report/text/json_fields.h"
#include "report/text/names.h"
#include "report/text/rows.h"
#include "report/views/writers.h"

enum {
    SELF = 11,
    CALLS = 18,
    MAX_INDENT = 10,
    USUAL_ROWS = 14
};

/* A callee with this much of its caller's time shares its row. */
#define CHAIN_SHARE 0.98

typedef struct Node Node;
struct Node {
    const Group *group; /* NULL for the root */
    Node *parent;
    Node *child; /* the largest */
    Node *next;  /* the next largest sibling */
    unsigned depth;
    uint64_t self_samples;
    int64_t self_ns;
    bool shown;
};

typedef struct {
    Groups *groups;
    Node *nodes; /* the root, and then by the groups' order */
} Tree;

static void tree_clear(Tree *tree)
{
    groups_free(tree->groups);
    g_free(tree->nodes);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Tree, tree_clear)

/* Stands for the unknown callers of a cut stack. */
static const Frame cut_frame = {.function = "[cut]"};

/* Innermost first. `brief` keeps of the runtime only the function that the site called, a signal's
 * frame, and the call that the signal interrupted. */
static GPtrArray *list_frames(const Catalog *catalog, const Sample *sample, bool brief)
{
    GPtrArray *frames = g_ptr_array_new();
    uint32_t interrupted = 0;
    brief &= !(catalog_innermost_frame(catalog, sample->site)->flags & FRAME_RUNTIME);
    for (uint32_t at = sample->stack; at; at = catalog_stack(catalog, at)->parent) {
        const Frame *frame = catalog_innermost_frame(catalog, at);
        if (frame_is_signal(frame))
            interrupted = site_find_interrupted(catalog, at);
        if (!brief || !(frame->flags & FRAME_RUNTIME) || frame_is_signal(frame) ||
            at == interrupted || catalog_stack(catalog, at)->parent == sample->site)
            g_ptr_array_add(frames, (void *)frame);
    }
    return frames;
}

static void add_entry(Groups *calls, const Catalog *catalog, const Entry *entry, bool brief)
{
    const Sample *sample = entry->sample;
    g_autoptr(GPtrArray) frames = list_frames(catalog, sample, brief);
    const Group *call = NULL;
    if (sample->end != STACK_COMPLETE || !sample->stack)
        call = groups_add(calls, group_key_call(NULL, &cut_frame), entry, &cut_frame);
    for (guint i = frames->len; i-- > 0;)
        call = groups_add(calls, group_key_call(call, frames->pdata[i]), entry, frames->pdata[i]);
}

static Node *node_of(const Tree *tree, const Group *group)
{
    return &tree->nodes[group ? group->order + 1 : 0];
}

static void link_nodes(Tree *tree)
{
    guint count = tree->groups->all->len;
    tree->nodes = g_new0(Node, count + 1);
    for (guint i = 0; i < count; i++) {
        const Group *group = groups_at(tree->groups, i);
        Node *parent = node_of(tree, group->key.parent);
        *node_of(tree, group) = (Node){.group = group,
                                       .parent = parent,
                                       .depth = parent->group ? parent->depth + 1 : 0,
                                       .self_samples = group->tally.samples,
                                       .self_ns = group->tally.ns};
        parent->self_samples -= group->tally.samples;
        parent->self_ns -= group->tally.ns;
    }
    groups_sort(tree->groups);
    for (guint i = count; i-- > 0;) {
        Node *node = node_of(tree, groups_at(tree->groups, i));
        node->next = node->parent->child;
        node->parent->child = node;
    }
}

static Tree build_tree(const Selection *selection, bool brief)
{
    Tree tree = {groups_new(), NULL};
    FOR_EACH (const Entry, entry, selection->ranked_entries)
        add_entry(tree.groups, selection->catalog, entry, brief);
    link_nodes(&tree);
    return tree;
}

/* Callers before callees, without recursion: stacks may be thousands of frames deep. */
static Node *next_node(Node *node)
{
    if (node->child)
        return node->child;
    while (node && !node->next)
        node = node->parent;
    return node ? node->next : NULL;
}

static Node *end_of_row(Node *first)
{
    Node *last = first;
    while (last->child &&
           (double)last->child->group->tally.ns >= CHAIN_SHARE * (double)first->group->tally.ns)
        last = last->child;
    return last;
}

/* Marks the first node of each of the largest rows. A caller sorts before its callees. */
static void choose_rows(const Tree *tree, unsigned rows)
{
    g_autoptr(GHashTable) row_ends = g_hash_table_new(NULL, NULL);
    g_hash_table_add(row_ends, tree->nodes);
    for (guint i = 0; i < tree->groups->all->len && g_hash_table_size(row_ends) <= rows; i++) {
        Node *node = node_of(tree, groups_at(tree->groups, i));
        node->shown = g_hash_table_contains(row_ends, node->parent);
        if (node->shown)
            g_hash_table_add(row_ends, end_of_row(node));
    }
}

/* "… → run → step": the outer calls are the first to go, and nameless ones. */
static char *name_chain(const Catalog *catalog, const Node *first, const Node *last, int width)
{
    const Node *end = last;
    while (last != first && !((const Frame *)group_example(last->group))->function)
        last = last->parent;
    g_autofree char *innermost = name_short_function(catalog, group_example(last->group));
    g_autoptr(GString) chain = g_string_append(g_string_new(innermost), last == end ? "" : " → …");
    bool elided = false;
    for (const Node *node = last; node != first;) {
        node = node->parent;
        const Frame *frame = group_example(node->group);
        g_autofree char *name = name_short_function(catalog, frame);
        g_autofree char *longer = g_strconcat(name, elided ? " → … → " : " → ", chain->str, NULL);
        bool fits = text_width(longer) + (node == first ? 0 : text_width("… → ")) <= width;
        elided = !fits || !frame->function;
        if (!elided)
            g_string_assign(chain, longer);
        else if (frame->function)
            break;
    }
    return text_fit_middle(g_string_prepend(chain, elided ? "… → " : "")->str, width);
}

static void write_row(Page *page, const Report *report, Node *first)
{
    unsigned level = 0;
    for (const Node *above = first->parent; above; above = above->parent)
        level += above->shown;
    const Node *last = end_of_row(first);
    page_pad(page, 2);
    rows_add_ranked_share(page, report, &first->group->tally);
    page_pad(page, SELF + 1);
    double self = selection_fraction(report->selection, last->self_ns);
    page_add(page, STYLE_PLAIN, "%4s", last->self_ns ? text_percent(self).text : "");
    page_pad(page, CALLS);
    for (unsigned i = 0; i < MIN(level, MAX_INDENT); i++)
        page_add(page, STYLE_DIM, "· ");
    if (level > MAX_INDENT)
        page_add(page, STYLE_DIM, "[%u] ", level);
    g_autofree char *chain =
        name_chain(report->catalog, first, last, page_room(page) - CLASS_WIDTH);
    page_add(page, STYLE_PLAIN, "%s", chain);
    rows_end_with_class(page, first->group);
}

void tree_write_text(Page *page, const Report *report)
{
    g_auto(Tree) tree = build_tree(report->selection, true);
    choose_rows(&tree, report_rows(report, USUAL_ROWS));
    page_line(page, STYLE_DIM, "%-*s%s", page->width - CLASS_WIDTH + 2, "  inclusive self  calls",
              "spent in");
    guint hidden = tree.groups->all->len;
    for (Node *node = next_node(tree.nodes); node; node = next_node(node)) {
        if (node->shown) {
            write_row(page, report, node);
            hidden -= end_of_row(node)->depth - node->depth + 1;
        }
    }
    rows_write_rest(page, -1, hidden, "call");
    page_end_line(page);
}

/* A flat list, since JSON readers limit nesting. */
void tree_add_json(json_t *root, const Report *report)
{
    g_auto(Tree) tree = build_tree(report->selection, false);
    json_t *nodes = json_array();
    for (Node *node = next_node(tree.nodes); node; node = next_node(node)) {
        const Frame *frame = group_example(node->group);
        json_t *function = json_of_function(report->catalog, frame);
        if (frame == &cut_frame)
            json_add(function, "{ss}", "function", frame->function);
        json_append_packed(nodes, function, json_pack("{si}", "depth", node->depth),
                           json_of_group(report, node->group),
                           json_of_self(report, node->self_samples, node->self_ns));
    }
    json_object_set_new(root, "tree", nodes);
}
