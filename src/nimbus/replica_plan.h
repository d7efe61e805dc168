/* What ZooKeeper says of a blob, and what a master does about that. No I/O, and no clock. */
#pragma once

#include "base/clock.h"
#include "nimbus/master_files.h"

#define LABEL_FORMAT 1
#define NO_COPY (-1) /* in place of a sequence number */

/* The data of /blobstore/KEY, which Storm ignores: JSON by which a Bora leader describes the contents. */
typedef struct {
    BlobRecord blob;
    char *file; /* as in a MasterFile */
    int sequence;
    int64_t size;
    char *digest; /* SHA-256, in hex */
} Label;

/* NULL for what is not a label in this format. */
Label *label_read(GBytes *data);
GBytes *label_write(const Label *label);
void label_free(Label *label);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Label, label_free)

/* A child of /blobstore/KEY. */
typedef struct {
    char *znode;   /* HOST:PORT:TLS_PORT-SEQUENCE */
    char *address; /* HOST:PORT */
    int sequence;
} Holder;

/* It never changes, and is counted by reference. */
typedef struct {
    char *name; /* of its znode */
    char *key;
    int64_t created_zxid;
    Label *label;       /* NULL if only Storm's masters have written it */
    int sequence;       /* the highest that was ever given out */
    GPtrArray *holders; /* Holder */
} Listing;

/* Takes the label. Children of another form are left out. */
Listing *listing_new(const char *name, int64_t created_zxid, Label *label, int max_sequence, GStrv children);
Listing *listing_ref(Listing *listing);
void listing_unref(Listing *listing);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Listing, listing_unref)

/* The key itself, unless ZooKeeper forbids one of its characters. The caller frees it. */
char *listing_name_of(const char *key);

/* Whether the label describes the latest contents, which Storm's masters may have replaced. */
static inline bool listing_is_labelled(const Listing *listing)
{
    return listing->label != NULL && listing->label->sequence == listing->sequence;
}

/* The sequence number to have: the label's, or else the latest that is on offer. It may be NO_COPY. */
int listing_target(const Listing *listing);

/* How many masters hold that. */
int listing_count(const Listing *listing);

/* ---- Decisions. `self` is this master's HOST:PORT, and `held` the sequence number of its copy. ---- */

/* The addresses to copy from, borrowed. There are none if there is no need. */
GPtrArray *plan_sources(const Listing *listing, const char *self, int held);

typedef struct {
    const Listing *listing;
    int held;
} Holding;

/* Whether this master has all that it could have of the blob. */
bool plan_is_current(Holding holding);

/* A live master that holds more of the blobs than this one, and so should lead; or NULL. The one with most
 * defers to none, so some master always leads. The address is borrowed. */
const char *plan_better_leader(const Holding *holdings, size_t count, const char *self);

typedef enum {
    PUBLISH_NOTHING,
    PUBLISH_METADATA, /* the copies are still good */
    PUBLISH_CONTENTS, /* under a new sequence number */
} Publication;

/* `listing` is that of the file's key, or NULL. */
Publication plan_publication(const Listing *listing, const MasterFile *file);

/* How far a change has spread. */
typedef struct {
    int n_copies; /* of the file that has fewest, the leader's own included; NO_COPY until it is listed */
    int n_masters;
    int64_t n_bytes;

    int least_copies;   /* topology.min.replication.count */
    Nanos longest_wait; /* topology.max.replication.wait.time.sec; no limit unless it is positive */
} Spread;

/* How long after the change it is acknowledged, if it spreads no further. It may be NEVER. */
Nanos plan_patience(const Spread *spread);
