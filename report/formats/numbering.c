#include "report/formats/numbering.h"

struct Numbering {
    GHashTable *numbers;
    GPtrArray *keys; /* by number */
    size_t key_size; /* of a struct, or 0 */
};

Numbering *numbering_new(GHashFunc hash, GEqualFunc equal, size_t key_size)
{
    Numbering *numbering = g_new(Numbering, 1);
    *numbering = (Numbering){g_hash_table_new(hash, equal),
                             g_ptr_array_new_with_free_func(key_size ? g_free : NULL), key_size};
    return numbering;
}

void numbering_free(Numbering *numbering)
{
    g_hash_table_unref(numbering->numbers);
    g_ptr_array_unref(numbering->keys);
    g_free(numbering);
}

guint numbering_add(Numbering *numbering, const void *key)
{
    void *number;
    if (g_hash_table_lookup_extended(numbering->numbers, key, NULL, &number))
        return GPOINTER_TO_UINT(number);
    void *kept = numbering->key_size ? g_memdup2(key, numbering->key_size) : (void *)key;
    g_hash_table_insert(numbering->numbers, kept, GUINT_TO_POINTER(numbering->keys->len));
    g_ptr_array_add(numbering->keys, kept);
    return numbering->keys->len - 1;
}

guint numbering_count(const Numbering *numbering)
{
    return numbering->keys->len;
}

const void *numbering_key(const Numbering *numbering, guint number)
{
    return numbering->keys->pdata[number];
}
