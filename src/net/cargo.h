/* The body of a cargo frame: batches, notes, credit and recalls, as a run of records.
 *
 *   batch    Record, BatchLabel, Row..., Anchor..., values
 *   notes    Record, Note...
 *   credit   Record, Credit...
 *   recall   Record, the bits of the workers that the sender has lost, as a uint64_t
 *
 * Loading and unloading also keep each channel's account of what is abroad. The border's thread calls. */
#pragma once

#include "engine/engine.h"
#include "net/atlas.h"

/* These append a record. The first takes the batch. */
void cargo_load_batch(Buffer *frame, Engine *engine, Batch *batch);
void cargo_load_notes(Buffer *frame, const Note *notes, size_t count);
void cargo_load_credits(Buffer *frame, const Credit *credits, size_t count);
void cargo_load_recall(Buffer *frame, uint64_t workers);

/* Cuts the credit to what the present link is owed, which may be nothing. */
Credit cargo_settle(Engine *engine, Credit consumed);

typedef struct {
    Engine *engine;
    const Atlas *atlas;
    uint32_t rank; /* of the sender */
    Nanos now;
    Buffer *scratch;
    uint64_t recalled; /* gains the bits of each recall */
} Unloading;

/* Hands each record to the engine, up to the first that is malformed or is not the sender's to send. */
bool cargo_unload(Unloading *unloading, const uint8_t *body, size_t size, GError **error);

/* The link to `rank` has come up or gone down. All that was abroad on it is written off. */
void cargo_set_linked(Engine *engine, const Atlas *atlas, uint32_t rank, bool is_linked);
