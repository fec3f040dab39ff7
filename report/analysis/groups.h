/* Sums samples under a key and ranks the sums: the rows of most views. */
#pragma once

#include "report/analysis/selection.h"
#include "report/analysis/sums.h"

typedef struct Group Group;

/* Each view uses the fields that it needs, and leaves the others zero. */
typedef struct {
    const Group *parent;
    const char *name;
    const char *detail;
    uint64_t number;
    uint32_t module;
    uint32_t variant;
} GroupKey;

struct Group {
    GroupKey key;
    guint order; /* of first appearance, which breaks ties */
    Tally tally;
    int64_t class_ns[CLASS_COUNT];
    Sums *examples;
    const Entry *latest;
};

typedef struct {
    GPtrArray *all; /* of Group */
    GHashTable *by_key;
} Groups;

Groups *groups_new(void);
void groups_free(Groups *groups);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Groups, groups_free)

/* An entry that is added to a group again, as under recursion, counts once. */
Group *groups_add(Groups *groups, GroupKey key, const Entry *entry, const void *example);

/* NULL if there is none. */
const Group *groups_find(const Groups *groups, GroupKey key);

/* Largest first. */
void groups_sort(Groups *groups);

static inline const Group *groups_at(const Groups *groups, guint index)
{
    return groups->all->pdata[index];
}

/* The example that it was given for the most time. */
const void *group_example(const Group *group);

WaitClass group_main_class(const Group *group);

/* Keys under which the frames of one function, or of one source line, come together. */
GroupKey group_key_function(const Frame *frame);
GroupKey group_key_line(const Frame *frame);

/* In a call tree: the frame's function under `caller`, which is NULL for the outermost. */
GroupKey group_key_call(const Group *caller, const Frame *frame);

/* Samples with equal keys differ at most in their objects. */
GroupKey group_key_stack(const Sample *sample);
