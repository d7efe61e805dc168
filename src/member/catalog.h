/* A topology's code and blobs, as the master has them. The functions that take a client block. */
#pragma once

#include "base/clock.h"
#include "rpc/client.h"
#include "topology/topology.h"

/* One state of a topology's code and conf. It never changes, and any thread may hold a reference. */
typedef struct {
    /* A hash of their contents, so that it is the same whichever master serves them. */
    int64_t revision;
    int64_t code_version; /* the master's own numbers, which only say when to look again */
    int64_t conf_version;
    GStrv blob_keys;    /* of its dependencies, and of topology.blobstore.map */
    Topology *topology; /* NULL if Bora cannot run it, which its worker will explain */
    Nanos stats_period;
    char *refusal; /* why no worker may be started; NULL if one may */
} Edition;

void edition_unref(Edition *edition);
Edition *edition_ref(Edition *edition);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Edition, edition_unref)

/* Of the contents of stormcode.ser and stormconf.ser. The error is ERROR_INVALID. */
Edition *edition_new(GBytes *code, GBytes *conf, GError **error);

/* A reference to the present edition, which is `known` if that has not changed. `known` may be NULL. */
Edition *catalog_edition(Client *client, const char *topology_id, Edition *known, GError **error);

/* {key: version}, for the caller to own. A blob that has gone keeps its version in `known`, if any. */
json_object *catalog_blob_versions(Client *client, const Edition *edition, json_object *known,
                                   GError **error);

/* As Upstream's fetch. The stored conf is the master's own with the topology's on top, so the
 * keys that describe a host are taken out of it, and the supervisor's values show through. */
bool catalog_fetch(Client *client, const char *topology_id, const char *dir, GError **error);

/* Why a cluster or a topology with this conf is not for Bora, for the caller to free; NULL if it is. */
char *catalog_refusal(json_object *conf);
