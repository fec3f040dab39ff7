#include "sampler/runtimes/java/blobs.h"

enum {
    MAX_HEAPS = 8,
    MAX_BLOBS = 1 << 15,
    MAX_HOPS = 4096,
    MAX_PLACES = 1 << 16,
    MAX_INLINED = 256,
    FREE_SEGMENT = 0xff
};

typedef struct {
    Range range;
    uint64_t map; /* has a byte for each segment: how far back to look for its block's start */
    unsigned shift;
} Heap;

typedef struct {
    int32_t offset;
    uint32_t scope; /* 0 for none */
} Place;

struct Blobs {
    Heap heaps[MAX_HEAPS];
    unsigned heap_count;
    GHashTable *by_address;
};

static void blob_free(Blob *blob)
{
    g_array_unref(blob->places);
    g_hash_table_unref(blob->scopes);
    g_free(blob);
}

Blobs *blobs_new(void)
{
    Blobs *blobs = g_new0(Blobs, 1);
    blobs->by_address = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)blob_free);
    return blobs;
}

void blobs_free(Blobs *blobs)
{
    g_hash_table_unref(blobs->by_address);
    g_free(blobs);
}

/* They are all there by the time that any Java runs. */
static void read_heaps(Blobs *blobs, const Jvm *jvm)
{
    const JavaFields *at = jvm->at;
    uint64_t list = jvm_get(jvm, 0, at->code_heaps);
    unsigned count = MIN(jvm_get(jvm, list, at->array_length), MAX_HEAPS);
    for (unsigned i = 0; i < count; i++) {
        uint64_t heap =
            excerpt_word(jvm->memory, jvm_get(jvm, list, at->array_data) + i * sizeof heap);
        blobs->heaps[i] = (Heap){{jvm_get(jvm, heap + at->heap_memory.at, at->space_low),
                                  jvm_get(jvm, heap + at->heap_memory.at, at->space_high)},
                                 jvm_get(jvm, heap + at->heap_map.at, at->space_low),
                                 jvm_get(jvm, heap, at->heap_shift) % 32};
    }
    blobs->heap_count = jvm_get(jvm, 0, at->call_stub_return) ? count : 0;
}

static const Heap *find_heap(Blobs *blobs, const Jvm *jvm, uint64_t address)
{
    if (!blobs->heap_count)
        read_heaps(blobs, jvm);
    for (const Heap *heap = blobs->heaps; heap < blobs->heaps + blobs->heap_count; heap++) {
        if (address >= heap->range.start && address < heap->range.end)
            return heap;
    }
    return NULL;
}

bool blobs_contain(Blobs *blobs, const Jvm *jvm, uint64_t address)
{
    return find_heap(blobs, jvm, address);
}

static uint64_t find_start(const Heap *heap, const Jvm *jvm, uint64_t address)
{
    uint64_t segment = (address - heap->range.start) >> heap->shift;
    uint8_t back = 1;
    for (int hops = 0; back; hops++, segment -= back) {
        if (hops == MAX_HOPS || !excerpt_read(jvm->memory, heap->map + segment, &back, 1) ||
            back == FREE_SEGMENT || back > segment)
            return 0;
    }
    uint64_t block = heap->range.start + (segment << heap->shift);
    return jvm_get(jvm, block, jvm->at->block_used) ? block + jvm->layout->block_size : 0;
}

static BlobKind read_kind(const Jvm *jvm, uint64_t name_address)
{
    static const struct {
        const char *name;
        BlobKind kind;
    } kinds[] = {{"nmethod", BLOB_METHOD},
                 {"native nmethod", BLOB_NATIVE_CALL},
                 {"Interpreter", BLOB_INTERPRETER},
                 {"vtable chunks", BLOB_DISPATCH},
                 {"InlineCacheBuffer", BLOB_DISPATCH}};
    char name[32];
    excerpt_read_string(jvm->memory, name_address, name, sizeof name);
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        if (g_str_equal(name, kinds[i].name))
            return kinds[i].kind;
    }
    return BLOB_STUB;
}

/* Where the offsets of its tables count from. */
static uint64_t find_tables(const Jvm *jvm, uint64_t start)
{
    return jvm_get(jvm, start, jvm->at->code_immutable_data) ?: start;
}

static GArray *read_places(const Jvm *jvm, uint64_t start)
{
    const JavaFields *at = jvm->at;
    GArray *places = g_array_new(false, false, sizeof(Place));
    uint64_t first = jvm_get(jvm, start, at->code_places);
    uint64_t size =
        MIN(jvm_get(jvm, start, at->code_places_end) - first, MAX_PLACES * jvm->layout->place_size);
    first += find_tables(jvm, start);
    excerpt_expect(jvm->memory, first, size);
    for (uint64_t entry = first; entry < first + size; entry += jvm->layout->place_size) {
        Place place = {(int32_t)jvm_get(jvm, entry, at->place_pc),
                       jvm_get(jvm, entry, at->place_scope)};
        g_array_append_vals(places, &place, place.scope != 0);
    }
    return places;
}

