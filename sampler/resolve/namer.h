/* Turns a walk's addresses into a catalog's stack, and knows which rules its frames match. */
#pragma once

#include "profile/catalog.h"
#include "profile/notice.h"
#include "sampler/resolve/unwind/walk.h"
#include "sampler/resolve/waits/rules.h"
#include "symbolize/jit_map.h"

typedef struct Namer Namer;

Namer *namer_new(Catalog *catalog, Symbolizer *symbolizer, const Rules *rules,
                 NoticeFunc on_notice);
void namer_free(Namer *namer);

/* `walk` holds WalkFrame. `jit` names the process's generated code. */
uint32_t namer_add_stack(Namer *namer, const GArray *walk, JitMap *jit);

/* A frame that a stack leaves out, but that a rule about waits matches. */
typedef struct HiddenFrame {
    const struct HiddenFrame *outer;
    uint32_t frame;
    uint32_t callers; /* the stack that it lies on top of */
} HiddenFrame;

typedef struct {
    uint32_t stack;
    StackEnd end;
    const HiddenFrame *hidden; /* the innermost, or NULL. Equal lists have one address. */
    bool has_generated_code;
} NamedStack;

/* Each puts a frame on top of `named`. */
void namer_push_native(Namer *namer, NamedStack *named, const GArray *walk, guint index,
                       JitMap *jit);
void namer_hide_native(Namer *namer, NamedStack *named, const GArray *walk, guint index);
void namer_push_language(Namer *namer, NamedStack *named, const char *language,
                         const LanguageFrame *frame);

/* One frame, for a thread that never leaves the kernel. */
uint32_t namer_add_kernel_stack(Namer *namer, const char *role);

/* Adds a frame that is already named, and marks it if rules skip it. */
uint32_t namer_add_frame(Namer *namer, Frame *frame, bool is_signal_return);

typedef struct {
    GPtrArray *matches;    /* of Rule: those that give a class, or say idle */
    bool skipped;          /* libc, or a thin wrapper */
    bool runtime;          /* an interpreter or virtual machine */
    bool is_signal_return; /* what lies beyond it was interrupted, and is not what waits */
} FrameRules;

const FrameRules *namer_frame_rules(const Namer *namer, uint32_t frame);

/* The variable at `address`, as "name" or "name+0x8"; or else the address. */
char *namer_name_address(Namer *namer, const Mappings *mappings, uint64_t address, bool start_only);

/* Whether the frame is vague, and of the program's own code. */
bool namer_lacks_own_line(Namer *namer, const WalkFrame *walked);
