#include "report/text/sources.h"

#include <string.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    MAX_FILE_BYTES = 32 << 20, /* SQLite as one file has 9 MB */
    MAX_LINE_BYTES = 400,
    NOBODY = 65534
};

typedef struct {
    char *text;        /* NULL if it cannot be read */
    GPtrArray *starts; /* of each line */
    bool is_newer;
} Source;

struct Sources {
    const Catalog *catalog;
    GHashTable *files; /* path -> Source */
    const char *newer_file;
    unsigned owner;
};

static void source_free(Source *source)
{
    g_free(source->text);
    g_ptr_array_unref(source->starts);
    g_free(source);
}

unsigned sources_join_owners(unsigned one, unsigned other)
{
    return !one || one == other ? other : !other ? one : NOBODY;
}

Sources *sources_new(const Report *report)
{
    Sources *sources = g_new0(Sources, 1);
    sources->catalog = report->catalog;
    sources->owner = report->options->owner;
    for (uint32_t id = 1; id <= catalog_count(report->catalog, TABLE_PROCESSES); id++)
        sources->owner =
            sources_join_owners(sources->owner, catalog_process(report->catalog, id)->uid);
    sources->files = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)source_free);
    return sources;
}

void sources_free(Sources *sources)
{
    g_hash_table_unref(sources->files);
    g_free(sources);
}

static int64_t built_at(const Catalog *catalog, const Frame *frame)
{
    const char *started_at = catalog_run(catalog, 1)->started_at;
    const char *path = catalog_module(catalog, frame->module)->path;
    g_autoptr(GDateTime) start = started_at ? g_date_time_new_from_iso8601(started_at, NULL) : NULL;
    int64_t seconds = start ? g_date_time_to_unix(start) : INT64_MAX;
    struct stat module;
    return path && stat(path, &module) == 0 ? MIN(module.st_mtime, seconds) : seconds;
}

/* No pipe or device is opened. Root in a container is not root here, and the owner's groups are
 * unknown, so root quotes only what both a group and others may read. */
static bool may_quote(const struct stat *file)
{
    return S_ISREG(file->st_mode) && file->st_size > 0 && file->st_size <= MAX_FILE_BYTES &&
           (geteuid() != 0 || (file->st_mode & S_IROTH && file->st_mode & S_IRGRP));
}

/* By its real path, since our own folder or a link in /proc can lie behind a closed one. */
static char *read_source(const char *path, struct stat *file)
{
    g_autofree char *real = realpath(path, NULL);
    char *text = NULL;
    if (real && stat(real, file) == 0 && may_quote(file))
        g_file_get_contents(real, &text, NULL, NULL);
    return text;
}

/* The kernel judges folders and access lists. These calls change the calling thread alone, which
 * libc's setgroups() would not. */
static char *read_as(unsigned owner, const char *path, struct stat *file)
{
    if (geteuid() != 0 || owner == 0)
        return read_source(path, file);
    int count = getgroups(0, NULL);
    g_autofree gid_t *groups = g_new(gid_t, count);
    if (count && (getgroups(count, groups) != count || syscall(SYS_setgroups, 0, NULL) != 0))
        return NULL;
    setfsgid(NOBODY);
    setfsuid(owner);
    /* They tell of a failure only by what the next call gives. */
    bool is_owner = setfsgid(NOBODY) == NOBODY && (unsigned)setfsuid(owner) == owner;
    char *text = is_owner ? read_source(path, file) : NULL;
    setfsuid(0);
    setfsgid(getegid());
    if (count)
        syscall(SYS_setgroups, count, groups);
    return text;
}

static const Source *load(Sources *sources, const Frame *frame)
{
    Source *source = g_hash_table_lookup(sources->files, frame->file);
    if (source)
        return source;
    source = g_new0(Source, 1);
    source->starts = g_ptr_array_new();
    g_hash_table_insert(sources->files, (void *)frame->file, source);
    struct stat file;
    if (!frame->file || !(source->text = read_as(sources->owner, frame->file, &file)))
        return source;
    source->is_newer = file.st_mtime > built_at(sources->catalog, frame);
    /* A compiler takes LF, CRLF and CR alike for a line's end. */
    for (char *at = source->text; *at;) {
        g_ptr_array_add(source->starts, at);
        at += strcspn(at, "\r\n");
        at += g_str_has_prefix(at, "\r\n") ? 2 : *at != '\0';
    }
    return source;
}

char *sources_line(Sources *sources, const Frame *frame)
{
    const Source *source = load(sources, frame);
    if (!frame->line || frame->line > source->starts->len)
        return NULL;
    if (source->is_newer)
        sources->newer_file = frame->file;
    const char *start = source->starts->pdata[frame->line - 1];
    start += strspn(start, " \t");
    char *line = g_utf8_make_valid(start, (gssize)MIN(strcspn(start, "\r\n"), MAX_LINE_BYTES));
    return g_strchomp(g_strdelimit(line, "\t", ' '));
}

bool sources_is_newer(Sources *sources, const Frame *frame)
{
    return load(sources, frame)->is_newer;
}

void sources_write_warning(Page *page, const Sources *sources)
{
    if (!sources->newer_file)
        return;
    g_autofree char *file = g_path_get_basename(sources->newer_file);
    page_warn(page, "%s is newer than the program, so the text shown may be another line's.", file);
}
