/* What has been learnt about each address that a walk has met, shared by all processes. */
#pragma once

#include "sampler/arch/x86_64/code.h"
#include "sampler/unwind/frame_layout.h"
#include "sampler/unwind/table_step.h"
#include "symbolize/symbolizer.h"

typedef enum {
    ROLE_PLAIN,
    ROLE_SIGNAL_RETURN,
    ROLE_OUTERMOST,
    ROLE_GO_VDSO_CALL,  /* Go has left the goroutine's stack pointer in r12 */
    ROLE_GO_SWITCH,     /* its caller is on another stack */
    ROLE_GO_INJECTED,   /* entered as if called, from any instruction */
    ROLE_FRAME_POINTER, /* hand-written code that keeps rbp, and obeys no other convention */
} Role;

/* A program counter, as the innermost frame has it or as a return address. */
typedef struct Place {
    const Module *module;
    uint64_t pc;
    uint32_t is_return_address;

    uint64_t address; /* inside the frame's own instruction */
    Role role;
    Preceded preceded;
    uint64_t callee; /* of the direct call before it */

    struct Place *last_caller; /* likely to be the next one too */
    bool has_met_table;
    bool table_failed;
    Shortcut shortcut;
    bool has_rules;
    Dwarf_Frame *rules;
    bool has_layouts;
    Range function; /* empty if unknown */
    FrameLayout from_entry;
    FrameLayout from_return;
    bool has_closed_callee;
    Range closed_callee; /* `callee`, unless it may pass control on to another function */
    unsigned searches;   /* for its entry, among the calls on a stack; they are costly */

    GArray *frames; /* the namer's: the ids of its frames, outermost first */
    GArray *inferred_frames;
} Place;

typedef struct {
    Symbolizer *symbolizer;
    TableStepper *tables;
    GHashTable *known;
} Places;

Places *places_new(Symbolizer *symbolizer);
void places_free(Places *places);

Place *places_get(Places *places, const Module *module, uint64_t pc, bool is_return_address);

/* These are worked out when first asked for. */
Dwarf_Frame *place_rules(Places *places, Place *place);
void place_read_layouts(Places *places, Place *place);

/* False if `caller` is a call that cannot have led to `place`. */
bool place_may_call(Places *places, Place *caller, const Place *place);

/* By its unwind entry or its symbol. */
bool places_find_function(Places *places, const Module *module, uint64_t address, Range *function);
