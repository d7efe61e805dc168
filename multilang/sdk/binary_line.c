/* The binary protocol, from the child's side. */
#include "sdk/line.h"

#include "tuple/unicode.h"

#define MALFORMED "the worker sent a record that this libbora cannot read: set bora.multilang.binary to false"

/* To the worker */

static void put_anchors(Buffer *out, const Outgoing *outgoing)
{
    if (outgoing->n_anchors == 1) {
        value_put_integer(out, (int64_t)outgoing->anchors[0]);
        return;
    }
    size_t anchors = value_begin(out, VALUE_LIST);
    for (size_t i = 0; i < outgoing->n_anchors; i++)
        value_put_integer(out, (int64_t)outgoing->anchors[i]);
    value_end_container(out, anchors, (uint32_t)outgoing->n_anchors);
}

static void emit(void *context, const Outgoing *outgoing)
{
    Line *line = context;
    Buffer *out = &line->to_worker;
    size_t record = record_begin(out, RECORD_EMIT);
    bool is_inputs_child = outgoing->n_anchors == 1 && outgoing->anchors[0] == line->executing.ticket;
    line->executing.emit = is_inputs_child ? record + 1 : 0;
    if (strcmp(outgoing->stream_id, "default") == 0)
        value_put(out, VALUE_NULL, NULL, 0);
    else
        value_put_span(out, VALUE_TEXT, span_of(outgoing->stream_id));
    value_put_integer(out, outgoing->direct_task);
    if (outgoing->is_tracked)
        value_put_integer(out, (int64_t)outgoing->id);
    else
        value_put(out, VALUE_NULL, NULL, 0);
    put_anchors(out, outgoing);
    buffer_append(out, outgoing->values, value_size(outgoing->values));
    record_end(out, record, 5);
    line->n_emits++;
    line->n_tracked += outgoing->is_tracked;
    line_write_if_full(line);
}

static void settle(void *context, uint64_t ticket, bool is_ack)
{
    Line *line = context;
    if (is_ack && line->executing.defers_ack && ticket == line->executing.ticket) {
        line->executing.is_acked = true;
        return;
    }
    Buffer *out = &line->settled;
    size_t record = record_begin(out, is_ack ? RECORD_ACK : RECORD_FAIL);
    value_put_integer(out, (int64_t)ticket);
    record_end(out, record, 1);
}

static void put_text(Buffer *out, const char *text)
{
    size_t value = value_begin(out, VALUE_TEXT);
    /* Each byte may become three. */
    unicode_append_valid(out, text, strnlen(text, PROTOCOL_MAX_RECORD_BYTES / 4));
    value_end(out, value);
}

static void write_log(void *line, bora_level level, const char *text)
{
    Buffer *out = &((Line *)line)->to_worker;
    size_t record = record_begin(out, RECORD_LOG);
    value_put_integer(out, level);
    put_text(out, text);
    record_end(out, record, 2);
}

static void send_text(Line *line, RecordKind kind, const char *text)
{
    size_t record = record_begin(&line->to_worker, kind);
    put_text(&line->to_worker, text);
    record_end(&line->to_worker, record, 1);
}

static void report(void *line, const char *error)
{
    send_text(line, RECORD_ERROR, error);
}

static void refuse(Line *line, const char *reason)
{
    send_text(line, RECORD_REFUSE, reason);
}

static void send_piece(void *line, Span piece)
{
    record_put_piece(&((Line *)line)->to_worker, RECORD_STATE, piece);
    line_write_if_full(line);
}

static void metric(void *line, const char *name, double value)
{
    Buffer *out = &((Line *)line)->to_worker;
    size_t record = record_begin(out, RECORD_MEASURE);
    put_text(out, name);
    value_put(out, VALUE_DOUBLE, &value, sizeof value);
    record_end(out, record, 2);
}

static void wake(Line *line)
{
    record_put_bare(&line->to_worker, RECORD_WAKE);
}

/* From the worker */

typedef struct {
    Line *line;
    const Value *next;
    const Value *end;
} Items;

static bool has_more(const Items *items)
{
    return items->next < items->end && items->line->fault == NULL;
}

/* NULL, with a fault, unless it has this type. Either integer type stands for both. */
static const Value *take(Items *items, ValueType type)
{
    const Value *item = items->next;
    if (!has_more(items) || (type == VALUE_LONG ? !value_is_integer(item) : item->type != type)) {
        items->line->fault = MALFORMED;
        return NULL;
    }
    items->next = value_next(item);
    return item;
}

static int64_t take_integer(Items *items)
{
    const Value *item = take(items, VALUE_LONG);
    return item != NULL ? value_integer(item) : 0;
}

