#include "profile/recording/definitions.h"

#include <inttypes.h>

enum {
    MAX_STACK_DEPTH = 65536
};

void definitions_init(Definitions *definitions, Catalog *catalog, Sequel *sequel)
{
    definitions->catalog = catalog;
    definitions->sequel = sequel;
    for (CatalogTable each = 0; each < TABLE_COUNT; each++)
        definitions->ids[each] = g_array_set_size(g_array_new(false, true, sizeof(uint32_t)), 1);
    definitions->depths = g_hash_table_new(NULL, NULL);
}

void definitions_clear(Definitions *definitions)
{
    for (CatalogTable each = 0; each < TABLE_COUNT; each++)
        g_array_unref(definitions->ids[each]);
    g_hash_table_unref(definitions->depths);
}

static bool is_absent(const json_t *value)
{
    return !value || json_is_null(value);
}

bool field_read_integer(const json_t *value, const char *name, int64_t least, int64_t most,
                        int64_t *number, GError **error)
{
    *number = json_integer_value(value);
    return ((is_absent(value) || json_is_integer(value)) && *number >= least && *number <= most) ||
           DAMAGED(error, "\"%s\" must be a whole number from %" PRId64 " to %" PRId64, name, least,
                   most);
}

bool definitions_find(const Definitions *definitions, const json_t *value, const char *name,
                      CatalogTable table, bool required, uint32_t *id, GError **error)
{
    int64_t number;
    if (!field_read_integer(value, name, required, UINT32_MAX, &number, error))
        return false;
    if (number >= definitions->ids[table]->len)
        return DAMAGED(error, "no earlier line defines %s %" PRId64, name, number);
    *id = g_array_index(definitions->ids[table], uint32_t, number);
    return true;
}

bool field_read_name(const json_t *value, const char *name, const char *const *names, int64_t last,
                     uint8_t *index, GError **error)
{
    for (*index = 0; *index <= last; ++*index) {
        if (is_absent(value) || g_strcmp0(json_string_value(value), names[*index]) == 0)
            return true;
    }
    return DAMAGED(error, "\"%s\" must be a name such as \"%s\"", name, names[0]);
}

static bool read_integer_field(const Field *field, const json_t *value, void *member,
                               GError **error)
{
    int64_t number;
    if (!field_read_integer(value, field->name, field->least, field->most, &number, error))
        return false;
    if (field->size == sizeof(int64_t))
        *(int64_t *)member = number;
    else if (field->size == sizeof(uint32_t))
        *(uint32_t *)member = (uint32_t)number;
    else
        *(uint8_t *)member = (uint8_t)number;
    return true;
}

static bool read_field(const Definitions *definitions, const Field *field, const json_t *value,
                       void *member, GError **error)
{
    const char *text = json_string_value(value);
    double real = json_number_value(value);
    if (is_absent(value))
        return !field->required || DAMAGED(error, "\"%s\" is missing", field->name);
    switch (field->type) {
    case FIELD_TEXT:
    case FIELD_KIND:
        if (field->type == FIELD_KIND)
            *(Kind *)member = kind_named(text);
        else
            *(const char **)member = text;
        return text || DAMAGED(error, "\"%s\" must be a string", field->name);
    case FIELD_LETTER:
        *(char *)member = text ? text[0] : '\0';
        return (text && g_ascii_isgraph(text[0]) && !text[1]) ||
               DAMAGED(error, "\"%s\" must be one letter", field->name);
    case FIELD_BOOL:
        *(bool *)member = json_is_true(value);
        return json_is_boolean(value) ||
               DAMAGED(error, "\"%s\" must be true or false", field->name);
    case FIELD_REAL:
        *(double *)member = real;
        return (json_is_number(value) && real >= 0 && real <= (double)field->most) ||
               DAMAGED(error, "\"%s\" must be a number from 0 to %" PRId64, field->name,
                       field->most);
    case FIELD_NAME:
        return field_read_name(value, field->name, field->names, field->most, member, error);
    case FIELD_ID:
        return definitions_find(definitions, value, field->name, field->table, field->required,
                                member, error);
    default:
        return read_integer_field(field, value, member, error);
    }
}

static guint depth_of(const Definitions *definitions, uint32_t stack)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(definitions->depths, GUINT_TO_POINTER(stack)));
}

static bool check_entry(const Definitions *definitions, CatalogTable table,
                        const CatalogEntry *entry, GError **error)
{
    if (table == TABLE_STACKS && depth_of(definitions, entry->stack.parent) >= MAX_STACK_DEPTH)
        return DAMAGED(error, "the stack is deeper than the limit of %d frames", MAX_STACK_DEPTH);
    if (table != TABLE_SAMPLES || !entry->sample.site)
        return true;
    uint32_t stack = entry->sample.stack;
    while (stack && stack != entry->sample.site)
        stack = catalog_stack(definitions->catalog, stack)->parent;
    return stack || DAMAGED(error, "\"site\" is not part of \"stack\"");
}

bool definitions_add(Definitions *definitions, const RecordType *type, const json_t *record,
                     GError **error)
{
    GArray *ids = definitions->ids[type->table];
    CatalogEntry entry;
    memset(&entry, 0, sizeof entry);
    if (json_integer_value(json_object_get(record, "id")) != ids->len)
        return DAMAGED(error, "the next %s must have id %u, so a line is lost or repeated",
                       type->name, ids->len);
    for (const Field *field = type->fields; field->name; field++) {
        if (!read_field(definitions, field, json_object_get(record, field->name),
                        (char *)&entry + field->offset, error))
            return false;
    }
    if (!check_entry(definitions, type->table, &entry, error))
        return false;
    uint32_t id = sequel_add(definitions->sequel, definitions->catalog, type->table, &entry);
    if (type->table == TABLE_STACKS)
        g_hash_table_insert(definitions->depths, GUINT_TO_POINTER(id),
                            GUINT_TO_POINTER(depth_of(definitions, entry.stack.parent) + 1));
    g_array_append_val(ids, id);
    return true;
}
