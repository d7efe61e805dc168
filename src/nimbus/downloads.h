/* Files on their way out to clients. A download keeps its file open, so it ends with the contents that it
 * began with. Any thread may call. */
#pragma once

#include "base/clock.h"

#include <glib.h>
#include <stdbool.h>

#define DOWNLOADS_MAX 256
#define DOWNLOADS_CHUNK_BYTES 65536

typedef struct Downloads Downloads;

/* A download is forgotten `lifetime` after its last use. */
Downloads *downloads_new(Nanos lifetime);
void downloads_free(Downloads *downloads);

/* Takes the descriptor, and returns the session. Beyond DOWNLOADS_MAX, the stalest is dropped. */
char *downloads_begin(Downloads *downloads, int file, Nanos now, int64_t *size);

/* The next chunk. An empty one ends the session. */
GByteArray *downloads_read(Downloads *downloads, const char *session, Nanos now, GError **error);

/* Drops the expired downloads, and returns when the next expires. */
Nanos downloads_expire(Downloads *downloads, Nanos now);
