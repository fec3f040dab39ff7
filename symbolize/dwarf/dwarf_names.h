/* Gives a function's DWARF entry its readable name. */
#pragma once

#include <elfutils/libdw.h>
#include <stdbool.h>

/* The entry that the attribute `name` refers to, which may be in dwz's shared file. */
bool dwarf_names_follow(Dwarf_Die *entry, unsigned name, Dwarf_Die *referenced);

/* The demangled linkage name, or else the plain name after its scopes. The caller frees it.
 * NULL if the entry has neither. */
char *dwarf_names_describe(Dwarf_Die *function);
