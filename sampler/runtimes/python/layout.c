#include "sampler/runtimes/python/layout.h"

#include "symbolize/exports.h"

static const PythonLayout layouts[] = {
#include "sampler/runtimes/python/layouts.inc"
};

enum {
    FIRST_CANDIDATE = 0xc0, /* structures still change between betas */
    STATED_FREE_THREADED = 16
};

static Cursor find_variable(const Module *module, const char *name)
{
    uint64_t address = exports_find(module, name);
    return address ? module_cursor(module, address) : (Cursor){.failed = true};
}

/* As PY_VERSION_HEX, or 0. Before 3.11, a version is told by a function that it added. */
static uint32_t find_version(const Module *module)
{
    return cursor_uint32_at(find_variable(module, "Py_Version"), 0)
               ?: exports_find(module, "Py_NewRef")     ? 0x030a00f0
              : exports_find(module, "PyFrame_GetBack") ? 0x030900f0
                                                        : 0;
}

/* A patch release may move private fields, and says so in its table. */
static bool adopt_stated(PythonLayout *layout, Cursor table)
{
    for (size_t at = 0; at < sizeof(PythonOffsets); at += sizeof(uint16_t)) {
        uint16_t place = *(const uint16_t *)((const char *)&layout->stated_at + at);
        uint32_t offset = cursor_uint32_at(table, place);
        if (place && offset > UINT16_MAX)
            return false;
        if (place)
            *(uint16_t *)((char *)&layout->offsets + at) = offset;
    }
    return true;
}

bool python_layout_find(const Module *module, PythonLayout *layout, char **unknown)
{
    uint32_t version = find_version(module);
    unsigned major = version >> 24, minor = version >> 16 & 0xff;
    bool is_early = (version & 0xff) < FIRST_CANDIDATE;
    Cursor table = find_variable(module, "_PyRuntime");
    bool has_table = table.left > 8 && memcmp(table.data, "xdebugpy", 8) == 0;
    bool is_free_threaded = has_table && cursor_uint32_at(table, STATED_FREE_THREADED);
    for (size_t i = 0; i < G_N_ELEMENTS(layouts); i++) {
        *layout = layouts[i];
        if (major == 3 && layout->minor == minor && !is_early && !module_is_32_bit(module) &&
            layout->is_free_threaded == is_free_threaded &&
            has_table == (layout->stated_at.thread_frame != 0) && adopt_stated(layout, table))
            return true;
    }
    *unknown = !version ? g_strdup("Python before 3.9")
                        : g_strdup_printf("%sPython %u.%u",
                                          module_is_32_bit(module) ? "32-bit "
                                          : is_early               ? "pre-release "
                                                                   : "",
                                          major, minor);
    return false;
}
