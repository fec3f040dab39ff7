/* Turns a linker's name into the one that people read. The caller frees the results. */
#pragma once

#include <stdbool.h>

bool symbol_is_mangled(const char *name);

/* Drops the version and clone suffixes, C++ return types and Rust hashes. */
char *symbol_demangle(const char *name);

/* For Go, where "main.init.0" and "main.part" are whole names. */
char *symbol_demangle_go(const char *name);
