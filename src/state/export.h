/* Turns a segment of a durable log into JSON Lines as its bytes arrive. It does no I/O, and holds one record
 * at a time. Each tuple becomes
 *
 *   {"time_ms", "task", "stream", "values": {FIELD: value}}
 *
 * A record that is unsound is skipped. That is damage if a sound one follows it, and otherwise the torn end
 * that a crash leaves. */
#pragma once

#include "topology/topology.h"
#include "tuple/value.h"

typedef struct Export Export;

/* For a segment of `size` bytes, of the spout's task number `index`. The spout is borrowed. */
Export *export_new(const Component *spout, uint32_t index, uint64_t size, int64_t since_ms);
void export_free(Export *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Export, export_free)

/* The segment's next bytes. Any beyond its size are ignored. */
void export_feed(Export *self, Span bytes);

/* The lines of the next record, in ASCII, which last until the next call; NULL until more is fed. */
const char *export_next(Export *self);

/* One line on the first damage so far, borrowed; or NULL. */
const char *export_damage(const Export *self);

/* Whether the log cannot tell how often the stream's tuples were emitted, since each of its groupings may
 * choose any number of tasks. */
bool export_is_inexact(const Stream *stream);
