/* What the writer and the reader of recordings share: how catalog entries become records.
 * docs/recordings.md defines the format. */
#pragma once

#include "profile/catalog.h"

#define RECORDING_FORMAT "stackpause"
enum {
    RECORDING_VERSION = 1
};

/* About three years. Sums of a few such times cannot overflow. */
#define RECORDING_MAX_NS (100000000 * NS_PER_SECOND)

typedef enum {
    FIELD_TEXT,
    FIELD_KIND,
    FIELD_LETTER,
    FIELD_BOOL,
    FIELD_REAL,
    FIELD_INTEGER, /* of any size; as a signed number if it has 8 bytes or `least` is negative */
    FIELD_NAME,    /* a byte that stands for one of `names` */
    FIELD_ID,      /* of an entry in `table` */
} FieldType;

/* One that is zero or NULL is left out of its record. */
typedef struct {
    const char *name;
    size_t offset;
    size_t size;
    int64_t least;
    int64_t most;
    const char *const *names;
    FieldType type;
    CatalogTable table;
    bool required;
} Field;

typedef struct {
    const char *name;
    CatalogTable table;
    const Field *fields; /* ends in one with no name */
} RecordType;

/* Each refers only to itself and to those before it. */
extern const RecordType recording_types[TABLE_COUNT];
