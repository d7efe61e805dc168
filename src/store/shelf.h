/* The blobs that users store, under keys of their choice. One thread at a time may call.
 *
 * The store holds each blob's record, and the file is named after its version, so a key is never part of a
 * path. A file is on disk before its record is, and never changes. */
#pragma once

#include "store/store.h"

typedef struct Shelf Shelf;

/* Borrows `store`. Removes from `dir` what a crash left behind. */
Shelf *shelf_open(const char *dir, Store *store, GError **error);
void shelf_free(Shelf *shelf);

/* NULL if there is none. The record lasts until its blob changes. */
const BlobRecord *shelf_find(const Shelf *shelf, const char *key);
char *shelf_path(const Shelf *shelf, const BlobRecord *blob);

/* The same for a shelf in `dir`. */
char *shelf_path_in(const char *dir, const BlobRecord *blob);

/* BlobRecord, each as shelf_find gives it, in an array for the caller to own. */
GPtrArray *shelf_list(const Shelf *shelf);

/* Adds or replaces a blob. `file` is on disk and stays as it is. The version is `now_ms`, or else the next
 * after the latest. */
bool shelf_put(Shelf *shelf, const char *key, const char *acl, const char *file, int64_t now_ms,
               GError **error);

bool shelf_set_acl(Shelf *shelf, const BlobRecord *blob, const char *acl, GError **error);
bool shelf_remove(Shelf *shelf, const BlobRecord *blob, GError **error);
