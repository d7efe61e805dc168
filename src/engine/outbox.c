#include "engine/outbox.h"

#include "base/hints.h"
#include "base/memory.h"
#include "engine/channel.h"
#include "engine/engine.h"
#include "tuple/hash.h"

#include <stdlib.h>

#define HASHED_AT_ONCE 64

void outbox_init(Outbox *outbox, Task *task, CustomGrouper custom)
{
    *outbox = (Outbox){.task = task,
                       .custom = custom,
                       .random = {task->seed},
                       .has_ackers = task->engine->topology->has_ackers};
    outbox->next_root = random_next(&outbox->random);
    outbox->open = memory_apart(task->n_channels * sizeof(Batch *));
    buffer_reserve(&outbox->chosen, sizeof(uint32_t));
    outbox->sole_channels = g_new(uint32_t, task->component->streams->len);
    for (uint32_t i = 0; i < task->component->streams->len; i++)
        outbox->sole_channels[i] = route_sole_channel(task, i);
}

void outbox_clear(Outbox *outbox)
{
    for (uint32_t i = 0; i < outbox->task->n_channels; i++)
        g_clear_pointer(&outbox->open[i], batch_free);
    g_free(outbox->open);
    g_free(outbox->sole_channels);
    buffer_clear(&outbox->notes);
    buffer_clear(&outbox->chosen);
    buffer_clear(&outbox->anchors);
}

/* Sending */

void outbox_post_notes(Outbox *outbox, Nanos now)
{
    engine_post_notes(outbox->task->engine, BUFFER_ITEMS(&outbox->notes, Note),
                      BUFFER_COUNT(&outbox->notes, Note), now);
    outbox->notes.length = 0;
}

static void publish(Outbox *outbox, uint32_t channel, bool aged, Nanos now)
{
    outbox->heir = NULL;
    if (outbox->task->component->is_spout)
        outbox_post_notes(outbox, now);
    channel_publish(&outbox->task->channels[channel], g_steal_pointer(&outbox->open[channel]), aged, now);
}

void outbox_flush(Outbox *outbox, bool aged, Nanos now)
{
    for (uint32_t channel = 0; channel < outbox->task->n_channels; channel++) {
        if (outbox->open[channel] != NULL)
            publish(outbox, channel, aged, now);
    }
    outbox_post_notes(outbox, now);
    task_output_sent(outbox->task);
}

uint32_t outbox_target_count(const Outbox *outbox)
{
    return (uint32_t)BUFFER_COUNT(&outbox->chosen, uint32_t);
}

uint32_t outbox_target(const Outbox *outbox, uint32_t index)
{
    return outbox->task->channels[BUFFER_ITEMS(&outbox->chosen, uint32_t)[index]].destination->id;
}

/* The channels that an emit takes. The steps that take one are inlined, so that for the usual single channel
 * they become straight code. */
typedef struct {
    const uint32_t *channels;
    uint32_t count;
} Targets;

static Targets chosen_targets(const Outbox *outbox)
{
    return (Targets){BUFFER_ITEMS(&outbox->chosen, uint32_t), outbox_target_count(outbox)};
}

/* Returns false if the emit needs routing. */
static ALWAYS_INLINE bool choose_sole_channel(Outbox *outbox, const Emission *emission, uint32_t *channel)
{
    *channel = outbox->sole_channels[emission->stream->index];
    if (*channel == ROUTE_VARIES || emission->direct_task != 0)
        return false;
    outbox->chosen.length = sizeof *channel;
    *BUFFER_ITEMS(&outbox->chosen, uint32_t) = *channel;
    return true;
}

static bool choose_channels(Outbox *outbox, const Emission *emission, GError **error)
{
    bool routed = route_tuple(outbox->task, emission->stream, emission->values, emission->direct_task,
                              &outbox->custom, &outbox->chosen, error);
    if (!routed)
        outbox->chosen.length = 0;
    return routed;
}

static void show_emit(const Outbox *outbox, const Emission *emission)
{
    const EngineOptions *options = &outbox->task->engine->options;
    Targets targets = chosen_targets(outbox);
    options->on_emit(options->context, &(Sighting){outbox->task, emission->stream, emission->values,
                                                   targets.channels, targets.count});
}

