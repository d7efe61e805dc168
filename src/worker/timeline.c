#include "worker/timeline.h"

void timeline_init(Timeline *timeline, Nanos length, Snapshot first)
{
    *timeline = (Timeline){.length = length};
    timeline_add(timeline, first);
}

void timeline_add(Timeline *timeline, Snapshot snapshot)
{
    Snapshot *place = &timeline->snapshots[timeline->taken++ % TIMELINE_BUCKETS];
    g_bytes_unref(place->counts);
    *place = (Snapshot){snapshot.time, g_bytes_ref(snapshot.counts)};
}

void timeline_clear(Timeline *timeline)
{
    for (unsigned i = 0; i < TIMELINE_BUCKETS; i++)
        g_bytes_unref(timeline->snapshots[i].counts);
}

/* Age 0 is the latest. */
static Snapshot snapshot_aged(const Timeline *timeline, unsigned age)
{
    return timeline->snapshots[(timeline->taken - 1 - age) % TIMELINE_BUCKETS];
}

bool timeline_is_due(const Timeline *timeline, Nanos now)
{
    return now - snapshot_aged(timeline, 0).time >= timeline->length / TIMELINE_BUCKETS;
}

Snapshot timeline_start(const Timeline *timeline, Nanos now)
{
    unsigned age = MIN(timeline->taken, TIMELINE_BUCKETS) - 1;
    while (age > 0 && now - snapshot_aged(timeline, age).time > timeline->length)
        age--;
    return snapshot_aged(timeline, age);
}
