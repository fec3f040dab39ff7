/* What has been learnt about each address that a walk has met, shared by all processes. */
#pragma once

#include "sampler/resolve/unwind/unwind_rule.h"
#include "symbolize/symbolizer.h"

typedef enum {
    ROLE_PLAIN,
    ROLE_SIGNAL_RETURN,
    ROLE_OUTERMOST,
    ROLE_GO_VDSO_CALL,  /* Go has left the goroutine's stack pointer in a register */
    ROLE_GO_SWITCH,     /* its caller is on another stack */
    ROLE_GO_INJECTED,   /* entered as if called, from any instruction */
    ROLE_FRAME_POINTER, /* hand-written code that keeps one, and obeys no other convention */
} Role;

typedef struct CodeReading CodeReading;

/* Of a program counter, as the innermost frame has it or as a return address. */
typedef struct AddressFacts {
    const Module *module;
    uint64_t pc;
    uint32_t is_return_address;

    uint64_t address; /* inside the frame's own instruction */
    Role role;
    Preceded preceded;
    uint64_t callee; /* of the direct call before it */
    UnwindRule rule;
    bool is_bare_stub; /* in a PLT that has no rules */
    const char *name;  /* of its function, or NULL */
    Range extent;      /* of that, by its unwind entry or its symbol; empty if unknown */

    struct AddressFacts *last_caller; /* the walk's: likely to be the next one too */
    CodeReading *reading;             /* infer_step's, once it has needed one */
    GArray *frames;                   /* the namer's: the ids of its frames, outermost first */
    GArray *inferred_frames;
    GArray *vague_frames;
    GPtrArray *twins;    /* lost_link's: the calls in its function that it cannot be told from */
    GArray *jumps;       /* call_sites's: into its function, */
    GHashTable *imports; /* and by module, the stubs for that */
} AddressFacts;

typedef struct AddressCache AddressCache;

AddressCache *address_cache_new(Symbolizer *symbolizer);
void address_cache_free(AddressCache *cache);

/* The facts live as long as the cache. */
AddressFacts *address_cache_get(AddressCache *cache, const Module *module, uint64_t pc,
                                bool is_return_address);