static ALWAYS_INLINE void count_emit(Outbox *outbox, const Emission *emission, Targets targets)
{
    Task *task = outbox->task;
    Meter *meter = &task->meters[emission->stream->index];
    meter_add(meter, COUNT_EMITTED, 1);
    meter_add(meter, COUNT_TRANSFERRED, targets.count);
    if (atomic_load_explicit(&task->observed, memory_order_relaxed))
        show_emit(outbox, emission);
}

static ALWAYS_INLINE Batch *open_batch(Outbox *outbox, uint32_t channel)
{
    Batch **open = &outbox->open[channel];
    if (*open == NULL)
        *open = task_take_batch(outbox->task);
    return *open;
}

static ALWAYS_INLINE Row *add_tuple(Outbox *outbox, uint32_t channel, const Emission *emission,
                                    const Anchor *anchors, size_t n_anchors)
{
    outbox->heir = NULL;
    return batch_add(open_batch(outbox, channel), emission->stream->index, emission->values, anchors,
                     (uint32_t)n_anchors);
}

static ALWAYS_INLINE void publish_if_full(Outbox *outbox, uint32_t channel, const Batch *batch, Nanos now)
{
    if (batch->rows.length >= outbox->task->channels[channel].batch_limit * sizeof(Row) ||
        batch->values.length + batch->anchors.length >= FLOW_MAX_BATCH_BYTES)
        publish(outbox, channel, false, now);
}

/* Only once the tuple is in every batch, and its birth noted, may any of them leave. */
static ALWAYS_INLINE void publish_full(Outbox *outbox, Targets targets, Nanos now)
{
    outbox_mark_waiting(outbox, now);
    for (uint32_t i = 0; i < targets.count; i++) {
        uint32_t channel = targets.channels[i];
        if (outbox->open[channel] != NULL)
            publish_if_full(outbox, channel, outbox->open[channel], now);
    }
}

/* Tracking */

/* The caller fills it in place: a note that was put together elsewhere would be read before it had landed. */
static inline Note *add_note(Outbox *outbox, Nanos now)
{
    outbox_mark_waiting(outbox, now);
    if (outbox->notes.length == FLOW_MAX_BATCH * sizeof(Note))
        outbox_post_notes(outbox, now);
    return BUFFER_PUSH(&outbox->notes, Note);
}

/* The tree must wait for the child's ack anyway, so that can carry the parent's too. */
static bool leave_ack_to_child(Outbox *outbox, const Lineage *input)
{
    Row *heir = outbox->heir;
    if (heir == NULL || input->only.edge != outbox->heirs_parent || input->only.root != heir->anchor.root)
        return false;
    heir->anchor.edge ^= input->only.edge ^ input->child_edges;
    outbox->heir = NULL;
    return true;
}

static inline void note_anchor(Outbox *outbox, NoteKind kind, uint64_t root, uint64_t edges, Nanos now)
{
    Buffer *notes = &outbox->notes;
    Note *last = notes->length > 0 ? (Note *)(void *)(notes->data + notes->length) - 1 : NULL;
    if (last != NULL && last->root == root && kind == NOTE_ACK && last->kind == NOTE_ACK)
        last->edges ^= edges;
    else
        *add_note(outbox, now) = (Note){.root = root, .edges = edges, .kind = kind};
}

RARE static void note_each_anchor(Outbox *outbox, NoteKind kind, const Lineage *input, Nanos now)
{
    for (const Anchor *each = lineage_anchors(input); each < lineage_anchors(input) + input->count; each++)
        note_anchor(outbox, kind, each->root, each->edge ^ input->child_edges, now);
}

void outbox_note(Outbox *outbox, NoteKind kind, const Lineage *input, Nanos now)
{
    if (kind != NOTE_ACK || input->count != 1)
        note_each_anchor(outbox, kind, input, now);
    else if (!leave_ack_to_child(outbox, input))
        note_anchor(outbox, NOTE_ACK, input->only.root, input->only.edge ^ input->child_edges, now);
}

void outbox_spoil(Outbox *outbox, Lineage *const *inputs, size_t count, Nanos now)
{
    for (size_t i = 0; i < count; i++) {
        outbox_note(outbox, NOTE_FAIL, inputs[i], now);
        /* An edge that nobody will ack, since an ack that is left to a child can overtake the note. */
        inputs[i]->child_edges ^= random_next(&outbox->random);
    }
}

