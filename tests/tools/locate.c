/* Drives symbolize/ for tests. Names the hex addresses on standard input, one JSON object a
 * line, and ends with one that describes the file. */
#include "symbolize/symbolizer.h"

#include <fcntl.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct {
    char **debug_directories;
    char *root;
    char *load_address;
    gboolean debuginfod;
} Arguments;

static json_t *text_to_json(const char *text)
{
    g_autofree char *valid = text ? g_utf8_make_valid(text, -1) : NULL;
    return valid ? json_string(valid) : json_null();
}

static json_t *symbol_to_json(const Symbol *symbol)
{
    return json_pack("{so sI sI}", "name", text_to_json(symbol->name), "start",
                     (json_int_t)symbol->start, "size", (json_int_t)symbol->size);
}

static void print_json(json_t *value)
{
    json_dumpf(value, stdout, 0);
    putchar('\n');
    json_decref(value);
}

static void print_address(Symbolizer *symbolizer, const Module *module, uint64_t address)
{
    g_autoptr(GArray) locations = g_array_new(false, false, sizeof(SourceLocation));
    symbolizer_locate(symbolizer, module, address, locations);
    json_t *frames = json_array();
    for (unsigned i = 0; i < locations->len; i++) {
        const SourceLocation *location = &g_array_index(locations, SourceLocation, i);
        json_array_append_new(frames,
                              json_pack("[ooI]", text_to_json(location->function),
                                        text_to_json(location->file), (json_int_t)location->line));
    }
    Dwarf_Frame *rules = symbolizer_find_frame_rules(symbolizer, module, address);
    json_t *result = json_pack("{so sb}", "frames", frames, "has_rules", rules != NULL);
    free(rules);

    Symbol symbol;
    if (symbolizer_find_function(symbolizer, module, address, &symbol))
        json_object_set_new(result, "function", symbol_to_json(&symbol));
    else if (symbolizer_find_variable(symbolizer, module, address, &symbol))
        json_object_set_new(result, "variable", symbol_to_json(&symbol));
    print_json(result);
}

static int count_descriptors(void)
{
    g_autoptr(GDir) listing = g_dir_open("/proc/self/fd", 0, NULL);
    int count = 0;
    while (listing && g_dir_read_name(listing))
        count++;
    return count;
}

static void print_description(Symbolizer *symbolizer, const Module *module, int descriptors_before)
{
    ModuleNaming naming = symbolizer_describe(symbolizer, module);
    print_json(json_pack("{so sb so so si}", "build_id", text_to_json(module_build_id(module)),
                         "has_lines", naming.has_lines, "wanted",
                         text_to_json(naming.wanted_debug_file), "rejected",
                         text_to_json(naming.rejected_debug_file), "descriptors_held",
                         count_descriptors() - descriptors_before));
}

static Module *load_module(const Arguments *arguments, const char *path)
{
    g_autofree char *reached = g_build_filename(arguments->root ? arguments->root : "", path, NULL);
    if (arguments->load_address) {
        char *contents;
        size_t size;
        if (!g_file_get_contents(reached, &contents, &size, NULL))
            return NULL;
        g_autoptr(GBytes) image = g_bytes_new_take(contents, size);
        return module_new_from_memory(image, g_ascii_strtoull(arguments->load_address, NULL, 16),
                                      path, arguments->root);
    }
    int fd = open(reached, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return NULL;
    Module *module = module_new_from_file(fd, path, arguments->root);
    close(fd);
    return module;
}

static bool name_addresses(const Arguments *arguments, const char *path, GError **error)
{
    if (arguments->debuginfod && !symbolizer_check_debuginfod(error))
        return false;
    int descriptors_before = count_descriptors();
    g_autoptr(Module) module = load_module(arguments, path);
    if (!module) {
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_INVAL, "%s is not ELF for this processor",
                    path);
        return false;
    }
    g_autoptr(Symbolizer) symbolizer = symbolizer_new(&(SymbolizerOptions){
        .debug_directories = (const char *const *)arguments->debug_directories,
        .debuginfod = arguments->debuginfod,
    });
    for (char line[64]; fgets(line, sizeof line, stdin);) {
        print_address(symbolizer, module, g_ascii_strtoull(line, NULL, 16));
        fflush(stdout); /* a test may change the file between two addresses */
    }
    print_description(symbolizer, module, descriptors_before);
    return true;
}

int main(int argc, char **argv)
{
    static Arguments arguments;
    const GOptionEntry entries[] = {
        {"debug-dir", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &arguments.debug_directories,
         "Look here for debug files", "DIR"},
        {"root", 0, 0, G_OPTION_ARG_FILENAME, &arguments.root, "The target's root", "DIR"},
        {"loaded-at", 0, 0, G_OPTION_ARG_STRING, &arguments.load_address,
         "FILE is a copy of the memory here", "ADDRESS"},
        {"debuginfod", 0, 0, G_OPTION_ARG_NONE, &arguments.debuginfod, "Allow downloads", NULL},
        {0},
    };
    g_autoptr(GOptionContext) context = g_option_context_new("FILE < ADDRESSES");
    g_option_context_add_main_entries(context, entries, NULL);
    g_autoptr(GError) error = NULL;
    if (g_option_context_parse(context, &argc, &argv, &error) && argc == 2 &&
        name_addresses(&arguments, argv[1], &error))
        return EXIT_SUCCESS;
    fprintf(stderr, "locate: %s\n", error ? error->message : "name one file");
    return EXIT_FAILURE;
}
