/* Downloads debug files through libdebuginfod, which is loaded only when asked for: with its
 * dependencies it takes longer to load than a short run lasts. */
#pragma once

#include <glib.h>

typedef struct Debuginfod Debuginfod;

Debuginfod *debuginfod_new(GError **error);
void debuginfod_free(Debuginfod *debuginfod);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Debuginfod, debuginfod_free)

/* The file's path in the client's cache, which the caller frees; or NULL. */
char *debuginfod_download(Debuginfod *debuginfod, const char *build_id);
