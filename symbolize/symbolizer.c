#include "symbolize/symbolizer.h"

#include "symbolize/debug_finder.h"
#include "symbolize/debuginfod.h"
#include "symbolize/demangle.h"
#include "symbolize/dwarf/dwarf_file.h"
#include "symbolize/dwarf/dwarf_index.h"
#include "symbolize/go_table.h"
#include "symbolize/plt.h"

struct Symbolizer {
    DebugFinder *finder;
    GHashTable *sources; /* Module -> Sources */
    GHashTable *names;   /* the address of a symbol's raw name -> its readable name */
    GStringChunk *stub_names;
    bool omits_libc_lines;
};

/* All that can name one module's addresses. What it lacks is NULL. */
typedef struct {
    ElfFile *file;
    ElfFile *debug_file;
    ElfFile *mini_debug_info;
    char *wanted_path;
    char *rejected_path;
    bool is_go;
    GoTable *go_table;
    SymbolTable *functions;
    Dwarf_CFI *eh_frame;

    /* These are costly, and loaded when they are first needed. */
    SymbolTable *variables;
    bool has_tried_dwarf;
    ElfFile *shared_debug_file;
    DwarfIndex *dwarf;
    bool has_tried_debug_frame;
    DwarfFile *debug_frame;
} Sources;

static const ElfFile *file_with_section(const Sources *sources, const char *name)
{
    if (elf_file_has_section(sources->file, name))
        return sources->file;
    return sources->debug_file && elf_file_has_section(sources->debug_file, name)
               ? sources->debug_file
               : NULL;
}

static SymbolTable *read_symbols(const Sources *sources, const Module *module, SymbolKind kind)
{
    const ElfFile *files[] = {sources->file, sources->debug_file, sources->mini_debug_info};
    return symbol_table_new(kind, module, files, G_N_ELEMENTS(files));
}

static Sources *sources_new(const Symbolizer *symbolizer, const Module *module)
{
    const char *root = module_root(module);
    g_autofree char *path = g_build_filename(root ? root : "", module_path(module), NULL);
    ElfFile *file = elf_file_new(module_image(module), path);
    if (!file)
        return NULL;
    Sources *sources = g_new0(Sources, 1);
    sources->file = file;
    sources->has_tried_dwarf =
        symbolizer->omits_libc_lines && g_str_equal(module_name(module), "libc.so.6");
    if (!elf_file_has_section(file, ".debug_info"))
        sources->debug_file =
            debug_finder_find(symbolizer->finder, module, file, &sources->rejected_path);
    if (!file_with_section(sources, ".symtab"))
        sources->mini_debug_info = elf_file_unpack_mini_debug_info(file);
    sources->is_go = elf_file_has_section(file, ".go.buildinfo") ||
                     elf_file_has_section(file, ".gopclntab") ||
                     elf_file_has_section(file, ".note.go.buildid");
    sources->go_table = sources->is_go ? go_table_new(module, file) : NULL;
    sources->functions = read_symbols(sources, module, SYMBOLS_OF_FUNCTIONS);
    sources->eh_frame = dwarf_getcfi_elf(file->elf);
    return sources;
}

static void sources_free(Sources *sources)
{
    g_clear_pointer(&sources->functions, symbol_table_free);
    g_clear_pointer(&sources->variables, symbol_table_free);
    g_clear_pointer(&sources->dwarf, dwarf_index_free);
    g_free(sources->go_table);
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

/* NULL if the file has stopped being ELF since the module was made. */
static Sources *find_sources(Symbolizer *symbolizer, const Module *module)
{
    Sources *sources = g_hash_table_lookup(symbolizer->sources, module);
    if (!sources && (sources = sources_new(symbolizer, module)))
        g_hash_table_insert(symbolizer->sources, (void *)module, sources);
    return sources;
}

static DwarfIndex *load_dwarf(const Symbolizer *symbolizer, const Module *module, Sources *sources)
{
    if (sources->has_tried_dwarf)
        return sources->dwarf;
    sources->has_tried_dwarf = true;
    const ElfFile *file = file_with_section(sources, ".debug_info");
    if (file) {
        /* A stale file that was passed over for the right one is not worth a mention. */
        g_clear_pointer(&sources->rejected_path, g_free);
        sources->shared_debug_file =
            debug_finder_find_shared(symbolizer->finder, module, file, &sources->rejected_path);
        if (sources->shared_debug_file)
            g_clear_pointer(&sources->rejected_path, g_free);
        sources->dwarf = dwarf_index_new(file, sources->shared_debug_file);
    }
    if (!sources->dwarf && !sources->go_table)
        sources->wanted_path = debug_finder_suggest(symbolizer->finder, module, sources->file);
    return sources->dwarf;
}

static Dwarf_CFI *load_debug_frame(Sources *sources)
{
    static const char *const SECTIONS[] = {".debug_frame", NULL};
    if (!sources->has_tried_debug_frame) {
        const ElfFile *file = file_with_section(sources, SECTIONS[0]);
        sources->debug_frame = file ? dwarf_file_new(file, SECTIONS) : NULL;
    }
    sources->has_tried_debug_frame = true;
    return sources->debug_frame ? dwarf_getcfi(dwarf_file_handle(sources->debug_frame)) : NULL;
}

Symbolizer *symbolizer_new(const SymbolizerOptions *options)
{
    Symbolizer *symbolizer = g_new(Symbolizer, 1);
    symbolizer->finder = debug_finder_new(options->debug_directories, options->debuginfod);
    symbolizer->sources = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)sources_free);
    symbolizer->names = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    symbolizer->stub_names = g_string_chunk_new(0);
    symbolizer->omits_libc_lines = options->omits_libc_lines;
    return symbolizer;
}

