#include "net/peer.h"

#include "engine/channel.h"
#include "net/cargo.h"
#include "net/losses.h"

/* A frame leaves once it has this much, so that the receiver can start on it. */
#define FRAME_BYTES ((size_t)256 * 1024)
/* Notes need no credit. When this many wait for a link, they are dropped and their trees left to time out. */
#define MOST_HELD_NOTES (1 << 20)
/* More may come while they are sent, and the other links must have their turn. */
#define MOST_FRAMES_OF_LETTERS 4

void peer_begin_frame(const Mesh *mesh, const Peer *peer, FrameKind kind, uint32_t number, Buffer *frame,
                      Nanos now)
{
    const Station *self = &mesh->atlas->stations[mesh->atlas->self];
    const FrameHeader header = {
        .magic = FRAME_MAGIC,
        .version = FRAME_VERSION,
        .kind = (uint8_t)kind,
        .sender = (uint16_t)self->first_task,
        .topology = mesh->atlas->topology,
        .senders_token = peer != NULL ? peer->session.own_token : 0,
        .receivers_token = peer != NULL ? peer->session.peers_token : 0,
        .number = number,
        .loss_age_ms = peer != NULL && peer->losses > 0
                           ? (uint32_t)MIN((now - peer->lost_at) / MILLISECOND, FRAME_NO_LOSS)
                           : FRAME_NO_LOSS,
    };
    frame->length = 0;
    buffer_append(frame, &header, sizeof header);
    if (kind == FRAME_PROBE || kind == FRAME_ANSWER)
        buffer_append(frame, &self->claim, sizeof self->claim);
}

/* ---- Sorting ---- */

static Peer *peer_of_task(const Mesh *mesh, uint32_t task)
{
    uint32_t rank = atlas_rank(mesh->atlas, task);
    return &mesh->peers[rank != ATLAS_NOWHERE ? rank : mesh->atlas->self];
}

static void sort_notes(Mesh *mesh, const Note *notes, size_t count)
{
    for (size_t start = 0, length; start < count; start += length) {
        length = notes_for_one_spout(notes + start, count - start);
        Peer *peer = peer_of_task(mesh, root_task(notes[start].root));
        if (!peer->session.is_up && BUFFER_COUNT(&peer->held.notes, Note) >= MOST_HELD_NOTES)
            peer->held.notes.length = 0;
        buffer_append(&peer->held.notes, notes + start, length * sizeof *notes);
    }
}

static void copy_bulletin(Mesh *mesh, const Buffer *bulletin)
{
    for (Peer *peer = mesh->peers; peer < mesh->peers + mesh->atlas->n_stations; peer++) {
        peer->held.bulletin.length = 0;
        if (peer->session.is_up)
            buffer_append(&peer->held.bulletin, bulletin->data, bulletin->length);
    }
}

static void copy_progress(Mesh *mesh, const Buffer *updates)
{
    for (uint32_t rank = 0; rank < mesh->atlas->n_stations; rank++)
        if (rank != mesh->atlas->self)
            buffer_append(&mesh->peers[rank].held.progress, updates->data, updates->length);
}

void peer_sort_exports(Mesh *mesh, Exports *exports)
{
    for (Batch *batch; (batch = batch_queue_pop(&exports->batches)) != NULL;) {
        const Channel *channel = &mesh->engine->tasks[batch->source]->channels[batch->channel];
        batch_queue_push(&peer_of_task(mesh, channel->destination->id)->held.batches, batch);
    }
    sort_notes(mesh, BUFFER_ITEMS(&exports->notes, Note), BUFFER_COUNT(&exports->notes, Note));
    for (size_t i = 0; i < BUFFER_COUNT(&exports->credits, Credit); i++) {
        Credit owed = cargo_settle(mesh->engine, BUFFER_ITEMS(&exports->credits, Credit)[i]);
        if (owed.units > 0)
            *BUFFER_PUSH(&peer_of_task(mesh, owed.source)->held.credits, Credit) = owed;
    }
    if (exports->bulletin.length > 0)
        copy_bulletin(mesh, &exports->bulletin);
    if (exports->progress.length > 0)
        copy_progress(mesh, &exports->progress);
    exports->bulletin.length = exports->progress.length = 0;
    exports->notes.length = 0;
    exports->credits.length = 0;
}

/* ---- Sending ---- */

static bool holds_anything(const Peer *peer)
{
    const Exports *held = &peer->held;
    return held->batches.head != NULL || held->notes.length > 0 || held->credits.length > 0 ||
           held->bulletin.length > 0 || held->progress.length > 0 || peer->recall.workers != 0;
}

/* They go before the batches, since others wait for them. */
static void load_small_records(Peer *peer, Buffer *news, Buffer *frame, Nanos now)
{
    Exports *held = &peer->held;
    if (news->length > 0)
        cargo_load_crowding(frame, BUFFER_ITEMS(news, CrowdingNews), BUFFER_COUNT(news, CrowdingNews));
    if (held->credits.length > 0)
        cargo_load_credits(frame, BUFFER_ITEMS(&held->credits, Credit), BUFFER_COUNT(&held->credits, Credit));
    if (held->notes.length > 0)
        cargo_load_notes(frame, BUFFER_ITEMS(&held->notes, Note), BUFFER_COUNT(&held->notes, Note), now);
    if (peer->recall.workers != 0)
        cargo_load_recall(frame, peer->recall, now);
    if (held->bulletin.length > 0)
        cargo_load_bulletin(frame, buffer_span(&held->bulletin));
    if (held->progress.length > 0)
        cargo_load_progress(frame, buffer_span(&held->progress));
    held->bulletin.length = held->progress.length = 0;
    news->length = 0;
    held->credits.length = 0;
    held->notes.length = 0;
    peer->recall = (Recall){0};
}

bool peer_send_held(Mesh *mesh, uint32_t rank, Nanos now)
{
    Peer *peer = &mesh->peers[rank];
    Buffer *frame = &mesh->frame;
    bool sent = true;
    Buffer *news = &mesh->news;
    crowding_take_news(peer->crowding, mesh->engine, news);
    const Courier *courier = mesh->wires.courier;
    for (unsigned n_frames = 0; sent && (courier == NULL || n_frames < MOST_FRAMES_OF_LETTERS); n_frames++) {
        Span letters = courier != NULL ? courier->take(courier->context, rank) : (Span){0};
        if (letters.length == 0 && news->length == 0 && !holds_anything(peer))
            break;
        if (n_frames + 1 == MOST_FRAMES_OF_LETTERS)
            waker_wake(&mesh->engine->border->waker);
        peer_begin_frame(mesh, peer, FRAME_CARGO, peer->session.frames_sent++, frame, now);
        load_small_records(peer, news, frame, now);
        if (letters.length > 0)
            cargo_load_letters(frame, letters);
        while (frame->length < FRAME_BYTES && peer->held.batches.head != NULL) {
            Batch *batch = batch_queue_pop(&peer->held.batches);
            losses_note_visits(mesh->engine, mesh->atlas, rank, batch, &mesh->notes, now);
            cargo_load_batch(frame, mesh->engine, batch);
        }
        sent = mesh->wires.send(mesh->wires.context, rank, WIRE_DATA, frame);
    }
    if (frame->capacity > 4 * FRAME_BYTES)
        buffer_clear(frame);
    return sent;
}
