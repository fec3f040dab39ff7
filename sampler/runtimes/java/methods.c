#include "sampler/runtimes/java/methods.h"

#include "profile/lists.h"

enum {
    MAX_METHODS = 1 << 16,
    HAS_LINES = 1,
    LONG_STEP = 0xff
};

typedef struct {
    uint32_t offset;
    uint32_t line;
} LineStart;

static void method_free(Method *method)
{
    g_array_unref(method->lines);
    g_free(method);
}

Methods *methods_new(void)
{
    return g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)method_free);
}

static int32_t read_signed(const Jvm *jvm, uint64_t *address)
{
    uint32_t number = jvm_read_number(jvm, address);
    return (int32_t)(number >> 1) ^ -(int32_t)(number & 1);
}

/* The table follows the bytecode. A byte has both steps, where they are small. */
static GArray *read_lines(const Jvm *jvm, uint64_t constants, Range bytecode)
{
    GArray *lines = g_array_new(false, false, sizeof(LineStart));
    uint64_t end = constants + jvm_get(jvm, constants, jvm->at->constants_size) * sizeof(uint64_t);
    LineStart start = {0};
    if (!(jvm_get(jvm, constants, jvm->at->constants_flags) & HAS_LINES))
        return lines;
    for (uint64_t at = bytecode.end, byte;
         at < end && lines->len <= UINT16_MAX && (byte = jvm_get(jvm, at++, (Field){.size = 1}));) {
        start.offset += byte == LONG_STEP ? (uint32_t)read_signed(jvm, &at) : byte >> 3;
        start.line += byte == LONG_STEP ? (uint32_t)read_signed(jvm, &at) : byte & 7;
        g_array_append_val(lines, start);
    }
    return lines;
}

/* Below its package's folders, as in a source tree. */
static const char *read_file(const Jvm *jvm, uint64_t pool, const char *class_name)
{
    const JavaFields *at = jvm->at;
    const char *dot = strrchr(class_name, '.');
    g_autoptr(GString) path = g_string_new_len(class_name, dot ? dot + 1 - class_name : 0);
    g_strdelimit(path->str, ".", '/');
    unsigned index = jvm_get(jvm, pool, at->pool_file)
                         ?: jvm_get(jvm, jvm_get(jvm, pool, at->pool_holder), at->class_file);
    return jvm_read_pool_symbol(jvm, pool, index, path) ? g_intern_string(path->str) : NULL;
}

const Method *methods_find(Methods *methods, const Jvm *jvm, uint64_t address)
{
    const JavaFields *at = jvm->at;
    Method *method = g_hash_table_lookup(methods, GSIZE_TO_POINTER(address));
    if (method && method->checked_at == jvm->pause)
        return method;
    uint64_t constants = jvm_get(jvm, address, at->method_constants);
    uint64_t pool = jvm_get(jvm, constants, at->constants_pool);
    Range bytecode = {.start = constants + jvm->layout->constants_size};
    bytecode.end = bytecode.start + jvm_get(jvm, constants, at->constants_code_size);
    g_autoptr(GString) name = g_string_new(NULL);
    if (!jvm_read_class_name(jvm, jvm_get(jvm, pool, at->pool_holder), name))
        return NULL;
    g_autofree char *class_name = g_strdup(name->str);
    if (!jvm_read_pool_symbol(jvm, pool, jvm_get(jvm, constants, at->constants_name),
                              g_string_append_c(name, '.')))
        return NULL;
    if (!method || !g_str_equal(method->function, name->str) ||
        memcmp(&method->bytecode, &bytecode, sizeof bytecode) != 0) {
        Method fresh = {g_intern_string(name->str), read_file(jvm, pool, class_name), bytecode,
                        strstr(class_name, "$$Lambda") || strstr(class_name, ".invoke.LambdaForm$"),
                        .lines = read_lines(jvm, constants, bytecode)};
        if (g_hash_table_size(methods) >= MAX_METHODS)
            g_hash_table_remove_all(methods);
        g_hash_table_insert(methods, GSIZE_TO_POINTER(address),
                            method = g_memdup2(&fresh, sizeof fresh));
    }
    method->checked_at = jvm->pause;
    return method;
}

/* The entries are in no order. */
void method_add_frame(const Method *method, uint64_t offset, bool is_inlined, GArray *frames)
{
    LineStart best = {0};
    FOR_EACH_VALUE (const LineStart, start, method->lines) {
        bool is_exact = best.line && best.offset == offset;
        if (!is_exact && start->offset <= offset && start->offset >= best.offset)
            best = *start;
    }
    bool is_inside = offset < method->bytecode.end - method->bytecode.start;
    LanguageFrame frame = {method->function, method->file, is_inside ? best.line : 0,
                           .is_inlined = is_inlined};
    g_array_append_vals(frames, &frame, !method->is_glue);
}
