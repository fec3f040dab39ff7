#include "sampler/runtimes/java/layout.h"

#include "sampler/runtimes/runtime.h"

enum {
    OLDEST_VERSION = 11,
    NEWEST_VERSION = 25,
    MAX_ENTRIES = 4096,
    MAX_NAME = 96,
    MAX_SYMBOL = 1024
};

/* Fields move between classes. Those with a ? are absent from some versions. */
#define FIELD(member, names)                                                                       \
    {                                                                                              \
        offsetof(JavaFields, member), names                                                        \
    }
static const struct {
    size_t offset;
    const char *names;
} wanted[] = {
    FIELD(major_version, "Abstract_VM_Version::_vm_major_version"),
    FIELD(flags, "JVMFlag::flags"),
    FIELD(flag_count, "JVMFlag::numFlags"),
    FIELD(flag_name, "JVMFlag::_name"),
    FIELD(flag_address, "JVMFlag::_addr"),
    FIELD(thread_list, "? ThreadsSMRSupport::_java_thread_list"),
    FIELD(list_length, "? ThreadsList::_length"),
    FIELD(list_threads, "? ThreadsList::_threads"),
    FIELD(first_thread, "? Threads::_thread_list"),
    FIELD(next_thread, "? JavaThread::_next"),
    FIELD(thread_state, "JavaThread::_thread_state"),
    FIELD(thread_anchor, "JavaThread::_anchor"),
    FIELD(thread_os, "JavaThread::_osthread Thread::_osthread"),
    FIELD(thread_object, "JavaThread::_threadObj"),
    FIELD(thread_stack_base, "JavaThread::_stack_base Thread::_stack_base"),
    FIELD(thread_stack_size, "JavaThread::_stack_size Thread::_stack_size"),
    FIELD(thread_pending, "JavaThread::_current_pending_monitor Thread::_current_pending_monitor"),
    FIELD(thread_waiting, "JavaThread::_current_waiting_monitor Thread::_current_waiting_monitor"),
    FIELD(thread_owner_id, "? JavaThread::_monitor_owner_id"),
    FIELD(thread_lock_stack, "? JavaThread::_lock_stack"),
    FIELD(os_id, "OSThread::_thread_id"),
    FIELD(anchor_sp, "JavaFrameAnchor::_last_Java_sp"),
    FIELD(anchor_fp, "JavaFrameAnchor::_last_Java_fp"),
    FIELD(anchor_pc, "JavaFrameAnchor::_last_Java_pc"),
    FIELD(wrapper_anchor, "JavaCallWrapper::_anchor"),
    FIELD(lock_stack_top, "? LockStack::_top"),
    FIELD(lock_stack_base, "? LockStack::_base[0]"),
    FIELD(monitor_owner, "ObjectMonitor::_owner"),
    FIELD(monitor_object, "ObjectMonitor::_object"),
    FIELD(monitor_stack_locker, "? ObjectMonitor::_stack_locker"),
    FIELD(code_heaps, "CodeCache::_heaps"),
    FIELD(array_length, "GrowableArrayBase::_len GenericGrowableArray::_len"),
    FIELD(array_data, "GrowableArray<int>::_data"),
    FIELD(heap_memory, "CodeHeap::_memory"),
    FIELD(heap_map, "CodeHeap::_segmap"),
    FIELD(heap_shift, "CodeHeap::_log2_segment_size"),
    FIELD(space_low, "VirtualSpace::_low_boundary"),
    FIELD(space_high, "VirtualSpace::_high_boundary"),
    FIELD(block_used, "HeapBlock::Header::_used"),
    FIELD(call_stub_return, "StubRoutines::_call_stub_return_address"),
    FIELD(blob_name, "CodeBlob::_name"),
    FIELD(blob_size, "CodeBlob::_size"),
    FIELD(blob_frame_size, "CodeBlob::_frame_size"),
    FIELD(blob_frame_complete, "CodeBlob::_frame_complete_offset"),
    FIELD(blob_code, "? CodeBlob::_code_begin"),
    FIELD(blob_code_offset, "? CodeBlob::_code_offset"),
    FIELD(blob_mutable_data, "? CodeBlob::_mutable_data"),
    FIELD(blob_relocation_size, "? CodeBlob::_relocation_size"),
    FIELD(code_method, "nmethod::_method CompiledMethod::_method"),
    FIELD(code_id, "nmethod::_compile_id"),
    FIELD(code_entry, "? nmethod::_verified_entry_point"),
    FIELD(code_entry_offset, "? nmethod::_verified_entry_offset"),
    FIELD(code_original_pc, "nmethod::_orig_pc_offset"),
    FIELD(code_metadata, "? nmethod::_metadata_offset"),
    FIELD(code_places, "nmethod::_scopes_pcs_offset"),
    FIELD(code_places_end, "nmethod::_dependencies_offset nmethod::_scopes_data_offset"),
    FIELD(code_scopes, "? CompiledMethod::_scopes_data_begin"),
    FIELD(code_scopes_offset, "? nmethod::_scopes_data_offset"),
    FIELD(code_immutable_data, "? nmethod::_immutable_data"),
    FIELD(place_pc, "PcDesc::_pc_offset"),
    FIELD(place_scope, "PcDesc::_scope_decode_offset"),
    FIELD(method_constants, "Method::_constMethod"),
    FIELD(constants_pool, "ConstMethod::_constants"),
    FIELD(constants_name, "ConstMethod::_name_index"),
    FIELD(constants_code_size, "ConstMethod::_code_size"),
    FIELD(constants_flags, "ConstMethod::_flags ConstMethod::_flags._flags"),
    FIELD(constants_size, "ConstMethod::_constMethod_size"),
    FIELD(pool_holder, "ConstantPool::_pool_holder"),
    FIELD(pool_file, "? ConstantPool::_source_file_name_index"),
    FIELD(class_file, "? InstanceKlass::_source_file_name_index"),
    FIELD(class_name, "Klass::_name"),
    FIELD(class_super, "Klass::_super"),
    FIELD(class_pool, "InstanceKlass::_constants"),
    FIELD(class_fields, "? InstanceKlass::_fields"),
    FIELD(class_field_count, "? InstanceKlass::_java_fields_count"),
    FIELD(class_field_stream, "? InstanceKlass::_fieldinfo_stream"),
    FIELD(symbol_length, "Symbol::_length"),
    FIELD(symbol_body, "Symbol::_body"),
    FIELD(bytes_data, "Array<u1>::_data"),
    FIELD(shorts_data, "Array<u2>::_data"),
    FIELD(heap, "Universe::_collectedHeap"),
    FIELD(heap_collecting, "CollectedHeap::_is_gc_active CollectedHeap::_is_stw_gc_active"),
    FIELD(heap_collections, "CollectedHeap::_total_collections"),
    FIELD(oop_base, "CompressedOops::_base CompressedOops::_narrow_oop._base "
                    "Universe::_narrow_oop._base"),
    FIELD(oop_shift, "CompressedOops::_shift CompressedOops::_narrow_oop._shift "
                     "Universe::_narrow_oop._shift"),
    FIELD(class_base, "CompressedKlassPointers::_base CompressedKlassPointers::_narrow_klass._base "
                      "Universe::_narrow_klass._base"),
    FIELD(class_shift,
          "CompressedKlassPointers::_shift "
          "CompressedKlassPointers::_narrow_klass._shift Universe::_narrow_klass._shift"),
    FIELD(mirrored_class, "java_lang_Class::_klass_offset"),
    FIELD(z, "? ZGlobalsForVMStructs::_instance_p"),
    FIELD(old_z_bad, "? ZGlobalsForVMStructs::_ZAddressBadMask"),
    FIELD(x, "? XGlobalsForVMStructs::_instance_p"),
    FIELD(x_bad, "? XGlobalsForVMStructs::_XAddressBadMask"),
    FIELD(z_bad, "? ZGlobalsForVMStructs::_ZPointerLoadBadMask"),
};

