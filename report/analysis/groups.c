#include "report/analysis/groups.h"

#include "profile/key.h"

DEFINE_KEY(group, GroupKey, variant)

static void group_free(Group *group)
{
    sums_free(group->examples);
    g_free(group);
}

Groups *groups_new(void)
{
    Groups *groups = g_new(Groups, 1);
    groups->all = g_ptr_array_new_with_free_func((GDestroyNotify)group_free);
    groups->by_key = g_hash_table_new(group_hash, group_equal);
    return groups;
}

void groups_free(Groups *groups)
{
    g_hash_table_unref(groups->by_key);
    g_ptr_array_unref(groups->all);
    g_free(groups);
}

Group *groups_add(Groups *groups, GroupKey key, const Entry *entry, const void *example)
{
    Group *group = g_hash_table_lookup(groups->by_key, &key);
    if (!group) {
        Group first = {.key = key, .order = groups->all->len, .examples = sums_new()};
        group = key_find_row(groups->by_key, groups->all, &first, sizeof first);
    }
    if (group->latest != entry) {
        group->latest = entry;
        tally_add(&group->tally, entry->cell);
        group->class_ns[entry->sample->wait_class] += entry->cell->ns;
        sums_add(group->examples, example, NULL, entry->cell->ns);
    }
    return group;
}

const Group *groups_find(const Groups *groups, GroupKey key)
{
    return g_hash_table_lookup(groups->by_key, &key);
}

static int compare_groups(const void *a, const void *b)
{
    const Group *first = *(Group *const *)a;
    const Group *second = *(Group *const *)b;
    return COMPARE(second->tally.ns, first->tally.ns) ?: COMPARE(first->order, second->order);
}

void groups_sort(Groups *groups)
{
    g_ptr_array_sort(groups->all, compare_groups);
}

const void *group_example(const Group *group)
{
    return sums_largest(group->examples)->key;
}

WaitClass group_main_class(const Group *group)
{
    WaitClass largest = 0;
    for (WaitClass each = 1; each < CLASS_COUNT; each++) {
        if (group->class_ns[each] > group->class_ns[largest])
            largest = each;
    }
    return largest;
}

GroupKey group_key_function(const Frame *frame)
{
    return (GroupKey){.name = frame->function,
                      .detail = frame->file,
                      .number = frame->entry,
                      .module = frame->module};
}

GroupKey group_key_line(const Frame *frame)
{
    if (frame->file && frame->line)
        return (GroupKey){.detail = frame->file, .variant = frame->line};
    return (GroupKey){.name = frame->function, .number = frame->offset, .module = frame->module};
}

GroupKey group_key_call(const Group *caller, const Frame *frame)
{
    GroupKey key = group_key_function(frame);
    key.parent = caller;
    return key;
}

GroupKey group_key_stack(const Sample *sample)
{
    return (GroupKey){.detail = kind_name(sample->kind),
                      .number = sample->stack,
                      .variant = sample->wait_class * STACK_END_COUNT + sample->end};
}
