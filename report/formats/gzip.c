#include "report/formats/gzip.h"

#include <libdeflate.h>

void gzip_compress(GString *bytes)
{
    enum {
        USUAL_LEVEL = 6
    };
    struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(USUAL_LEVEL);
    if (!compressor)
        g_error("failed to allocate a compressor");
    size_t room = libdeflate_gzip_compress_bound(compressor, bytes->len);
    g_autofree char *packed = g_malloc(room);
    size_t size = libdeflate_gzip_compress(compressor, bytes->str, bytes->len, packed, room);
    g_string_append_len(g_string_truncate(bytes, 0), packed, (gssize)size);
    libdeflate_free_compressor(compressor);
}
