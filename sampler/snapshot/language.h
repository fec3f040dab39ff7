/* What a language's runtime says of one thread: its own frames, and what it waits for. */
#pragma once

#include "profile/sample.h"
#include "symbolize/module.h"

/* Which frames the stack of a language's thread has. */
typedef enum {
    FRAMES_LANGUAGE, /* its own, in place of its interpreter's */
    FRAMES_NATIVE,
    FRAMES_ALL,
} FrameMode;

/* Its strings are interned. */
typedef struct {
    const char *function;
    const char *file;
    uint32_t line;   /* 0 if unknown */
    uint64_t anchor; /* an address in the native frame that runs it; or 0, see `evaluator` */
} LanguageFrame;

/* The native code that runs a language, and that its frames stand for. */
typedef struct {
    const char *language;
    const Module *module;
    /* If the module has a program's own code too: how the names of the runtime's begin. */
    const char *const *prefixes;
    /* Frames without an anchor are each run by one call of this function. */
    const char *evaluator;
} Interpreter;

typedef struct {
    Interpreter interpreter;
    GArray *frames; /* of LanguageFrame, innermost first; NULL if the thread has none */
    StackEnd end;
    bool is_foreign; /* if the evaluator is at work, the layout is not its version's */
} LanguageStack;

/* A futex wait that the runtime knows as one for an object of its own. */
typedef struct {
    Kind kind; /* KIND_NONE if it is no such wait */
    WaitClass wait_class;
    uint64_t object;  /* its address, or 0 if it has a name */
    const char *name; /* a constant */
    uint64_t owner;   /* where the runtime can look up the holder, or 0 if none is recorded */
} LanguageWait;
