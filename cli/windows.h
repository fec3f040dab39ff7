/* Prints the view for each window of --every, as it ends. */
#pragma once

#include "cli/outputs.h"
#include "profile/error.h"

typedef struct {
    Outputs *outputs;
    ReportOptions options;
    Profile *profile; /* of the open window */
    Weigher *weigher; /* for a recording: its windows then have the weights of the whole */
    int64_t length_ns;
    int64_t end_ns;
    bool any_printed;
} Windows;

Windows *windows_new(Outputs *outputs, Catalog *catalog, const ReportOptions *options,
                     int64_t length_ns, bool is_live);
void windows_free(Windows *windows);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Windows, windows_free)

void windows_add_pause(Windows *windows, const Pause *pause);

/* Prints the open window early, if it has a pause. */
void windows_end(Windows *windows);

/* Prints what is left. False if any write failed. */
bool windows_finish(Windows *windows);
