/* Carries logical time through a bolt that knows nothing of it, by the anchors that its host already follows.
 *
 * Each input that has a time is put in one more tuple tree, which exists only in this task. What the bolt
 * anchors to the input joins that tree, and leaves it again as it is published, taking the time with it. The
 * input is counted as on its way until the tree ends: when it has been acked and all its children have left,
 * when it fails, or at the message time-out. So the bolt may hold it, and emit from any thread. */
#pragma once

#include "engine/timekeeper.h"

typedef struct Stamps Stamps;

Stamps *stamps_new(Task *task);
void stamps_free(Stamps *stamps);

/* Its inputs count no more, since it has been rolled back. */
void stamps_forget(Stamps *stamps);

/* For the task's claimant. The first does nothing to a batch that it has stamped already. */
void stamps_apply(Stamps *stamps, Batch *batch, Nanos now);
void stamps_expire(Stamps *stamps, Nanos now, Nanos *deadline);

/* Any thread: all the task's notes. The others' trackers ignore those of these trees. */
void stamps_take_notes(Stamps *stamps, const Note *notes, size_t count, Nanos now);

/* Any thread. Takes the stamps off a batch that the task is about to publish, and gives each row the latest
 * of their times. Returns the Updates for the inputs that have thus ended. The caller commits and empties
 * those, together with the batch's own, before it ends the reading. */
Buffer *stamps_begin_reading(Stamps *stamps, Batch *batch, Nanos now);
void stamps_end_reading(Stamps *stamps);

/* Any thread. Of the inputs that the bolt has yet to settle, or TIME_NONE. */
Time stamps_earliest(Stamps *stamps);
