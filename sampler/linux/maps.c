#include "sampler/linux/maps.h"

#include "profile/lists.h"
#include "sampler/linux/clock.h"
#include "sampler/linux/errand.h"
#include "sampler/linux/guard.h"
#include "sampler/linux/memory.h"
#include "sampler/linux/moved_code.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>

/* glibc's guard is a page, and the JVM's a few. A larger hole is an allocator's reserve. */
enum {
    MAX_GUARD_SIZE = 1 << 17
};

/* Splits `text` in place. */
static GArray *parse_maps(char *text)
{
    GArray *lines = g_array_new(false, false, sizeof(MapsLine));
    for (char *at; (at = strsep(&text, "\n")) && strlen(at) > strlen("0-0 rwxp ");) {
        MapsLine line;
        line.start = strtoull(at, &at, 16);
        line.end = strtoull(at + 1, &at, 16);
        line.permissions = at + 1;
        line.offset = strtoull(at + strlen(" rwxp"), &at, 16);
        unsigned major = strtoul(at, &at, 16);
        line.device = makedev(major, strtoul(at + 1, &at, 16));
        line.inode = strtoull(at, &at, 10);
        line.path = at + strspn(at, " ");
        g_array_append_val(lines, line);
    }
    return lines;
}

static bool is_still_mapped(Task task, const MapsLine *line)
{
    g_autofree char *text = memory_read_file(task, "maps");
    g_autoptr(GArray) lines = parse_maps(text);
    const MapsLine *now = line ? ranges_find(lines, line->start) : NULL;
    return now && now->inode == line->inode && now->start == line->start;
}

static bool is_stack(const MapsLine *line, const MapsLine *below)
{
    if (strcmp(line->path, "[stack]") == 0)
        return true;
    return below && !line->inode && line->permissions[1] == 'w' && below->end == line->start &&
           g_str_has_prefix(below->permissions, "---") &&
           below->end - below->start <= MAX_GUARD_SIZE;
}

/* Users switch it off to run under a debugger. */
static bool has_leak_check_off(Task task)
{
    size_t size;
    g_autofree char *environment = NULL;
    char path[PROC_PATH_MAX];
    procfs_path(path, task, "environ");
    if (errand_is_needed(task.pid) || !guard_enter(GUARD_MEMORY, task.pid))
        return false;
    bool is_read = g_file_get_contents(path, &environment, &size, NULL);
    guard_leave();
    for (size_t at = 0; is_read && at < size; at += strlen(environment + at) + 1) {
        if (g_pattern_match_simple("?SAN_OPTIONS=*detect_leaks=0*", environment + at))
            return true;
    }
    return false;
}

static CodeRegion identify_code(Task task, ModuleStore *modules, const GArray *lines,
                                const MapsLine *line)
{
    CodeRegion region = {.range = {line->start, line->end}};
    bool is_file = line->inode ? !g_str_has_prefix(line->path, "/dev/zero") &&
                                     !g_str_has_prefix(line->path, "/anon_hugepage")
                               : strcmp(line->path, "[vdso]") == 0;
    const Module *module = is_file ? module_store_open(modules, task, lines, line) : NULL;
    if (module && maps_line_find_bias(line, module, &region.bias))
        region.module = module;
    else
        region.module = moved_code_find(modules, task, lines, line, &region.bias);
    /* Some runtimes map generated code twice, through a memfd. */
    if (region.module || (is_file && !g_str_has_prefix(line->path, "/memfd:")))
        region.path = g_strdup(line->path);
    return region;
}

static void add_code(Mappings *mappings, Task task, ModuleStore *modules, const GArray *lines,
                     const MapsLine *line)
{
    unsigned refusals = guard_count_refusals();
    CodeRegion region = identify_code(task, modules, lines, line);
    mappings->is_partial |= !region.module && guard_count_refusals() != refusals;
    if (region.module) {
        mappings->is_32_bit = module_is_32_bit(region.module);
        mappings->has_go |= module_has_go_note(region.module);
        mappings->has_sqlite |= strstr(region.path, SQLITE_LIBRARY) != NULL;
        mappings->checks_leaks |= module_checks_leaks(region.module);
        mappings->calls_ptrace |= module_calls_ptrace(region.module);
    }
    g_array_append_val(mappings->code, region);
}

/* What the target has in memory is the reference, and not the file: it may have been patched.
 * False if the two differ. */
