/* What a child says, and how it is read from a JSON object. */
#pragma once

#include "tuple/value.h"

typedef enum {
    COMMAND_NONE, /* the answer to the handshake */
    COMMAND_UNKNOWN,
    COMMAND_EMIT,
    COMMAND_ACK,
    COMMAND_FAIL,
    COMMAND_SYNC,
    COMMAND_LOG,
    COMMAND_ERROR,
    COMMAND_METRICS,
    /* Bora's own. JSON has only the first four. */
    COMMAND_MEASURE,
    COMMAND_FINISH,
    COMMAND_REFUSE,
    COMMAND_SNAPSHOT, /* in place of the next two */
    COMMAND_STATE,
    COMMAND_SAVED,
    COMMAND_REST,
    COMMAND_WAKE,
    COMMAND_EMIT_AND_ACK,
} Command;

/* A message's members; NULL where absent or null. */
typedef struct {
    Command kind;
    const Value *command;
    const Value *pid;
    const Value *binary;
    const Value *id;
    const Value *tuple;
    const Value *anchors;
    const Value *stream;
    const Value *task;
    const Value *need_task_ids;
    const Value *msg;
    const Value *level;
    const Value *name;
    const Value *params;
    const Value *state;
    const Value *more;
    const Value *failed;
} Message;

/* GCC would clear it with a string instruction, which is slow to start, if it could see the zeros. */
static inline void message_clear(Message *message)
{
    static const Message blank;
    const Message *volatile source = &blank;
    *message = *source;
}

/* Reads the object that starts `text`, and returns its length, or 0 if it is not JSON. The members lie in
 * `packed`, which is emptied first. */
size_t message_read(Span text, Buffer *packed, Message *message);

/* The same in one pass, for an object as libraries write it: with only a Message's keys, in double
 * quotes. It returns 0 for any other, and whenever `packed` has to grow. */
size_t message_read_plain(Span text, Buffer *packed, Message *message);
