/* Reads a whole blob from a master, Bora's or Storm's, and says which version it was. It blocks. Errors are
 * the client's, or the disk's. */
#pragma once

#include "rpc/client.h"

#include <gio/gio.h>

bool download_to_stream(Client *client, const char *key, GOutputStream *sink, int64_t *version,
                        GError **error);

/* `path` must be new. It is on disk when this succeeds, and the caller's to remove when it does not. */
bool download_to_file(Client *client, const char *key, const char *path, int64_t *version, GError **error);
