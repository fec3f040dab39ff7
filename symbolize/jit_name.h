/* Reads the names that runtimes write in perf-PID.map. */
#pragma once

/* The function's name, the same for each of its compilations, and its source file if the entry
 * has one. Both are newly allocated. Names in an unknown form stay as they are. */
char *jit_name_parse(const char *entry, char **file);
