/* Which blobs a topology needs: those in topology.blobstore.map, and its dependency jars and artifacts. */
#pragma once

#include "rpc/code.h"

/* Returns a TopologyRecord's `blob_uses`, after checking the map. Quoted booleans in it become real ones. The
 * error is ERROR_INVALID. */
json_object *blob_uses_find(json_object *conf, const WireTopology *wire, GError **error);