static Blob read_blob(const Jvm *jvm, uint64_t start)
{
    const JavaFields *at = jvm->at;
    Blob blob = {.kind = read_kind(jvm, jvm_get(jvm, start, at->blob_name)),
                 .range = {start, start + jvm_get(jvm, start, at->blob_size)},
                 .code = jvm_get(jvm, start, at->blob_code)
                             ?: start + jvm_get(jvm, start, at->blob_code_offset),
                 .frame_size =
                     MAX((int32_t)jvm_get(jvm, start, at->blob_frame_size), 0) * sizeof(uint64_t),
                 .original_pc = jvm_get(jvm, start, at->code_original_pc)};
    blob.entry = jvm_get(jvm, start, at->code_entry)
                     ?: blob.code + jvm_get(jvm, start, at->code_entry_offset);
    blob.body = blob.code + MAX((int16_t)jvm_get(jvm, start, at->blob_frame_complete), 0);
    blob.places = blob.kind == BLOB_METHOD ? read_places(jvm, start)
                                           : g_array_new(false, false, sizeof(Place));
    blob.scopes = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    return blob;
}

const Blob *blobs_find(Blobs *blobs, const Jvm *jvm, uint64_t address)
{
    const Heap *heap = find_heap(blobs, jvm, address);
    uint64_t start = heap ? find_start(heap, jvm, address) : 0;
    if (!start)
        return NULL;
    Blob *blob = g_hash_table_lookup(blobs->by_address, GSIZE_TO_POINTER(start));
    /* A stub's name is a constant's address, and each compilation has a number of its own. */
    uint64_t identity[] = {jvm_get(jvm, start, jvm->at->blob_name) +
                               (jvm_get(jvm, start, jvm->at->blob_size) << 48),
                           jvm_get(jvm, start, jvm->at->code_id)};
    if (!blob || blob->identity[0] != identity[0] ||
        (blob->kind >= BLOB_METHOD && blob->identity[1] != identity[1])) {
        Blob fresh = read_blob(jvm, start);
        memcpy(fresh.identity, identity, sizeof identity);
        if (g_hash_table_size(blobs->by_address) >= MAX_BLOBS)
            g_hash_table_remove_all(blobs->by_address);
        g_hash_table_insert(blobs->by_address, GSIZE_TO_POINTER(start),
                            blob = g_memdup2(&fresh, sizeof fresh));
    }
    return address < blob->range.end ? blob : NULL;
}

/* The first from `pc` on, or NULL. */
static const Place *find_place(const Blob *blob, uint64_t pc)
{
    guint low = 0, high = blob->places->len;
    while (low < high) {
        guint middle = low + (high - low) / 2;
        if (g_array_index(blob->places, Place, middle).offset < (int64_t)(pc - blob->code))
            low = middle + 1;
        else
            high = middle;
    }
    return low < blob->places->len ? &g_array_index(blob->places, Place, low) : NULL;
}

bool blob_has_place_after(const Blob *blob, uint64_t pc)
{
    return find_place(blob, pc);
}

bool blob_knows_place(const Blob *blob, uint64_t pc)
{
    const Place *place = find_place(blob, pc);
    return place && blob->code + place->offset == pc;
}

/* Each scope has its caller's, its method's number, and one more than its offset in the bytecode.
 */
static bool read_scopes(const Jvm *jvm, Methods *methods, uint64_t start, uint32_t scope,
                        GArray *frames)
{
    const JavaFields *at = jvm->at;
    uint64_t scopes = jvm_get(jvm, start, at->code_scopes)
                          ?: find_tables(jvm, start) + jvm_get(jvm, start, at->code_scopes_offset);
    uint64_t table = at->blob_mutable_data.size ? jvm_get(jvm, start, at->blob_mutable_data) +
                                                      jvm_get(jvm, start, at->blob_relocation_size)
                                                : start + jvm_get(jvm, start, at->code_metadata);
    for (int depth = 0; scope && depth < MAX_INLINED; depth++) {
        uint64_t stream = scopes + scope;
        scope = jvm_read_number(jvm, &stream);
        uint64_t slot = table + (jvm_read_number(jvm, &stream) - UINT64_C(1)) * sizeof slot;
        uint32_t after = jvm_read_number(jvm, &stream);
        const Method *method = methods_find(methods, jvm, excerpt_word(jvm->memory, slot));
        if (!method)
            return false;
        method_add_frame(method, after - !!after, scope, frames);
    }
    return !scope;
}

bool blob_add_frames(const Blob *blob, Methods *methods, const Jvm *jvm, uint64_t pc,
                     bool is_in_body, GArray *frames)
{
    const Place *place = is_in_body ? find_place(blob, pc) : NULL;
    void *key = GUINT_TO_POINTER(place ? place->scope : 0);
    GArray *known = g_hash_table_lookup(blob->scopes, key);
    if (!known) {
        g_autoptr(GArray) read = g_array_new(false, false, sizeof(LanguageFrame));
        const Method *own =
            place
                ? NULL
                : methods_find(methods, jvm, jvm_get(jvm, blob->range.start, jvm->at->code_method));
        if (own)
            method_add_frame(own, UINT64_MAX, false, read);
        else if (!place || !read_scopes(jvm, methods, blob->range.start, place->scope, read))
            return false;
        g_hash_table_insert(blob->scopes, key, known = g_steal_pointer(&read));
    }
    g_array_append_vals(frames, known->data, known->len);
    return true;
}
