/* The body of a cargo frame: batches, notes, credit, recalls and news of cycles, as a run of records.
 *
 *   batch    Record, BatchLabel, Row..., Anchor..., values
 *   notes    Record, Note...
 *   credit   Record, Credit...
 *   recall   Record, Recall
 *   timed    Record, u32 count, TimeRun..., and then a batch's Record and the rest
 *   progress Record, Update... Only the workers of a topology with logical time send these two
 *   bulletin Record, text. Only the workers of a topology that sheds load send any
 *   crowding Record, CrowdingNews...
 *   letters  Record, a courier's bytes. Between workers that have one, only these last two kinds cross
 *
 * The time in a recall or a note of loss crosses as an age, since no two machines share a clock.
 *
 * Loading and unloading also keep each channel's account of what is abroad. The border's thread calls. */
#pragma once

#include "engine/engine.h"
#include "net/atlas.h"
#include "net/crowding.h"
#include "net/mesh.h"

/* These append a record. The first takes the batch, and the second spoils the notes. */
void cargo_load_batch(Buffer *frame, Engine *engine, Batch *batch);
void cargo_load_notes(Buffer *frame, Note *notes, size_t count, Nanos now);
void cargo_load_credits(Buffer *frame, const Credit *credits, size_t count);
void cargo_load_recall(Buffer *frame, Recall recall, Nanos now);
void cargo_load_crowding(Buffer *frame, const CrowdingNews *news, size_t count);
void cargo_load_progress(Buffer *frame, Span updates);
void cargo_load_bulletin(Buffer *frame, Span bulletin);
void cargo_load_letters(Buffer *frame, Span letters);

/* Cuts the credit to what the present link is owed, which may be nothing. */
Credit cargo_settle(Engine *engine, Credit consumed);

typedef struct {
    Engine *engine;
    const Atlas *atlas;
    uint32_t rank; /* of the sender, as is the next */
    Crowding *crowding;
    Nanos now;
    Buffer *scratch;
    const Courier *courier; /* may be NULL */
} Unloading;

/* Hands each record to the engine, up to the first that is malformed or is not the sender's to send. */
bool cargo_unload(const Unloading *unloading, const uint8_t *body, size_t size, GError **error);

/* The link to `rank` has come up or gone down. All that was abroad on it is written off. */
void cargo_set_linked(Engine *engine, const Atlas *atlas, uint32_t rank, bool is_linked);
