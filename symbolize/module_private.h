/* What the rest of symbolize/ knows about a module. */
#pragma once

#include "symbolize/cursor.h"
#include "symbolize/module.h"

GBytes *module_image(const Module *module);
const char *module_root(const Module *module); /* NULL if it is our own */

/* The loaded bytes from `address` to the end of its segment. */
Cursor module_cursor(const Module *module, uint64_t address);

/* Whether an executable segment holds `address`. */
bool module_has_code_at(const Module *module, uint64_t address);

/* An entry of the dynamic section, or 0. */
uint64_t module_dynamic_value(const Module *module, uint64_t tag);
/* The same for an address, with the loader's relocation undone. */
uint64_t module_dynamic_address(const Module *module, uint64_t tag);
