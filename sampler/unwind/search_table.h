/* Hands libunwind a module's .eh_frame_hdr. Its own search for one fails, without a word, on
 * files linked by lld, on deleted files and in the vdso. */
#pragma once

#include "symbolize/module.h"

#include <libunwind.h>

/* As the find_proc_info accessor, for a module whose addresses are `bias` higher in `space`.
 * Never -UNW_ENOINFO, upon which libunwind would guess. */
int search_table_find(const Module *module, uint64_t bias, unw_addr_space_t space, unw_word_t ip,
                      unw_proc_info_t *info, int need_unwind_info, void *argument);