static int compare_roots(const void *one, const void *other)
{
    uint64_t left = ((const Anchor *)one)->root;
    uint64_t right = ((const Anchor *)other)->root;
    return (left > right) - (left < right);
}

/* A root that stood twice would take the tuple's child edges twice at its ack, and so not at all. */
static size_t merge_equal_roots(Anchor *anchors, size_t count)
{
    qsort(anchors, count, sizeof *anchors, compare_roots);
    size_t last = 0;
    for (size_t i = 1; i < count; i++) {
        if (anchors[i].root == anchors[last].root)
            anchors[last].edge ^= anchors[i].edge;
        else
            anchors[++last] = anchors[i];
    }
    return last + 1;
}

static inline uint64_t new_edge(Outbox *outbox, Lineage *parent)
{
    uint64_t edge = random_next(&outbox->random);
    parent->child_edges ^= edge;
    return edge;
}

/* Makes a new edge from each parent, and leaves the child's anchors in the scratch buffer. Returns how many.
 */
static size_t anchor_child(Outbox *outbox, Lineage *const *parents, size_t n_parents)
{
    outbox->anchors.length = 0;
    for (size_t i = 0; i < n_parents; i++) {
        uint64_t edge = new_edge(outbox, parents[i]);
        for (uint32_t j = 0; j < parents[i]->count; j++)
            *BUFFER_PUSH(&outbox->anchors, Anchor) = (Anchor){lineage_anchors(parents[i])[j].root, edge};
    }
    size_t count = BUFFER_COUNT(&outbox->anchors, Anchor);
    return n_parents > 1 && count > 1 ? merge_equal_roots(BUFFER_ITEMS(&outbox->anchors, Anchor), count)
                                      : count;
}

static ALWAYS_INLINE void send_child(Outbox *outbox, const Emission *emission, Targets targets,
                                     Lineage *const *parents, size_t n_parents, Nanos now)
{
    count_emit(outbox, emission, targets);
    for (uint32_t i = 0; i < targets.count; i++) {
        if (n_parents == 1 && parents[0]->count == 1) {
            Anchor only = {parents[0]->only.root, new_edge(outbox, parents[0])};
            outbox->heir = add_tuple(outbox, targets.channels[i], emission, &only, 1);
            outbox->heirs_parent = parents[0]->only.edge;
        } else {
            size_t n_anchors = anchor_child(outbox, parents, n_parents);
            add_tuple(outbox, targets.channels[i], emission, BUFFER_ITEMS(&outbox->anchors, Anchor),
                      n_anchors);
        }
    }
    publish_full(outbox, targets, now);
}

RARE static bool route_child(Outbox *outbox, const Emission *emission, Lineage *const *parents,
                             size_t n_parents, Nanos now, GError **error)
{
    if (!choose_channels(outbox, emission, error))
        return false;
    send_child(outbox, emission, chosen_targets(outbox), parents, n_parents, now);
    return true;
}

bool outbox_emit(Outbox *outbox, const Emission *emission, Lineage *const *parents, size_t n_parents,
                 Nanos now, GError **error)
{
    uint32_t channel;
    if (n_parents != 1 || !choose_sole_channel(outbox, emission, &channel))
        return route_child(outbox, emission, parents, n_parents, now, error);
    send_child(outbox, emission, (Targets){&channel, 1}, parents, 1, now);
    return true;
}

static inline uint64_t new_root(Outbox *outbox)
{
    return root_make(outbox->task->id, outbox->next_root++);
}

static void note_empty_tree(Outbox *outbox, uint64_t root, uint32_t stream, uint32_t message, Nanos now)
{
    *add_note(outbox, now) = (Note){root, 0, NOTE_BIRTH, stream, message};
}

void outbox_fail_root(Outbox *outbox, uint32_t message, Nanos now)
{
    uint64_t root = new_root(outbox);
    /* With an edge that nobody will ack, or the tree would be complete. */
    *add_note(outbox, now) = (Note){root, 1, NOTE_BIRTH, meter_of_rest(outbox->task->component), message};
    *add_note(outbox, now) = (Note){.root = root, .kind = NOTE_FAIL};
}

