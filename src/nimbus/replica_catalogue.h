/* The blobs that ZooKeeper lists, kept up to date by watches. Any thread may call. */
#pragma once

#include "nimbus/replica_plan.h"
#include "store/fence.h"

typedef struct Catalogue Catalogue;

/* `changed` is called on ZooKeeper's thread, when a listing or the set of masters may have. */
Catalogue *catalogue_open(Zoo *zoo, void (*changed)(void *listener), void *listener);
void catalogue_close(Catalogue *catalogue);

/* Every Listing by name, in a table that never changes, for the caller to unref. Only what has changed is
 * read again. It fails rather than leave anything out. */
GHashTable *catalogue_read(Catalogue *catalogue, GError **error);

/* The same, but it reads everything, since watches can lag behind an election. */
GHashTable *catalogue_read_afresh(Catalogue *catalogue, GError **error);

/* The last table that was read, without waiting. */
GHashTable *catalogue_recall(Catalogue *catalogue);

/* In such a table. NULL if there is none. */
const Listing *catalogue_find(GHashTable *listings, const char *key);

/* Asks ZooKeeper about one key. */
Listing *catalogue_ask(Catalogue *catalogue, const char *key, GError **error);

bool catalogue_count_masters(Catalogue *catalogue, int *count, GError **error);

/* Makes the listing say that `self` holds this sequence number, which may be NO_COPY. */
bool catalogue_advertise(Catalogue *catalogue, const Listing *listing, const char *self, int held,
                         GError **error);

/* For the leader. `listing` is the key's, or NULL if it has none. */
bool catalogue_publish(Catalogue *catalogue, Fence *fence, const Listing *listing, const Label *label,
                       GError **error);
bool catalogue_withdraw(Fence *fence, const Listing *listing, GError **error);
