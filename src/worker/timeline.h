/* What a set of counts was at the start of a sliding window, to within a bucket, as in Storm. It does no I/O
 * and reads no clock. Counts are opaque: a snapshot is any bytes. */
#pragma once

#include "base/clock.h"

#include <glib.h>
#include <stdbool.h>

#define TIMELINE_BUCKETS 20

typedef struct {
    Nanos time;
    GBytes *counts;
} Snapshot;

typedef struct {
    Nanos length;
    Snapshot snapshots[TIMELINE_BUCKETS]; /* a ring */
    unsigned taken;
} Timeline;

/* Both of these take a reference to the counts. */
void timeline_init(Timeline *timeline, Nanos length, Snapshot first);
void timeline_add(Timeline *timeline, Snapshot snapshot);
void timeline_clear(Timeline *timeline);

/* Whether a bucket has ended, and so calls for timeline_add. */
bool timeline_is_due(const Timeline *timeline, Nanos now);

/* The oldest snapshot in the window that ends now, or else the latest. It is borrowed. */
Snapshot timeline_start(const Timeline *timeline, Nanos now);
