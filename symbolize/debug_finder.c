#include "symbolize/debug_finder.h"

#include "symbolize/debuginfod.h"

#include <elfutils/libdwelf.h>
#include <stdlib.h>
#include <zlib.h>

#define SYSTEM_DIRECTORY "/usr/lib/debug"

struct DebugFinder {
    GStrv directories;
    bool has_own_directories;
    GPtrArray *loose_files; /* the build id, then the path, of each file directly in those */
    bool wants_debuginfod;
    Debuginfod *debuginfod;
};

typedef struct {
    const char *build_id; /* or NULL */
    bool has_checksum;
    uint32_t checksum;
    GPtrArray *paths; /* to try, in order */
    ElfFile *found;
    bool is_done; /* `found` has DWARF */
    char **rejected;
} Search;

DebugFinder *debug_finder_new(const char *const *directories, bool wants_debuginfod)
{
    static const char *const SYSTEM_DIRECTORIES[] = {SYSTEM_DIRECTORY, NULL};
    DebugFinder *finder = g_new0(DebugFinder, 1);
    finder->has_own_directories = directories && directories[0];
    finder->directories = g_strdupv((char **)(directories ? directories : SYSTEM_DIRECTORIES));
    finder->wants_debuginfod = wants_debuginfod;
    return finder;
}

void debug_finder_free(DebugFinder *finder)
{
    g_strfreev(finder->directories);
    g_clear_pointer(&finder->loose_files, g_ptr_array_unref);
    g_clear_pointer(&finder->debuginfod, debuginfod_free);
    g_free(finder);
}

/* Names a file that holds what several debug files share. */
typedef struct {
    char *path;
    char *id;
    bool is_own; /* this is that file */
} SharedLink;

static void shared_link_clear(SharedLink *link)
{
    g_free(link->path);
    g_free(link->id);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SharedLink, shared_link_clear)

/* GNU's section has a path and a build id. DWARF 5's has a checksum, and both files have it. */
static SharedLink read_shared_link(const ElfFile *file)
{
    g_autoptr(GBytes) standard = elf_file_read_section(file, ".debug_sup");
    g_autoptr(GBytes) gnu = standard ? NULL : elf_file_read_section(file, ".gnu_debugaltlink");
    Cursor rest = standard ? cursor_at(standard, sizeof(uint16_t)) : cursor_at(gnu, 0);
    bool is_own = standard && cursor_read(&rest, 1);
    const char *path = cursor_read_string(&rest);
    Cursor id = cursor_split(&rest, standard ? cursor_read_varint(&rest) : rest.left);
    if (!path || !id.left)
        return (SharedLink){0};
    return (SharedLink){g_strdup(path), build_id_format(id.data, id.left), is_own};
}

/* The build id, or what stands for it in a shared file; or NULL. */
static char *identify(const ElfFile *file)
{
    g_auto(SharedLink) link = read_shared_link(file);
    return link.is_own ? g_steal_pointer(&link.id) : elf_file_build_id(file);
}

static bool is_same_build(const Search *search, const ElfFile *file)
{
    g_autofree char *build_id = identify(file);
    if (build_id && search->build_id)
        return g_str_equal(build_id, search->build_id);
    size_t size;
    const uint8_t *bytes = g_bytes_get_data(file->bytes, &size);
    return search->has_checksum && crc32_z(0, bytes, size) == search->checksum;
}

static void try_path(Search *search, const char *root, const char *path)
{
    g_autoptr(ElfFile) file = search->is_done ? NULL : elf_file_open(root, path);
    if (!file)
        return;
    /* dwz's shared file may hold nothing but strings. */
    bool has_dwarf =
        elf_file_has_section(file, ".debug_info") || elf_file_has_section(file, ".debug_str");
    if (!has_dwarf && (search->found || !elf_file_has_section(file, ".symtab")))
        return;
    if (!is_same_build(search, file)) {
        if (!*search->rejected)
            *search->rejected = g_strdup(path);
        return;
    }
    elf_file_free(search->found);
    search->found = g_steal_pointer(&file);
    search->is_done = has_dwarf;
}

static GPtrArray *list_loose_files(char **directories)
{
    GPtrArray *files = g_ptr_array_new_with_free_func(g_free);
    for (char **directory = directories; *directory; directory++) {
        g_autoptr(GDir) listing = g_dir_open(*directory, 0, NULL);
        for (const char *name; listing && (name = g_dir_read_name(listing));) {
            char *path = g_build_filename(*directory, name, NULL);
            g_autoptr(ElfFile) file = elf_file_open(NULL, path);
            g_ptr_array_add(files, file ? identify(file) : NULL);
            g_ptr_array_add(files, path);
        }
    }
    return files;
}

