/* The master's blob store: what users put there, and each topology's own three files, which can only be read.
 * Any thread may call.
 *
 * Errors are ERROR_NOT_FOUND for an unknown key, ERROR_EXISTS for a key that is taken or in use,
 * ERROR_INVALID for another refusal, and otherwise the disk's. */
#pragma once

#include "nimbus/downloads.h"
#include "nimbus/master.h"

#define BLOB_MAX_KEY_BYTES 250

/* ---- Uploading. The session is a location in this inbox, which takes the chunks. ---- */

Inbox *master_blob_inbox(Master *master);

/* Creates a blob with this `acl`, or updates one if it is NULL. Nothing shows until the upload is finished.
 */
char *master_begin_blob(Master *master, const char *key, const char *acl, GError **error);

/* The key, for the caller to free; NULL if there is no such session. */
char *master_blob_being_uploaded(Master *master, const char *session);
bool master_finish_blob(Master *master, const char *session, GError **error);

/* ---- Downloading. A pending revision's files can be read too, as master_files.h names them. ---- */

Downloads *master_downloads(Master *master);

/* Returns a descriptor, with the record for the caller to own; or -1. */
int master_open_blob(Master *master, const char *key, BlobRecord **record, GError **error);

/* Copies the blob to `path`, a new file. */
bool master_export_blob(Master *master, const char *key, const char *path, int64_t *version, GError **error);

/* ---- The rest. The caller owns each answer. ---- */

BlobRecord *master_find_blob(Master *master, const char *key, GError **error);

/* In byte order. */
GPtrArray *master_blob_keys(Master *master);

bool master_set_blob_acl(Master *master, const char *key, const char *acl, GError **error);
bool master_delete_blob(Master *master, const char *key, GError **error);
