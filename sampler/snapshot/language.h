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
    uint32_t line; /* 0 if unknown */
    bool is_inlined;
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
    bool generates_code; /* which is then its own too */
} Interpreter;

/* Where the native walk goes on, beyond generated code. */
typedef struct {
    uint64_t pc;
    uint64_t sp;
    uint64_t fp;
} Bridge;

typedef struct {
    Interpreter interpreter;
    GArray *frames;      /* of LanguageFrame, innermost first; NULL if the thread has none */
    GArray *bridges;     /* of Bridge, innermost first; or NULL */
    uint64_t guessed_sp; /* if set, the native walk must meet generated code there */
    GBytes *callers; /* a task's return addresses, or those beyond a switch of stacks; or NULL */
    StackEnd end;
    bool carries_tasks; /* which cannot be seen while they are off it */
    bool is_unfinished;
    uint64_t held[5]; /* the runtime's own, until it is finished */
    bool is_foreign;  /* if the evaluator is at work, the layout is not its version's */
} LanguageStack;

/* A futex wait that the runtime knows as one for an object of its own. */
typedef struct {
    Kind kind; /* KIND_NONE if it is no such wait */
    WaitClass wait_class;
    uint64_t object;   /* its address, or 0 if it has a name */
    const char *name;  /* a constant, or interned */
    uint64_t owner;    /* where the runtime can look up the holder, or 0 if none is recorded */
    bool is_endless;   /* whatever timeout the call has */
    bool is_timed;     /* though the call has none */
    bool is_unsettled; /* a later reading would know more */
} LanguageWait;
