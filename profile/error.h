/* The one GError domain. A message names the cause and the cure, on one line. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef enum {
    ERROR_FAILED,
    ERROR_USAGE,
    ERROR_NOT_EXECUTABLE,
    ERROR_NOT_FOUND,
} ErrorCode;

#define STACKPAUSE_ERROR (g_quark_from_static_string("stackpause"))

/* Sets `error`, and is false, for `return FAIL(…)`. */
#define FAIL(error, code, ...) (g_set_error(error, STACKPAUSE_ERROR, code, __VA_ARGS__), false)
