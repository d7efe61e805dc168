#include "net/losses.h"

void losses_note_visits(Engine *engine, const Atlas *atlas, uint32_t rank, const Batch *batch,
                        Buffer *scratch, Nanos now)
{
    uint64_t ends = atlas_bit(atlas->self) | atlas_bit(rank);
    uint64_t last_root = 0;
    scratch->length = 0;
    for (const Row *row = batch_row(batch, 0); row < batch_row(batch, batch_count(batch)); row++) {
        for (uint32_t i = 0; i < row_anchor_count(row); i++) {
            uint64_t root = batch_anchors(batch, row)[i].root;
            /* A spout's own worker sees for itself when it loses this one, which the tree has visited. */
            if (root != last_root && atlas_rank(atlas, root_task(root)) != rank)
                *BUFFER_PUSH(scratch, Note) = (Note){.root = root, .edges = ends, .kind = NOTE_VISIT};
            last_root = root;
        }
    }
    engine_post_notes(engine, BUFFER_ITEMS(scratch, Note), BUFFER_COUNT(scratch, Note), now);
}

bool losses_tell_spouts(Engine *engine, const Atlas *atlas, uint32_t rank, Recall loss, Nanos now)
{
    bool any = false;
    for (uint32_t id = 1; id <= atlas->n_tasks; id++) {
        if (atlas_rank(atlas, id) == rank && engine->tasks[id]->component->is_spout) {
            Note note = note_of_loss(id, loss.workers, loss.time);
            engine_post_notes(engine, &note, 1, now);
            any = true;
        }
    }
    return any;
}

void losses_tell_others(Engine *engine, const Atlas *atlas, uint32_t rank, Nanos now)
{
    for (uint32_t other = 0; other < atlas->n_stations; other++) {
        if (other != rank && other != atlas->self)
            losses_tell_spouts(engine, atlas, other, (Recall){atlas_bit(atlas->self) | atlas_bit(rank), now},
                               now);
    }
}

void losses_answer_recall(Engine *engine, const Atlas *atlas, uint32_t asker, Recall recall, Nanos now)
{
    for (uint32_t rank = 0; rank < MIN(atlas->n_stations, 64); rank++) {
        if (recall.workers & atlas_bit(rank))
            losses_tell_spouts(engine, atlas, asker,
                               (Recall){atlas_bit(atlas->self) | atlas_bit(rank), recall.time}, now);
    }
}
