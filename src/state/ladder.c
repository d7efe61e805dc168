#include "state/ladder.h"

/* Whose agreement stands */

static bool is_superseded(const Evidence *evidence, const Accord *accord)
{
    for (uint32_t rank = 0; rank < evidence->geography->n_ranks; rank++) {
        if (evidence->members[rank] && accord_follows(&evidence->reports[rank]->accord, accord->view))
            return true;
    }
    return false;
}

/* Between two that went their own ways, the one that may have taken checkpoints wins. */
static bool outranks(const Accord *one, const Accord *other)
{
    uint32_t committed[] = {round_of(one->horizon.committed), round_of(other->horizon.committed)};
    if (committed[0] != committed[1])
        return committed[0] > committed[1];
    bool is_majority = view_is_majority(one->view);
    return is_majority != view_is_majority(other->view) ? is_majority : one->view > other->view;
}

static bool is_view_of(uint64_t view, uint64_t epoch)
{
    return view_is_majority(view) && round_of(view) == round_of(epoch);
}

/* Workers that have died since may have committed in a view that it never had. */
static bool leads_on_from(const Accord *accord, uint64_t epoch)
{
    bool does = round_of(accord->horizon.committed) == round_of(epoch) || is_view_of(accord->view, epoch);
    for (size_t i = 0; i < BUFFER_COUNT(&accord->ancestors, uint64_t); i++)
        does |= is_view_of(BUFFER_ITEMS(&accord->ancestors, uint64_t)[i], epoch);
    return does;
}

Evidence evidence_weigh(const Wiring *wiring, const Geography *geography, Report *const *reports,
                        const bool *members)
{
    Evidence evidence = {wiring, geography, reports, members, .has_absentees = false};
    for (uint32_t rank = 0; rank < geography->n_ranks; rank++) {
        evidence.has_absentees |= !members[rank];
        const Accord *accord = members[rank] ? &reports[rank]->accord : NULL;
        if (accord == NULL)
            continue;
        evidence.horizon = horizon_merge(evidence.horizon, accord->horizon);
        if (accord->view != 0 && !is_superseded(&evidence, accord) &&
            (evidence.senior == NULL || outranks(accord, evidence.senior)))
            evidence.senior = accord;
    }
    if (evidence.senior != NULL && !leads_on_from(evidence.senior, evidence.horizon.committed))
        evidence.senior = NULL;
    return evidence;
}

/* Which offers stand */

static bool live_stands(const Evidence *evidence, const Offer *offer)
{
    const Accord *senior = evidence->senior;
    uint64_t view = evidence->reports[offer->rank]->accord.view;
    /* A durable spout takes nothing back, whichever view it ran in, and a restart would cost it tuples. */
    const Task *task = wiring_task(evidence->wiring, offer->docket->head.task);
    if (task_protection(task)->is_durable && offer->footing == FOOTING_RUNNING)
        return senior == NULL || senior->berths[task->id].holder == offer->rank;
    if (senior == NULL || (view != senior->view && !accord_follows(senior, view)))
        return false;
    Berth berth = senior->berths[offer->docket->head.task];
    return berth.life == trail_life(&offer->docket->trail) &&
           (berth.holder == offer->rank || berth.twin == offer->rank);
}

/* With a worker absent, it is better to wait for its copy than to go below the floor. */
static uint64_t lowest_epoch(const Evidence *evidence)
{
    return evidence->has_absentees ? evidence->horizon.floor : evidence->horizon.spare;
}

static bool checkpoint_stands(const Evidence *evidence, const Task *task, const DocketHead *head)
{
    const Protection *protection = task_protection(task);
    bool leaves_its_history = protection->history_ms == 0 || head->id.epoch <= evidence->horizon.floor ||
                              head->time_ms + protection->reach_ms <= evidence->horizon.committed_ms;
    return head->id.epoch >= lowest_epoch(evidence) && leaves_its_history;
}