static ALWAYS_INLINE void send_root(Outbox *outbox, const Emission *emission, Targets targets,
                                    uint32_t message, Nanos now)
{
    count_emit(outbox, emission, targets);
    bool tracked = outbox->has_ackers;
    uint64_t root = new_root(outbox);
    uint64_t edges = 0;
    for (uint32_t i = 0; i < targets.count; i++) {
        Anchor anchor = {root, tracked ? random_next(&outbox->random) : 0};
        edges ^= anchor.edge;
        add_tuple(outbox, targets.channels[i], emission, &anchor, tracked ? 1 : 0);
    }
    if (edges != 0)
        tracker_plant(&outbox->task->spout.tracker, root, edges, emission->stream->index, message, now);
    else
        note_empty_tree(outbox, root, emission->stream->index, message, now);
    publish_full(outbox, targets, now);
}

RARE static bool route_root(Outbox *outbox, const Emission *emission, uint32_t message, Nanos now,
                            GError **error)
{
    if (!choose_channels(outbox, emission, error)) {
        outbox_fail_root(outbox, message, now);
        return false;
    }
    send_root(outbox, emission, chosen_targets(outbox), message, now);
    return true;
}

bool outbox_emit_root(Outbox *outbox, const Emission *emission, uint32_t message, Nanos now, GError **error)
{
    uint32_t channel;
    if (!choose_sole_channel(outbox, emission, &channel))
        return route_root(outbox, emission, message, now, error);
    send_root(outbox, emission, (Targets){&channel, 1}, message, now);
    return true;
}

/* In bulk */

void outbox_begin_trees(Outbox *outbox, uint32_t stream, Parcel *parcels, uint32_t count, Nanos now)
{
    Tracker *tracker = &outbox->task->spout.tracker;
    for (Parcel *parcel = parcels, *end = parcels + count; parcel < end;) {
        uint64_t root = root_make(outbox->task->id, outbox->next_root);
        if (!outbox->has_ackers) {
            note_empty_tree(outbox, new_root(outbox), stream, parcel->message, now);
            parcel++->anchor = (Anchor){0};
            continue;
        }
        uint32_t n_trees = (uint32_t)(end - parcel);
        Tree *tree = forest_plant_row(&tracker->trees, root, &n_trees, now);
        outbox->next_root += n_trees;
        /* Only the shares of an edge must be random, so the root itself will do for the first. */
        for (const Tree *last = tree + n_trees; tree < last; tree++, parcel++, root++) {
            tracker_fill_tree(tree, root, root, stream, parcel->message, now);
            parcel->anchor = (Anchor){root, root};
        }
    }
}

typedef struct {
    uint32_t stream;
    const Parcel *first;
    const Parcel *end;
    const uint8_t *values;
} Load;

static inline const Value *values_of(Load load, const Parcel *parcel)
{
    return (const Value *)(load.values + parcel->offset);
}

static void add_whole_load(Batch *batch, Load load)
{
    uint32_t shift = (uint32_t)batch->values.length - load.first->offset;
    Row *row = buffer_extend(&batch->rows, (size_t)(load.end - load.first) * sizeof *row);
    for (const Parcel *parcel = load.first; parcel < load.end; parcel++)
        *row++ = (Row){parcel->anchor, load.stream, parcel->offset + shift};
    const Value *first = values_of(load, load.first);
    buffer_append(&batch->values, first, (size_t)(value_next(values_of(load, load.end - 1)) - first));
}

static void send_load_to(Outbox *outbox, Load load, uint32_t channel, Nanos now)
{
    for (Load part = load; part.first < load.end; part.first = part.end) {
        Batch *batch = open_batch(outbox, channel);
        uint32_t limit = outbox->task->channels[channel].batch_limit;
        part.end = part.first + MIN(load.end - part.first, limit - MIN(batch_count(batch), limit - 1));
        add_whole_load(batch, part);
        publish_if_full(outbox, channel, batch, now);
    }
}

static ALWAYS_INLINE void send_one(Outbox *outbox, uint32_t channel, uint32_t stream, const Value *values,
                                   Anchor anchor, Nanos now)
{
    Batch *batch = open_batch(outbox, channel);
    batch_add(batch, stream, values, &anchor, 1);
    publish_if_full(outbox, channel, batch, now);
}

