#include "net/cargo.h"

#include "engine/channel.h"
#include "engine/timekeeper.h"
#include "net/losses.h"
#include "tuple/check.h"

typedef enum {
    RECORD_PACKED_BATCH,
    RECORD_KRYO_BATCH,
    RECORD_NOTES,
    RECORD_CREDITS,
    RECORD_RECALL,
    RECORD_CROWDING,
    RECORD_LETTERS,
    RECORD_BULLETIN,
    RECORD_TIMED_BATCH,
    RECORD_PROGRESS,
} RecordKind;

typedef struct {
    uint32_t kind;
    uint32_t size; /* of what follows */
} Record;

typedef struct {
    uint32_t source;
    uint32_t channel;
    uint32_t n_rows;
    uint32_t n_anchors;
} BatchLabel;

static Channel *channel_of(const Engine *engine, uint32_t source, uint32_t index)
{
    return &engine->tasks[source]->channels[index];
}

/* A time to its age, or back. The time in transit makes it later, which errs toward failing a tree. */
static Nanos flip(Nanos time, Nanos now)
{
    return now - CLAMP(time, 0, now);
}

static void flip_losses(Note *notes, size_t count, Nanos now)
{
    for (Note *note = notes; note < notes + count; note++) {
        if (note->kind == NOTE_LOSS)
            *note = note_of_loss(root_task(note->root), note->edges, flip(loss_latest_birth(note), now));
    }
}

/* ---- Loading ---- */

static void begin_record(Buffer *frame, RecordKind kind, size_t size)
{
    buffer_append(frame, &(Record){kind, (uint32_t)size}, sizeof(Record));
}

static void load_record(Buffer *frame, RecordKind kind, const void *bytes, size_t size)
{
    begin_record(frame, kind, size);
    buffer_append(frame, bytes, size);
}

void cargo_load_batch(Buffer *frame, Engine *engine, Batch *batch)
{
    const BatchLabel label = {batch->source, batch->channel, batch_count(batch),
                              (uint32_t)BUFFER_COUNT(&batch->anchors, Anchor)};
    size_t size = sizeof label + batch->rows.length + batch->anchors.length + batch->values.length;
    if (batch->times.length > 0) {
        begin_record(frame, RECORD_TIMED_BATCH,
                     sizeof(uint32_t) + batch->times.length + sizeof(Record) + size);
        buffer_append(frame, &(uint32_t){(uint32_t)BUFFER_COUNT(&batch->times, TimeRun)}, sizeof(uint32_t));
        buffer_append(frame, batch->times.data, batch->times.length);
    }
    begin_record(frame, batch->is_kryo ? RECORD_KRYO_BATCH : RECORD_PACKED_BATCH, size);
    buffer_append(frame, &label, sizeof label);
    buffer_append(frame, batch->rows.data, batch->rows.length);
    buffer_append(frame, batch->anchors.data, batch->anchors.length);
    buffer_append(frame, batch->values.data, batch->values.length);

    Channel *channel = channel_of(engine, batch->source, batch->channel);
    channel->abroad += flow_cost(batch);
    task_return_batch(channel->source, batch);
}

void cargo_load_notes(Buffer *frame, Note *notes, size_t count, Nanos now)
{
    flip_losses(notes, count, now);
    load_record(frame, RECORD_NOTES, notes, count * sizeof *notes);
}

void cargo_load_credits(Buffer *frame, const Credit *credits, size_t count)
{
    load_record(frame, RECORD_CREDITS, credits, count * sizeof *credits);
}

void cargo_load_recall(Buffer *frame, Recall recall, Nanos now)
{
    recall.time = flip(recall.time, now);
    load_record(frame, RECORD_RECALL, &recall, sizeof recall);
}

void cargo_load_crowding(Buffer *frame, const CrowdingNews *news, size_t count)
{
    load_record(frame, RECORD_CROWDING, news, count * sizeof *news);
}

void cargo_load_progress(Buffer *frame, Span updates)
{
    load_record(frame, RECORD_PROGRESS, updates.start, updates.length);
}

void cargo_load_bulletin(Buffer *frame, Span bulletin)
{
    load_record(frame, RECORD_BULLETIN, bulletin.start, bulletin.length);
}

void cargo_load_letters(Buffer *frame, Span letters)
{
    load_record(frame, RECORD_LETTERS, letters.start, letters.length);
}

