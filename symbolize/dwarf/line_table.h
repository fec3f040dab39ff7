/* One unit's DWARF line table, versions 2 to 5.
 *
 * libdw merges all sequences into one sorted list. A function that the linker discarded keeps
 * its rows, moved to address 0, and there they mix with those of real code. This reader keeps
 * sequences apart. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct LineTable LineTable;

/* Any section may be NULL. They must outlive the tables. */
typedef struct {
    GBytes *lines;        /* .debug_line */
    GBytes *line_strings; /* .debug_line_str */
    GBytes *strings;      /* .debug_str */
    uint64_t code_start;  /* a sequence that starts below this was discarded */
} LineSource;

/* `directory` is the unit's compilation directory, or NULL. A garbled table is empty or short. */
LineTable *line_table_new(const LineSource *source, uint64_t offset, const char *directory);
void line_table_free(LineTable *table);

bool line_table_find(LineTable *table, uint64_t address, uint64_t *file, unsigned *line);

/* The full path of a file, which lives as long as the table; or NULL. */
const char *line_table_path(LineTable *table, uint64_t file);
