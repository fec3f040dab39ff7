#include "sampler/snapshot/snapshot.h"

#include <string.h>

FaultedMapping *faulted_mapping_new(void)
{
    return g_atomic_rc_box_new0(FaultedMapping);
}

static void faulted_mapping_clear(void *mapping)
{
    g_free(((FaultedMapping *)mapping)->name);
}

void faulted_mapping_unref(FaultedMapping *mapping)
{
    g_atomic_rc_box_release_full(mapping, faulted_mapping_clear);
}

Snapshot *snapshot_new(Task task, Mappings *mappings, StackHints *hints, char state)
{
    Snapshot *snapshot = g_new0(Snapshot, 1);
    snapshot->task = task;
    snapshot->mappings = mappings_ref(mappings);
    snapshot->hints = g_atomic_rc_box_acquire(hints);
    snapshot->is_32_bit = mappings && mappings->is_32_bit;
    snapshot->state = state;
    snapshot->absence = STACK_UNREADABLE;
    return snapshot;
}

void snapshot_free(Snapshot *snapshot)
{
    snapshot_drop_stack(snapshot, STACK_UNREADABLE);
    mappings_unref(snapshot->mappings);
    g_atomic_rc_box_release(snapshot->hints);
    for (guint i = 0; snapshot->sockets && i < snapshot->descriptors->len; i++)
        g_free(snapshot->sockets[i].name);
    g_free(snapshot->sockets);
    g_clear_pointer(&snapshot->descriptors, g_array_unref);
    g_free(snapshot->wchan);
    g_free(snapshot->path);
    g_free(snapshot->path_base);
    g_free(snapshot->script);
    g_clear_pointer(&snapshot->faulted, faulted_mapping_unref);
    g_free(snapshot);
}

void snapshot_drop_stack(Snapshot *snapshot, StackEnd absence)
{
    for (int i = 0; i < SNAPSHOT_COPIES; i++) {
        g_free(snapshot->copies[i].bytes);
        snapshot->copies[i] = (StackCopy){0};
    }
    g_clear_pointer(&snapshot->walked, g_array_unref);
    g_clear_pointer(&snapshot->language.frames, g_array_unref);
    g_clear_pointer(&snapshot->language.callers, g_bytes_unref);
    g_clear_pointer(&snapshot->language.bridges, g_array_unref);
    snapshot->language = (LanguageStack){0};
    snapshot->absence = absence;
}

bool snapshot_read_word(const Snapshot *snapshot, uint64_t address, uint64_t *word)
{
    size_t size = snapshot_word_size(snapshot);
    for (int i = 0; i < SNAPSHOT_COPIES; i++) {
        const StackCopy *copy = &snapshot->copies[i];
        if (copy->size >= size && address - copy->start <= copy->size - size) {
            const uint8_t *bytes = copy->bytes + (address - copy->start);
            *word = 0;
            /* Constant sizes, so that neither is a call. */
            if (snapshot->is_32_bit)
                memcpy(word, bytes, sizeof(uint32_t));
            else
                memcpy(word, bytes, sizeof(uint64_t));
            return true;
        }
    }
    return false;
}

size_t snapshot_size(const Snapshot *snapshot)
{
    const GArray *frames = snapshot->language.frames;
    return sizeof *snapshot + snapshot->copies[0].size + snapshot->copies[1].size +
           (frames ? frames->len * sizeof(LanguageFrame) : 0);
}