static void shuffle_load(Outbox *outbox, Load load, Route *route, Nanos now)
{
    for (Load part = load; part.first < load.end; part.first = part.end) {
        uint32_t count = (uint32_t)(load.end - part.first);
        uint32_t channel = route_shuffle(outbox->task, route, &count);
        part.end = part.first + count;
        send_load_to(outbox, part, channel, now);
    }
}

/* Hashing comes first, for many at a time, so that no copy has to wait for the hash before it. */
static void send_load_by_key(Outbox *outbox, Load load, const Route *route, Nanos now)
{
    const Subscription *subscription = route->subscription;
    uint32_t places[HASHED_AT_ONCE];
    const Value *tuples[HASHED_AT_ONCE];
    for (uint32_t count; load.first < load.end; load.first += count) {
        count = (uint32_t)MIN(load.end - load.first, HASHED_AT_ONCE);
        for (size_t i = 0; i < count; i++)
            tuples[i] = values_of(load, load.first + i);
        hash_choose_each(tuples, count, subscription->key_places, subscription->n_keys,
                         subscription->subscriber->n_tasks, places);
        for (size_t i = 0; i < count; i++)
            send_one(outbox, route->first_channel + places[i], load.stream, tuples[i], load.first[i].anchor,
                     now);
    }
}

static void route_load(Outbox *outbox, Load load, Nanos now)
{
    const Stream *stream = outbox->task->component->streams->pdata[load.stream];
    for (const Parcel *parcel = load.first; parcel < load.end; parcel++) {
        const Emission emission = {stream, values_of(load, parcel), 0};
        if (!choose_channels(outbox, &emission, NULL))
            g_assert_not_reached();
        Targets targets = chosen_targets(outbox);
        count_emit(outbox, &emission, targets);
        Anchor rest = parcel->anchor;
        for (uint32_t i = 0; i < targets.count; i++)
            send_one(outbox, targets.channels[i], load.stream, emission.values,
                     i + 1 < targets.count ? outbox_share_edge(outbox, &rest) : rest, now);
        if (targets.count == 0 && rest.root != 0)
            note_anchor(outbox, NOTE_ACK, rest.root, rest.edge, now);
    }
}

void outbox_emit_parcels(Outbox *outbox, uint32_t stream, const Parcel *parcels, uint32_t count,
                         const uint8_t *values, Nanos now)
{
    Task *task = outbox->task;
    const Load load = {stream, parcels, parcels + count, values};
    outbox_mark_waiting(outbox, now);
    outbox->heir = NULL;
    uint32_t channel = outbox->sole_channels[stream];
    Route *route = route_only(task, stream);
    bool is_keyed = route != NULL && route->subscription->grouping == GROUPING_FIELDS;
    bool has_one_target = channel != ROUTE_VARIES || is_keyed || (route != NULL && route_shuffles(route));
    if (!has_one_target || atomic_load_explicit(&task->observed, memory_order_relaxed)) {
        route_load(outbox, load, now);
        return;
    }
    meter_add(&task->meters[stream], COUNT_EMITTED, count);
    meter_add(&task->meters[stream], COUNT_TRANSFERRED, count);
    if (channel != ROUTE_VARIES)
        send_load_to(outbox, load, channel, now);
    else if (is_keyed)
        send_load_by_key(outbox, load, route, now);
    else
        shuffle_load(outbox, load, route, now);
}

void outbox_ack_edges(Outbox *outbox, const Anchor *edges, uint32_t count, Nanos now)
{
    if (count == 0)
        return;
    outbox_mark_waiting(outbox, now);
    Buffer *notes = &outbox->notes;
    if (BUFFER_COUNT(notes, Note) + count > FLOW_MAX_BATCH)
        outbox_post_notes(outbox, now);
    Note *next = (Note *)(void *)buffer_reserve(notes, count * sizeof(Note));
    for (const Anchor *edge = edges, *end = edges + count; edge < end;) {
        Anchor sum = *edge++;
        while (edge < end && edge->root == sum.root)
            sum.edge ^= edge++->edge;
        *next++ = (Note){.root = sum.root, .edges = sum.edge, .kind = NOTE_ACK};
    }
    notes->length = (size_t)((uint8_t *)next - notes->data);
}
