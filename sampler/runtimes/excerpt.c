#include "sampler/runtimes/excerpt.h"

enum {
    BLOCK_SIZE = 512,     /* copying this much costs about as much as asking for it */
    MAX_BLOCKS = 1 << 16, /* garbage can lead anywhere */
    MAX_EXPECTED = 2048,
    LOWEST_ADDRESS = 4096
};

typedef struct {
    const uint8_t *bytes; /* NULL if it cannot be read */
    bool is_used;
} Block;

struct Excerpt {
    RangeReader reader;
    GHashTable *blocks; /* by address */
    GPtrArray *allocations;
    GArray *used; /* addresses, in the order of their first use */
    uint64_t last_address;
    const uint8_t *last_bytes;
};

/* Those after the first that cannot be read are left for later. */
static void fetch(Excerpt *excerpt, const uint64_t *addresses, size_t count)
{
    Block *blocks = g_malloc(count * (sizeof(Block) + sizeof(MemoryRange) + BLOCK_SIZE));
    MemoryRange *ranges = (MemoryRange *)(blocks + count);
    uint8_t *bytes = (uint8_t *)(ranges + count);
    g_ptr_array_add(excerpt->allocations, blocks);
    size_t joined = 0;
    for (size_t i = 0; i < count; i++) {
        if (i && addresses[i] == addresses[i - 1] + BLOCK_SIZE)
            ranges[joined - 1].size += BLOCK_SIZE;
        else
            ranges[joined++] = (MemoryRange){addresses[i], BLOCK_SIZE};
    }
    size_t read = excerpt->reader.read(excerpt->reader.data, ranges, joined, bytes) / BLOCK_SIZE;
    for (size_t i = 0; i < count && i <= read; i++) {
        blocks[i] = (Block){.bytes = i < read ? bytes + i * BLOCK_SIZE : NULL};
        g_hash_table_insert(excerpt->blocks, GSIZE_TO_POINTER(addresses[i]), &blocks[i]);
    }
}

Excerpt *excerpt_new(RangeReader reader, const GArray *expected)
{
    Excerpt *excerpt = g_new0(Excerpt, 1);
    excerpt->reader = reader;
    excerpt->blocks = g_hash_table_new(NULL, NULL);
    excerpt->allocations = g_ptr_array_new_with_free_func(g_free);
    excerpt->used = g_array_new(false, false, sizeof(uint64_t));
    if (expected && expected->len)
        fetch(excerpt, (const uint64_t *)expected->data, MIN(expected->len, MAX_EXPECTED));
    return excerpt;
}

void excerpt_free(Excerpt *excerpt)
{
    g_hash_table_unref(excerpt->blocks);
    g_ptr_array_unref(excerpt->allocations);
    g_array_unref(excerpt->used);
    g_free(excerpt);
}

/* `wanted` blocks from this one on are about to be needed. */
static const uint8_t *find_block(Excerpt *excerpt, uint64_t address, size_t wanted)
{
    if (address == excerpt->last_address)
        return excerpt->last_bytes;
    Block *block = g_hash_table_lookup(excerpt->blocks, GSIZE_TO_POINTER(address));
    if (!block) {
        uint64_t run[64];
        size_t count = MIN(wanted, G_N_ELEMENTS(run));
        if (address < LOWEST_ADDRESS || g_hash_table_size(excerpt->blocks) >= MAX_BLOCKS)
            return NULL;
        for (size_t i = 0; i < count; i++)
            run[i] = address + i * BLOCK_SIZE;
        fetch(excerpt, run, count);
        block = g_hash_table_lookup(excerpt->blocks, GSIZE_TO_POINTER(address));
    }
    if (block->bytes && !block->is_used)
        g_array_append_val(excerpt->used, address);
    block->is_used = true;
    excerpt->last_address = address;
    return excerpt->last_bytes = block->bytes;
}

bool excerpt_read(Excerpt *excerpt, uint64_t address, void *buffer, size_t size)
{
    for (size_t done = 0; done < size;) {
        size_t into = (address + done) % BLOCK_SIZE, part = MIN(size - done, BLOCK_SIZE - into);
        const uint8_t *bytes =
            find_block(excerpt, address + done - into, (into + size - done - 1) / BLOCK_SIZE + 1);
        if (!bytes) {
            memset(buffer, 0, size);
            return false;
        }
        memcpy((uint8_t *)buffer + done, bytes + into, part);
        done += part;
    }
    return true;
}

GArray *excerpt_list_used(const Excerpt *excerpt)
{
    return g_array_ref(excerpt->used);
}

/* By the byte, since it may end where memory does. */
void excerpt_read_string(Excerpt *excerpt, uint64_t address, char *text, size_t size)
{
    size_t length = 0;
    while (length + 1 < size && excerpt_read(excerpt, address + length, &text[length], 1) &&
           text[length])
        length++;
    text[length] = '\0';
}

void excerpt_expect(Excerpt *excerpt, uint64_t address, size_t size)
{
    for (uint64_t at = address - address % BLOCK_SIZE; at < address + size; at += BLOCK_SIZE)
        find_block(excerpt, at, (address + size - at - 1) / BLOCK_SIZE + 1);
}

void excerpt_forget(Excerpt *excerpt, uint64_t address)
{
    g_hash_table_remove(excerpt->blocks, GSIZE_TO_POINTER(address - address % BLOCK_SIZE));
    excerpt->last_address = 0;
    excerpt->last_bytes = NULL;
}

size_t excerpt_read_past(const Excerpt *excerpt, const MemoryRange *ranges, size_t count,
                         void *buffer)
{
    return excerpt->reader.read(excerpt->reader.data, ranges, count, buffer);
}
