#include "symbolize/module_sources.h"

#include "symbolize/dwarf/dwarf_file.h"

typedef enum {
    PART_DEBUG_FILE = 1 << 0,
    PART_MINI_DEBUG_INFO = 1 << 1,
    PART_DWARF = 1 << 2,
    PART_GO_TABLE = 1 << 3,
    PART_EH_FRAME = 1 << 4,
    PART_DEBUG_FRAME = 1 << 5,
} Part;

struct ModuleSources {
    const Module *module;
    DebugFinder *finder;
    bool is_go;
    bool wants_lines;
    unsigned tried; /* of Part */

    ElfFile *file;
    ElfFile *debug_file;
    ElfFile *shared_debug_file;
    ElfFile *mini_debug_info;
    char *wanted_path;
    char *rejected_path;

    SymbolTable *functions;
    SymbolTable *variables;
    DwarfIndex *dwarf;
    GoTable *go_table;
    Dwarf_CFI *eh_frame;
    DwarfFile *debug_frame;
};

ModuleSources *module_sources_new(const Module *module, DebugFinder *finder, bool wants_lines)
{
    const char *root = module_root(module);
    g_autofree char *path = g_build_filename(root ? root : "", module_path(module), NULL);
    ElfFile *file = elf_file_new(module_image(module), path);
    if (!file)
        return NULL;
    ModuleSources *sources = g_new0(ModuleSources, 1);
    sources->module = module;
    sources->finder = finder;
    sources->file = file;
    sources->wants_lines = wants_lines;
    sources->is_go = elf_file_has_section(file, ".go.buildinfo") ||
                     elf_file_has_section(file, ".gopclntab") ||
                     elf_file_has_section(file, ".note.go.buildid");
    return sources;
}

void module_sources_free(ModuleSources *sources)
{
    if (!sources)
        return;
    g_clear_pointer(&sources->functions, symbol_table_free);
    g_clear_pointer(&sources->variables, symbol_table_free);
    g_clear_pointer(&sources->dwarf, dwarf_index_free);
    g_clear_pointer(&sources->go_table, go_table_free);
    g_clear_pointer(&sources->eh_frame, dwarf_cfi_end);
    g_clear_pointer(&sources->debug_frame, dwarf_file_free);
    elf_file_free(sources->mini_debug_info);
    elf_file_free(sources->shared_debug_file);
    elf_file_free(sources->debug_file);
    elf_file_free(sources->file);
    g_free(sources->wanted_path);
    g_free(sources->rejected_path);
    g_free(sources);
}

const ElfFile *module_sources_file(const ModuleSources *sources)
{
    return sources->file;
}

bool module_sources_is_go(const ModuleSources *sources)
{
    return sources->is_go;
}

static bool is_first_use(ModuleSources *sources, Part part)
{
    bool is_first = !(sources->tried & part);
    sources->tried |= part;
    return is_first;
}

static bool has_section(const ElfFile *file, const char *name)
{
    return file && elf_file_has_section(file, name);
}

static const ElfFile *debug_file(ModuleSources *sources)
{
    if (is_first_use(sources, PART_DEBUG_FILE) && !has_section(sources->file, ".debug_info"))
        sources->debug_file = debug_finder_find(sources->finder, sources->module, sources->file,
                                                &sources->rejected_path);
    return sources->debug_file;
}

static const ElfFile *file_with_section(ModuleSources *sources, const char *name)
{
    if (has_section(sources->file, name))
        return sources->file;
    return has_section(debug_file(sources), name) ? sources->debug_file : NULL;
}

static const ElfFile *mini_debug_info(ModuleSources *sources)
{
    if (is_first_use(sources, PART_MINI_DEBUG_INFO) && !file_with_section(sources, ".symtab"))
        sources->mini_debug_info = elf_file_unpack_mini_debug_info(sources->file);
    return sources->mini_debug_info;
}

const SymbolTable *module_sources_symbols(ModuleSources *sources, SymbolKind kind)
{
    SymbolTable **table = kind == SYMBOLS_OF_FUNCTIONS ? &sources->functions : &sources->variables;
    if (!*table) {
        const ElfFile *files[] = {sources->file, debug_file(sources), mini_debug_info(sources)};
        *table = symbol_table_new(kind, sources->module, files, G_N_ELEMENTS(files));
    }
    return *table;
}

DwarfIndex *module_sources_dwarf(ModuleSources *sources)
{
    if (!sources->wants_lines || !is_first_use(sources, PART_DWARF))
        return sources->dwarf;
    const ElfFile *file = file_with_section(sources, ".debug_info");
    if (!file)
        return NULL;
    /* A stale file that was passed over for the right one is not worth a mention. */
    g_clear_pointer(&sources->rejected_path, g_free);
    sources->shared_debug_file =
        debug_finder_find_shared(sources->finder, sources->module, file, &sources->rejected_path);
    if (sources->shared_debug_file)
        g_clear_pointer(&sources->rejected_path, g_free);
    sources->dwarf = dwarf_index_new(file, sources->shared_debug_file);
    return sources->dwarf;
}

const GoTable *module_sources_go_table(ModuleSources *sources)
{
    if (is_first_use(sources, PART_GO_TABLE) && sources->is_go)
        sources->go_table = go_table_new(sources->module, sources->file);
    return sources->go_table;
}

Dwarf_CFI *module_sources_eh_frame(ModuleSources *sources)
{
    if (is_first_use(sources, PART_EH_FRAME))
        sources->eh_frame = dwarf_getcfi_elf(sources->file->elf);
    return sources->eh_frame;
}

Dwarf_CFI *module_sources_debug_frame(ModuleSources *sources)
{
    static const char *const SECTIONS[] = {".debug_frame", NULL};
    if (is_first_use(sources, PART_DEBUG_FRAME)) {
        const ElfFile *file = file_with_section(sources, SECTIONS[0]);
        sources->debug_frame = file ? dwarf_file_new(file, SECTIONS) : NULL;
    }
    return sources->debug_frame ? dwarf_getcfi(dwarf_file_handle(sources->debug_frame)) : NULL;
}

ModuleNaming module_sources_describe(ModuleSources *sources)
{
    bool has_lines = module_sources_dwarf(sources) || module_sources_go_table(sources);
    if (!has_lines && sources->wants_lines && !sources->wanted_path)
        sources->wanted_path =
            debug_finder_suggest(sources->finder, sources->module, sources->file);
    return (ModuleNaming){
        .has_symbols =
            has_lines || file_with_section(sources, ".symtab") || mini_debug_info(sources),
        .has_lines = has_lines,
        .is_go = sources->is_go,
        .wanted_debug_file = sources->wanted_path,
        .rejected_debug_file = sources->rejected_path,
    };
}
