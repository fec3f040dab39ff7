#include "symbolize/jit_map.h"

#include "symbolize/file_mapping.h"

#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    CHUNK_SIZE = 1 << 16, /* also the longest line */
    SAMPLE_SIZE = 256,    /* compared at both ends of what was read, to notice a rewrite */
};

/* What later entries have left of an entry. */
typedef struct {
    uint64_t start;
    uint64_t end;
    char *name; /* a GRefString */
} Piece;

struct JitMap {
    char *path;
    int64_t started;
    uid_t owner;
    GTree *pieces; /* disjoint, by start */
    struct stat seen;
    off_t consumed; /* up to the end of the last whole line */
    GBytes *sample;
};

static int compare_starts(const void *left, const void *right, G_GNUC_UNUSED void *data)
{
    const Piece *a = left, *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

static void piece_free(void *data)
{
    Piece *piece = data;
    g_ref_string_release(piece->name);
    g_free(piece);
}

JitMap *jit_map_new(const char *path, int64_t started, uid_t owner)
{
    JitMap *map = g_new0(JitMap, 1);
    map->path = g_strdup(path);
    map->started = started;
    map->owner = owner;
    map->pieces = g_tree_new_full(compare_starts, NULL, piece_free, NULL);
    return map;
}

void jit_map_free(JitMap *map)
{
    if (!map)
        return;
    g_tree_unref(map->pieces);
    g_bytes_unref(map->sample);
    g_free(map->path);
    g_free(map);
}

/* The last piece that starts at or before `address`, or NULL. */
static Piece *find_piece_before(const JitMap *map, uint64_t address)
{
    Piece key = {.start = address};
    GTreeNode *after = g_tree_upper_bound(map->pieces, &key);
    GTreeNode *node = after ? g_tree_node_previous(after) : g_tree_node_last(map->pieces);
    return node ? g_tree_node_key(node) : NULL;
}

static void insert_piece(JitMap *map, uint64_t start, uint64_t end, char *name)
{
    Piece *piece = g_new(Piece, 1);
    *piece = (Piece){.start = start, .end = end, .name = name};
    g_tree_insert(map->pieces, piece, NULL);
}

static void add_entry(JitMap *map, uint64_t start, uint64_t end, const char *name)
{
    for (Piece *old; (old = find_piece_before(map, end - 1)) && old->end > start;) {
        if (old->end > end)
            insert_piece(map, end, old->end, g_ref_string_acquire(old->name));
        if (old->start < start)
            old->end = start;
        else
            g_tree_remove(map->pieces, old);
    }
    insert_piece(map, start, end, g_ref_string_new(name));
}

/* Java writes "0x" before its numbers, and node does not. */
static bool parse_number(char **text, uint64_t *number)
{
    if (!g_ascii_isxdigit(**text))
        return false;
    *number = g_ascii_strtoull(*text, text, 16);
    size_t blanks = strspn(*text, " \t");
    *text += blanks;
    return blanks > 0;
}

static void parse_line(JitMap *map, char *line)
{
    uint64_t start, size;
    g_strstrip(line);
    if (parse_number(&line, &start) && parse_number(&line, &size) && start + size > start)
        add_entry(map, start, start + size, line);
}

static void read_whole_lines(JitMap *map, int fd, off_t file_size)
{
    char chunk[CHUNK_SIZE];
    bool is_in_long_line = false;
    ssize_t size;
    for (off_t offset = map->consumed;
         offset < file_size && (size = pread(fd, chunk, CHUNK_SIZE, offset)) > 0;) {
        char *line = chunk;
        for (char *end; (end = memchr(line, '\n', (size_t)(chunk + size - line))); line = end + 1) {
            *end = '\0';
            if (!is_in_long_line)
                parse_line(map, line);
            is_in_long_line = false;
        }
        if (line != chunk) {
            offset += line - chunk;
            map->consumed = offset;
        } else {
            is_in_long_line = true;
            offset += size;
        }
    }
}

static GBytes *sample_ends(int fd, off_t end)
{
    char sample[2 * SAMPLE_SIZE];
    off_t size = MIN(end, SAMPLE_SIZE);
    bool is_whole =
        pread(fd, sample, size, 0) == size && pread(fd, sample + size, size, end - size) == size;
    return g_bytes_new(sample, is_whole ? 2 * size : 0);
}

static bool was_only_appended_to(const JitMap *map, int fd, const struct stat *status)
{
    if (!map->sample || status->st_ino != map->seen.st_ino || status->st_size <= map->seen.st_size)
        return false;
    g_autoptr(GBytes) sample = sample_ends(fd, map->consumed);
    return g_bytes_equal(sample, map->sample);
}

static bool is_unchanged(const struct stat *a, const struct stat *b)
{
    return a->st_ino == b->st_ino && a->st_size == b->st_size &&
           a->st_mtim.tv_sec == b->st_mtim.tv_sec && a->st_mtim.tv_nsec == b->st_mtim.tv_nsec;
}

void jit_map_refresh(JitMap *map)
{
    /* Anyone can plant a file or a link in /tmp, and its lines would end up in a report. */
    struct stat status, opened;
    if (lstat(map->path, &status) != 0 || !S_ISREG(status.st_mode) ||
        (status.st_uid != map->owner && status.st_uid != 0) || status.st_mtime < map->started ||
        is_unchanged(&status, &map->seen))
        return;
    int fd = file_open_regular(NULL, map->path);
    if (fd < 0)
        return;
    if (fstat(fd, &opened) == 0 && opened.st_ino == status.st_ino &&
        opened.st_dev == status.st_dev) {
        if (!was_only_appended_to(map, fd, &opened)) {
            g_tree_destroy(g_tree_ref(map->pieces)); /* empties it; GLib 2.70 has a call */
            map->consumed = 0;
        }
        read_whole_lines(map, fd, opened.st_size);
        map->seen = opened;
        g_bytes_unref(map->sample);
        map->sample = sample_ends(fd, map->consumed);
    }
    close(fd);
}

const char *jit_map_find(const JitMap *map, uint64_t address)
{
    const Piece *piece = find_piece_before(map, address);
    return piece && address < piece->end ? piece->name : NULL;
}
