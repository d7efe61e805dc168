#include "engine/outbox.h"

#include "engine/channel.h"
#include "engine/engine.h"

#include <stdlib.h>

void lineage_init(Lineage *lineage, const Batch *batch, const Row *row)
{
    *lineage = (Lineage){.count = row_anchor_count(row)};
    if (lineage->count == 1)
        lineage->only = *batch_anchors(batch, row);
    else if (lineage->count > 1)
        lineage->many = g_memdup2(batch_anchors(batch, row), lineage->count * sizeof(Anchor));
}

void lineage_clear(Lineage *lineage)
{
    if (lineage->many != NULL)
        g_free(lineage->many);
    *lineage = (Lineage){0};
}

void outbox_init(Outbox *outbox, Task *task, CustomGrouper custom)
{
    *outbox = (Outbox){.task = task, .custom = custom, .random = {task->seed}};
    outbox->next_root = random_next(&outbox->random);
    outbox->open = g_new0(Batch *, task->n_channels);
}

void outbox_clear(Outbox *outbox)
{
    for (uint32_t i = 0; i < outbox->task->n_channels; i++)
        g_clear_pointer(&outbox->open[i], batch_free);
    g_free(outbox->open);
    buffer_clear(&outbox->notes);
    buffer_clear(&outbox->chosen);
    buffer_clear(&outbox->anchors);
}

/* Sending */

static void mark_waiting(Outbox *outbox, Nanos now)
{
    if (atomic_load_explicit(&outbox->task->output_since, memory_order_relaxed) == 0)
        task_output_waits(outbox->task, now);
}

void outbox_post_notes(Outbox *outbox, Nanos now)
{
    engine_post_notes(outbox->task->engine, BUFFER_ITEMS(&outbox->notes, Note),
                      BUFFER_COUNT(&outbox->notes, Note), now);
    outbox->notes.length = 0;
}

