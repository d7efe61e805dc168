/* Files on their way out to clients. A download keeps its file open, so it ends with the contents that it
 * began with. Any thread may call. */
#pragma once

#include "base/clock.h"

#include <glib.h>
#include <stdbool.h>

#define OUTBOX_MAX_DOWNLOADS 256
#define OUTBOX_CHUNK_BYTES 65536

typedef struct Outbox Outbox;

/* A download is forgotten `lifetime` after its last use. */
Outbox *outbox_new(Nanos lifetime);
void outbox_free(Outbox *outbox);

/* Returns the session. Beyond OUTBOX_MAX_DOWNLOADS, the stalest is dropped. */
char *outbox_begin(Outbox *outbox, const char *path, Nanos now, int64_t *size, GError **error);

/* The next chunk. An empty one ends the session. */
GByteArray *outbox_read(Outbox *outbox, const char *session, Nanos now, GError **error);

/* Drops the expired downloads, and returns when the next expires. */
Nanos outbox_expire(Outbox *outbox, Nanos now);