/* One of the exported tables, whose own columns are exported too. */
typedef struct {
    const Mappings *mappings;
    Excerpt *memory;
    const char *prefix;
} Table;

static uint64_t read_export(const Table *table, const char *suffix)
{
    g_autofree char *name = g_strconcat("gHotSpotVM", table->prefix, suffix, NULL);
    return excerpt_word(table->memory, runtime_find_symbol(table->mappings, name));
}

/* Empty for a null pointer. */
static void read_name(Excerpt *memory, uint64_t pointer, char name[MAX_NAME])
{
    excerpt_read_string(memory, excerpt_word(memory, pointer), name, MAX_NAME);
}

static GHashTable *read_sizes(const Table *table)
{
    GHashTable *sizes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    uint64_t name_at = read_export(table, "EntryTypeNameOffset");
    uint64_t size_at = read_export(table, "EntrySizeOffset");
    uint64_t stride = read_export(table, "EntryArrayStride"), entry = read_export(table, "s");
    char name[MAX_NAME];
    for (int i = 0; i < MAX_ENTRIES; i++, entry += stride) {
        read_name(table->memory, entry + name_at, name);
        if (!*name)
            break;
        g_hash_table_insert(sizes, g_strdup(name),
                            GSIZE_TO_POINTER(excerpt_word(table->memory, entry + size_at)));
    }
    return sizes;
}

