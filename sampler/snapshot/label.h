/* What a process is called, from its command line: "cc1 huge.c", "postgres checkpointer".
 *
 * An argument can be a secret. So a label holds only the name of a file, or words of a role. */
#pragma once

#include <stdbool.h>

/* Whether the argument is the path of a regular file. */
typedef bool (*IsFileFunc)(const char *argument, const void *data);

/* Newly allocated; NULL if there is nothing to add to `command`, which is the kernel's name. */
char *label_make(const char *command, const char *const *arguments, IsFileFunc is_file,
                 const void *data);

/* The whole command line, with the program's folder left out. */
char *label_make_whole(const char *const *arguments);

/* False for a script's interpreter, and for a process that has renamed its main thread. */
bool label_is_program(const char *command, const char *const *arguments);
