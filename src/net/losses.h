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

/* The link to `rank` is lost. Returns whether the other workers must be sent a recall: acks for this worker's
 * spouts went with the link, and may be of trees whose visits are still on their way here. */
bool losses_announce(Engine *engine, const Atlas *atlas, uint32_t rank, Nanos now);

/* Answers the recall of `asker`, which has lost the workers with these bits. */
void losses_answer_recall(Engine *engine, const Atlas *atlas, uint32_t asker, uint64_t workers, Nanos now);

/* The ranks are about to change, and with them the meaning of every visit so far. */
void losses_fail_all_visits(Engine *engine, const Atlas *atlas, Nanos now);
