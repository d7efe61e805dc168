/* A program's line to its worker: what the main loop shares with the two protocols that it may speak. */
#pragma once

#include "sdk/abi.h"
#include "sdk/protocol.h"

typedef struct Line Line;

typedef struct {
    Port port; /* whose context is the line */
    /* Acts on the message that starts `bytes`, and returns its size: 0 if it is not whole yet. */
    size_t (*hear)(Line *line, Span bytes);
    /* Tells the worker that a resting spout wants its `next` again. NULL if the worker never stops asking. */
    void (*wake)(Line *line);
    /* Has the worker end itself, for this reason or, if it is empty, for the latest error. */
    void (*refuse)(Line *line, const char *reason);
} Protocol;

extern const Protocol json_protocol;
extern const Protocol binary_protocol;

/* The input in hand, for the binary protocol. */
typedef struct {
    uint64_t ticket;
    bool defers_ack; /* its ack may go in one record with the callback's last emit */
    bool is_acked;
    size_t emit; /* where that is in `to_worker`, plus 1; or 0 if it cannot take the ack */
} Executing;

struct Line {
    const Driver *driver;
    bora_task *task;
    const Protocol *protocol;
    Buffer handshake; /* packed */
    bool is_on_bora;
    const char *fault; /* why the program must end, or NULL */

    int input;
    int output;
    int printed; /* a file that stands in for standard output; -1 if standard error does */
    Buffer heard;
    size_t searched; /* no `end` line starts this early in the first JSON message that is not whole */
    Buffer message;  /* scratch */
    Buffer to_worker;
    /* Acks and fails wait here for a pause. The worker takes the last of them to mean that the task is
     * through, so they must not overtake the emits of their own callback, or of `flush`. */
    Buffer settled;
    Executing executing;
    int64_t written_ms; /* these times are monotonic */
    int64_t timer_ms;   /* when the task next wants a pause, or -1 */

    Rest rest;
    int64_t rest_until_ms; /* or -1 */
    uint64_t n_emits;
    uint64_t n_tracked;

    Buffer piece;      /* of a snapshot, as far as it has come */
    bool is_restoring; /* no timer may fire on a part of the state */
    bool has_keys;
};

/* Lets the task finish with all that it has been given. Call this before a sync, which says that it has. */
void line_pause(Line *line);

/* Call this after each callback. If output has waited a few milliseconds, it is written, and this returns
 * true. */
bool line_breathe(Line *line);

/* Call this after each emit, so that one callback cannot fill the memory. */
void line_write_if_full(Line *line);

/* Calls the spout's `next`, unless it still rests. Returns whether it emitted. */
bool line_poll_spout(Line *line);
void line_tell_outcome(Line *line, uint64_t id, bool is_ack);

/* Pauses, and gives the sink each piece of the task's state. Its context is the line. */
Saved line_snapshot(Line *line, bool only_changes, SnapshotSink sink);

/* Gives the task `piece`, and empties that. */
void line_restore(Line *line);

/* For both ports. */
int64_t line_wall_clock(void *line);

/* Of the JSON message that starts `bytes`, with its `end` line; or 0. */
size_t json_message_size(Line *line, Span bytes);
void json_answer_handshake(Line *line, bool goes_binary);
