/* Keeps a topology's blobs in its code directory: those of topology.blobstore.map, and its dependencies.
 *
 * NAME there is a link to .blobs/NAME/VERSION/NAME, which is replaced in one step once the next version is
 * whole. The version before stays, for those who are still reading it. All state is in these names, so a
 * supervisor can carry on from any moment at which another died. */
#pragma once

#include "base/conf.h"
#include "supervisor/assignment.h"

/* Fetches each blob that is not at the version in `wanted`, which is {key: version} or NULL. `conf` is the
 * topology's. A blob that fails keeps its last version and holds up no other. It blocks, and one thread at a
 * time may call it for a directory. */
bool localizer_sync(const char *code_dir, json_object *conf, json_object *wanted, const Upstream *upstream,
                    GError **error);

/* Any thread may call these two. The caller owns the result. */

/* {local name: version} of the map's blobs that are in place. */
json_object *localizer_versions(const char *code_dir, json_object *conf);

/* Text that changes whenever a blob with workerRestart does. */
char *localizer_stamp(const char *code_dir, json_object *conf);
