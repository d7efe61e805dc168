/* Storm's multilang protocol, from the child's side. A ticket is the input's id, which Storm spells as a
 * long. */
#include "sdk/line.h"

#include "tuple/json_read.h"
#include "tuple/json_write.h"
#include "tuple/unicode.h"

#include <unistd.h>

#define END_LINE "\nend\n"

/* Storm 2.8's worker dies of a direct emit unless its parser makes a Long of the task, which it then cuts to
 * 32 bits. */
#define PARSED_AS_LONG ((int64_t)1 << 32)

size_t json_message_size(Line *line, Span bytes)
{
    /* A message has no other line break as a rule, and memchr is several times quicker than memmem. */
    const char *end = bytes.start + bytes.length;
    for (const char *at = bytes.start + line->searched;
         (at = memchr(at, '\n', (size_t)(end - at))) != NULL && (size_t)(end - at) >= strlen(END_LINE);
         at++) {
        if (memcmp(at, END_LINE, strlen(END_LINE)) == 0) {
            line->searched = 0;
            return (size_t)(at - bytes.start) + strlen(END_LINE);
        }
    }
    line->searched = bytes.length > strlen(END_LINE) ? bytes.length - strlen(END_LINE) : 0;
    return 0;
}

/* To the worker */

static Buffer *begin(Line *line, const char *command)
{
    buffer_append_text(&line->to_worker, "{\"command\":\"");
    buffer_append_text(&line->to_worker, command);
    buffer_append_byte(&line->to_worker, '"');
    return &line->to_worker;
}

static void end(Buffer *out)
{
    buffer_append_text(out, "}" END_LINE);
}

static void write_id(const char *before, uint64_t id, Buffer *out)
{
    buffer_append_text(out, before);
    buffer_append_byte(out, '"');
    json_write_integer((int64_t)id, out);
    buffer_append_byte(out, '"');
}

static void write_text(const char *before, const char *text, Buffer *out)
{
    Buffer valid = {0};
    unicode_append_valid(&valid, text, strlen(text));
    buffer_append_text(out, before);
    json_write_text(buffer_span(&valid), out);
    buffer_clear(&valid);
}

void json_answer_handshake(Line *line, bool goes_binary)
{
    buffer_append_text(&line->to_worker, "{\"pid\":");
    json_write_integer(getpid(), &line->to_worker);
    buffer_append_text(&line->to_worker, goes_binary ? ",\"binary\":1" : "");
    end(&line->to_worker);
}

static void emit(void *context, const Outgoing *outgoing)
{
    Line *line = context;
    Buffer *out = begin(line, "emit");
    buffer_append_text(out, ",\"need_task_ids\":false,\"tuple\":");
    json_write(outgoing->values, out);
    if (strcmp(outgoing->stream_id, "default") != 0) {
        buffer_append_text(out, ",\"stream\":");
        json_write_text(span_of(outgoing->stream_id), out);
    }
    if (outgoing->direct_task != 0) {
        buffer_append_text(out, ",\"task\":");
        json_write_integer(outgoing->direct_task + (line->is_on_bora ? 0 : PARSED_AS_LONG), out);
    }
    if (outgoing->is_tracked)
        write_id(",\"id\":", outgoing->id, out);
    for (size_t i = 0; i < outgoing->n_anchors; i++)
        write_id(i == 0 ? ",\"anchors\":[" : ",", outgoing->anchors[i], out);
    buffer_append_text(out, outgoing->n_anchors > 0 ? "]" : "");
    end(out);
    line->n_emits++;
    line_write_if_full(line);
}

static void settle(void *line, uint64_t ticket, bool is_ack)
{
    Buffer *out = &((Line *)line)->settled;
    buffer_append_text(out, is_ack ? "{\"command\":\"ack\"" : "{\"command\":\"fail\"");
    write_id(",\"id\":", ticket, out);
    end(out);
}