Credit cargo_settle(Engine *engine, Credit consumed)
{
    Channel *channel = channel_of(engine, consumed.source, consumed.channel);
    uint32_t stale = (uint32_t)MIN(consumed.units, channel->stale);
    channel->stale -= stale;
    consumed.units -= stale;
    g_assert(consumed.units <= channel->abroad);
    channel->abroad -= consumed.units;
    return consumed;
}

/* ---- Unloading ---- */

typedef struct {
    const uint8_t *next;
    size_t left;
} Reader;

/* NULL if there are not so many. */
static const uint8_t *read_bytes(Reader *reader, uint64_t size)
{
    if (size > reader->left)
        return NULL;
    reader->left -= size;
    reader->next += size;
    return reader->next - size;
}

static bool read_struct(Reader *reader, void *out, size_t size)
{
    const uint8_t *bytes = read_bytes(reader, size);
    if (bytes != NULL)
        memcpy(out, bytes, size);
    return bytes != NULL;
}

static bool read_buffer(Reader *reader, Buffer *out, uint64_t size)
{
    const uint8_t *bytes = read_bytes(reader, size);
    if (bytes != NULL)
        buffer_append(out, bytes, size);
    return bytes != NULL;
}

/* NULL unless there is such a channel, from the worker `from` to the worker `to`. */
static Channel *find_channel(const Unloading *unloading, uint32_t source, uint32_t index, uint32_t from,
                             uint32_t to)
{
    if (atlas_rank(unloading->atlas, source) != from || index >= unloading->engine->tasks[source]->n_channels)
        return NULL;
    Channel *channel = channel_of(unloading->engine, source, index);
    return atlas_rank(unloading->atlas, channel->destination->id) == to ? channel : NULL;
}

static bool unload_batch(const Unloading *unloading, Reader body, bool is_kryo, Reader times)
{
    BatchLabel label;
    Channel *channel =
        read_struct(&body, &label, sizeof label)
            ? find_channel(unloading, label.source, label.channel, unloading->rank, unloading->atlas->self)
            : NULL;
    if (channel == NULL)
        return false;
    Batch *batch = task_take_batch(channel->source);
    batch->is_kryo = is_kryo;
    if ((times.left > 0 && !read_buffer(&times, &batch->times, times.left)) ||
        !read_buffer(&body, &batch->rows, (uint64_t)label.n_rows * sizeof(Row)) ||
        !read_buffer(&body, &batch->anchors, (uint64_t)label.n_anchors * sizeof(Anchor)) ||
        !read_buffer(&body, &batch->values, body.left) || !batch_is_sound(batch) ||
        !channel_may_carry(channel, batch)) {
        task_return_batch(channel->source, batch);
        return false;
    }
    channel->abroad += flow_cost(batch);
    channel_publish(channel, batch, false, unloading->now);
    return true;
}

static bool unload_timed_batch(const Unloading *unloading, Reader body)
{
    uint32_t n_runs;
    Record record;
    const uint8_t *runs = read_struct(&body, &n_runs, sizeof n_runs)
                              ? read_bytes(&body, (uint64_t)n_runs * sizeof(TimeRun))
                              : NULL;
    return runs != NULL && read_struct(&body, &record, sizeof record) && record.size == body.left &&
           record.kind <= RECORD_KRYO_BATCH &&
           unload_batch(unloading, body, record.kind == RECORD_KRYO_BATCH,
                        (Reader){runs, n_runs * sizeof(TimeRun)});
}

static bool unload_progress(const Unloading *unloading, Reader body)
{
    Timekeeper *keeper = unloading->engine->timekeeper;
    Buffer *aligned = unloading->scratch;
    aligned->length = 0;
    buffer_append(aligned, body.next, body.left);
    return keeper != NULL && body.left % sizeof(Update) == 0 &&
           timekeeper_hear(keeper, BUFFER_ITEMS(aligned, Update), BUFFER_COUNT(aligned, Update), 0);
}

static bool unload_notes(const Unloading *unloading, Reader body)
{
    Buffer *aligned = unloading->scratch;
    aligned->length = 0;
    buffer_append(aligned, body.next, body.left);
    Note *notes = BUFFER_ITEMS(aligned, Note);
    size_t count = BUFFER_COUNT(aligned, Note);
    if (body.left % sizeof(Note) != 0)
        return false;
    for (size_t i = 0; i < count; i++) {
        if (notes[i].kind == NOTE_BIRTH || notes[i].kind == NOTE_POSTMARK || notes[i].kind > NOTE_LOSS ||
            atlas_rank(unloading->atlas, root_task(notes[i].root)) != unloading->atlas->self)
            return false;
    }
    flip_losses(notes, count, unloading->now);
    engine_post_notes(unloading->engine, notes, count, unloading->now);
    return true;
}

