/* What the files of the ZooKeeper store share. */
#pragma once

#include "store/zookeeper_records.h"

#define ZNODE_LEDGER "/bora/ledger" /* the count of submissions, the latest ids, and the draining nodes */
#define ZNODE_TOPOLOGIES "/bora/topologies" /* by id */
#define ZNODE_BLOB_RECORDS "/bora/blobs"    /* by key, percent-encoded */
#define ZNODE_PROFILES "/bora/profiles"     /* by topology name, likewise */

/* The znodes that a topology's record is spread over. */
typedef enum {
    PIECE_BASE,
    PIECE_ASSIGNMENT,
    PIECE_CREDENTIALS,
    PIECE_LOG_LEVELS,
    PIECE_WHEREABOUTS,
    PIECE_DOCUMENT,
    N_PIECES,
} Piece;

extern const char *const zookeeper_piece_dirs[N_PIECES];

/* A topology as ZooKeeper has it. Only the leader writes these znodes, so a change needs no read. */
typedef struct {
    TopologyRecord *record;
    bool has[N_PIECES];
    bool is_stray;
    int64_t created_zxid;
} Entry;

typedef struct {
    Store operations;
    Fence *fence;
    Zoo *zoo;
    json_object *ledger;
    GPtrArray *entries; /* oldest first */
    GPtrArray *strays;
} ZookeeperStore;

/* zookeeper_load.c. Makes the directories that are missing, and reads the ledger and the topologies. */
bool zookeeper_load(ZookeeperStore *self, GError **error);

/* zookeeper_errors.c: the store's operations of these names. */
GPtrArray *zookeeper_errors(Store *store, const char *id, GError **error);
bool zookeeper_add_error(Store *store, const char *id, const ErrorRecord *record, GError **error);

/* zookeeper_profiles.c: likewise. */
bool zookeeper_profile(Store *store, const char *name, char **text, GError **error);
bool zookeeper_put_profile(Store *store, const char *name, const char *text, GError **error);
