/* Adds the entries that a recording defines to a catalog, which may hold other runs' already. */
#pragma once

#include "profile/error.h"
#include "profile/recording/fields.h"
#include "profile/recording/sequel.h"

#include <jansson.h>

#define DAMAGED(error, ...) FAIL(error, ERROR_FAILED, __VA_ARGS__)

typedef struct {
    Catalog *catalog;
    Sequel *sequel;
    GArray *ids[TABLE_COUNT]; /* the catalog's, by the file's */
    GHashTable *depths;       /* by the catalog's stack id */
} Definitions;

void definitions_init(Definitions *definitions, Catalog *catalog, Sequel *sequel);
void definitions_clear(Definitions *definitions);

bool definitions_add(Definitions *definitions, const RecordType *type, const json_t *record,
                     GError **error);

/* In these an absent or null `value` is 0, and `name` is for the message. */

/* The catalog's id for the file's. */
bool definitions_find(const Definitions *definitions, const json_t *value, const char *name,
                      CatalogTable table, bool required, uint32_t *id, GError **error);
bool field_read_integer(const json_t *value, const char *name, int64_t least, int64_t most,
                        int64_t *number, GError **error);
bool field_read_name(const json_t *value, const char *name, const char *const *names, int64_t last,
                     uint8_t *index, GError **error);
