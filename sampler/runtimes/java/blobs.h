/* The pieces of a JVM's generated code, and the calls that are inlined in a compiled method.
 *
 * Code is freed, and other code takes its place. So an address is looked up anew each time. */
#pragma once

#include "sampler/runtimes/java/methods.h"

typedef enum {
    BLOB_STUB,
    BLOB_DISPATCH, /* picks a call's target, and leaves the stack as it is */
    BLOB_INTERPRETER,
    BLOB_METHOD,
    BLOB_NATIVE_CALL, /* wraps a native method */
} BlobKind;

typedef struct {
    BlobKind kind;
    Range range;
    uint64_t code;
    uint64_t entry;       /* of a method: its prologue's start */
    uint64_t body;        /* and end */
    uint64_t frame_size;  /* in bytes, with the return address; 0 if it is not fixed */
    uint64_t original_pc; /* where in its frame the return address goes when it is deoptimised */

    uint64_t identity[2];
    GArray *places;
    GHashTable *scopes;
} Blob;

typedef struct Blobs Blobs;

Blobs *blobs_new(void);
void blobs_free(Blobs *blobs);

bool blobs_contain(Blobs *blobs, const Jvm *jvm, uint64_t address);

/* NULL outside all of them. It lasts until the next call. */
const Blob *blobs_find(Blobs *blobs, const Jvm *jvm, uint64_t address);

/* Whether the compiler has recorded that very address, as it does after each call of Java. */
bool blob_knows_place(const Blob *blob, uint64_t pc);

bool blob_has_place_after(const Blob *blob, uint64_t pc);

/* Appends each LanguageFrame, innermost first, for the next recorded place from `pc` on. Outside
 * the method's body, that is the method alone. */
bool blob_add_frames(const Blob *blob, Methods *methods, const Jvm *jvm, uint64_t pc,
                     bool is_in_body, GArray *frames);
