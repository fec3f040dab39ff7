/* The parts of a process's memory that one reading follows pointers through.
 *
 * The next reading of a thread mostly needs what its last one did, so that is fetched in one call,
 * and the rest on demand. It belongs to one reading, which may be abandoned: see guard.h. */
#pragma once

#include "sampler/snapshot/snapshot.h"

/* As memory_read_ranges(). */
typedef struct {
    size_t (*read)(const void *data, const MemoryRange *ranges, size_t count, void *buffer);
    const void *data;
} RangeReader;

typedef struct Excerpt Excerpt;

/* `expected`, from excerpt_list_used(), may be NULL. */
Excerpt *excerpt_new(RangeReader reader, const GArray *expected);
void excerpt_free(Excerpt *excerpt);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Excerpt, excerpt_free)

/* A failure leaves zeros. */
bool excerpt_read(Excerpt *excerpt, uint64_t address, void *buffer, size_t size);

/* As much of a C string as fits; empty if it cannot be read. */
void excerpt_read_string(Excerpt *excerpt, uint64_t address, char *text, size_t size);

/* Fetches in few calls what is about to be read piece by piece. */
void excerpt_expect(Excerpt *excerpt, uint64_t address, size_t size);

/* The next read there goes to the process again. */
void excerpt_forget(Excerpt *excerpt, uint64_t address);

/* For what is read in bulk, and once. */
size_t excerpt_read_past(const Excerpt *excerpt, const MemoryRange *ranges, size_t count,
                         void *buffer);

GArray *excerpt_list_used(const Excerpt *excerpt);

/* These two give 0 for memory that cannot be read. */
static inline uint64_t excerpt_word(Excerpt *excerpt, uint64_t address)
{
    uint64_t word;
    excerpt_read(excerpt, address, &word, sizeof word);
    return word;
}

static inline int32_t excerpt_int(Excerpt *excerpt, uint64_t address)
{
    int32_t number;
    excerpt_read(excerpt, address, &number, sizeof number);
    return number;
}
