/* Keeps a ward's durable logs on disk and within their limits, and tells their spouts. */
#include "state/ward_parts.h"

#define SYNC_PERIOD (50 * MILLISECOND)

typedef struct {
    Duty duty;
    Ward *ward;
    uint64_t *deposits; /* by task */
    GError *error;
} Sync;

static void sync_all(Duty *duty)
{
    Sync *sync = (Sync *)duty;
    const Relay *relay = &sync->ward->relay;
    for (uint32_t id = 1; id <= relay->wiring->n_tasks; id++) {
        Journal *journal = relay->posts[id].journal;
        if (journal != NULL && !journal_sync(journal, sync->error == NULL ? &sync->error : NULL))
            sync->deposits[id] = 0;
    }
}

static void tell_spout(const Post *post, uint64_t n_safe)
{
    Task *task = post->task;
    bool has_news = n_safe > atomic_load(&task->spout.escrow.n_safe);
    if (has_news)
        atomic_store(&task->spout.escrow.n_safe, n_safe);
    bool is_full = !journal_has_room(post->journal);
    if (atomic_exchange(&task->is_paused, is_full) != is_full || has_news)
        shard_wake(task);
}

static void end_sync(Duty *duty, G_GNUC_UNUSED Nanos now)
{
    Sync *sync = (Sync *)duty;
    Ward *ward = sync->ward;
    for (uint32_t id = 1; id <= ward->wiring.n_tasks; id++) {
        if (ward->relay.posts[id].journal != NULL)
            tell_spout(&ward->relay.posts[id], sync->deposits[id]);
    }
    if (sync->error != NULL && !ward->syncing.has_complained) {
        g_prefix_error(&sync->error, "a durable spout pauses, since the worker ");
        ward_complain(ward, sync->error->message);
    }
    ward->syncing.has_complained = sync->error != NULL;
    ward->syncing.is_under_way = false;
}

static void sync_free(Duty *duty)
{
    Sync *sync = (Sync *)duty;
    g_free(sync->deposits);
    g_clear_error(&sync->error);
    g_free(sync);
}

/* An amnesty can ack a tuple that is still in its outbox, so a sync answers only for the acks of a period
 * ago. */
Nanos ward_sync_journals(Ward *ward, Nanos now)
{
    Syncing *syncing = &ward->syncing;
    if (syncing->is_under_way || now < syncing->due_at)
        return syncing->is_under_way ? NEVER : syncing->due_at;
    const Sync sync = {{.run = sync_all, .end = end_sync, .free = sync_free}, ward, syncing->deposits, NULL};
    syncing->deposits = g_new0(uint64_t, ward->wiring.n_tasks + 1);
    for (uint32_t id = 1; id <= ward->wiring.n_tasks; id++) {
        if (ward->relay.posts[id].journal != NULL)
            syncing->deposits[id] = atomic_load(&ward->relay.posts[id].task->spout.escrow.n_deposited);
    }
    syncing->is_under_way = true;
    syncing->due_at = now + SYNC_PERIOD;
    clerk_assign(&ward->clerk, g_memdup2(&sync, sizeof sync));
    return NEVER;
}

typedef struct {
    Duty duty;
    Journal *journal;
    uint64_t mark;
    int64_t now_ms;
} Release;

static void release(Duty *duty)
{
    const Release *self = (Release *)duty;
    journal_release(self->journal, self->mark, self->now_ms);
}

static void release_free(Duty *duty)
{
    g_free(duty);
}

void ward_release_journal(Ward *ward, Journal *journal, uint64_t mark)
{
    const Release duty = {{.run = release, .free = release_free}, journal, mark, ward->options.wall_ms()};
    clerk_assign(&ward->clerk, g_memdup2(&duty, sizeof duty));
}