static size_t size_of(GHashTable *sizes, const char *type)
{
    static const char qualifier[] = "const ";
    type += g_str_has_prefix(type, qualifier) ? strlen(qualifier) : 0;
    return GPOINTER_TO_SIZE(g_hash_table_lookup(sizes, type));
}

static GHashTable *read_fields(const Table *table, GHashTable *sizes)
{
    GHashTable *fields = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    uint64_t class_at = read_export(table, "EntryTypeNameOffset");
    uint64_t name_at = read_export(table, "EntryFieldNameOffset");
    uint64_t type_at = read_export(table, "EntryTypeStringOffset");
    uint64_t static_at = read_export(table, "EntryIsStaticOffset");
    uint64_t offset_at = read_export(table, "EntryOffsetOffset");
    uint64_t address_at = read_export(table, "EntryAddressOffset");
    uint64_t stride = read_export(table, "EntryArrayStride"), entry = read_export(table, "s");
    char class[MAX_NAME], name[MAX_NAME], type[MAX_NAME];
    for (int i = 0; i < MAX_ENTRIES; i++, entry += stride) {
        read_name(table->memory, entry + class_at, class);
        if (!*class)
            break;
        read_name(table->memory, entry + name_at, name);
        read_name(table->memory, entry + type_at, type);
        size_t size = size_of(sizes, type);
        bool is_static = excerpt_int(table->memory, entry + static_at);
        Field field = {excerpt_word(table->memory, entry + (is_static ? address_at : offset_at)),
                       size && size < sizeof(uint64_t) ? size : sizeof(uint64_t),
                       g_str_equal(type, "OopHandle")};
        g_hash_table_insert(fields, g_strconcat(class, "::", name, NULL),
                            g_memdup2(&field, sizeof field));
    }
    return fields;
}

/* False if one is missing that every known version has. */
static bool choose_fields(GHashTable *all, JavaFields *fields)
{
    bool is_whole = true;
    for (size_t i = 0; i < G_N_ELEMENTS(wanted); i++) {
        g_auto(GStrv) names = g_strsplit(wanted[i].names, " ", -1);
        const Field *found = NULL;
        for (char **name = names; *name && !found; name++)
            found = g_hash_table_lookup(all, *name);
        if (found)
            *(Field *)(void *)((char *)fields + wanted[i].offset) = *found;
        is_whole &= found || wanted[i].names[0] == '?';
    }
    /* Java 23 and 24 keep a compiled method's classes in a third way. */
    return is_whole && (fields->blob_mutable_data.size || fields->code_scopes.size);
}

