/* Jars or blobs on their way in. A client names an upload by the location that it was given, and can name no
 * other file. Any thread may call. */
#pragma once

#include "base/clock.h"

#include <glib.h>
#include <stdbool.h>

#define INBOX_MAX_JAR_BYTES ((size_t)1 << 30)
#define INBOX_MAX_BLOB_BYTES ((size_t)4 << 30)
#define INBOX_MAX_UNFINISHED 256

typedef struct Inbox Inbox;

typedef struct {
    const char *noun; /* for what is uploaded; it must outlast the inbox */
    size_t max_bytes;
    Nanos lifetime; /* an upload is forgotten this long after its last use */
} InboxRules;

/* Empties `dir`. */
Inbox *inbox_open(const char *dir, const InboxRules *rules, GError **error);
void inbox_free(Inbox *inbox);

/* Returns the location, which is the file's path. Beyond INBOX_MAX_UNFINISHED, the stalest is dropped.
 * `note` is kept with the upload, and may be NULL. */
char *inbox_begin(Inbox *inbox, const char *note, Nanos now, GError **error);
bool inbox_append(Inbox *inbox, const char *location, const void *bytes, size_t size, Nanos now,
                  GError **error);

/* The file is on disk when this returns, and never changes again. */
bool inbox_finish(Inbox *inbox, const char *location, GError **error);
bool inbox_is_finished(Inbox *inbox, const char *location);

/* A copy of the note; NULL if there is none, or no such upload. */
char *inbox_note(Inbox *inbox, const char *location);

/* Does nothing if there is no such upload. */
void inbox_discard(Inbox *inbox, const char *location);

/* Removes the expired uploads, and returns when the next expires. */
Nanos inbox_expire(Inbox *inbox, Nanos now);
