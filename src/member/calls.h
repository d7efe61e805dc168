/* The calls that a supervisor makes on the leading master. All of them block, and errors are the client's. */
#pragma once

#include "rpc/client.h"

#include <gio/gio.h>

/* A client that gives up on a silent master after `timeout_secs`. */
Client *calls_new_client(json_object *conf, unsigned timeout_secs, GError **error);

/* Sighting, for each assignment that the node has a part in. The array owns their texts. A master that is not
 * leading gives no result, which is a failure. After any failure the client looks for the leader anew. */
GArray *calls_poll(Client *client, const char *node, GError **error);

/* Makes a WireNodeBeats of an array of Duty, and sends one. */
void *calls_new_beats(const char *node, const GArray *duties);
bool calls_beat(Client *client, void *beats, GError **error);

bool calls_blob_version(Client *client, const char *key, int64_t *version, GError **error);
