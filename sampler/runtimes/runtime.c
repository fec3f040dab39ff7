#include "sampler/runtimes/runtime.h"

#include "symbolize/exports.h"

static const CodeRegion *find_exporter(const Mappings *mappings, const char *name)
{
    for (guint i = 0; i < mappings->code->len; i++) {
        const CodeRegion *region = &g_array_index(mappings->code, CodeRegion, i);
        if (region->module &&
            (name ? exports_find(region->module, name) : module_has_go_note(region->module)))
            return region;
    }
    return NULL;
}

const CodeRegion *runtime_find(const Mappings *mappings, const Runtime **runtime)
{
    static const Runtime *const runtimes[] = {&python_runtime, &java_runtime, &go_runtime};
    for (size_t i = 0; i < G_N_ELEMENTS(runtimes); i++) {
        const CodeRegion *region = find_exporter(mappings, runtimes[i]->symbol);
        *runtime = runtimes[i];
        if (region)
            return region;
    }
    return NULL;
}

/* The program lies lowest, and its copy of a library's variable is the one in use. */
uint64_t runtime_find_symbol(const Mappings *mappings, const char *name)
{
    const CodeRegion *region = find_exporter(mappings, name);
    return region ? region->bias + exports_find(region->module, name) : 0;
}

int runtime_read_thread_id(Excerpt *memory, uint64_t thread)
{
    const ThreadLayout layouts[] = {glibc_thread, musl_thread};
    for (size_t i = 0; thread && i < G_N_ELEMENTS(layouts); i++) {
        if (excerpt_word(memory, thread + layouts[i].self) == thread + layouts[i].self_target)
            return MAX(excerpt_int(memory, thread + layouts[i].tid), 0);
    }
    return 0;
}
