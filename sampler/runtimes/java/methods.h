/* The names and lines of a JVM's methods.
 *
 * A class is unloaded, and another takes its memory. So what is kept is checked in each pause. */
#pragma once

#include "sampler/runtimes/java/layout.h"

typedef struct {
    const char *function; /* these two are interned; the file may be NULL */
    const char *file;
    Range bytecode; /* empty for a native method */
    bool is_glue;   /* made by the JVM for a lambda or a method handle */
    GArray *lines;
    uint64_t checked_at;
} Method;

typedef GHashTable Methods;

Methods *methods_new(void);

/* NULL if there is no method. It lasts until the next call. */
const Method *methods_find(Methods *methods, const Jvm *jvm, uint64_t address);

/* Appends the LanguageFrame for that offset in its bytecode, with no line if the offset is outside
 * that. Glue has none, as in Java's own stack traces. */
void method_add_frame(const Method *method, uint64_t offset, bool is_inlined, GArray *frames);
