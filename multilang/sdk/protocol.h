/* The binary multilang protocol, which docs/binary-protocol.md describes. A record is a packed list whose
 * first item is one of these. */
#pragma once

#include "tuple/value.h"

#define PROTOCOL_VERSION 1

/* A tuple's values may take this much, and a record as much again. */
#define PROTOCOL_MAX_TUPLE_BYTES ((size_t)32 * 1024 * 1024)
#define PROTOCOL_MAX_RECORD_BYTES (2 * PROTOCOL_MAX_TUPLE_BYTES)

/* Of a snapshot, in one record or message. */
#define PROTOCOL_PART_BYTES ((size_t)1024 * 1024)

typedef enum {
    /* To the child */
    RECORD_TUPLES = 1, /* component, stream, task, the first id, then each tuple's values */
    RECORD_TICK,
    RECORD_HEARTBEAT,
    RECORD_NEXT,  /* how many calls at most, and how many tracked emits */
    RECORD_ACKED, /* ids */
    RECORD_FAILED,
    RECORD_ACTIVATE,
    RECORD_DEACTIVATE,
    RECORD_SNAPSHOT, /* 1 if changes will do, else 0 */
    RECORD_RESTORE,  /* bytes, and whether the next record continues them */

    /* From the child */
    RECORD_EMIT = 32, /* stream, direct task, id, anchors, values */
    RECORD_ACK,       /* id */
    RECORD_FAIL,
    RECORD_SYNC,
    RECORD_LOG,     /* level, text */
    RECORD_ERROR,   /* text */
    RECORD_MEASURE, /* name, value */
    RECORD_REST,
    RECORD_WAKE,
    RECORD_FINISH,
    RECORD_EMIT_AND_ACK, /* as RECORD_EMIT, with one anchor */
    RECORD_STATE,        /* as RECORD_RESTORE */
    RECORD_SAVED,        /* a Saved */
    RECORD_REFUSE,       /* text */
} RecordKind;

/* These are the engine's SnapshotKinds. */
typedef enum {
    SAVED_NOTHING,
    SAVED_WHOLE,
    SAVED_CHANGES,
} Saved;

/* Returns its offset, for record_end. */
static inline size_t record_begin(Buffer *out, RecordKind kind)
{
    size_t offset = value_begin(out, VALUE_LIST);
    value_put_integer(out, kind);
    return offset;
}

/* `count` is of the items after the kind. */
static inline void record_end(Buffer *out, size_t offset, uint32_t count)
{
    value_end_container(out, offset, 1 + count);
}

static inline void record_set_kind(Buffer *out, size_t offset, RecordKind kind)
{
    memcpy(out->data + offset + VALUE_CONTAINER_HEADER + 1, &(int32_t){kind}, sizeof(int32_t));
}

static inline void record_put_bare(Buffer *out, RecordKind kind)
{
    record_end(out, record_begin(out, kind), 0);
}

/* One piece of a snapshot, in as many records as it needs. */
void record_put_piece(Buffer *out, RecordKind kind, Span piece);

typedef enum {
    RECORD_PARTIAL,
    RECORD_WHOLE,
    RECORD_MALFORMED,
} RecordState;

/* Of the record at the start of `bytes`. A whole one is well-formed and starts with an integer. */
RecordState record_check(Span bytes);