static void publish(Outbox *outbox, uint32_t channel, bool aged, Nanos now)
{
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

static uint32_t chosen_channel(const Outbox *outbox, uint32_t index)
{
    return BUFFER_ITEMS(&outbox->chosen, uint32_t)[index];
}

uint32_t outbox_target(const Outbox *outbox, uint32_t index)
{
    return outbox->task->channels[chosen_channel(outbox, index)].destination->id;
}

static void count_emit(Outbox *outbox, const Emission *emission)
{
    Task *task = outbox->task;
    Meter *meter = &task->meters[emission->stream->index];
    meter_add(meter, COUNT_EMITTED, 1);
    meter_add(meter, COUNT_TRANSFERRED, outbox_target_count(outbox));
    if (atomic_load_explicit(&task->observed, memory_order_relaxed))
        task->engine->options.on_emit(task->engine->options.context,
                                      &(Sighting){task, emission->stream, emission->values,
                                                  BUFFER_ITEMS(&outbox->chosen, uint32_t),
                                                  outbox_target_count(outbox)});
}

static bool choose_channels(Outbox *outbox, const Emission *emission, GError **error)
{
    bool routed = route_tuple(outbox->task, emission->stream, emission->values, emission->direct_task,
                              &outbox->custom, &outbox->chosen, error);
    if (routed)
        count_emit(outbox, emission);
    else
        outbox->chosen.length = 0;
    return routed;
}

static void add_tuple(Outbox *outbox, uint32_t target, const Emission *emission, const Anchor *anchors,
                      size_t n_anchors)
{
    Batch **open = &outbox->open[chosen_channel(outbox, target)];
    if (*open == NULL)
        *open = task_take_batch(outbox->task);
    batch_add(*open, emission->stream->index, emission->values, anchors, (uint32_t)n_anchors);
}

/* Only once the tuple is in every batch, and its birth noted, may any of them leave. */
static void publish_full(Outbox *outbox, Nanos now)
{
    mark_waiting(outbox, now);
    for (uint32_t i = 0; i < outbox_target_count(outbox); i++) {
        uint32_t channel = chosen_channel(outbox, i);
        const Batch *batch = outbox->open[channel];
        if (batch != NULL && (batch_count(batch) >= outbox->task->channels[channel].batch_limit ||
                              batch->values.length + batch->anchors.length >= FLOW_MAX_BATCH_BYTES))
            publish(outbox, channel, false, now);
    }
}

/* Tracking */

/* Inlined, since a note that is passed on the stack is read back before its stores have landed. */
G_ALWAYS_INLINE static inline void add_note(Outbox *outbox, Note note, Nanos now)
{
    mark_waiting(outbox, now);
    size_t count = BUFFER_COUNT(&outbox->notes, Note);
    Note *last = count > 0 ? BUFFER_ITEMS(&outbox->notes, Note) + count - 1 : NULL;
    if (last != NULL && note.kind == NOTE_ACK && last->kind == NOTE_ACK && last->root == note.root) {
        last->edges ^= note.edges;
        return;
    }
    if (count == FLOW_MAX_BATCH)
        outbox_post_notes(outbox, now);
    *BUFFER_PUSH(&outbox->notes, Note) = note;
}

void outbox_note(Outbox *outbox, NoteKind kind, const Lineage *input, Nanos now)
{
    for (uint32_t i = 0; i < input->count; i++) {
        Anchor anchor = lineage_anchors(input)[i];
        add_note(outbox, (Note){.root = anchor.root, .edges = anchor.edge ^ input->child_edges, .kind = kind},
                 now);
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

/* Makes a new edge from each parent, and leaves the child's anchors in the scratch buffer. Returns how many.
 */
static size_t anchor_child(Outbox *outbox, Lineage *const *parents, size_t n_parents)
{
    outbox->anchors.length = 0;
    for (size_t i = 0; i < n_parents; i++) {
        uint64_t edge = random_next(&outbox->random);
        parents[i]->child_edges ^= edge;
        for (uint32_t j = 0; j < parents[i]->count; j++)
            *BUFFER_PUSH(&outbox->anchors, Anchor) = (Anchor){lineage_anchors(parents[i])[j].root, edge};
    }
    size_t count = BUFFER_COUNT(&outbox->anchors, Anchor);
    return n_parents > 1 && count > 1 ? merge_equal_roots(BUFFER_ITEMS(&outbox->anchors, Anchor), count)
                                      : count;
}

bool outbox_emit(Outbox *outbox, const Emission *emission, Lineage *const *parents, size_t n_parents,
                 Nanos now, GError **error)
{
    if (!choose_channels(outbox, emission, error))
        return false;
    for (uint32_t i = 0; i < outbox_target_count(outbox); i++) {
        size_t n_anchors = anchor_child(outbox, parents, n_parents);
        add_tuple(outbox, i, emission, BUFFER_ITEMS(&outbox->anchors, Anchor), n_anchors);
    }
    publish_full(outbox, now);
    return true;
}

static Note new_birth(Outbox *outbox, uint32_t message)
{
    return (Note){
        .root = root_make(outbox->task->id, outbox->next_root++), .kind = NOTE_BIRTH, .message = message};
}

void outbox_fail_root(Outbox *outbox, uint32_t message, Nanos now)
{
    Note birth = new_birth(outbox, message);
    birth.stream = meter_of_rest(outbox->task->component);
    birth.edges = 1; /* an edge that nobody will ack, or the tree would be complete */
    add_note(outbox, birth, now);
    add_note(outbox, (Note){.root = birth.root, .kind = NOTE_FAIL}, now);
}

bool outbox_emit_root(Outbox *outbox, const Emission *emission, uint32_t message, Nanos now, GError **error)
{
    if (!choose_channels(outbox, emission, error)) {
        outbox_fail_root(outbox, message, now);
        return false;
    }
    bool tracked = outbox->task->engine->topology->has_ackers;
    Note birth = new_birth(outbox, message);
    birth.stream = emission->stream->index;
    for (uint32_t i = 0; i < outbox_target_count(outbox); i++) {
        Anchor anchor = {birth.root, tracked ? random_next(&outbox->random) : 0};
        birth.edges ^= anchor.edge;
        add_tuple(outbox, i, emission, &anchor, tracked ? 1 : 0);
    }
    add_note(outbox, birth, now);
    publish_full(outbox, now);
    return true;
}
