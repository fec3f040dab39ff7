#include "report/analysis/symbols.h"

#include <inttypes.h>
#include <string.h>

static char *name_address(const Catalog *catalog, const Frame *frame, uint64_t address)
{
    const char *module = catalog_module(catalog, frame->module)->name;
    return frame->function ? g_strdup(frame->function)
                           : g_strdup_printf("%s+0x%" PRIx64, module ? module : "?", address);
}

char *symbol_of_frame(const Catalog *catalog, const Frame *frame)
{
    return name_address(catalog, frame, frame->offset);
}

char *symbol_of_function(const Catalog *catalog, const Frame *frame)
{
    return name_address(catalog, frame, frame->entry);
}

/* Past the bracket that closes the one at `at`, or NULL. */
static const char *skip_brackets(const char *at)
{
    int depth = 0;
    for (const char *start = at; *at; at++) {
        bool is_arrow = *at == '>' && at > start && at[-1] == '-';
        depth += (*at == '<' || *at == '(') - ((*at == '>' && !is_arrow) || *at == ')');
        if (depth == 0)
            return at + 1;
    }
    return NULL;
}

static size_t operator_length(const char *at)
{
    size_t length = strlen("operator");
    if (!g_str_has_prefix(at, "operator"))
        return 0;
    return length + (g_str_has_prefix(at + length, "()") ? 2 : strspn(at + length, "<>=-"));
}

/* Rust's "<Type as Trait>::method" is shown as "Type::method". Gives the end of the type, or NULL
 * if `at` is no such name. */
static const char *find_end_of_rust_type(const char *at)
{
    const char *end = *at == '<' ? skip_brackets(at) : NULL;
    if (!end || !g_str_has_prefix(end, "::"))
        return NULL;
    for (at++; at < end - 1 && !g_str_has_prefix(at, " as ");) {
        const char *inner_end = *at == '<' || *at == '(' ? skip_brackets(at) : NULL;
        at = inner_end ? inner_end : at + 1;
    }
    return MIN(at, end - 1);
}

static char *shorten_arguments(const char *function)
{
    enum {
        SHORT_ARGUMENTS = 8
    };
    static const char anonymous[] = "(anonymous namespace)::";
    GString *name = g_string_new(NULL);
    for (const char *at = function; *at;) {
        /* Go's "pkg.(*T).f" is a name, and not arguments. */
        bool opens = (*at == '<' || *at == '(') && name->len && at[-1] != '.' && at[-1] != ' ';
        const char *end = opens ? skip_brackets(at) : NULL;
        size_t length = MAX(operator_length(at), 1);
        if (g_str_has_prefix(at, anonymous)) {
            at += strlen(anonymous);
        } else if (g_str_has_prefix(at, "[abi:") && strchr(at, ']')) {
            at = strchr(at, ']') + 1;
        } else if (end && *at == '(') {
            at = end + (g_str_has_prefix(end, " const") ? strlen(" const") : 0);
        } else if (end && end - at > SHORT_ARGUMENTS) {
            g_string_append(name, "<…>");
            at = end;
        } else {
            g_string_append_len(name, at, (gssize)length);
            at += length;
        }
    }
    return g_string_free(name, false);
}

char *symbol_shorten(const char *function)
{
    const char *type_end = find_end_of_rust_type(function);
    if (!type_end)
        return shorten_arguments(function);
    g_autofree char *plain = g_strdup_printf("%.*s%s", (int)(type_end - function - 1), function + 1,
                                             skip_brackets(function));
    return shorten_arguments(plain);
}

uint32_t symbol_find_named(const Catalog *catalog, uint32_t stack)
{
    for (; stack; stack = catalog_stack(catalog, stack)->parent) {
        const Frame *frame = catalog_innermost_frame(catalog, stack);
        if (frame->function && !(frame->flags & FRAME_RUNTIME))
            break;
    }
    return stack;
}

const char *symbol_of_pool(const char *thread_name)
{
    size_t length = strlen(thread_name);
    while (length && g_ascii_isdigit(thread_name[length - 1]))
        length--;
    bool has_separator = length > 1 && strchr("-_#/:. ", thread_name[length - 1]);
    if (!length || !thread_name[length])
        return g_intern_string(thread_name);
    g_autofree char *name = g_strdup_printf("%.*s*", (int)(length - has_separator), thread_name);
    return g_intern_string(name);
}
