/* Carries out a plan in one worker. */
#include "state/ward_parts.h"

#include "base/log.h"

/* A smaller state is restored in less time than a move takes anyway. */
#define WORTH_A_FORETASTE ((uint64_t)64 * 1024)

static uint64_t renew(Ward *ward, const Task *task, const Trail *trail, const GPtrArray *chain,
                      unsigned *n_had)
{
    Seat *seat = &ward->seats.seats[task->id];
    uint64_t instance = seat_renew(seat, trail, ward->plan->accord.berths[task->id].life, chain, n_had);
    /* Nothing else changes its trail until it is supplied. */
    if (seat->post->journal != NULL)
        journal_begin(seat->post->journal, &seat->post->trail, ward->options.wall_ms());
    return instance;
}

/* Returns false if it has gone since it was reported. */
static bool start_from_checkpoint(Ward *ward, Task *task, CheckpointId id)
{
    g_autoptr(GPtrArray) chain = cellar_chain(&ward->cellar, task->id, id);
    if (chain == NULL || chain->len == 0)
        return false;
    unsigned n_had;
    uint64_t instance =
        renew(ward, task, &((const Docket *)chain->pdata[chain->len - 1])->trail, chain, &n_had);
    ward_load_chain(ward, task, instance, chain, n_had, true);
    return true;
}

static void start_afresh(Ward *ward, Task *task, Footing footing)
{
    uint64_t instance = renew(ward, task, &(Trail){0}, NULL, &(unsigned){0});
    if (footing == FOOTING_ORIGIN)
        ward_load_seed(ward, task, instance);
    else
        seat_supply(&ward->seats.seats[task->id], instance, inheritance_new());
}

/* Its outlets replay from the journal itself. */
static void start_from_journal(Ward *ward, Post *post)
{
    Seat *seat = &ward->seats.seats[post->task->id];
    Trail end = {0};
    seat_vacate(seat); /* so that the end stays put */
    journal_end(post->journal, &end);
    trail_forget(&end, ward->plan->accord.horizon.spare);
    seat_supply(seat, renew(ward, post->task, &end, NULL, &(unsigned){0}), inheritance_new());
    trail_clear(&end);
}

/* The plan */

static Footing footing_here(const Ward *ward, uint32_t id)
{
    Berth berth = ward->plan->accord.berths[id];
    const Start *start = &ward->plan->starts[id];
    uint32_t self = ward->geography->self;
    return berth.holder == self ? start->holders : berth.twin == self ? start->twins : FOOTING_NONE;
}

static void log_start(const Ward *ward, const Task *task, Footing footing)
{
    const char *role = ward->plan->accord.berths[task->id].twin == ward->geography->self ? " as a twin" : "";
    uint64_t epoch = ward->plan->starts[task->id].id.epoch;
    if (footing == FOOTING_CHECKPOINT)
        log_info(WARD_SOURCE, "%s:%u starts%s from checkpoint %u.%u", task->component->id, task->id, role,
                 round_of(epoch), (uint32_t)epoch);
    else if (footing == FOOTING_JOURNAL)
        log_info(WARD_SOURCE, "%s:%u starts from the end of its durable log", task->component->id, task->id);
    else if (footing_is_live(footing) && *role == '\0' && atomic_load(&task->is_dormant))
        log_info(WARD_SOURCE, "%s:%u, a twin until now, takes over", task->component->id, task->id);
}

/* Returns false if it cannot be done. */
static bool seat_task(Ward *ward, Task *task, Footing footing)
{
    Seat *seat = &ward->seats.seats[task->id];
    log_start(ward, task, footing);
    if (footing == FOOTING_JOURNAL && seat->post->journal != NULL) {
        start_from_journal(ward, seat->post);
    } else if (footing == FOOTING_ORIGIN || footing == FOOTING_BLANK) {
        start_afresh(ward, task, footing);
    } else if (!footing_is_live(footing) &&
               (footing != FOOTING_CHECKPOINT ||
                !start_from_checkpoint(ward, task, ward->plan->starts[task->id].id))) {
        seat_vacate(seat);
        return footing == FOOTING_NONE;
    }
    return seat_open(&ward->seats, seat, ward->plan, footing == FOOTING_RUNNING);
}

void ward_carry_out_plan(Ward *ward, bool is_seamless, Nanos now)
{
    const Plan *plan = ward->plan;
    bool is_done = true;
    unsigned n_seated = 0;
    /* As many tuples as the logs can hold, until the next commit. */
    atomic_store(&ward->wiring.engine->cycle_excess,
                 ward->geography->n_ranks * ward->options.log_limit / sizeof(Row));
    for (uint32_t id = 1; id <= ward->wiring.n_tasks; id++) {
        Task *task = wiring_task(&ward->wiring, id);
        bool runs = plan->starts[id].holders != FOOTING_NONE;
        atomic_store(&ward->relay.posts[id].holder, runs ? plan->accord.berths[id].holder : RANK_NONE);
        is_done &= task == NULL || task->is_remote || seat_task(ward, task, footing_here(ward, id));
        n_seated += footing_here(ward, id) != FOOTING_NONE;
    }
    atomic_store(&ward->relay.n_seated, n_seated);
    atomic_store(&ward->relay.view, plan->accord.view);
    if (!is_done) {
        council_plead(&ward->council, now);
        return;
    }
    for (uint32_t id = 1; id <= ward->wiring.n_tasks; id++) {
        Footing footing = footing_here(ward, id);
        Post *post = &ward->relay.posts[id];
        g_autoptr(GError) damage = NULL;
        if (footing != FOOTING_NONE && !relay_open_outlets(&ward->relay, post, plan, now, &damage))
            ward_complain(ward, damage->message);
        if (!is_seamless && footing_is_live(footing) && post->task->component->is_spout)
            engine_post_notes(ward->wiring.engine, &(Note){.root = root_make(id, 0), .kind = NOTE_AMNESTY}, 1,
                              now);
    }
}

/* A cycle's tuples in flight belong to one checkpoint, as does a logical time, so no task that has either
 * goes on from an earlier one. */
static void expect(Ward *ward, Task *task)
{
    const CheckpointId id = {ward->round.agenda.epoch, ward->plan->accord.berths[task->id].life};
    g_autoptr(GPtrArray) chain =
        task->cycle == NULL && task->timing == NULL ? cellar_chain(&ward->cellar, task->id, id) : NULL;
    if (chain == NULL || ((const Docket *)chain->pdata[0])->head.state_bytes < WORTH_A_FORETASTE)
        return;
    uint64_t instance = seat_expect(&ward->seats.seats[task->id], id);
    if (instance != 0)
        ward_load_chain(ward, task, instance, chain, 0, false);
}

void ward_expect_arrivals(Ward *ward)
{
    for (uint32_t id = 1; id <= ward->wiring.n_tasks; id++) {
        Task *task = wiring_task(&ward->wiring, id);
        const Item *item = &ward->round.agenda.items[id];
        if (task == NULL || task->is_remote || footing_here(ward, id) != FOOTING_NONE)
            continue;
        if (item->is_coming && item->copy_to == ward->geography->self)
            expect(ward, task);
        else
            seat_vacate(&ward->seats.seats[id]);
    }
}
