/* Reads the binary protocol's records as the messages that they stand for. */
#include "host/shell/frames.h"

#include "sdk/protocol.h"

#include <glib.h>
#include <stddef.h>

#define MOST_MEMBERS 5
#define AT(member) offsetof(Message, member)

/* Where in a Message each item goes. Those beyond are for a later version, and are passed over. */
static const struct {
    Command kind;
    uint32_t n_members;
    size_t members[MOST_MEMBERS];
} shapes[] = {
    [RECORD_EMIT] = {COMMAND_EMIT, 5, {AT(stream), AT(task), AT(id), AT(anchors), AT(tuple)}},
    [RECORD_ACK] = {COMMAND_ACK, 1, {AT(id)}},
    [RECORD_FAIL] = {COMMAND_FAIL, 1, {AT(id)}},
    [RECORD_SYNC] = {.kind = COMMAND_SYNC},
    [RECORD_LOG] = {COMMAND_LOG, 2, {AT(level), AT(msg)}},
    [RECORD_ERROR] = {COMMAND_ERROR, 1, {AT(msg)}},
    [RECORD_MEASURE] = {COMMAND_MEASURE, 2, {AT(name), AT(params)}},
    [RECORD_REST] = {.kind = COMMAND_REST},
    [RECORD_WAKE] = {.kind = COMMAND_WAKE},
    [RECORD_FINISH] = {.kind = COMMAND_FINISH},
    [RECORD_EMIT_AND_ACK] = {COMMAND_EMIT_AND_ACK, 5, {AT(stream), AT(task), AT(id), AT(anchors), AT(tuple)}},
};

static void read_record(const Value *record, Message *message)
{
    const Value *item = value_first(record);
    message->kind = COMMAND_UNKNOWN;
    message->command = item;
    int64_t kind = value_integer(item);
    if (kind < RECORD_EMIT || kind >= (int64_t)G_N_ELEMENTS(shapes))
        return;
    message->kind = shapes[kind].kind;
    for (uint32_t i = 0; i < MIN(shapes[kind].n_members, value_count(record) - 1); i++) {
        item = value_next(item);
        if (item->type != VALUE_NULL)
            G_STRUCT_MEMBER(const Value *, message, shapes[kind].members[i]) = item;
    }
}

bool frames_next_record(Frames *frames, Frame *frame)
{
    Span rest = frames_unfinished(frames);
    RecordState state = record_check(rest);
    if (state == RECORD_PARTIAL) {
        buffer_discard(&frames->text, frames->start);
        frames->start = 0;
        return false;
    }
    frame->stray[0] = frame->stray[1] = (Span){0};
    frame->has_message = state == RECORD_WHOLE;
    frame->is_garbled = !frame->has_message;
    if (frame->has_message) {
        message_clear(&frame->message);
        read_record((const Value *)rest.start, &frame->message);
        frames->start += value_size((const Value *)rest.start);
    }
    return true;
}
