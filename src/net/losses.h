/* Fast failure: tells the trackers which trees leave this worker, and which links are lost.
 *
 * A visit is noted when a tuple is put on a link, and not when it is emitted. A replay that waits for its
 * destination has so visited nothing, and hosts need not know of workers. The sender's notice of a loss
 * follows its visits on their way to the tracker, so it fails just the trees that were sent before it.
 *
 * The border's thread calls. */
#pragma once

#include "engine/engine.h"
#include "net/atlas.h"

/* The batch is about to leave for `rank`. */
void losses_note_visits(Engine *engine, const Atlas *atlas, uint32_t rank, const Batch *batch,
                        Buffer *scratch, Nanos now);

/* Sends note_of_loss to each spout of the worker `rank`. Returns whether it has any. */
bool losses_tell_spouts(Engine *engine, const Atlas *atlas, uint32_t rank, Recall loss, Nanos now);

/* The link to `rank` is lost, and with it perhaps tuples of the spouts in third workers. */
void losses_tell_others(Engine *engine, const Atlas *atlas, uint32_t rank, Nanos now);

void losses_answer_recall(Engine *engine, const Atlas *atlas, uint32_t asker, Recall recall, Nanos now);
