/* Takes a result to every -o, each in its own format. */
#pragma once

#include "cli/output.h"

/* Of Output. */
typedef GArray Outputs;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Outputs, g_array_unref)

/* NULL if one cannot be written, is an input, or is named twice. */
Outputs *outputs_open(const Settings *settings, int usual_fd, GError **error);

/* A listing on standard error. */
Outputs *outputs_open_aside(void);

typedef enum {
    DELIVERY_FINAL,
    DELIVERY_SO_FAR, /* passes over streams that a second result would spoil */
    DELIVERY_WINDOW, /* follows the windows before it */
} Delivery;

/* These tell of failures, and are false after any. */

/* If no output takes it, the listing is printed on a standard stream instead. */
bool outputs_write_report(Outputs *outputs, Profile *profile, const ReportOptions *options,
                          Delivery delivery);

/* For a result that can be made again, and so needs no fallback. */
typedef void (*RenderFunc)(Page *page, const ReportOptions *options, void *data);
bool outputs_write(Outputs *outputs, RenderFunc render, void *data, const ReportOptions *options);

bool outputs_flush(Outputs *outputs, bool waits);

bool outputs_take_result_so_far(const Outputs *outputs);
bool outputs_have_terminal(const Outputs *outputs);

/* Whether every reader, such as head, has had enough. */
bool outputs_are_abandoned(const Outputs *outputs);