static bool add_fingerprint(Mappings *mappings, Task task, const CodeRegion *region)
{
    MemoryRange range;
    uint8_t bytes[MODULE_FINGERPRINT_MAX];
    const uint8_t *expected =
        region->module ? module_fingerprint(region->module, &range.address, &range.size) : NULL;
    if (!expected)
        return true;
    range.address += region->bias;
    unsigned refusals = guard_count_refusals();
    bool is_read = memory_read(task, range.address, bytes, range.size) == range.size;
    if (guard_count_refusals() != refusals)
        memcpy(bytes, expected, range.size); /* the next check that can read compares them */
    else if (!is_read)
        return false;
    g_array_append_val(mappings->fingerprint_ranges, range);
    g_byte_array_append(mappings->fingerprints, bytes, range.size);
    return memcmp(bytes, expected, range.size) == 0;
}

/* Whether the rest of the file is mapped around the region, as a loader does. */
static bool is_loaded_whole(const CodeRegion *region, const GArray *lines)
{
    uint64_t address;
    size_t size;
    module_fingerprint(region->module, &address, &size);
    const MapsLine *code = ranges_find(lines, region->range.start);
    const MapsLine *header = ranges_find(lines, address + region->bias);
    return code && header && header->inode == code->inode;
}

/* If a file was unloaded since `maps` was read, the mappings are born stale. Without a build id the
 * fingerprint is code, which may also differ because it was patched. */
static void add_fingerprints(Mappings *mappings, Task task, const GArray *lines)
{
    g_autoptr(GHashTable) loaded = g_hash_table_new(NULL, NULL);
    FOR_EACH_VALUE (const CodeRegion, region, mappings->code) {
        if (region->module && is_loaded_whole(region, lines))
            g_hash_table_add(loaded, (void *)region->module);
    }
    FOR_EACH_VALUE (const CodeRegion, region, mappings->code) {
        /* V8 maps a part of its own code again, beside what it generates. No fingerprint is near.
         */
        bool is_second_view =
            g_hash_table_contains(loaded, region->module) && !is_loaded_whole(region, lines);
        if (!is_second_view && !add_fingerprint(mappings, task, region) &&
            (module_build_id(region->module) ||
             !is_still_mapped(task, ranges_find(lines, region->range.start))))
            mappings->code_kb = 0;
    }
}

/* As the kernel counts VmExe and VmLib. Reading those beside `maps` would not do: a library that
 * was unloaded in between would be missing, yet counted, and its return would go unnoticed. */
static uint64_t counted_code_kb(const MapsLine *line)
{
    bool is_counted = maps_line_is_code(line) && line->permissions[1] != 'w' &&
                      strcmp(line->path, "[vsyscall]") != 0;
    return is_counted ? (line->end - line->start) / 1024 : 0;
}

Mappings *mappings_read(Task task, ModuleStore *modules)
{
    g_autofree char *text = memory_read_file(task, "maps");
    if (!text || !*text)
        return NULL;
    g_autoptr(GArray) lines = parse_maps(text);

    Mappings *mappings = mappings_new();
    uint64_t reached = 0;
    for (guint i = 0; i < lines->len; i++) {
        const MapsLine *line = &g_array_index(lines, MapsLine, i);
        if (line->start < reached) /* the file repeats itself when it changes under a reader */
            continue;
        reached = line->end;
        mappings->code_kb += counted_code_kb(line);
        if (is_stack(line, i ? line - 1 : NULL))
            g_array_append_vals(mappings->stacks, &(Range){line->start, line->end}, 1);
        /* Generated code has guard pages too. */
        if (maps_line_is_code(line) && strcmp(line->path, "[stack]") != 0)
            add_code(mappings, task, modules, lines, line);
    }
    /* Also where its files are for a processor that is not known. */
    mappings->is_32_bit |= reached <= UINT64_C(1) << 32;
    add_fingerprints(mappings, task, lines);
    mappings->checks_leaks = mappings->checks_leaks && !has_leak_check_off(task);
    return mappings;
}

bool mappings_are_stale(const Mappings *mappings, Task task, ProcFile *status_file)
{
    ProcStatus status;
    if (!procfs_read_status(task, status_file, &status) || !status.code_kb)
        return false;
    return status.code_kb != mappings->code_kb || mappings_were_replaced(mappings, task);
}

bool mappings_were_replaced(const Mappings *mappings, Task task)
{
    const GArray *ranges = mappings->fingerprint_ranges;
    size_t size = mappings->fingerprints->len;
    g_autofree uint8_t *now = g_malloc(size + 1);
    errno = 0;
    if (memory_read_ranges(task, (const MemoryRange *)ranges->data, ranges->len, now) != size)
        return errno == 0 || errno == EFAULT;
    return size && memcmp(now, mappings->fingerprints->data, size) != 0;
}

bool mappings_may_swap(const Mappings *mappings)
{
    return mappings->swaps_code || clock_now() < mappings->unproven_until_ns;
}
