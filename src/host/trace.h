/* What topology.debug logs for a multilang or C task, in the words that Storm uses, since people search logs
 * for them. DebugLog.java is its Java twin. The task's lane makes every call. */
#pragma once

#include "engine/outbox.h"

typedef struct Trace Trace;

/* NULL if the task's component does not have topology.debug. Borrows the task. */
Trace *trace_new(const Task *task, json_object *conf);
void trace_free(Trace *trace);

/* After the outbox has sent it. */
void trace_emit(const Trace *trace, const Outbox *outbox, const Emission *emission);

/* A bolt's inputs. The trace remembers each under `key`, until trace_forget. */
typedef struct {
    const char *component;
    int64_t task;
    const char *stream;
} Origin;

void trace_input(Trace *trace, uint64_t key, Origin origin, const Value *values, const Lineage *lineage);
void trace_settled(const Trace *trace, uint64_t key, NoteKind kind, Nanos elapsed);
void trace_forget(Trace *trace, uint64_t key);

/* A spout's trees, each known by the `message` of its outcome. `emission` is NULL if the emit was refused. */
void trace_birth(Trace *trace, uint32_t message, uint64_t root, const Emission *emission);
void trace_outcome(Trace *trace, Outcome outcome, const Value *id);

/* Inputs and trees alike. */
void trace_forget_all(Trace *trace);