static void gather(const Evidence *evidence, const Report *report, Ladder *ladders)
{
    for (unsigned i = 0; i < report->offers->len; i++) {
        Offer *offer = report->offers->pdata[i];
        const DocketHead *head = &offer->docket->head;
        if (footing_is_live(offer->footing) ? live_stands(evidence, offer)
            : offer->footing == FOOTING_CHECKPOINT
                ? checkpoint_stands(evidence, wiring_task(evidence->wiring, head->task), head)
                : true)
            g_ptr_array_add(ladders[head->task].offers, offer);
    }
}

/* In what order */

const Offer *ladder_find(const Ladder *ladder, Footing footing, uint32_t rank, CheckpointId id)
{
    for (unsigned i = 0; i < ladder->offers->len; i++) {
        const Offer *offer = ladder->offers->pdata[i];
        if (offer->footing == footing && offer->rank == rank &&
            checkpoint_id_equal(offer->docket->head.id, id))
            return offer;
    }
    return NULL;
}

/* A twin has seen all that its primary has, and the order of any more is known to it alone. */
static Offer *best_live(const Ladder *ladder)
{
    Offer *primary = NULL, *twin = NULL;
    for (unsigned i = 0; i < ladder->offers->len; i++) {
        Offer *offer = ladder->offers->pdata[i];
        if (footing_is_live(offer->footing))
            *(offer->is_twin ? &twin : &primary) = offer;
    }
    bool are_abreast = primary != NULL && twin != NULL && primary->footing == FOOTING_HALTED &&
                       twin->footing == FOOTING_HALTED;
    return twin == NULL || are_abreast ? primary : twin;
}

/* A task in a cycle cannot halt at a marker, so its receivers may have to roll back with it. */
static bool may_move(const Evidence *evidence, const Ladder *ladder, const Offer *live, uint32_t target)
{
    const Task *task = wiring_task(evidence->wiring, live->docket->head.task);
    CheckpointId latest = live->docket->head.id;
    bool has_any = task_protection(task)->mode == MODE_AMNESIA;
    bool is_ready = task->cycle != NULL ? has_any || latest.epoch >= evidence->horizon.committed
                                        : live->footing == FOOTING_HALTED;
    if (target == live->rank || !is_ready)
        return false;
    for (unsigned i = 0; task_protection(task)->history_ms > 0 && i < ladder->offers->len; i++)
        has_any |= ((const Offer *)ladder->offers->pdata[i])->rank == target;
    return has_any || ladder_find(ladder, FOOTING_CHECKPOINT, target, latest) != NULL;
}

static int newest_first(const void *one, const void *other, void *preferred)
{
    const Offer *offers[] = {*(const Offer *const *)one, *(const Offer *const *)other};
    CheckpointId left = offers[0]->docket->head.id, right = offers[1]->docket->head.id;
    if (!checkpoint_id_equal(left, right))
        return (left.epoch != right.epoch ? left.epoch > right.epoch : left.life > right.life) ? -1 : 1;
    return (offers[1]->rank == *(uint32_t *)preferred) - (offers[0]->rank == *(uint32_t *)preferred);
}

static void add_checkpoints(Ladder *ladder, uint32_t preferred)
{
    g_ptr_array_sort_with_data(ladder->offers, newest_first, &preferred);
    CheckpointId last = {0};
    for (unsigned i = 0; i < ladder->offers->len; i++) {
        Offer *offer = ladder->offers->pdata[i];
        if (offer->footing == FOOTING_CHECKPOINT && !checkpoint_id_equal(offer->docket->head.id, last)) {
            g_ptr_array_add(ladder->rungs, offer);
            last = offer->docket->head.id;
        }
    }
}

/* Its checkpoints make nothing again, so only the newest of use, and only if no journal goes on from that. */
static void prefer_journal(Ladder *ladder, unsigned first, bool is_moving)
{
    Offer *best = first < ladder->rungs->len ? ladder->rungs->pdata[first] : NULL;
    for (unsigned i = 0; !is_moving && i < ladder->offers->len; i++) {
        Offer *offer = ladder->offers->pdata[i];
        if (offer->footing == FOOTING_JOURNAL &&
            (best == NULL || trail_life(&offer->docket->trail) >= trail_life(&best->docket->trail)))
            best = offer;
    }
    g_ptr_array_set_size(ladder->rungs, (int)first);
    if (best != NULL)
        g_ptr_array_add(ladder->rungs, best);
}

