/* One ELF file as it is loaded: its bytes, segments and identity.
 *
 * Making a module reads headers only, holds no descriptor, and is cheap enough for the pause
 * thread. It never changes afterwards, so any thread may use it. Every address here is a virtual
 * address of the file, before the load bias. A garbled file gives NULL or failed lookups. */
#pragma once

#include "symbolize/cursor.h"
#include "symbolize/range.h"

typedef struct Module Module;

/* `path` is what the target calls the file, and `root` is where its "/" is reached from here,
 * such as "/proc/12/root". The caller keeps `fd`. NULL unless it is ELF for this processor. */
Module *module_new_from_file(int fd, const char *path, const char *root);

/* For the vdso, and for a deleted file that is rebuilt from the target's memory: `image` has the
 * loaded segments at their file offsets, and may lack section headers. `load_address` is where
 * offset 0 was mapped, since the loader may have relocated the dynamic section. */
Module *module_new_from_memory(GBytes *image, uint64_t load_address, const char *path,
                               const char *root);

void module_free(Module *module);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Module, module_free)

GBytes *module_image(const Module *module);
const char *module_root(const Module *module); /* NULL if it is our own */
const char *module_path(const Module *module);
const char *module_name(const Module *module);     /* the path's last part */
const char *module_build_id(const Module *module); /* lower-case hex, or NULL */
bool module_is_32_bit(const Module *module);
int module_word_size(const Module *module);
bool module_has_go_note(const Module *module);

/* Whether it has LeakSanitizer, or needs it; and whether it is a program that imports ptrace. */
bool module_checks_leaks(const Module *module);
bool module_calls_ptrace(const Module *module);

bool module_imports(const Module *module, const char *name);

/* The address of the byte at `offset`, in the first segment that has it and is executable or not.
 * A mapping's offset is rounded down to a page, so it may lie just before the segment. */
bool module_mapped_address(const Module *module, uint64_t offset, bool is_code, uint64_t *address);

/* The part of `range` that an executable segment fills from the file; or an empty range. */
Range module_code_within(const Module *module, Range range);

/* The loaded bytes from `address` to the end of its segment. */
Cursor module_cursor(const Module *module, uint64_t address);

/* Whether an executable segment holds `address`. */
bool module_has_code_at(const Module *module, uint64_t address);

/* An address in the dynamic section, with the loader's relocation undone; or 0. */
uint64_t module_dynamic_address(const Module *module, uint64_t tag);

/* One past the highest loaded address, zero-filled data included. */
uint64_t module_end(const Module *module);

/* The sorted table in .eh_frame_hdr. An entry has the offsets, from the header, of a function and
 * of its unwind rules. */
typedef struct {
    uint64_t header;
    uint64_t entries;
    uint32_t count; /* 0 if there is no such table */
} UnwindIndex;
enum {
    UNWIND_INDEX_ENTRY_SIZE = 8
};
UnwindIndex module_unwind_index(const Module *module);

/* The function, or the part of one, that this table has at `address`; or an empty range. */
Range module_find_unwind_entry(const Module *module, uint64_t address);

/* Read-only bytes that tell this file from another loaded at the same place: the build id, or
 * failing that some code. `size` is at most MODULE_FINGERPRINT_MAX. */
enum {
    MODULE_FINGERPRINT_MAX = 1024
};
const uint8_t *module_fingerprint(const Module *module, uint64_t *address, size_t *size);
