/* The files that a master's records name, and where it keeps them. The caller owns each result. */
#pragma once

#include "nimbus/master.h"

/* Under storm.local.dir, and the two below it. */
#define MASTER_DIR "nimbus"
#define MASTER_TOPOLOGIES_DIR "blobs"
#define MASTER_SHELF_DIR "blobstore"

typedef struct {
    BlobRecord blob;   /* as it is served. A pending revision's keys are ID.REVISION-stormjar.jar and so on */
    char *file;        /* below MASTER_DIR. Its contents never change, whereas a key's do */
    char *topology_id; /* NULL for a user's blob */
} MasterFile;

/* MasterFile. A topology's present revision comes before its pending one. */
GPtrArray *master_files(Master *master);

/* The same for the master that would be opened on this store. */
GPtrArray *master_files_in(Store *store, GError **error);

/* Whether the key has the form of a topology's own. */
bool master_key_is_topologys(const char *key);
