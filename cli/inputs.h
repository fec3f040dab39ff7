/* The files that a run reads: it checks them, keeps outputs off them, and reads recordings. */
#pragma once

#include "cli/output.h"
#include "profile/recording/reader.h"

/* Refuses what is no file, or is named twice. Notes whose files they are. */
bool inputs_check(Settings *settings, bool may_repeat, GError **error);

/* Refuses an output that is a recording to be read, a rules file, or a file of the command's. */
bool inputs_protect(const Settings *settings, const Output *output, const char *option,
                    GError **error);

/* Puts the pieces of long runs in order of time, after any other recordings. True if all are
 * pieces. */
bool inputs_sort(GPtrArray *paths);

/* Turns the times of day in --from and --to into the options' range, for recordings in that order.
 */
bool inputs_place_moments(const Settings *settings, const char *first, const char *last,
                          ReportOptions *options, GError **error);

/* "-" is standard input. Warns of a recording that is cut short. */
bool inputs_read(const char *path, Catalog *catalog, const RecordingListener *listener,
                 GError **error);
