#include "report/text/names.h"

#include "report/text/text.h"

#include <inttypes.h>
#include <string.h>

static char *name_address(const Catalog *catalog, const Frame *frame, uint64_t address)
{
    const char *module = catalog_module(catalog, frame->module)->name;
    return frame->function ? g_strdup(frame->function)
                           : g_strdup_printf("%s+0x%" PRIx64, module ? module : "?", address);
}

char *name_frame(const Catalog *catalog, const Frame *frame)
{
    return name_address(catalog, frame, frame->offset);
}

char *name_function(const Catalog *catalog, const Frame *frame)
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

char *name_shorten(const char *function)
{
    const char *type_end = find_end_of_rust_type(function);
    if (!type_end)
        return shorten_arguments(function);
    g_autofree char *plain = g_strdup_printf("%.*s%s", (int)(type_end - function - 1), function + 1,
                                             skip_brackets(function));
    return shorten_arguments(plain);
}

char *name_location(const Catalog *catalog, const Frame *frame, int width)
{
    g_autofree char *full = name_frame(catalog, frame);
    g_autofree char *function = name_shorten(full);
    if (!frame->file)
        return text_fit_middle(function, width);
    g_autofree char *file = g_path_get_basename(frame->file);
    g_autofree char *line =
        frame->line ? g_strdup_printf("%s:%u", file, frame->line) : g_strdup(file);
    g_autofree char *fitted_line =
        text_fit_middle(line, MAX(width / 2, width - 1 - text_width(function)));
    g_autofree char *fitted = text_fit_middle(function, width - 1 - text_width(fitted_line));
    return g_strconcat(fitted, " ", fitted_line, NULL);
}

uint32_t name_find_named(const Catalog *catalog, uint32_t stack)
{
    for (; stack; stack = catalog_stack(catalog, stack)->parent) {
        const Frame *frame = catalog_innermost_frame(catalog, stack);
        if (frame->function && !(frame->flags & FRAME_RUNTIME))
            break;
    }
    return stack;
}

char *name_site(const Catalog *catalog, const Sample *sample, int width)
{
    if (!sample->site)
        return g_strdup_printf("(%s)", name_stack_end(sample->end));
    const Frame *frame = catalog_innermost_frame(catalog, sample->site);
    if (frame->function)
        return name_location(catalog, frame, width);
    g_autofree char *address = sample->wait_class == CLASS_RUNNING ? name_function(catalog, frame)
                                                                   : name_frame(catalog, frame);
    uint32_t named = name_find_named(catalog, sample->site);
    enum {
        LEAST_NAME = 8
    };
    int room = width - text_width(address) - text_width(" → ");
    if (!named || room < LEAST_NAME)
        return text_fit_middle(address, width);
    g_autofree char *caller = name_shorten(catalog_innermost_frame(catalog, named)->function);
    g_autofree char *fitted = text_fit_middle(caller, room);
    return g_strconcat(fitted, " → ", address, NULL);
}

char *name_state(const Sample *sample, char state)
{
    if (sample->wait_class == CLASS_IO)
        return g_strdup_printf("%c I/O %s", state, kind_name(sample->kind));
    bool spins = sample->wait_class == CLASS_RUNNING && sample->kind == KIND_SPIN;
    return g_strdup_printf("%c %s", state, spins ? "spinning" : text_class(sample->wait_class));
}

static char *join_words(const char *first, const char *second)
{
    return g_strconcat(first ? first : "", first && second ? " " : "", second, NULL);
}

char *name_object(const Sample *sample)
{
    switch (sample->wait_class) {
    case CLASS_RUNNING: {
        g_autofree char *callee = sample->object ? name_shorten(sample->object) : NULL;
        return join_words(callee ? "in" : NULL, callee);
    }
    case CLASS_LOCK:
    case CLASS_SYNC:
        if (sample->object && kind_info(sample->kind)->has_phrase)
            return g_strdup(sample->object);
        if (sample->object && sample->kind != KIND_FILE) {
            g_autofree char *variable = name_shorten(sample->object);
            return join_words(kind_name(sample->kind), variable);
        }
        return join_words(kind_name(sample->kind), sample->object);
    case CLASS_JOIN:
        return join_words("waits for", sample->object               ? sample->object
                                       : sample->kind == KIND_CHILD ? "a child"
                                                                    : "a thread");
    case CLASS_STOPPED:
        return join_words("by a", kind_name(sample->kind));
    default:
        return join_words(sample->kind == KIND_FAULT ? "page fault" : sample->call, sample->object);
    }
}

char *name_pool(const char *thread_name)
{
    size_t length = strlen(thread_name);
    while (length && g_ascii_isdigit(thread_name[length - 1]))
        length--;
    bool has_separator = length > 1 && strchr("-_#/:. ", thread_name[length - 1]);
    if (!length || !thread_name[length])
        return g_strdup(thread_name);
    return g_strdup_printf("%.*s*", (int)(length - has_separator), thread_name);
}

const char *name_stack_end(StackEnd end)
{
    static const char *const phrases[STACK_END_COUNT] = {
        [STACK_COMPLETE] = "complete",
        [STACK_NO_UNWIND_INFO] = "no unwind tables",
        [STACK_NO_FRAME_POINTER] = "frame pointer unknown",
        [STACK_BAD_FRAME] = "invalid return address",
        [STACK_TOO_DEEP] = "too deep",
        [STACK_UNREADABLE] = "memory unreadable",
        [STACK_MOVED] = "changed while read",
        [STACK_SWITCHED] = "called from another stack",
        [STACK_NOT_STOPPED] = "not stopped",
        [STACK_SPARED] = "not stopped, for safety",
        [STACK_TRACED] = "under another tracer",
        [STACK_LATE] = "did not stop in time",
    };
    return phrases[end];
}
