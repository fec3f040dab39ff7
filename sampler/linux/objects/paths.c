#include "sampler/linux/objects/paths.h"

#include "sampler/linux/guard.h"
#include "sampler/linux/memory.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    USUAL_PATH = 256,
    MOST_MISSING_FOLDERS = 4
};

/* Page by page, since the one after the path's end may be absent, and slow to fetch. */
char *path_read(Task task, uint64_t address)
{
    char path[PATH_MAX];
    for (size_t length = 0; length < sizeof path;) {
        size_t in_page = getpagesize() - (address + length) % getpagesize();
        size_t size = MIN(in_page, length ? sizeof path - length : USUAL_PATH);
        if (memory_read(task, address + length, path + length, size) != size)
            return NULL;
        if (memchr(path + length, '\0', size))
            return g_strdup(path);
        length += size;
    }
    return NULL;
}

/* From Linux 5.12. It asks no file system anything, and so neither waits nor mounts. */
static int open_cached_folder(int root, const char *path)
{
    enum {
        OPENAT2 = 437,
        NO_MAGIC_LINKS = 0x02,
        IN_ROOT = 0x10,
        ONLY_CACHED = 0x20
    };
    struct {
        uint64_t flags, mode, resolve;
    } how = {O_PATH | O_CLOEXEC, 0, NO_MAGIC_LINKS | IN_ROOT | ONLY_CACHED};
    return (int)syscall(OPENAT2, root, path, &how, sizeof how);
}

/* Takes `fd`. */
static char *name_own_descriptor(int fd)
{
    char link[PROC_PATH_MAX];
    g_snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    char *name = g_file_read_link(link, NULL);
    close(fd);
    return name;
}

/* The real name of the deepest folder on `path` that is there. `rest` is what follows that. */
static char *follow_folders(Task task, const char *path, const char **rest)
{
    char root_path[PROC_PATH_MAX], folder[2 * PATH_MAX];
    procfs_path(root_path, task, "root");
    g_strlcpy(folder, path, sizeof folder);
    if (!guard_enter(GUARD_FILES, task.pid))
        return NULL;
    int root = open(root_path, O_PATH | O_CLOEXEC), fd = -1;
    char *slash = NULL;
    for (int i = 0;
         root >= 0 && fd < 0 && i <= MOST_MISSING_FOLDERS && (slash = strrchr(folder, '/')); i++) {
        *slash = '\0';
        fd = open_cached_folder(root, slash == folder ? "/" : folder);
    }
    char *name = fd >= 0 ? name_own_descriptor(fd) : NULL;
    if (root >= 0)
        close(root);
    guard_leave();
    *rest = name ? path + (slash - folder) : NULL;
    return name;
}

/* What follows `folder` in `path`, from its slash on; or NULL. */
static const char *find_within(const char *path, const char *folder)
{
    size_t length = strcmp(folder, "/") == 0 ? 0 : strlen(folder);
    return strncmp(path, folder, length) == 0 && (!path[length] || path[length] == '/')
               ? path + length
               : NULL;
}

char *path_resolve(Task task, int inner_pid, const char *base, const char *path)
{
    bool is_relative = path[0] != '/';
    if (is_relative && (!base || base[0] != '/' || !path[0]))
        return path[0] ? NULL : g_strdup(base);
    /* A descriptor's link has no folder left to follow. */
    if (is_relative && !strchr(path, '/'))
        return g_canonicalize_filename(path, base);
    const char *own = find_within(path, "/proc/self");
    if (own)
        return g_strdup_printf("/proc/%d%s", inner_pid, own);
    g_autofree char *root = is_relative ? procfs_read_link(task, "root") : NULL;
    const char *start = !is_relative ? "" : root ? find_within(base, root) : NULL;
    g_autofree char *inner = start ? g_strconcat(start, "/", path, NULL) : NULL;
    const char *rest;
    g_autofree char *folder = inner ? follow_folders(task, inner + !is_relative, &rest) : NULL;
    /* There, links such as /dev/fd lead to whoever follows them. */
    bool is_followed = folder && folder[0] == '/' && !find_within(folder, "/proc");
    g_autofree char *joined = is_followed ? g_build_filename(folder, rest, NULL)
                                          : g_build_filename(is_relative ? base : "/", path, NULL);
    return g_canonicalize_filename(joined, "/");
}

bool path_is_file(Task task, const char *path)
{
    char start[PROC_PATH_MAX], whole[PROC_PATH_MAX + PATH_MAX];
    struct statx status;
    procfs_path(start, task, path[0] == '/' ? "root" : "cwd");
    g_snprintf(whole, sizeof whole, "%s/%s", start, path);
    if (!guard_enter(GUARD_FILES, task.pid))
        return false;
    int failed = statx(AT_FDCWD, whole, AT_STATX_DONT_SYNC | AT_NO_AUTOMOUNT, STATX_TYPE, &status);
    guard_leave();
    return !failed && S_ISREG(status.stx_mode);
}