static bool unload_credits(const Unloading *unloading, Reader body)
{
    for (Credit credit; read_struct(&body, &credit, sizeof credit);) {
        Channel *channel =
            find_channel(unloading, credit.source, credit.channel, unloading->atlas->self, unloading->rank);
        if (channel == NULL || credit.units > channel->abroad)
            return false;
        channel->abroad -= credit.units;
        atomic_store(&channel->destination->turn, CLAMP(credit.turn, 1, FLOW_MAX_BATCH));
        channel_refund(channel, credit.units);
    }
    return body.left == 0;
}

static bool unload_recall(const Unloading *unloading, Reader body)
{
    Recall recall;
    if (!read_struct(&body, &recall, sizeof recall) || body.left > 0)
        return false;
    recall.time = flip(recall.time, unloading->now);
    losses_answer_recall(unloading->engine, unloading->atlas, unloading->rank, recall, unloading->now);
    return true;
}

static bool unload_crowding(const Unloading *unloading, Reader body)
{
    for (CrowdingNews news; read_struct(&body, &news, sizeof news);) {
        if (!crowding_hear(unloading->crowding, unloading->engine, news))
            return false;
    }
    return body.left == 0;
}

static bool unload_bulletin(const Unloading *unloading, Reader body)
{
    const EngineOptions *options = &unloading->engine->options;
    if (options->on_bulletin != NULL)
        options->on_bulletin(options->context, (Span){(const char *)body.next, body.left});
    return true;
}

static bool unload_record(const Unloading *unloading, RecordKind kind, Reader body)
{
    const Courier *courier = unloading->courier;
    if (kind != RECORD_CROWDING && (kind == RECORD_LETTERS) != (courier != NULL))
        return false;
    switch (kind) {
    case RECORD_LETTERS:
        return courier->receive(courier->context, unloading->rank,
                                (Span){(const char *)body.next, body.left});
    case RECORD_PACKED_BATCH:
    case RECORD_KRYO_BATCH:
        return unload_batch(unloading, body, kind == RECORD_KRYO_BATCH, (Reader){0});
    case RECORD_TIMED_BATCH:
        return unload_timed_batch(unloading, body);
    case RECORD_PROGRESS:
        return unload_progress(unloading, body);
    case RECORD_NOTES:
        return unload_notes(unloading, body);
    case RECORD_CREDITS:
        return unload_credits(unloading, body);
    case RECORD_RECALL:
        return unload_recall(unloading, body);
    case RECORD_CROWDING:
        return unload_crowding(unloading, body);
    case RECORD_BULLETIN:
        return unload_bulletin(unloading, body);
    }
    return false;
}

bool cargo_unload(const Unloading *unloading, const uint8_t *body, size_t size, GError **error)
{
    for (Reader reader = {body, size}; reader.left > 0;) {
        Record record;
        const uint8_t *content =
            read_struct(&reader, &record, sizeof record) ? read_bytes(&reader, record.size) : NULL;
        if (content == NULL)
            return error_set(error, ERROR_INVALID, "it sent a frame that is cut short");
        if (!unload_record(unloading, record.kind, (Reader){content, record.size}))
            return error_set(error, ERROR_INVALID, "it sent a malformed record of kind %u", record.kind);
    }
    return true;
}

/* ---- Links ---- */

static void set_linked(Channel *channel, bool is_linked)
{
    uint64_t written_off = channel->abroad;
    channel->abroad = 0;
    if (channel->source->is_remote) {
        channel->stale += written_off;
        return;
    }
    channel_set_away(channel, !is_linked);
    channel_refund(channel, written_off);
}

void cargo_set_linked(Engine *engine, const Atlas *atlas, uint32_t rank, bool is_linked)
{
    for (uint32_t id = 1; id <= atlas->n_tasks; id++) {
        uint32_t from = atlas_rank(atlas, id);
        if (from != rank && from != atlas->self)
            continue;
        Task *source = engine->tasks[id];
        for (Channel *channel = source->channels; channel < source->channels + source->n_channels;
             channel++) {
            if (atlas_rank(atlas, channel->destination->id) == (from == rank ? atlas->self : rank))
                set_linked(channel, is_linked);
        }
        channel_review_ways(source);
    }
}
