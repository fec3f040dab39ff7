#include "sampler/linux/moved_code.h"

#include "sampler/linux/memory.h"

enum {
    REACH = 8, /* lines of `maps`: the copy may be in a few parts, but a JIT's heap has thousands */
    PIECE_SIZE = 16 << 10,
    MOST_PIECES = 64, /* each reading of `maps` compares them again, within a pause */
};

/* The nearest readable mapping of a file, beyond the rest of the copy. */
static const MapsLine *find_neighbour(const GArray *lines, const MapsLine *line, int direction)
{
    const MapsLine *all = (const MapsLine *)lines->data;
    size_t index = line - all;
    for (int i = 0; i < REACH && (index += direction) < lines->len; i++) {
        const MapsLine *other = &all[index];
        bool is_copy = maps_line_is_code(other) && other->inode == line->inode;
        if (!is_copy && other->permissions[0] == 'r')
            return other->inode && other->permissions[3] == 'p' ? other : NULL;
    }
    return NULL;
}

/* A loader maps more of the file after its code. A file that only begins there is not opened. */
static const MapsLine *find_rest_of_file(const GArray *lines, const MapsLine *line)
{
    const MapsLine *before = find_neighbour(lines, line, -1);
    const MapsLine *after = find_neighbour(lines, line, 1);
    if (before && after && maps_lines_share_file(before, after))
        return before;
    return after && after->offset ? after : NULL;
}

/* Of long code, pieces that are spread over all of it. */
static bool has_same_bytes(const Module *module, Range code, Task task, uint64_t bias)
{
    uint8_t bytes[PIECE_SIZE];
    uint64_t stride = MAX(PIECE_SIZE, (code.end - code.start) / MOST_PIECES);
    for (uint64_t at = code.start; at < code.end; at += stride) {
        size_t size = MIN(PIECE_SIZE, code.end - at);
        Cursor file = module_cursor(module, at);
        if (file.left < size || memory_read(task, bias + at, bytes, size) != size ||
            memcmp(bytes, file.data, size) != 0)
            return false;
    }
    return code.start < code.end;
}

const Module *moved_code_find(ModuleStore *store, Task task, const GArray *lines,
                              const MapsLine *line, uint64_t *bias)
{
    const MapsLine *rest = find_rest_of_file(lines, line);
    const Module *module = rest ? module_store_open(store, task, lines, rest) : NULL;
    if (!module || !maps_line_find_bias(rest, module, bias) || line->start < *bias)
        return NULL;
    Range code = module_code_within(module, (Range){line->start - *bias, line->end - *bias});
    return has_same_bytes(module, code, task, *bias) ? module : NULL;
}
