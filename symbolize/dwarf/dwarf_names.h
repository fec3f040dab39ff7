/* Gives a function's DWARF entry its readable name. */
#pragma once

#include <elfutils/libdw.h>

/* The demangled linkage name, or else the plain name after its scopes. The caller frees it.
 * NULL if the entry has neither. */
char *dwarf_names_describe(Dwarf_Die *function);