void symbolizer_free(Symbolizer *symbolizer)
{
    if (!symbolizer)
        return;
    g_hash_table_unref(symbolizer->sources);
    g_hash_table_unref(symbolizer->names);
    g_string_chunk_free(symbolizer->stub_names);
    debug_finder_free(symbolizer->finder);
    g_free(symbolizer);
}

bool symbolizer_check_debuginfod(GError **error)
{
    g_autoptr(Debuginfod) debuginfod = debuginfod_new(error);
    return debuginfod != NULL;
}

static const char *make_readable(Symbolizer *symbolizer, const Sources *sources, const char *raw)
{
    char *name = g_hash_table_lookup(symbolizer->names, raw);
    if (!name) {
        name = sources->is_go ? symbol_demangle_go(raw) : symbol_demangle(raw);
        g_hash_table_insert(symbolizer->names, (void *)raw, name);
    }
    return name;
}

bool symbolizer_find_function(Symbolizer *symbolizer, const Module *module, uint64_t address,
                              Symbol *symbol)
{
    const Sources *sources = find_sources(symbolizer, module);
    if (!sources || !module_has_code_at(module, address))
        return false;
    /* Stubs first, since mold gives them symbols of its own style. */
    bool is_stub = plt_find_stub(module, sources->file, sources->functions, address, symbol);
    if (!is_stub && !symbol_table_find(sources->functions, address, symbol) &&
        !(sources->go_table && go_table_find_function(sources->go_table, address, symbol)))
        return false;
    symbol->name = make_readable(symbolizer, sources, symbol->name);
    if (is_stub) {
        g_autofree char *name = g_strconcat(symbol->name, "@plt", NULL);
        symbol->name = g_string_chunk_insert_const(symbolizer->stub_names, name);
    }
    return true;
}

bool symbolizer_find_variable(Symbolizer *symbolizer, const Module *module, uint64_t address,
                              Symbol *symbol)
{
    Sources *sources = find_sources(symbolizer, module);
    if (sources && !sources->variables)
        sources->variables = read_symbols(sources, module, SYMBOLS_OF_VARIABLES);
    if (!sources || !symbol_table_find(sources->variables, address, symbol))
        return false;
    symbol->name = make_readable(symbolizer, sources, symbol->name);
    return true;
}

bool symbolizer_is_in_plt(Symbolizer *symbolizer, const Module *module, uint64_t address)
{
    const Sources *sources = find_sources(symbolizer, module);
    return sources && plt_contains(sources->file, address);
}

void symbolizer_locate(Symbolizer *symbolizer, const Module *module, uint64_t address,
                       GArray *locations)
{
    Symbol symbol = {0};
    symbolizer_find_function(symbolizer, module, address, &symbol);
    SourceLocation location = {.function = symbol.name};
    Sources *sources = find_sources(symbolizer, module);
    if (sources && module_has_code_at(module, address)) {
        /* Go's own table is what its stack traces come from, and needs no unpacking. */
        if (sources->go_table &&
            go_table_locate(sources->go_table, address, location.function, locations))
            return;
        DwarfIndex *dwarf = load_dwarf(symbolizer, module, sources);
        if (dwarf && dwarf_index_locate(dwarf, address, location.function, locations))
            return;
    }
    g_array_append_val(locations, location);
}

Dwarf_Frame *symbolizer_find_frame_rules(Symbolizer *symbolizer, const Module *module,
                                         uint64_t address)
{
    Sources *sources = find_sources(symbolizer, module);
    Dwarf_Frame *rules;
    /* libdw takes a missing table for an earlier failure. */
    bool is_found =
        sources && (dwarf_cfi_addrframe(sources->eh_frame, address, &rules) == 0 ||
                    dwarf_cfi_addrframe(load_debug_frame(sources), address, &rules) == 0);
    return is_found ? rules : NULL;
}

ModuleNaming symbolizer_describe(Symbolizer *symbolizer, const Module *module)
{
    Sources *sources = find_sources(symbolizer, module);
    if (!sources)
        return (ModuleNaming){0};
    bool has_lines = sources->go_table || load_dwarf(symbolizer, module, sources);
    return (ModuleNaming){has_lines, sources->wanted_path, sources->rejected_path};
}
