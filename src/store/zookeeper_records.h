/* Between records and the contents of their znodes. Private to the ZooKeeper store. The caller owns each
 * result, and nothing here does I/O. */
#pragma once

#include "store/zookeeper.h"

#define ZOOKEEPER_STORE_FORMAT 1

/* Bora's own znodes each hold a gzipped JSON object with a "format". */
GBytes *document_pack(json_object *document);

/* The error is ERROR_INVALID for a newer format, and ERROR_NOT_FOUND for contents that are no document. */
json_object *document_unpack(GBytes *contents, const char *path, GError **error);

/* All of a record but what has a znode to itself: the layout, credentials, log levels and whereabouts. */
json_object *record_to_document(const TopologyRecord *record);
TopologyRecord *record_from_document(json_object *document, const char *id);

/* `now_ms` is for what is left of a wait. */
WireTopologyBase *record_to_base(const TopologyRecord *record, int64_t now_ms);

/* Takes over all that `base` says. A kill waits anew, as after any of Storm's elections. A rebalance is left
 * for the caller to ask for again. The error is ERROR_INVALID. */
bool record_follow_base(TopologyRecord *record, const WireTopologyBase *base, int64_t now_ms, GError **error);
