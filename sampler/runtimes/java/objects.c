#include "sampler/runtimes/java/objects.h"

enum {
    MAX_SUPERS = 64,
    MAX_FIELDS = 1024,
    MAX_CHARACTERS = 256,
    FORWARDED = 3, /* in the low bits of a header, which is then the new address */
    COMPACT_CLASS_SHIFT = 42
};

typedef struct {
    uint64_t class;
    uint32_t offset;
} KnownField;

struct Objects {
    bool has_narrow_references, has_narrow_classes, has_compact_headers;
    bool uses_z, has_colours_below; /* generational ZGC keeps them below the address */
    GHashTable *fields; /* by "owner.field". The JDK's own classes are never unloaded. */
};

Objects *objects_new(const Jvm *jvm)
{
    Objects objects = {
        jvm_has_option(jvm, "UseCompressedOops"), jvm_has_option(jvm, "UseCompressedClassPointers"),
        jvm_has_option(jvm, "UseCompactObjectHeaders"), .uses_z = jvm_has_option(jvm, "UseZGC")};
    objects.has_colours_below = objects.uses_z && jvm->at->z_bad.size &&
                                (!jvm->at->x.size || jvm_has_option(jvm, "ZGenerational"));
    objects.fields = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    return g_memdup2(&objects, sizeof objects);
}

void objects_free(Objects *objects)
{
    g_hash_table_unref(objects->fields);
    g_free(objects);
}

uint64_t objects_read_epoch(const Jvm *jvm)
{
    uint64_t heap = jvm_get(jvm, 0, jvm->at->heap);
    excerpt_forget(jvm->memory, heap + jvm->at->heap_collecting.at);
    excerpt_forget(jvm->memory, heap + jvm->at->heap_collections.at);
    return jvm_get(jvm, heap, jvm->at->heap_collecting)
               ? 0
               : jvm_get(jvm, heap, jvm->at->heap_collections) + 1;
}

static uint64_t read_bad_colours(const Objects *objects, const Jvm *jvm)
{
    const JavaFields *at = jvm->at;
    bool is_x = at->x.size && !objects->has_colours_below;
    Field mask = is_x ? at->x_bad : objects->has_colours_below ? at->z_bad : at->old_z_bad;
    return excerpt_word(jvm->memory, jvm_get(jvm, jvm_get(jvm, 0, is_x ? at->x : at->z), mask));
}

static uint64_t decode_wide(const Objects *objects, const Jvm *jvm, uint64_t reference)
{
    enum {
        FIRST_REMAP_BIT = 12,
        COLOUR_BITS = 16
    };
    if (!objects->uses_z)
        return reference;
    if (!(objects->has_colours_below ? reference >> COLOUR_BITS : reference))
        return 0;
    if (reference & read_bad_colours(objects, jvm))
        return OBJECT_UNKNOWN;
    /* The address begins just above the one remap bit that is set. */
    return objects->has_colours_below
               ? reference >>
                     (FIRST_REMAP_BIT + __builtin_ffsll((int64_t)(reference >> FIRST_REMAP_BIT)))
               : reference;
}

uint64_t objects_follow_move(const Jvm *jvm, uint64_t object)
{
    uint64_t header = excerpt_word(jvm->memory, object);
    return (header & FORWARDED) == FORWARDED ? header - FORWARDED : object;
}

uint64_t objects_read_root(const Objects *objects, const Jvm *jvm, uint64_t address, bool is_handle)
{
    uint64_t slot = is_handle ? excerpt_word(jvm->memory, address) : address;
    return objects_follow_move(jvm, decode_wide(objects, jvm, excerpt_word(jvm->memory, slot)));
}

static uint64_t widen(const Jvm *jvm, uint64_t narrow, Field base, Field shift)
{
    return narrow ? jvm_get(jvm, 0, base) + (narrow << jvm_get(jvm, 0, shift) % 32) : 0;
}

uint64_t objects_follow(const Objects *objects, const Jvm *jvm, uint64_t field)
{
    if (!objects->has_narrow_references)
        return objects_read_root(objects, jvm, field, false);
    return objects_follow_move(jvm, widen(jvm, (uint32_t)excerpt_int(jvm->memory, field),
                                          jvm->at->oop_base, jvm->at->oop_shift));
}

uint64_t objects_read_class(const Objects *objects, const Jvm *jvm, uint64_t object)
{
    if (!objects->has_narrow_classes)
        return excerpt_word(jvm->memory, object + sizeof(uint64_t));
    uint64_t narrow = objects->has_compact_headers
                          ? excerpt_word(jvm->memory, object) >> COMPACT_CLASS_SHIFT
                          : (uint32_t)excerpt_int(jvm->memory, object + sizeof(uint64_t));
    return widen(jvm, narrow, jvm->at->class_base, jvm->at->class_shift);
}

