/* Works out a frame's shape from its function's code, by following the stack pointer. */
#pragma once

#include "sampler/mappings.h"

typedef enum {
    LAYOUT_UNKNOWN,
    LAYOUT_FIXED,   /* the return address is at sp + depth */
    LAYOUT_DYNAMIC, /* it is at least that far up: alloca, or an aligned frame */
} LayoutKind;

typedef struct {
    LayoutKind kind;
    int64_t depth;
    bool sets_frame_pointer; /* the return address is at rbp + frame_pointer_depth */
    int64_t frame_pointer_depth;
    bool saves_bp; /* the caller's rbp is `saved_bp_depth` below the return address */
    int64_t saved_bp_depth;
    bool passes_calls; /* on the way to a return; one of them may never come back */
} FrameLayout;

/* Both give the frame as it is just before the instruction at `address`; for a return address,
 * as it is around the call. `function` may end where it starts, if its length is unknown. */
FrameLayout frame_layout_from_entry(const Module *module, Range function, uint64_t address,
                                    bool is_return_address);
FrameLayout frame_layout_from_return(const Module *module, uint64_t address);

/* Where a jump first leads out of `part`: for a function's cold part, into the function. */
uint64_t frame_layout_find_exit(const Module *module, Range part);

/* Whether `function` can only return: nothing in it jumps, or runs on, into another. */
bool frame_layout_is_closed(const Module *module, Range function);

/* Whether `function` ends, on some path, in a jump to `target`: a tail call. */
bool frame_layout_jumps_to(const Module *module, Range function, uint64_t target);