static void try_loose_files(DebugFinder *finder, Search *search)
{
    if (!finder->loose_files)
        finder->loose_files = list_loose_files(finder->directories);
    for (unsigned i = 0; i < finder->loose_files->len; i += 2)
        if (g_strcmp0(finder->loose_files->pdata[i], search->build_id) == 0)
            try_path(search, NULL, finder->loose_files->pdata[i + 1]);
}

static void try_debuginfod(DebugFinder *finder, Search *search)
{
    if (!finder->debuginfod)
        finder->debuginfod = debuginfod_new(NULL);
    if (!finder->debuginfod) {
        finder->wants_debuginfod = false;
        return;
    }
    g_autofree char *path = debuginfod_download(finder->debuginfod, search->build_id);
    if (path)
        try_path(search, NULL, path);
}

static ElfFile *run_search(DebugFinder *finder, Search *search, const char *root)
{
    for (unsigned i = 0; root && i < search->paths->len; i++)
        if (g_path_is_absolute(search->paths->pdata[i]))
            try_path(search, root, search->paths->pdata[i]);
    for (unsigned i = 0; i < search->paths->len; i++)
        try_path(search, NULL, search->paths->pdata[i]);
    if (!search->is_done && search->build_id && finder->has_own_directories)
        try_loose_files(finder, search);
    if (!search->is_done && search->build_id && finder->wants_debuginfod)
        try_debuginfod(finder, search);
    return search->found;
}

static char *build_id_path(const char *directory, const char *build_id)
{
    g_autofree char *name = g_strdup_printf(".build-id/%.2s/%s.debug", build_id, build_id + 2);
    return g_build_filename(directory, name, NULL);
}

static void add_build_id_paths(const DebugFinder *finder, Search *search)
{
    for (char **directory = finder->directories; search->build_id && *directory; directory++)
        g_ptr_array_add(search->paths, build_id_path(*directory, search->build_id));
}

static void add_named_paths(const DebugFinder *finder, Search *search, const Module *module,
                            const char *name)
{
    g_autofree char *beside = g_path_get_dirname(module_path(module));
    g_ptr_array_add(search->paths, g_build_filename(beside, name, NULL));
    g_ptr_array_add(search->paths, g_build_filename(beside, ".debug", name, NULL));
    for (char **directory = finder->directories; *directory; directory++) {
        g_ptr_array_add(search->paths, g_build_filename(*directory, beside, name, NULL));
        g_ptr_array_add(search->paths, g_build_filename(*directory, name, NULL));
    }
}

ElfFile *debug_finder_find(DebugFinder *finder, const Module *module, const ElfFile *own,
                           char **rejected)
{
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    Search search = {.build_id = module_build_id(module), .paths = paths, .rejected = rejected};
    const char *link = dwelf_elf_gnu_debuglink(own->elf, &search.checksum);
    search.has_checksum = link != NULL;
    if (!link && !search.build_id)
        return NULL;
    g_autofree char *usual_name = g_strconcat(module_name(module), ".debug", NULL);
    add_build_id_paths(finder, &search);
    add_named_paths(finder, &search, module, link ? link : usual_name);
    return run_search(finder, &search, module_root(module));
}

/* A relative link starts at the debug file itself, not at the build-id link to it. */
static void add_relative_paths(Search *search, const char *debug_path, const char *link)
{
    g_autofree char *resolved = realpath(debug_path, NULL);
    const char *bases[] = {resolved ? resolved : debug_path, debug_path};
    for (size_t i = 0; i < G_N_ELEMENTS(bases); i++) {
        g_autofree char *directory = g_path_get_dirname(bases[i]);
        g_ptr_array_add(search->paths, g_build_filename(directory, link, NULL));
    }
}

ElfFile *debug_finder_find_shared(DebugFinder *finder, const Module *module,
                                  const ElfFile *debug_file, char **rejected)
{
    g_auto(SharedLink) shared = read_shared_link(debug_file);
    const char *link = shared.path;
    if (!link || shared.is_own)
        return NULL;
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    Search search = {.build_id = shared.id, .paths = paths, .rejected = rejected};
    add_build_id_paths(finder, &search);
    if (g_path_is_absolute(link))
        g_ptr_array_add(paths, g_strdup(link));
    else
        add_relative_paths(&search, debug_file->path, link);
    /* For a debug package that was unpacked somewhere else. */
    const char *inside = strstr(link, "/.dwz/");
    for (char **directory = finder->directories; inside && *directory; directory++)
        g_ptr_array_add(paths, g_build_filename(*directory, inside, NULL));
    return run_search(finder, &search, module_root(module));
}

char *debug_finder_suggest(const DebugFinder *finder, const Module *module, const ElfFile *own)
{
    if (module_build_id(module) && finder->directories[0])
        return build_id_path(finder->directories[0], module_build_id(module));
    uint32_t checksum;
    const char *name = dwelf_elf_gnu_debuglink(own->elf, &checksum);
    g_autofree char *beside = g_path_get_dirname(module_path(module));
    return name ? g_build_filename(beside, name, NULL) : NULL;
}