static bool is_named(const Jvm *jvm, uint64_t class, unsigned index, const char *name)
{
    g_autoptr(GString) text = g_string_new(NULL);
    return jvm_read_pool_symbol(jvm, jvm_get(jvm, class, jvm->at->class_pool), index, text) &&
           g_str_equal(text->str, name);
}

/* Before Java 21: six shorts for each field, of which the last two have its offset above a tag. */
static uint32_t search_table(const Jvm *jvm, uint64_t class, const char *name)
{
    struct {
        uint16_t access, name, signature, value, low, high;
    } field;
    uint64_t table = jvm_get(jvm, class, jvm->at->class_fields) + jvm->at->shorts_data.at;
    for (uint64_t i = 0; i < MIN(jvm_get(jvm, class, jvm->at->class_field_count), MAX_FIELDS);
         i++) {
        if (excerpt_read(jvm->memory, table + i * sizeof field, &field, sizeof field) &&
            is_named(jvm, class, field.name, name))
            return ((uint32_t)field.high << 16 | field.low) >> 2;
    }
    return 0;
}

/* Two counts, and then five numbers for each field, and one more for each of three flags. */
static uint32_t search_stream(const Jvm *jvm, uint64_t class, const char *name)
{
    enum {
        NAME,
        OFFSET = 2,
        FLAGS = 4,
        NUMBERS,
        FLAGS_WITH_NUMBERS = 1 | 4 | 16
    };
    uint64_t stream = jvm_get(jvm, class, jvm->at->class_field_stream) + jvm->at->bytes_data.at;
    uint32_t count = jvm_read_number(jvm, &stream), numbers[NUMBERS];
    jvm_read_number(jvm, &stream);
    for (uint32_t i = 0; i < MIN(count, MAX_FIELDS); i++) {
        for (int n = 0; n < NUMBERS; n++)
            numbers[n] = jvm_read_number(jvm, &stream);
        if (is_named(jvm, class, numbers[NAME], name))
            return numbers[OFFSET];
        for (int n = __builtin_popcount(numbers[FLAGS] & FLAGS_WITH_NUMBERS); n > 0; n--)
            jvm_read_number(jvm, &stream);
    }
    return 0;
}

static const KnownField *learn_field(Objects *objects, const Jvm *jvm, uint64_t class,
                                     const char *owner, const char *field, const char *key)
{
    g_autoptr(GString) name = g_string_new(NULL);
    if (!jvm_read_class_name(jvm, class, name) || !g_str_equal(name->str, owner))
        return NULL;
    KnownField known = {
        class, (jvm->at->class_fields.size ? search_table : search_stream)(jvm, class, field)};
    if (known.offset)
        g_hash_table_insert(objects->fields, g_strdup(key), g_memdup2(&known, sizeof known));
    return g_hash_table_lookup(objects->fields, key);
}

uint64_t objects_find_field(Objects *objects, const Jvm *jvm, uint64_t object, const char *owner,
                            const char *field)
{
    g_autofree char *key = g_strconcat(owner, ".", field, NULL);
    const KnownField *known = g_hash_table_lookup(objects->fields, key);
    uint64_t class = objects_read_class(objects, jvm, object);
    for (int i = 0; class && i < MAX_SUPERS;
         i++, class = jvm_get(jvm, class, jvm->at->class_super)) {
        known = known ?: learn_field(objects, jvm, class, owner, field, key);
        if (known && known->class == class)
            return object + known->offset;
    }
    return 0;
}

bool objects_read_string(Objects *objects, const Jvm *jvm, uint64_t string, GString *text)
{
    uint64_t value = objects_find_field(objects, jvm, string, "java.lang.String", "value");
    uint64_t coder = objects_find_field(objects, jvm, string, "java.lang.String", "coder");
    uint64_t array = objects_follow(objects, jvm, value);
    uint64_t length_at = array + (objects->has_compact_headers  ? 8
                                  : objects->has_narrow_classes ? 12
                                                                : 16);
    /* Before Java 23 the elements are aligned as words. */
    uint64_t data = length_at + sizeof(int32_t);
    data += jvm->layout->version < 23 ? data % sizeof(uint64_t) : 0;
    bool is_wide = jvm_get(jvm, coder, (Field){.size = 1});
    size_t count = MIN((uint32_t)excerpt_int(jvm->memory, length_at) >> is_wide, MAX_CHARACTERS);
    gunichar2 units[MAX_CHARACTERS];
    for (size_t i = 0; i < count; i++)
        units[i] = jvm_get(jvm, data + (i << is_wide), (Field){.size = 1U << is_wide});
    g_autofree char *utf8 = count ? g_utf16_to_utf8(units, (glong)count, NULL, NULL, NULL) : NULL;
    if (utf8)
        g_string_append(text, utf8);
    return utf8;
}
