#include "symbolize/symbolizer.h"

#include "symbolize/debuginfod.h"
#include "symbolize/demangle.h"
#include "symbolize/module_sources.h"
#include "symbolize/plt.h"

struct Symbolizer {
    DebugFinder *finder;
    GHashTable *sources; /* Module -> ModuleSources */
    GHashTable *names;   /* the address of a symbol's raw name -> its readable name */
    GStringChunk *stub_names;
    bool omits_libc_lines;
};

Symbolizer *symbolizer_new(const SymbolizerOptions *options)
{
    Symbolizer *symbolizer = g_new(Symbolizer, 1);
    symbolizer->finder = debug_finder_new(options);
    symbolizer->sources =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)module_sources_free);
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

static ModuleSources *find_sources(Symbolizer *symbolizer, const Module *module)
{
    ModuleSources *sources = g_hash_table_lookup(symbolizer->sources, module);
    if (sources)
        return sources;
    bool is_libc = g_str_equal(module_name(module), "libc.so.6");
    sources =
        module_sources_new(module, symbolizer->finder, !(is_libc && symbolizer->omits_libc_lines));
    if (sources)
        g_hash_table_insert(symbolizer->sources, (void *)module, sources);
    return sources;
}

static Symbol make_readable(Symbolizer *symbolizer, const ModuleSources *sources,
                            const RawSymbol *raw)
{
    char *name = g_hash_table_lookup(symbolizer->names, raw->name);
    if (!name) {
        name = module_sources_is_go(sources) ? symbol_demangle_go(raw->name)
                                             : symbol_demangle(raw->name);
        g_hash_table_insert(symbolizer->names, (void *)raw->name, name);
    }
    return (Symbol){.name = name, .start = raw->start, .size = raw->size};
}

bool symbolizer_find_function(Symbolizer *symbolizer, const Module *module, uint64_t address,
                              Symbol *symbol)
{
    ModuleSources *sources = find_sources(symbolizer, module);
    if (!sources || !module_has_code_at(module, address))
        return false;
    const SymbolTable *functions = module_sources_symbols(sources, SYMBOLS_OF_FUNCTIONS);
    RawSymbol raw;
    /* Stubs first, since mold gives them symbols of its own style. */
    if (plt_find_stub(module, module_sources_file(sources), functions, address, &raw)) {
        *symbol = make_readable(symbolizer, sources, &raw);
        g_autofree char *name = g_strconcat(symbol->name, "@plt", NULL);
        symbol->name = g_string_chunk_insert_const(symbolizer->stub_names, name);
        return true;
    }
    if (!symbol_table_find(functions, address, &raw)) {
        const GoTable *go_table = module_sources_go_table(sources);
        if (!go_table || !go_table_find_function(go_table, address, &raw))
            return false;
    }
    *symbol = make_readable(symbolizer, sources, &raw);
    return true;
}

bool symbolizer_find_variable(Symbolizer *symbolizer, const Module *module, uint64_t address,
                              Symbol *symbol)
{
    ModuleSources *sources = find_sources(symbolizer, module);
    RawSymbol raw;
    if (!sources ||
        !symbol_table_find(module_sources_symbols(sources, SYMBOLS_OF_VARIABLES), address, &raw))
        return false;
    *symbol = make_readable(symbolizer, sources, &raw);
    return true;
}

void symbolizer_locate(Symbolizer *symbolizer, const Module *module, uint64_t address,
                       GArray *locations)
{
    SourceLocation location = {0};
    Symbol symbol;
    if (symbolizer_find_function(symbolizer, module, address, &symbol))
        location.function = symbol.name;

    ModuleSources *sources = find_sources(symbolizer, module);
    if (sources && module_has_code_at(module, address)) {
        DwarfIndex *dwarf = module_sources_dwarf(sources);
        if (dwarf && dwarf_index_locate(dwarf, address, location.function, locations))
            return;
        const GoTable *go_table = module_sources_go_table(sources);
        if (go_table)
            go_table_find_line(go_table, address, &location.file, &location.line);
    }
    g_array_append_val(locations, location);
}

static Dwarf_Frame *find_rules(Dwarf_CFI *table, uint64_t address)
{
    Dwarf_Frame *rules;
    return table && dwarf_cfi_addrframe(table, address, &rules) == 0 ? rules : NULL;
}

Dwarf_Frame *symbolizer_find_frame_rules(Symbolizer *symbolizer, const Module *module,
                                         uint64_t address)
{
    ModuleSources *sources = find_sources(symbolizer, module);
    if (!sources)
        return NULL;
    Dwarf_Frame *rules = find_rules(module_sources_eh_frame(sources), address);
    return rules ? rules : find_rules(module_sources_debug_frame(sources), address);
}

ModuleNaming symbolizer_describe(Symbolizer *symbolizer, const Module *module)
{
    ModuleSources *sources = find_sources(symbolizer, module);
    return sources ? module_sources_describe(sources) : (ModuleNaming){0};
}
