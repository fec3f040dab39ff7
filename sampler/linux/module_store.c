#include "sampler/linux/module_store.h"

#include "sampler/linux/errand.h"
#include "sampler/linux/guard.h"
#include "sampler/linux/memory.h"

#include <elf.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Copying a module out of the target pages it in, so it is the last resort, and bounded. */
#define MAX_IMAGE_SIZE (UINT64_C(256) << 20)

struct ModuleStore {
    /* "device:inode" -> GPtrArray of Module. There are several when an inode was reused, or its
     * file rewritten; the vdsos are all "0:0". */
    GHashTable *by_inode;
};

ModuleStore *module_store_new(void)
{
    ModuleStore *store = g_new0(ModuleStore, 1);
    store->by_inode =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref);
    return store;
}

void module_store_free(ModuleStore *store)
{
    g_hash_table_unref(store->by_inode);
    g_free(store);
}

bool maps_line_find_bias(const MapsLine *line, const Module *module, uint64_t *bias)
{
    uint64_t address;
    if (!module_mapped_address(module, line->offset, maps_line_is_code(line), &address))
        return false;
    *bias = line->start - address;
    return true;
}

static bool is_loaded_at(const Module *module, Task task, const MapsLine *line)
{
    uint64_t bias;
    uint64_t address;
    size_t size;
    uint8_t loaded[MODULE_FINGERPRINT_MAX];
    const uint8_t *expected = module_fingerprint(module, &address, &size);
    return expected && maps_line_find_bias(line, module, &bias) &&
           memory_read(task, bias + address, loaded, size) == size &&
           memcmp(loaded, expected, size) == 0;
}

/* On overlayfs and btrfs `maps` and stat() disagree about the device, and may about the inode.
 * There the build id decides. */
static Module *open_file(const char *file, const char *path, const char *root, Task task,
                         const MapsLine *line)
{
    struct stat status;
    Module *module = NULL;
    if (!guard_enter(GUARD_FILES, task.pid))
        return NULL;
    bool regular = stat(file, &status) == 0 && S_ISREG(status.st_mode);
    int fd = regular ? open(file, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY) : -1;
    if (fd >= 0) {
        if (fstat(fd, &status) == 0)
            module = module_new_from_file(fd, path, root);
        close(fd);
    }
    guard_leave();
    if (!module)
        return NULL;
    bool same_inode = status.st_ino == line->inode;
    bool same_file = same_inode && status.st_dev == line->device;
    if (!same_file &&
        !((same_inode || module_build_id(module)) && is_loaded_at(module, task, line)))
        g_clear_pointer(&module, module_free);
    return module;
}

static Module *copy_from_memory(const char *path, const char *root, Task task, const GArray *lines,
                                const MapsLine *line)
{
    const MapsLine *first = line;
    const MapsLine *end = line;
    const MapsLine *all = (const MapsLine *)lines->data;
    while (first > all && maps_lines_share_file(first - 1, line))
        first--;
    uint64_t size = 0;
    for (end = first; end < all + lines->len && maps_lines_share_file(end, line); end++) {
        if (end->permissions[0] == 'r')
            size = MAX(size, end->offset + end->end - end->start);
    }
    char magic[SELFMAG];
    if (first->offset || size > MAX_IMAGE_SIZE ||
        memory_read(task, first->start, magic, SELFMAG) != SELFMAG ||
        memcmp(magic, ELFMAG, SELFMAG) != 0)
        return NULL;
    uint8_t *bytes = g_malloc0(size);
    unsigned refusals = guard_count_refusals();
    for (const MapsLine *part = first; part < end; part++) {
        if (part->permissions[0] == 'r')
            memory_read(task, part->start, bytes + part->offset, part->end - part->start);
    }
    g_autoptr(GBytes) image = g_bytes_new_take(bytes, size);
    if (guard_count_refusals() != refusals)
        return NULL;
    return module_new_from_memory(image, first->start, path, root);
}

/* After chroot, `maps` has paths as we see them, and not as the target does. */
static const char *path_within(const char *root_link, const char *path)
{
    g_autofree char *root = g_file_read_link(root_link, NULL);
    bool is_inside = root && g_str_has_prefix(path, root) && path[strlen(root)] == '/';
    return is_inside ? path + strlen(root) : path;
}

static Module *open_module(Task task, const GArray *lines, const MapsLine *line)
{
    g_autofree char *path = g_strdup(line->path);
    if (g_str_has_suffix(path, " (deleted)"))
        path[strlen(path) - strlen(" (deleted)")] = '\0';
    g_autofree char *root = g_strdup_printf("/proc/%d/root", task.tid);
    const char *own_path = path_within(root, path);
    g_autofree char *in_root = g_strconcat(root, own_path, NULL);
    g_autofree char *program = g_strdup_printf("/proc/%d/exe", task.tid);
    g_autofree char *mapped = g_strdup_printf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, task.tid,
                                              line->start, line->end);
    /* map_files needs privilege, and the address space's lock. A file that was loaded before a
     * chroot lies outside it. */
    const char *files[] = {mapped, in_root, path, program};
    unsigned refusals = guard_count_refusals();
    bool skips_mapped = errand_is_needed(task.pid) && geteuid() == 0;
    for (size_t i = errand_is_needed(task.pid); line->inode && i < G_N_ELEMENTS(files); i++) {
        Module *module = open_file(files[i], own_path, root, task, line);
        if (module)
            return module;
    }
    if (line->inode && skips_mapped)
        guard_refuse();
    /* A copy has no symbols, and would stand for the file from now on. */
    return guard_count_refusals() == refusals ? copy_from_memory(own_path, root, task, lines, line)
                                              : NULL;
}

static bool is_same_build(const Module *a, const Module *b)
{
    uint64_t address;
    size_t a_size;
    size_t b_size;
    const uint8_t *a_bytes = module_fingerprint(a, &address, &a_size);
    const uint8_t *b_bytes = module_fingerprint(b, &address, &b_size);
    if (!a_bytes || !b_bytes)
        return a_bytes == b_bytes;
    return a_size == b_size && memcmp(a_bytes, b_bytes, a_size) == 0;
}

const Module *module_store_open(ModuleStore *store, Task task, const GArray *lines,
                                const MapsLine *line)
{
    g_autofree char *key = g_strdup_printf("%" PRIx64 ":%" PRIu64, line->device, line->inode);
    GPtrArray *known = g_hash_table_lookup(store->by_inode, key);
    if (!known) {
        known = g_ptr_array_new_with_free_func((GDestroyNotify)module_free);
        g_hash_table_insert(store->by_inode, g_steal_pointer(&key), known);
    }
    for (guint i = known->len; i-- > 0;) {
        if (is_loaded_at(known->pdata[i], task, line))
            return known->pdata[i];
    }
    g_autoptr(Module) module = open_module(task, lines, line);
    if (!module)
        return NULL;
    /* The check above also fails for a process that is exiting. */
    for (guint i = 0; i < known->len; i++) {
        if (is_same_build(known->pdata[i], module))
            return known->pdata[i];
    }
    g_ptr_array_add(known, module);
    return g_steal_pointer(&module);
}
