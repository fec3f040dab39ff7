#include "sampler/linux/cgroup_folders.h"

#include "sampler/linux/mounts.h"
#include "symbolize/file_mapping.h"

#include <glob.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    Task task;
    const char *controller; /* NULL in version 2 */
    const char *path;
    GArray *folders;
} Search;

static void folder_clear(CgroupFolder *folder)
{
    g_free(folder->root);
    g_free(folder->path);
}

static bool lists(const char *list, const char *word)
{
    g_auto(GStrv) words = g_strsplit(list, ",", -1);
    return g_strv_contains((const char *const *)words, word);
}

/* The kernel gives groups and mounts as seen from our cgroup namespace, whoever's they are. So one
 * that lies outside it starts with steps up. */
static int take_steps_up(const char **path)
{
    int steps = 0;
    for (; g_str_has_prefix(*path, "/..") && strchr("/", (*path)[3]); *path += strlen("/.."))
        steps++;
    *path += strcmp(*path, "/") == 0;
    return steps;
}

static bool has_member(const char *folder, int pid)
{
    g_autofree char *path = g_build_filename(folder, "cgroup.procs", NULL);
    g_autofree char *text = NULL;
    g_file_get_contents(path, &text, NULL, NULL);
    g_autofree char *wanted = g_strdup_printf("\n%d\n", pid);
    return text && (g_str_has_prefix(text, wanted + 1) || strstr(text, wanted));
}

/* A mount from above our namespace does not say which of its folders lead down to that. */
static char *find_below_unknown(const char *point, int levels, const char *path, int pid)
{
    g_autoptr(GString) pattern = g_string_new(point);
    while (levels-- > 0)
        g_string_append(pattern, "/*");
    glob_t parents = {0};
    char *found = NULL;
    glob(pattern->str, GLOB_ONLYDIR | GLOB_NOSORT, NULL, &parents);
    for (size_t i = 0; i < parents.gl_pathc && !found; i++) {
        g_autofree char *folder = g_strconcat(parents.gl_pathv[i], path, NULL);
        found = has_member(folder, pid) ? g_steal_pointer(&folder) : NULL;
    }
    globfree(&parents);
    return found;
}

static char *find_in_mount(const Search *search, const Mount *mount, bool is_ours)
{
    const char *path = search->path, *top = mount->root;
    int levels = take_steps_up(&top) - take_steps_up(&path);
    if (levels > 0 && !*top && is_ours)
        return find_below_unknown(mount->point, levels, path, search->task.pid);
    bool is_within = !levels && g_str_has_prefix(path, top) && strchr("/", path[strlen(top)]);
    return is_within ? g_strconcat(mount->point, path + strlen(top), NULL) : NULL;
}

static bool add_from_mounts(const Search *search, const GArray *mounts, const char *root)
{
    guint before = search->folders->len;
    for (guint i = 0; i < mounts->len; i++) {
        const Mount *mount = &g_array_index(mounts, Mount, i);
        if (strcmp(mount->type, search->controller ? "cgroup" : "cgroup2") != 0 ||
            (search->controller && !lists(mount->options, search->controller)))
            continue;
        g_autofree char *path = find_in_mount(search, mount, !root);
        for (char *end = path ? path + strlen(path) : NULL;
             end && end >= path + strlen(mount->point); end = strrchr(path, '/')) {
            *end = '\0';
            g_array_append_vals(search->folders, &(CgroupFolder){g_strdup(root), g_strdup(path)},
                                1);
        }
    }
    return search->folders->len > before;
}

GArray *cgroup_folders_find(Task task, const char *groups, const char *controller)
{
    GArray *folders = g_array_new(false, false, sizeof(CgroupFolder));
    g_array_set_clear_func(folders, (GDestroyNotify)folder_clear);
    g_autoptr(GArray) ours = mounts_read((Task){getpid(), gettid()});
    g_auto(GStrv) lines = g_strsplit(groups ? groups : "", "\n", -1);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, ":", 3);
        if (g_strv_length(fields) < 3 || (fields[1][0] && !lists(fields[1], controller)))
            continue;
        Search search = {task, fields[1][0] ? controller : NULL, fields[2], folders};
        if (add_from_mounts(&search, ours, NULL))
            continue;
        /* Another container's group is not among our mounts, but is among its own. */
        g_autoptr(GArray) theirs = mounts_read(task);
        g_autofree char *root = g_strdup_printf("/proc/%d/root", task.tid);
        add_from_mounts(&search, theirs, root);
    }
    return folders;
}

bool cgroup_folder_read(const CgroupFolder *folder, const char *name, char *text, size_t size)
{
    g_autofree char *path = g_build_filename(folder->path, name, NULL);
    int fd = file_open_regular(folder->root, path);
    ssize_t length = fd < 0 ? -1 : read(fd, text, size - 1);
    if (fd >= 0)
        close(fd);
    text[MAX(length, 0)] = '\0';
    return length >= 0;
}