static void add_last_resort(Ladder *ladder, Footing footing, uint32_t rank)
{
    ladder->last_resort = offer_new(footing, rank, g_new0(Docket, 1));
    g_ptr_array_add(ladder->rungs, ladder->last_resort);
}

static bool is_member(const Evidence *evidence, uint32_t rank)
{
    return rank != RANK_NONE && evidence->members[rank];
}

/* For a task that starts from nothing. */
static uint32_t place_for(const Evidence *evidence, const Task *task, uint32_t preferred)
{
    if (is_member(evidence, preferred))
        return preferred;
    uint32_t first = 0;
    while (!evidence->members[first])
        first++;
    return preferred != RANK_NONE ? geography_partner(evidence->geography, evidence->members, task, preferred)
                                  : first;
}

static void build(const Evidence *evidence, const Task *task, Ladder *ladder)
{
    const Protection *protection = task_protection(task);
    Offer *live = best_live(ladder);
    uint32_t preferred = live != NULL ? live->rank : ladder->berth.holder;
    if (live == NULL && protection->mode < MODE_PASSIVE && !is_member(evidence, preferred))
        return;
    uint32_t target =
        live != NULL ? geography_wanted(evidence->geography, evidence->members, task, live->rank) : 0;
    bool is_moving = live != NULL && may_move(evidence, ladder, live, target);
    if (is_moving)
        preferred = target;
    else if (live != NULL && !task_rolls_back_with_all(task))
        g_ptr_array_add(ladder->rungs, live);
    if (protection->mode == MODE_AMNESIA) {
        if (ladder->rungs->len == 0)
            add_last_resort(ladder, FOOTING_BLANK, preferred);
        return;
    }
    unsigned n_live = ladder->rungs->len;
    add_checkpoints(ladder, preferred);
    if (protection->is_durable)
        prefer_journal(ladder, n_live, is_moving);
    /* The log that goes on from that checkpoint may be with an absent worker. */
    if (protection->is_durable && live == NULL && evidence->has_absentees && ladder->rungs->len > 0 &&
        ((const Offer *)ladder->rungs->pdata[0])->footing == FOOTING_CHECKPOINT) {
        g_ptr_array_set_size(ladder->rungs, 0);
        return;
    }
    if (lowest_epoch(evidence) == 0 && !(protection->is_durable && ladder->rungs->len > 0))
        add_last_resort(ladder, FOOTING_ORIGIN, place_for(evidence, task, preferred));

    ladder->is_lost = ladder->rungs->len == 0 && !evidence->has_absentees;
    if (ladder->is_lost && protection->precision != PRECISION_EXACT)
        add_last_resort(ladder, FOOTING_BLANK, place_for(evidence, task, preferred));
}

Ladder *ladders_build(const Evidence *evidence)
{
    const Wiring *wiring = evidence->wiring;
    Ladder *ladders = g_new(Ladder, wiring->n_tasks + 1);
    for (uint32_t id = 0; id <= wiring->n_tasks; id++) {
        ladders[id] = (Ladder){.offers = g_ptr_array_new(), .rungs = g_ptr_array_new()};
        ladders[id].berth = evidence->senior != NULL ? evidence->senior->berths[id]
                                                     : (Berth){evidence->geography->homes[id], RANK_NONE, 0};
    }
    for (uint32_t rank = 0; rank < evidence->geography->n_ranks; rank++) {
        if (evidence->members[rank])
            gather(evidence, evidence->reports[rank], ladders);
    }
    for (uint32_t id = 1; id <= wiring->n_tasks; id++) {
        if (wiring_task(wiring, id) != NULL)
            build(evidence, wiring_task(wiring, id), &ladders[id]);
    }
    return ladders;
}

void ladders_free(Ladder *ladders, const Wiring *wiring)
{
    for (uint32_t id = 0; id <= wiring->n_tasks; id++) {
        g_ptr_array_unref(ladders[id].offers);
        g_ptr_array_unref(ladders[id].rungs);
        g_clear_pointer(&ladders[id].last_resort, offer_free);
    }
    g_free(ladders);
}
