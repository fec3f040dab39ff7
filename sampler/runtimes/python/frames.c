#include "sampler/runtimes/python/frames.h"

#include "sampler/runtimes/python/lines.h"
#include "sampler/runtimes/python/threads.h"

enum {
    MAX_DEPTH = 4096,
    OWNED_BY_GENERATOR = 1,
    OWNED_BY_C = 3,  /* from 3.12 on: each call from C leaves such a frame on the native stack */
    POINTER_TAGS = 3 /* from 3.14 on */
};

/* All that can change in a frame. */
typedef struct {
    uint64_t address;
    uint64_t code;
    uint64_t instruction;
    uint64_t anchor;
    uint32_t copy;
    uint8_t owner;
} Record;

static uint8_t read_flag(const Heap *heap, uint64_t frame, uint16_t offset)
{
    uint8_t flag = 0;
    if (offset)
        excerpt_read(heap->memory, frame + offset, &flag, 1);
    return flag;
}

static Record read_record(const Heap *heap, uint64_t frame)
{
    const PythonOffsets *at = heap->at;
    return (Record){
        .address = frame,
        .code = heap_word(heap, frame + at->frame_code) & ~(uint64_t)POINTER_TAGS,
        .instruction = heap_word(heap, frame + at->frame_instruction),
        .copy = at->frame_copy ? excerpt_int(heap->memory, frame + at->frame_copy) : 0,
        .owner = read_flag(heap, frame, at->frame_owner),
    };
}

static void anchor_latest(GArray *records, uint64_t anchor)
{
    for (guint i = records->len; i-- > 0 && !g_array_index(records, Record, i).anchor;)
        g_array_index(records, Record, i).anchor = anchor;
}

/* A chain that seems endless may be a circle. */
static StackEnd end_long_chain(GArray *records)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < records->len; i++) {
        if (!g_hash_table_add(seen, GSIZE_TO_POINTER(g_array_index(records, Record, i).address))) {
            g_array_set_size(records, i);
            return STACK_BAD_FRAME;
        }
    }
    return STACK_TOO_DEEP;
}

static StackEnd read_records(const Heap *heap, uint64_t state, GArray *records)
{
    const PythonOffsets *at = heap->at;
    bool has_entries = heap->layout->minor == 11;
    uint64_t entry = has_entries ? heap_word(heap, state + at->thread_entry) : 0;
    uint64_t frame = state_read_frame(heap, state);
    for (unsigned steps = 0; frame; steps++) {
        if (records->len == MAX_DEPTH || steps == 2 * MAX_DEPTH) {
            anchor_latest(records, entry);
            return end_long_chain(records);
        }
        Record record = read_record(heap, frame);
        if (!excerpt_read(heap->memory, frame + at->frame_previous, &frame, sizeof frame))
            return STACK_BAD_FRAME;
        if (record.owner >= OWNED_BY_C && !has_entries) {
            anchor_latest(records, record.address);
            continue;
        }
        record.anchor = entry;
        g_array_append_val(records, record);
        if (!has_entries)
            continue;
        uint64_t outer = heap_word(heap, entry + at->entry_previous);
        if (frame == heap_word(heap, outer + at->entry_frame))
            entry = outer;
    }
    if (has_entries)
        return heap_word(heap, entry + at->entry_previous) ? STACK_BAD_FRAME : STACK_COMPLETE;
    bool is_loose = heap->layout->minor >= 12 && records->len &&
                    !g_array_index(records, Record, records->len - 1).anchor;
    return is_loose ? STACK_BAD_FRAME : STACK_COMPLETE;
}

/* In bytes. It is negative before the first instruction. */
static int64_t find_offset(const Heap *heap, const Record *record)
{
    const PythonOffsets *at = heap->at;
    if (!at->code_bytecode)
        return (int64_t)(int32_t)record->instruction * (heap->layout->minor == 9 ? 1 : 2);
    uint64_t bytecode = record->code + at->code_bytecode;
    if (record->copy) /* the array starts with its size */
        bytecode = heap_word(heap, heap_word(heap, record->code + at->code_copies) +
                                       (record->copy + UINT64_C(1)) * sizeof(uint64_t));
    return (int64_t)(record->instruction - bytecode);
}

static bool add_frame(const Heap *heap, const Code *code, const Record *record, GArray *frames)
{
    int64_t offset = find_offset(heap, record);
    if (offset < -(int64_t)sizeof(uint16_t))
        return false;
    /* As in a traceback: it is being set up, or is the interpreter's own. */
    if (offset < code->first_traceable && record->owner != OWNED_BY_GENERATOR)
        return true;
    LanguageFrame frame = {code->name, code->file, .anchor = record->anchor};
    if (!lines_find(code->lines, MAX(offset, 0), &frame.line))
        return false;
    g_array_append_val(frames, frame);
    return true;
}

StackEnd frames_read(const Heap *heap, Codes *codes, uint64_t state, uint64_t pause, GArray *frames)
{
    /* These come first, as a blocked thread may wake at any moment. */
    g_autoptr(GArray) records = g_array_sized_new(false, false, sizeof(Record), 64);
    StackEnd end = read_records(heap, state, records);
    for (guint i = 0; i < records->len; i++) {
        const Record *record = &g_array_index(records, Record, i);
        const Code *code = codes_find(codes, heap, record->code, pause);
        if (!code || !add_frame(heap, code, record, frames))
            return STACK_BAD_FRAME;
    }
    return end;
}
