/* Where a HotSpot JVM keeps what is read of it. It describes that itself, in gHotSpotVMStructs. */
#pragma once

#include "sampler/runtimes/excerpt.h"

typedef struct {
    uint64_t at;    /* an offset, or the address of a static field */
    unsigned size;  /* 0 if this version has no such field */
    bool is_handle; /* it points to where the reference is */
} Field;

/* Each has its names in layout.c. */
typedef struct {
    Field major_version, flags, flag_count, flag_name, flag_address;
    Field thread_list, list_length, list_threads, first_thread, next_thread;
    Field thread_state, thread_anchor, thread_os, thread_object, thread_stack_base,
        thread_stack_size, thread_pending, thread_waiting, thread_owner_id, thread_lock_stack;
    Field os_id, anchor_sp, anchor_fp, anchor_pc, wrapper_anchor, lock_stack_top, lock_stack_base;
    Field monitor_owner, monitor_object, monitor_stack_locker;
    Field code_heaps, array_length, array_data, heap_memory, heap_map, heap_shift, space_low,
        space_high, block_used, call_stub_return;
    Field blob_name, blob_size, blob_frame_size, blob_frame_complete, blob_code, blob_code_offset,
        blob_mutable_data, blob_relocation_size;
    Field code_method, code_id, code_entry, code_entry_offset, code_original_pc, code_metadata,
        code_places, code_places_end, code_scopes, code_scopes_offset, code_immutable_data;
    Field place_pc, place_scope;
    Field method_constants, constants_pool, constants_name, constants_code_size, constants_flags,
        constants_size;
    Field pool_holder, pool_file, class_file, class_name, class_super, class_pool, class_fields,
        class_field_count, class_field_stream, symbol_length, symbol_body, bytes_data, shorts_data;
    Field heap, heap_collecting, heap_collections, oop_base, oop_shift, class_base, class_shift,
        mirrored_class;
    Field z, z_bad, old_z_bad, x, x_bad; /* ZGC has two designs, and Java 21 has both */
} JavaFields;

typedef struct {
    JavaFields fields;
    unsigned version;
    size_t block_size, constants_size, pool_size, place_size, flag_size;
} JavaLayout;

/* One reading of one JVM. */
typedef struct {
    const JavaLayout *layout;
    const JavaFields *at; /* the layout's */
    Excerpt *memory;
    uint64_t pause;
} Jvm;

/* False with a name for g_free() in `unknown`; or without one, if it has yet to fill its tables. */
bool java_layout_read(const Mappings *mappings, Excerpt *memory, JavaLayout *layout,
                      char **unknown);

/* Without its sign. `base` is 0 for a static field. 0 if it is absent or cannot be read. */
uint64_t jvm_get(const Jvm *jvm, uint64_t base, Field field);

/* The value of a boolean -XX option; false if it has none of that name. */
bool jvm_has_option(const Jvm *jvm, const char *name);

/* Appends a Symbol's text. */
bool jvm_read_symbol(const Jvm *jvm, uint64_t symbol, GString *text);
bool jvm_read_pool_symbol(const Jvm *jvm, uint64_t pool, unsigned index, GString *text);

/* Appends a class's name, with dots, and without the address that a hidden one has. */
bool jvm_read_class_name(const Jvm *jvm, uint64_t class, GString *text);

/* The next number of a compressed stream. */
uint32_t jvm_read_number(const Jvm *jvm, uint64_t *address);
