#include "sampler/capture/frozen.h"

#include "sampler/linux/cgroup_folders.h"

#include <string.h>

/* How late a freeze may be noticed. A thaw is noticed at once. */
#define STATE_EXPIRES_NS (100 * NS_PER_MS)

/* A process seldom moves to another group, and asking takes 30 us. */
#define MEMBERSHIP_EXPIRES_NS (250 * NS_PER_MS)
#define MEMBERSHIP_EACH_NS (20 * NS_PER_MS)

enum {
    MAX_GROUPS = 4096
};

typedef struct {
    GArray *folders;
    int64_t read_ns;
    bool is_frozen;
} Group;

typedef struct {
    char *groups;
    int64_t expires_ns;
} Membership;

static void group_free(Group *group)
{
    g_array_unref(group->folders);
    g_free(group);
}

static void groups_clear(GHashTable **groups)
{
    g_clear_pointer(groups, g_hash_table_unref);
}

static void membership_clear(Membership *membership)
{
    g_free(membership->groups);
}

DEFINE_STATE(GHashTable *, groups_of, Target, for_life, groups_clear)
DEFINE_STATE(Membership, membership_of, Process, for_life, membership_clear)

/* A group's own files speak for those above it too. The root has none, and cannot be frozen. */
static bool read_state(const GArray *folders)
{
    const char *below = "";
    for (guint i = 0; i < folders->len; i++) {
        const CgroupFolder *folder = &g_array_index(folders, CgroupFolder, i);
        char text[128];
        bool is_above = g_str_has_prefix(below, folder->path);
        below = folder->path;
        if (is_above)
            continue;
        if (cgroup_folder_read(folder, "cgroup.events", text, sizeof text)
                ? procfs_field(text, "frozen ", 10, 0)
                : cgroup_folder_read(folder, "freezer.state", text, sizeof text) &&
                      g_str_has_prefix(text, "FROZEN"))
            return true;
    }
    return false;
}

static Group *find_group(const Target *target, const Process *process, const char *name)
{
    GHashTable **groups = groups_of(target);
    if (!*groups)
        *groups =
            g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)group_free);
    Group *group = g_hash_table_lookup(*groups, name);
    if (group)
        return group;
    if (g_hash_table_size(*groups) >= MAX_GROUPS)
        g_hash_table_remove_all(*groups);
    Group found = {.folders = cgroup_folders_find(process_task(process), name, "freezer")};
    group = g_memdup2(&found, sizeof found);
    g_hash_table_insert(*groups, g_strdup(name), group);
    return group;
}

bool frozen_update(Target *target, Process *process)
{
    Membership *membership = membership_of(process);
    if (target->now_ns >= membership->expires_ns) {
        char *groups = procfs_read_whole(process_task(process), "cgroup");
        g_free(membership->groups);
        *membership =
            (Membership){groups, target->now_ns + MAX(MEMBERSHIP_EXPIRES_NS,
                                                      target->processes->len * MEMBERSHIP_EACH_NS)};
    }
    if (!membership->groups)
        return false;
    Group *group = find_group(target, process, membership->groups);
    if (target->now_ns > group->read_ns + (group->is_frozen ? 0 : STATE_EXPIRES_NS)) {
        group->is_frozen = read_state(group->folders);
        group->read_ns = target->now_ns;
    }
    bool has_changed = process->is_frozen != group->is_frozen;
    process->is_frozen = group->is_frozen;
    return has_changed;
}
