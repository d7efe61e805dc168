/* Cuts a child's standard output into multilang messages, and sets aside whatever else it printed. */
#pragma once

#include "tuple/value.h"

#define FRAME_MAX_BYTES ((size_t)64 * 1024 * 1024)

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
    /* Bora's own. JSON has only the first two. */
    COMMAND_MEASURE,
    COMMAND_FINISH,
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
} Message;

/* What stood before one `end` line, or a line that cannot be part of a message. It is valid until the next
 * call on its Frames. */
typedef struct {
    bool has_message;
    bool is_garbled; /* it names a command, but holds no message that can be read */
    Message message;
    Span stray[2]; /* before and after the message; usually empty */
} Frame;

/* A zeroed Frames is empty. */
typedef struct {
    Buffer text;     /* append what the child writes */
    size_t start;    /* of the first frame not yet returned */
    size_t scanned;  /* no `end` line starts between `start` and this, which starts a line */
    size_t searched; /* no line ends between `scanned` and this */
    Buffer packed;
    Message
        blank; /* for records: GCC would clear a Message with a string instruction, which is slow to start */
} Frames;

void frames_clear(Frames *frames);

/* Returns false if more text is needed. */
bool frames_next(Frames *frames, Frame *frame);

/* The same once the child speaks the binary protocol, which has no stray text. */
bool frames_next_record(Frames *frames, Frame *frame);

/* The text that is not yet a frame. */
Span frames_unfinished(const Frames *frames);
