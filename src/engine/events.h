/* Storm's event log: a sample of a task's emits, sent to its event logger. EventLog.java is its Java twin. */
#pragma once

#include "engine/engine.h"
#include "engine/outbox.h"

/* Any thread. `percents` is the "events" directive of supervisor/assignment.h, or NULL for none. */
void events_direct(Engine *engine, const char *topology_id, json_object *percents);

/* Whether to log the emit that has just been made. */
static inline bool events_sample(Outbox *outbox)
{
    double percent = atomic_load_explicit(&outbox->task->event_percent, memory_order_relaxed);
    return percent > 0 && random_below(&outbox->random, UINT32_MAX) < percent / 100 * UINT32_MAX;
}

/* Sends an event, in an emit of its own. `message_id` may be NULL. Only once the logger has been away for a
 * channel's worth of events are they dropped. */
void events_log(Outbox *outbox, const Value *values, const Value *message_id, int64_t time_ms, Nanos now);

/* The logger task that gets a component's events; 0 if the topology has no event loggers. */
uint32_t events_logger_of(const Topology *topology, const Component *component);