static void write_log(void *line, bora_level level, const char *text)
{
    Buffer *out = begin(line, "log");
    write_text(",\"msg\":", text, out);
    buffer_append_text(out, ",\"level\":");
    json_write_integer(level, out);
    end(out);
}

static void report(void *line, const char *error)
{
    Buffer *out = begin(line, "error");
    write_text(",\"msg\":", error, out);
    end(out);
}

/* Storm ends the worker at a metric that no Java code has registered. */
static bool is_registered(const Line *line, const char *name)
{
    const Value *names =
        value_find(value_find(value_at(&line->handshake, 0), "conf"), "bora.multilang.metrics");
    if (!value_is(names, VALUE_LIST))
        return names != NULL && value_is_text(names, name);
    const Value *each = value_first(names);
    while (each < value_next(names) && !value_is_text(each, name))
        each = value_next(each);
    return each < value_next(names);
}

static void metric(void *context, const char *name, double value)
{
    Line *line = context;
    if (!line->is_on_bora && !is_registered(line, name))
        return;
    Buffer number = {0};
    value_put(&number, VALUE_DOUBLE, &value, sizeof value);
    Buffer *out = begin(line, line->is_on_bora ? "measure" : "metrics");
    write_text(",\"name\":", name, out);
    buffer_append_text(out, ",\"params\":");
    json_write(value_at(&number, 0), out);
    end(out);
    buffer_clear(&number);
}

static void refuse(Line *line, const char *reason)
{
    Buffer *out = begin(line, "refuse");
    write_text(",\"msg\":", reason, out);
    end(out);
}

/* Snapshots. Each message has a part of a piece in hexadecimal, after a + if the next continues it. An empty
 * one is the last of all. */

static const char hex_digits[] = "0123456789abcdef";

static void send_piece(void *line, Span piece)
{
    for (size_t done = 0, size; done < piece.length; done += size) {
        bool is_last = piece.length - done <= PROTOCOL_PART_BYTES;
        size = is_last ? piece.length - done : PROTOCOL_PART_BYTES;
        Buffer *out = begin(line, "snapshot");
        buffer_append_text(out, is_last ? ",\"more\":true,\"state\":\"" : ",\"more\":true,\"state\":\"+");
        char *digits = buffer_extend(out, 2 * size);
        for (size_t i = 0; i < size; i++) {
            digits[2 * i] = hex_digits[(uint8_t)piece.start[done + i] >> 4];
            digits[2 * i + 1] = hex_digits[piece.start[done + i] & 0xF];
        }
        buffer_append_byte(out, '"');
        end(out);
        line_write_if_full(line);
    }
}

static void send_state(Line *line)
{
    bool has_failed = line_snapshot(line, false, send_piece) == SAVED_NOTHING;
    buffer_append_text(begin(line, "snapshot"), has_failed ? ",\"failed\":true" : ",\"state\":\"\"");
    end(&line->to_worker);
}

/* What is no digit spoils the piece's checksum. */
static unsigned value_of_digit(char digit)
{
    return (unsigned)(digit >= 'a' ? digit - 'a' + 10 : digit - '0') & 0xF;
}

static void hear_state(Line *line, const Value *state)
{
    if (!value_is(state, VALUE_TEXT)) {
        refuse(line, "its snapshot was not taken by libbora: start without it");
        return;
    }
    Span digits = value_span(state);
    line->is_restoring = digits.length > 0;
    bool continues = digits.length > 0 && digits.start[0] == '+';
    for (size_t i = continues; i + 1 < digits.length; i += 2)
        buffer_append_byte(&line->piece, (uint8_t)(value_of_digit(digits.start[i]) << 4 |
                                                   value_of_digit(digits.start[i + 1])));
    if (line->is_restoring && !continues)
        line_restore(line);
}

/* From the worker */