bool java_layout_read(const Mappings *mappings, Excerpt *memory, JavaLayout *layout, char **unknown)
{
    if (mappings->is_32_bit || !runtime_find_symbol(mappings, "gHotSpotVMStructs")) {
        *unknown = g_strdup(mappings->is_32_bit ? "a 32-bit JVM" : "a JVM other than HotSpot");
        return false;
    }
    g_autoptr(GHashTable) sizes = read_sizes(&(Table){mappings, memory, "Type"});
    g_autoptr(GHashTable) all = read_fields(&(Table){mappings, memory, "Struct"}, sizes);
    *layout = (JavaLayout){.block_size = size_of(sizes, "HeapBlock"),
                           .constants_size = size_of(sizes, "ConstMethod"),
                           .pool_size = size_of(sizes, "ConstantPool"),
                           .place_size = size_of(sizes, "PcDesc"),
                           .flag_size = size_of(sizes, "JVMFlag")};
    bool is_whole = choose_fields(all, &layout->fields) && layout->place_size;
    Jvm jvm = {layout, &layout->fields, .memory = memory};
    layout->version = jvm_get(&jvm, 0, jvm.at->major_version);
    /* Its constructors fill the tables in, and its heap is made after its options are settled. */
    if (!layout->version || (is_whole && !jvm_get(&jvm, 0, jvm.at->heap)))
        return false;
    if (!is_whole || layout->version < OLDEST_VERSION || layout->version > NEWEST_VERSION)
        *unknown = g_strdup_printf("Java %u", layout->version);
    return !*unknown;
}

uint64_t jvm_get(const Jvm *jvm, uint64_t base, Field field)
{
    uint64_t value = 0;
    excerpt_read(jvm->memory, base + field.at, &value, field.size);
    return value;
}

bool jvm_has_option(const Jvm *jvm, const char *name)
{
    uint64_t flag = jvm_get(jvm, 0, jvm->at->flags);
    uint64_t count = MIN(jvm_get(jvm, 0, jvm->at->flag_count), MAX_ENTRIES);
    char each[MAX_NAME];
    for (; count--; flag += jvm->layout->flag_size) {
        read_name(jvm->memory, flag + jvm->at->flag_name.at, each);
        if (g_str_equal(each, name))
            return jvm_get(jvm, jvm_get(jvm, flag, jvm->at->flag_address), (Field){.size = 1});
    }
    return false;
}

bool jvm_read_symbol(const Jvm *jvm, uint64_t symbol, GString *text)
{
    size_t before = text->len,
           length = MIN(jvm_get(jvm, symbol, jvm->at->symbol_length), MAX_SYMBOL);
    g_string_set_size(text, before + length);
    return length &&
           excerpt_read(jvm->memory, symbol + jvm->at->symbol_body.at, text->str + before,
                        length) &&
           strlen(text->str) == text->len;
}

bool jvm_read_pool_symbol(const Jvm *jvm, uint64_t pool, unsigned index, GString *text)
{
    uint64_t slot = pool + jvm->layout->pool_size + index * sizeof(uint64_t);
    return index && jvm_read_symbol(jvm, excerpt_word(jvm->memory, slot), text);
}

bool jvm_read_class_name(const Jvm *jvm, uint64_t class, GString *text)
{
    size_t before = text->len;
    if (!jvm_read_symbol(jvm, jvm_get(jvm, class, jvm->at->class_name), text))
        return false;
    const char *address = strstr(text->str + before, "+0x");
    if (address)
        g_string_truncate(text, address - text->str);
    g_strdelimit(text->str + before, "/", '.');
    return true;
}

/* Up to five bytes, of which a high one says that more follow. From Java 20 on, none is zero. */
uint32_t jvm_read_number(const Jvm *jvm, uint64_t *address)
{
    enum {
        HIGH_BYTE = 192,
        MAX_BYTES = 5,
        BITS = 6
    };
    uint32_t sum = 0, excluded = jvm->layout->version >= 20;
    for (unsigned i = 0, byte = HIGH_BYTE; i < MAX_BYTES && byte >= HIGH_BYTE; i++) {
        byte = jvm_get(jvm, (*address)++, (Field){.size = 1});
        sum += (byte - excluded) << (BITS * i);
    }
    return sum;
}
