#include "sampler/unwind/search_table.h"

#include <dwarf.h>
#include <string.h>

/* Exported for libunwind-ptrace, but in no header. */
#define search_unwind_table UNW_OBJ(dwarf_search_unwind_table)
extern int search_unwind_table(unw_addr_space_t, unw_word_t, unw_dyn_info_t *, unw_proc_info_t *,
                               int, void *);

typedef struct {
    uint8_t version;
    uint8_t pointer_encoding;
    uint8_t count_encoding;
    uint8_t table_encoding;
    int32_t eh_frame;
    uint32_t count;
} Header;

enum {
    ENTRY_SIZE = 8
};

/* Every linker writes this one form, and libunwind reads no other. The bytes come through its
 * accessor: it may have blocked the SIGBUS that reading a truncated file would raise here. */
static bool read_header(const Module *module, uint64_t bias, unw_addr_space_t space, void *argument,
                        Header *header)
{
    size_t available;
    unw_word_t words[2];
    uint64_t address = module_unwind_table(module);
    if (!address || !module_bytes(module, address, &available) || available < sizeof words ||
        module_is_32_bit(module))
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++) {
        if (unw_get_accessors(space)->access_mem(space, bias + address + i * sizeof *words,
                                                 &words[i], false, argument) != 0)
            return false;
    }
    memcpy(header, words, sizeof *header);
    return header->version == 1 && (header->pointer_encoding & 0x7) == DW_EH_PE_udata4 &&
           header->count_encoding == DW_EH_PE_udata4 &&
           header->table_encoding == (DW_EH_PE_datarel | DW_EH_PE_sdata4) && header->count &&
           header->count <= (available - sizeof *header) / ENTRY_SIZE;
}

int search_table_find(const Module *module, uint64_t bias, unw_addr_space_t space, unw_word_t ip,
                      unw_proc_info_t *info, int need_unwind_info, void *argument)
{
    Header header;
    if (!module || !read_header(module, bias, space, argument, &header))
        return -UNW_EBADFRAME;
    uint64_t address = bias + module_unwind_table(module);
    unw_dyn_info_t table = {
        .start_ip = ip,
        .end_ip = ip + 1,
        .format = UNW_INFO_FORMAT_REMOTE_TABLE,
        .u.rti = {.segbase = address,
                  .table_data = address + sizeof header,
                  .table_len = header.count * (ENTRY_SIZE / sizeof(unw_word_t))},
    };
    int result = search_unwind_table(space, ip, &table, info, need_unwind_info, argument);
    return result == -UNW_ENOINFO ? -UNW_EBADFRAME : result;
}