static uint64_t read_id(Line *line, const Value *id)
{
    Span text = value_is(id, VALUE_TEXT) ? value_span(id) : span_of("");
    bool is_negative = text.length > 0 && text.start[0] == '-';
    uint64_t magnitude = 0;
    size_t place = is_negative;
    for (; place < text.length && text.start[place] >= '0' && text.start[place] <= '9'; place++)
        magnitude = magnitude * 10 + (uint64_t)(text.start[place] - '0');
    if (place != text.length || text.length == 0)
        line->fault =
            "the worker sent an id that is not a number in quotes: use Storm's own multilang serializer";
    return is_negative ? -magnitude : magnitude;
}

static void send_sync(Line *line)
{
    line_pause(line);
    end(begin(line, "sync"));
}

static void hear_command(Line *line, const Value *command, const Value *message)
{
    const Value *id = value_find(message, "id");
    if (value_is_text(command, "next")) {
        line_poll_spout(line);
        if (line->is_on_bora && line->rest.kind == REST_FINISH)
            end(begin(line, "finish"));
    } else if (value_is_text(command, "ack") || value_is_text(command, "fail")) {
        line_tell_outcome(line, read_id(line, id), value_is_text(command, "ack"));
    } else if (value_is_text(command, "activate") || value_is_text(command, "deactivate")) {
        line->driver->set_active(line->task, value_is_text(command, "activate"));
    } else if (value_is_text(command, "snapshot")) {
        send_state(line);
    } else if (value_is_text(command, "restore")) {
        hear_state(line, value_find(message, "state"));
    }
    send_sync(line);
}

static void hear_tuple(Line *line, const Value *message, const Value *stream)
{
    const Value *component = value_find(message, "comp");
    const Value *task = value_find(message, "task");
    const Value *values = value_find(message, "tuple");
    uint64_t ticket = read_id(line, value_find(message, "id"));
    if (!value_is(component, VALUE_TEXT) || !value_is(task, VALUE_INT) || !value_is(values, VALUE_LIST)) {
        line->fault = "the worker sent a tuple that lacks its source or its values";
    } else if (value_is_text(stream, "__tick") && value_is_text(component, "__system")) {
        line->driver->tick(line->task);
        settle(line, ticket, true);
    } else if (value_is_text(stream, "__snapshot") && value_is_text(component, "__system")) {
        send_state(line);
    } else if (value_is_text(stream, "__restore") && value_is_text(component, "__system")) {
        hear_state(line, value_count(values) > 0 ? value_first(values) : NULL);
    } else if (line->fault == NULL) {
        line->driver->begin_run(line->task, value_span(component), value_span(stream),
                                (int32_t)value_integer(task));
        line->driver->execute(line->task, values, ticket, NULL);
    }
}

static void hear_message(Line *line, const Value *message)
{
    const Value *command = value_find(message, "command");
    const Value *stream = value_find(message, "stream");
    if (command != NULL && line->driver->is_spout(line->task))
        hear_command(line, command, message);
    else if (command != NULL)
        line->fault = "its code is a bolt, so list it among the topology's bolts";
    else if (!value_is(stream, VALUE_TEXT))
        return;
    else if (line->driver->is_spout(line->task))
        line->fault = "its code is a spout, so list it among the topology's spouts";
    else if (value_is_text(stream, "__heartbeat"))
        send_sync(line);
    else
        hear_tuple(line, message, stream);
}

static size_t hear(Line *line, Span bytes)
{
    size_t size = json_message_size(line, bytes);
    if (size == 0)
        return 0;
    line->message.length = 0;
    if (json_read((Span){bytes.start, size}, &line->message) == 0)
        line->fault = "the worker sent a message that is not JSON: use Storm's own multilang serializer";
    else
        hear_message(line, value_at(&line->message, 0));
    line_breathe(line);
    return size;
}

const Protocol json_protocol = {
    .port = {sizeof(Port), emit, NULL, settle, write_log, report, metric, line_wall_clock, NULL},
    .hear = hear,
    .refuse = refuse,
};
