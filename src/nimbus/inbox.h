/* Jars on their way in. A client names an upload by the location that it was given, and can name no other
 * file. Any thread may call. */
#pragma once

#include "base/clock.h"

#include <glib.h>
#include <stdbool.h>

#define INBOX_MAX_JAR_BYTES ((size_t)1 << 30)
#define INBOX_MAX_UNFINISHED 256

typedef struct Inbox Inbox;

/* Empties `dir`. An upload is forgotten `lifetime` after its last use. */
Inbox *inbox_open(const char *dir, Nanos lifetime, GError **error);
void inbox_free(Inbox *inbox);

/* Returns the location, which is the file's path. Beyond INBOX_MAX_UNFINISHED, the stalest is dropped. */
char *inbox_begin(Inbox *inbox, Nanos now, GError **error);
bool inbox_append(Inbox *inbox, const char *location, const void *bytes, size_t size, Nanos now,
                  GError **error);

/* The file is on disk when this returns, and never changes again. */
bool inbox_finish(Inbox *inbox, const char *location, GError **error);
bool inbox_is_finished(Inbox *inbox, const char *location);

/* Removes the expired uploads, and returns when the next expires. */
Nanos inbox_expire(Inbox *inbox, Nanos now);
