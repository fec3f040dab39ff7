#include "symbolize/demangle.h"

#include <glib.h>
#include <libiberty/demangle.h>
#include <string.h>

/* By default libiberty refuses names over 1,024 bytes, which templates often pass. It takes
 * some 100 bytes of stack for each byte of the name, so there has to be a limit. */
enum {
    MANGLED_LENGTH_MAX = 8192
};

static const char *const CLONE_SUFFIXES[] = {
    "cold",   "isra",        "constprop", "part",  "lto_priv", "localalias", "llvm",
    "__uniq", "specialized", "argprom",   "clone", "__part",   NULL,
};

bool symbol_is_mangled(const char *name)
{
    return g_str_has_prefix(name, "_Z") || g_str_has_prefix(name, "_R");
}

static bool is_clone_suffix(const char *part)
{
    bool is_number = *part && !part[strspn(part, "0123456789")];
    return is_number || g_strv_contains(CLONE_SUFFIXES, part);
}

static void drop_clone_suffixes(char *name)
{
    for (char *dot; (dot = strrchr(name, '.')) && dot != name && is_clone_suffix(dot + 1);)
        *dot = '\0';
}

static char *demangle(const char *name)
{
    /* Rust first: its older scheme is also valid C++. */
    char *readable = rust_demangle(name, DMGL_NO_OPTS);
    if (readable)
        return readable;
    int options = DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP;
    if (strlen(name) <= MANGLED_LENGTH_MAX)
        options |= DMGL_NO_RECURSE_LIMIT;
    return cplus_demangle_v3(name, options);
}

char *symbol_demangle(const char *name)
{
    if (g_str_has_prefix(name, "__GI_")) /* glibc's internal alias of the name that follows */
        name += strlen("__GI_");
    g_autofree char *bare = g_strndup(name, strcspn(name, "@"));
    drop_clone_suffixes(bare);
    char *readable = symbol_is_mangled(bare) ? demangle(bare) : NULL;
    return readable ? readable : g_steal_pointer(&bare);
}

char *symbol_demangle_go(const char *name)
{
    if (symbol_is_mangled(name)) /* linked in through cgo */
        return symbol_demangle(name);
    size_t suffix = g_str_has_suffix(name, ".abi0") ? strlen(".abi0") : 0;
    return g_strndup(name, strlen(name) - suffix);
}
