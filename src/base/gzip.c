#include "base/gzip.h"

#define ZLIB_CONST
#include <zlib.h>

#define GZIP_WINDOW (MAX_WBITS + 16)
#define MEMORY_LEVEL 8

GBytes *gzip_pack(const void *data, size_t size)
{
    z_stream stream = {.next_in = data, .avail_in = (uInt)size};
    if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW, MEMORY_LEVEL, Z_DEFAULT_STRATEGY) !=
        Z_OK)
        g_error("out of memory");
    stream.avail_out = (uInt)deflateBound(&stream, size);
    Bytef *packed = g_malloc(stream.avail_out);
    stream.next_out = packed;
    int outcome = deflate(&stream, Z_FINISH);
    g_assert(outcome == Z_STREAM_END);
    deflateEnd(&stream);
    return g_bytes_new_take(packed, stream.total_out);
}

GBytes *gzip_unpack(const void *data, size_t size, size_t max_size)
{
    z_stream stream = {.next_in = data, .avail_in = (uInt)size};
    if (inflateInit2(&stream, GZIP_WINDOW) != Z_OK)
        g_error("out of memory");
    g_autoptr(GByteArray) plain = g_byte_array_new();
    int outcome = Z_OK;
    while (outcome == Z_OK && plain->len <= max_size) {
        Bytef chunk[16384];
        stream.next_out = chunk;
        stream.avail_out = sizeof chunk;
        outcome = inflate(&stream, Z_NO_FLUSH);
        g_byte_array_append(plain, chunk, (guint)sizeof chunk - stream.avail_out);
    }
    inflateEnd(&stream);
    return outcome == Z_STREAM_END && plain->len <= max_size
               ? g_byte_array_free_to_bytes(g_steal_pointer(&plain))
               : NULL;
}
