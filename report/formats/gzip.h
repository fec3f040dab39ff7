/* Compression, for pprof and for any file whose name ends in .gz. */
#pragma once

#include <glib.h>

/* In place. Results that are written one after another unpack as one file. */
void gzip_compress(GString *bytes);
