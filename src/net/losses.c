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

/* Returns whether that worker has any spout. */
static bool tell_spouts(Engine *engine, const Atlas *atlas, uint32_t rank, uint64_t workers, Nanos now)
{
    bool any = false;
    for (uint32_t id = 1; id <= atlas->n_tasks; id++) {
        if (atlas_rank(atlas, id) == rank && engine->tasks[id]->component->is_spout) {
            engine_post_notes(engine, &(Note){.root = root_make(id, 0), .edges = workers, .kind = NOTE_LOSS},
                              1, now);
            any = true;
        }
    }
    return any;
}

bool losses_announce(Engine *engine, const Atlas *atlas, uint32_t rank, Nanos now)
{
    for (uint32_t other = 0; other < atlas->n_stations; other++) {
        if (other != rank && other != atlas->self)
            tell_spouts(engine, atlas, other, atlas_bit(atlas->self) | atlas_bit(rank), now);
    }
    return tell_spouts(engine, atlas, atlas->self, atlas_bit(rank), now);
}

void losses_answer_recall(Engine *engine, const Atlas *atlas, uint32_t asker, uint64_t workers, Nanos now)
{
    for (uint32_t rank = 0; rank < MIN(atlas->n_stations, 64); rank++) {
        if (workers & atlas_bit(rank))
            tell_spouts(engine, atlas, asker, atlas_bit(atlas->self) | atlas_bit(rank), now);
    }
}

void losses_fail_all_visits(Engine *engine, const Atlas *atlas, Nanos now)
{
    tell_spouts(engine, atlas, atlas->self, 0, now);
}
