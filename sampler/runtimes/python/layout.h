/* Where each version of CPython keeps what is read of it. */
#pragma once

#include "symbolize/module.h"

/* In bytes, from the start of the structure that the first word names. What a version lacks is 0,
 * as are a few first fields. scripts/python-layout has CPython's name for each. */
typedef struct {
    uint16_t runtime_interpreters;
    uint16_t runtime_gil; /* the record itself */
    uint16_t interpreter_next;
    uint16_t interpreter_threads;
    uint16_t interpreter_gil; /* a pointer to it */
    uint16_t gil_holder;      /* whether it is locked follows */
    uint16_t gil_size;

    uint16_t thread_next;
    uint16_t thread_interpreter;
    uint16_t thread_frame;
    uint16_t thread_entry;  /* the record of the latest call from C, which has the frame */
    uint16_t thread_record; /* libc's */
    uint16_t thread_tid;
    uint16_t thread_sentinel;   /* a weak reference to the lock that join() waits on */
    uint16_t thread_attachment; /* what it waits on while the world is stopped */
    uint16_t entry_frame;
    uint16_t entry_previous;

    uint16_t frame_previous;
    uint16_t frame_code;
    uint16_t frame_instruction;
    uint16_t frame_owner;
    uint16_t frame_is_entry;
    uint16_t frame_copy; /* which of the threads' copies of the bytecode it runs */

    uint16_t code_name;
    uint16_t code_file;
    uint16_t code_first_line;
    uint16_t code_lines;
    uint16_t code_version;
    uint16_t code_first_traceable;
    uint16_t code_bytecode;
    uint16_t code_copies;

    uint16_t object_size;     /* of the header, which ends in the type */
    uint16_t text_kind_shift; /* in bits */
    uint16_t text_ascii;
    uint16_t text_compact;
} PythonOffsets;

typedef struct {
    unsigned minor;
    bool is_free_threaded;
    PythonOffsets offsets;
    PythonOffsets stated_at; /* where the runtime's own table has each, or 0 */
} PythonLayout;

/* False, with a name for g_free() in `unknown`, if the module is of no known version. */
bool python_layout_find(const Module *module, PythonLayout *layout, char **unknown);