static Span take_text(Items *items)
{
    const Value *item = take(items, VALUE_TEXT);
    return item != NULL ? value_span(item) : span_of("");
}

static void execute(Line *line, const Value *values, uint64_t ticket, bool defers_ack)
{
    line->executing = (Executing){.ticket = ticket, .defers_ack = defers_ack};
    line->driver->execute(line->task, values, ticket, NULL);
    line->executing.defers_ack = false;
    if (line->executing.is_acked && line->executing.emit != 0)
        record_set_kind(&line->to_worker, line->executing.emit - 1, RECORD_EMIT_AND_ACK);
    else if (line->executing.is_acked)
        settle(line, ticket, true);
}

static void hear_tuples(Line *line, Items *items)
{
    Span component = take_text(items);
    Span stream = take_text(items);
    line->driver->begin_run(line->task, component, stream, (int32_t)take_integer(items));
    bool defers_acks = !line->driver->has_flush(line->task);
    const Value *values = NULL;
    for (uint64_t id = (uint64_t)take_integer(items);
         has_more(items) && (values = take(items, VALUE_LIST)) != NULL; id++) {
        execute(line, values, id, defers_acks);
        line_breathe(line);
    }
}

static void hear_next(Line *line, Items *items)
{
    int64_t calls = take_integer(items);
    uint64_t most_tracked = line->n_tracked + (uint64_t)take_integer(items);
    for (int breaths = 0; calls > 0 && line->n_tracked < most_tracked && breaths < 2; calls--) {
        if (!line_poll_spout(line) || line->rest.kind != REST_NONE)
            break;
        breaths += line_breathe(line);
    }
    if (line->rest.kind != REST_NONE)
        record_put_bare(&line->to_worker, line->rest.kind == REST_WAIT ? RECORD_REST : RECORD_FINISH);
}

static void hear_snapshot(Line *line, Items *items)
{
    Saved saved = line_snapshot(line, take_integer(items) != 0, send_piece);
    size_t record = record_begin(&line->to_worker, RECORD_SAVED);
    value_put_integer(&line->to_worker, saved);
    record_end(&line->to_worker, record, 1);
}

/* Returns whether the piece is complete. */
static bool hear_restore(Line *line, Items *items)
{
    const Value *part = take(items, VALUE_BYTES);
    if (part == NULL)
        return false;
    buffer_append(&line->piece, value_span(part).start, value_span(part).length);
    if (has_more(items) && items->next->type == VALUE_TRUE)
        return false;
    line_restore(line);
    return true;
}

/* Returns whether the record calls for a sync. */
static bool hear_record(Line *line, RecordKind kind, Items *items)
{
    bool is_spout = line->driver->is_spout(line->task);
    line->is_restoring = kind == RECORD_RESTORE;
    if (kind == RECORD_RESTORE)
        return hear_restore(line, items);
    if (kind == RECORD_SNAPSHOT) {
        hear_snapshot(line, items);
    } else if (kind == RECORD_TUPLES && !is_spout) {
        hear_tuples(line, items);
    } else if (kind == RECORD_TICK && !is_spout) {
        line->driver->tick(line->task);
    } else if (kind == RECORD_NEXT && is_spout) {
        hear_next(line, items);
    } else if ((kind == RECORD_ACKED || kind == RECORD_FAILED) && is_spout) {
        while (has_more(items))
            line_tell_outcome(line, (uint64_t)take_integer(items), kind == RECORD_ACKED);
    } else if ((kind == RECORD_ACTIVATE || kind == RECORD_DEACTIVATE) && is_spout) {
        line->driver->set_active(line->task, kind == RECORD_ACTIVATE);
    } else if (kind != RECORD_HEARTBEAT) {
        line->fault = MALFORMED;
    }
    return kind != RECORD_TUPLES && kind != RECORD_TICK;
}

static size_t hear(Line *line, Span bytes)
{
    RecordState state = record_check(bytes);
    if (state == RECORD_MALFORMED)
        line->fault = MALFORMED;
    if (state != RECORD_WHOLE)
        return 0;
    const Value *record = (const Value *)bytes.start;
    Items items = {line, value_first(record), value_next(record)};
    if (hear_record(line, (RecordKind)take_integer(&items), &items)) {
        line_pause(line);
        record_put_bare(&line->to_worker, RECORD_SYNC);
    }
    return value_size(record);
}

const Protocol binary_protocol = {
    .port = {sizeof(Port), emit, NULL, settle, write_log, report, metric, line_wall_clock, NULL},
    .hear = hear,
    .wake = wake,
    .refuse = refuse,
};
