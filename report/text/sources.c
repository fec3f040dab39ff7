#include "report/text/sources.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MAX_FILE_BYTES = 32 << 20, /* SQLite as one file has 9 MB */
    MAX_LINE_BYTES = 400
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
};

static void source_free(Source *source)
{
    g_free(source->text);
    g_ptr_array_unref(source->starts);
    g_free(source);
}

Sources *sources_new(const Catalog *catalog)
{
    Sources *sources = g_new0(Sources, 1);
    sources->catalog = catalog;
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

/* The target or a recording chose the path. So no pipe or device is opened, and root quotes only
 * what anyone may read. */
static bool may_quote(const struct stat *file)
{
    return S_ISREG(file->st_mode) && file->st_size > 0 && file->st_size <= MAX_FILE_BYTES &&
           (geteuid() != 0 || file->st_mode & S_IROTH);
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
    if (!frame->file || stat(frame->file, &file) != 0 || !may_quote(&file) ||
        !g_file_get_contents(frame->file, &source->text, NULL, NULL))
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
