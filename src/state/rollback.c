#include "state/rollback.h"

#include "state/ladder.h"

#define MOST_ANCESTORS 64

typedef struct {
    Evidence evidence;
    Ladder *ladders;
    unsigned *places; /* by task: its rung. Past the last, it waits */
    Plan *plan;
} Search;

static const Offer *chosen(const Search *search, const Task *task)
{
    const GPtrArray *rungs = search->ladders[task->id].rungs;
    return search->places[task->id] < rungs->len ? rungs->pdata[search->places[task->id]] : NULL;
}

/* One channel */

typedef enum {
    FIT_AS_IT_IS,
    FIT_SENDER_BACK,
    FIT_RECEIVER_BACK,
} Fit;

typedef struct {
    Fit fit;
    Position resume; /* even if they do not fit */
} Joint;

static uint64_t base_of(const Offer *sender, const Channel *channel)
{
    return sender->bases.length > 0 ? BUFFER_ITEMS(&sender->bases, uint64_t)[channel->index]
                                    : trail_count(&sender->docket->trail, channel->index);
}

static Position taken_by(const Search *search, const Offer *receiver, const Channel *channel)
{
    const Buffer *inputs = &receiver->docket->inputs;
    return inputs->length > 0 ? BUFFER_ITEMS(inputs, Position)[wiring_place(search->evidence.wiring, channel)]
                              : (Position){0};
}

/* Where the sender's trail leaves the receiver's way: `taken` itself, if it does not. Returns false if the
 * receiver's life of it is not on the trail at all. */
static bool find_fork(const Offer *sender, const Channel *channel, Position taken, Position *fork)
{
    const Trail *trail = &sender->docket->trail;
    uint64_t end = 0;
    *fork = taken;
    /* One that is live will come to the rest, if it is a twin that has yet to send it. */
    if (taken.count == 0 || (footing_is_live(sender->footing) && taken.life == trail_life(trail)))
        return true;
    if (!trail_find(trail, taken.life, channel->index, &end))
        return false;
    fork->count = MIN(taken.count, end);
    return true;
}

/* A receiver that may see tuples twice cannot tell which it has missed of a life that is unknown. Only a
 * sender at the floor is sure to send them all. */
static Fit fit_of_strangers(const Search *search, const Offer *sender, const Offer *receiver, bool is_strict)
{
    if (is_strict || !footing_is_live(receiver->footing))
        return FIT_RECEIVER_BACK;
    bool is_above_floor = sender->footing == FOOTING_CHECKPOINT &&
                          sender->docket->head.id.epoch > search->evidence.horizon.floor;
    return is_above_floor ? FIT_SENDER_BACK : FIT_AS_IT_IS;
}

static Joint join(const Search *search, const Channel *channel)
{
    const Offer *sender = chosen(search, channel->source), *receiver = chosen(search, channel->destination);
    Position taken = taken_by(search, receiver, channel), fork;
    const Position base = {trail_life(&sender->docket->trail), base_of(sender, channel)};
    bool is_known = find_fork(sender, channel, taken, &fork);
    Joint joint = {FIT_AS_IT_IS, is_known && fork.count >= base.count ? fork : base};

    const Protection *receivers = task_protection(channel->destination);
    if (receiver->footing == FOOTING_BLANK || sender->footing == FOOTING_BLANK ||
        receivers->mode == MODE_AMNESIA || task_protection(channel->source)->mode == MODE_AMNESIA)
        return joint;
    if (!is_known)
        joint.fit = fit_of_strangers(search, sender, receiver, receivers->is_strict);
    else if (fork.count < base.count)
        joint.fit = FIT_SENDER_BACK;
    else if (fork.count < taken.count && receivers->is_strict)
        joint.fit = FIT_RECEIVER_BACK;
    return joint;
}

static bool has_both_ends(const Search *search, const Channel *channel)
{
    return chosen(search, channel->source) != NULL && chosen(search, channel->destination) != NULL;
}

/* The search */

/* Off its last rung it waits, but only if an absent worker may have another. */
static bool step_back(Search *search, const Task *task)
{
    unsigned *place = &search->places[task->id];
    if (*place + 1 == search->ladders[task->id].rungs->len &&
        (!search->evidence.has_absentees || task_protection(task)->is_durable))
        return false;
    ++*place;
    return true;
}

static bool fit_channels(Search *search, Task *task)
{
    bool has_changed = false;
    for (const Channel *channel = task->channels; channel < task->channels + task->n_channels; channel++) {
        Fit fit = has_both_ends(search, channel) ? join(search, channel).fit : FIT_AS_IT_IS;
        if (fit != FIT_AS_IT_IS)
            has_changed |= step_back(search, fit == FIT_SENDER_BACK ? task : channel->destination);
    }
    return has_changed;
}

/* UINT64_MAX for a task that need keep step with no other. */
static uint64_t common_epoch_of(const Search *search, const Task *task)
{
    const Offer *offer = task != NULL && task_rolls_back_with_all(task) ? chosen(search, task) : NULL;
    return offer != NULL && offer->footing != FOOTING_BLANK ? offer->docket->head.id.epoch : UINT64_MAX;
}

/* A notification ties a task to all that could have sent to it, even if no tuple did. */
static bool fit_epochs(Search *search)
{
    const Wiring *wiring = search->evidence.wiring;
    uint64_t earliest = UINT64_MAX;
    for (uint32_t id = 1; id <= wiring->n_tasks; id++)
        earliest = MIN(earliest, common_epoch_of(search, wiring_task(wiring, id)));
    bool has_changed = false;
    for (uint32_t id = 1; id <= wiring->n_tasks; id++) {
        uint64_t epoch = common_epoch_of(search, wiring_task(wiring, id));
        has_changed |= epoch != UINT64_MAX && epoch > earliest && step_back(search, wiring_task(wiring, id));
    }
    return has_changed;
}

static void settle(Search *search)
{
    const Wiring *wiring = search->evidence.wiring;
    for (bool has_changed = true; has_changed;) {
        has_changed = fit_epochs(search);
        for (uint32_t id = 1; id <= wiring->n_tasks; id++) {
            if (wiring_task(wiring, id) != NULL)
                has_changed |= fit_channels(search, wiring_task(wiring, id));
        }
    }
}

/* The plan */

G_GNUC_PRINTF(2, 3) static void add_harm(Plan *plan, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *harm = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (g_ptr_array_find_with_equal_func(plan->harms, harm, g_str_equal, NULL))
        g_free(harm);
    else
        g_ptr_array_add(plan->harms, harm);
}

/* An input whose sender waits stays where it is, to be judged when that is back. */
static void plan_inputs(const Search *search, const Task *task)
{
    const Junction *junction = &search->evidence.wiring->junctions[task->id];
    for (uint32_t i = 0; i < junction->n_inputs; i++) {
        const Channel *channel = junction->inputs[i];
        Joint joint = has_both_ends(search, channel)
                          ? join(search, channel)
                          : (Joint){FIT_AS_IT_IS, taken_by(search, chosen(search, task), channel)};
        search->plan->resumes[wiring_number(search->evidence.wiring, channel)] = joint.resume;
        if (joint.fit != FIT_AS_IT_IS)
            add_harm(
                search->plan,
                "'%s' may miss or repeat tuples from '%s', since no checkpoints of the two that fit are left",
                task->component->id, channel->source->component->id);
    }
}

/* It must start just where its primary does. */
static void plan_twin(const Search *search, const Task *task, const Offer *primary, Start *start,
                      Berth *berth)
{
    const Evidence *evidence = &search->evidence;
    const Ladder *ladder = &search->ladders[task->id];
    const uint32_t ranks[] = {geography_partner(evidence->geography, evidence->members, task, primary->rank),
                              ladder->berth.twin};
    for (size_t i = 0; i < G_N_ELEMENTS(ranks) && start->twins == FOOTING_NONE; i++) {
        if (ranks[i] == RANK_NONE || ranks[i] == primary->rank || primary->footing == FOOTING_RUNNING)
            continue;
        if (primary->footing == FOOTING_ORIGIN && evidence->members[ranks[i]])
            start->twins = FOOTING_ORIGIN;
        else if (primary->footing == FOOTING_HALTED &&
                 ladder_find(ladder, FOOTING_HALTED, ranks[i], start->id))
            start->twins = FOOTING_HALTED;
        else if (ladder_find(ladder, FOOTING_CHECKPOINT, ranks[i], start->id) != NULL)
            start->twins = FOOTING_CHECKPOINT;
        berth->twin = start->twins != FOOTING_NONE ? ranks[i] : RANK_NONE;
    }
}

static void explain(const Search *search, const Task *task, const Offer *offer)
{
    Plan *plan = search->plan;
    const Ladder *ladder = &search->ladders[task->id];
    const char *id = task->component->id;
    if (ladder->is_lost && offer == NULL && plan->trouble->len == 0)
        g_string_printf(
            plan->trouble,
            "no worker has a checkpoint of '%s', so it waits rather than lose its state: put the "
            "state directory of its last machine on one of its workers' and restart that worker, or "
            "kill the topology and submit it again, with --from if you have a savepoint",
            id);
    if (ladder->is_lost && offer != NULL)
        add_harm(plan, "no worker has a checkpoint of '%s', so it starts empty", id);
    if (offer == NULL || (offer->footing != FOOTING_CHECKPOINT && offer->footing != FOOTING_ORIGIN))
        return;
    if (offer->docket->head.id.epoch < search->evidence.horizon.floor)
        add_harm(plan,
                 "'%s' falls back to the checkpoint before the last, since a file is missing or damaged", id);
    if (task_protection(task)->is_durable && offer->footing == FOOTING_CHECKPOINT &&
        ladder_find(ladder, FOOTING_HALTED, ladder->berth.holder, offer->docket->head.id) == NULL)
        add_harm(plan, "the durable log of '%s' has gone, with its tuples since the last checkpoint", id);
}

/* A running twin has executed tuples that it has not acked, and what was on its way to a task with amnesia is
 * in no log. */
static bool goes_straight_on(const Ladder *ladder, const Task *task, const Offer *offer)
{
    if (task->component->is_system)
        return true;
    if (offer == NULL || (task_protection(task)->mode == MODE_AMNESIA && !task->component->is_spout))
        return false;
    return footing_is_live(offer->footing) ? !offer->is_twin
                                           : offer->footing == FOOTING_CHECKPOINT &&
                                                 ladder_find(ladder, FOOTING_HALTED, ladder->berth.holder,
                                                             offer->docket->head.id) != NULL;
}

static void plan_task(const Search *search, const Task *task)
{
    Plan *plan = search->plan;
    const Ladder *ladder = &search->ladders[task->id];
    const Offer *offer = chosen(search, task);
    Berth *berth = &plan->accord.berths[task->id];
    explain(search, task, offer);
    plan->is_seamless &= goes_straight_on(ladder, task, offer);
    *berth = ladder->berth;
    if (offer == NULL) {
        /* Only an instance on an absent worker can be taken up again. */
        if (ladder->rungs->len > 0 && footing_is_live(((const Offer *)ladder->rungs->pdata[0])->footing))
            berth->life = 0;
        return;
    }
    Start *start = &plan->starts[task->id];
    *start = (Start){offer->footing, FOOTING_NONE, offer->docket->head.id};
    *berth = (Berth){offer->rank, RANK_NONE,
                     footing_is_live(offer->footing) ? trail_life(&offer->docket->trail) : plan->accord.view};
    if (offer->footing == FOOTING_CHECKPOINT || offer->footing == FOOTING_ORIGIN)
        plan->earliest = MIN(plan->earliest, start->id.epoch);
    if (task_protection(task)->mode == MODE_ACTIVE)
        plan_twin(search, task, offer, start, berth);
    plan_inputs(search, task);
}

static void inherit(Accord *accord, const Evidence *evidence, uint64_t earliest)
{
    accord->horizon = evidence->horizon;
    if (earliest < accord->horizon.floor)
        accord->horizon.floor = accord->horizon.spare;
    if (evidence->senior == NULL)
        return;
    Buffer *ancestors = &accord->ancestors;
    buffer_append(ancestors, evidence->senior->ancestors.data, evidence->senior->ancestors.length);
    *BUFFER_PUSH(ancestors, uint64_t) = evidence->senior->view;
    if (BUFFER_COUNT(ancestors, uint64_t) > MOST_ANCESTORS)
        buffer_discard(ancestors, sizeof(uint64_t));
}

Plan *rollback_plan(const Wiring *wiring, const Geography *geography, Report *const *reports, uint64_t view)
{
    Plan *plan = plan_new(wiring, geography);
    plan->accord.view = view;
    plan->is_seamless = true;
    for (uint32_t rank = 0; rank < geography->n_ranks; rank++) {
        plan->accord.members[rank] = reports[rank] != NULL;
        plan->is_seamless &= reports[rank] == NULL || !reports[rank]->has_lost_link;
    }
    g_autofree unsigned *places = g_new0(unsigned, wiring->n_tasks + 1);
    Search search = {evidence_weigh(wiring, geography, reports, plan->accord.members), NULL, places, plan};
    search.ladders = ladders_build(&search.evidence);
    settle(&search);
    for (uint32_t id = 1; id <= wiring->n_tasks; id++) {
        if (wiring_task(wiring, id) != NULL)
            plan_task(&search, wiring_task(wiring, id));
    }
    inherit(&plan->accord, &search.evidence, plan->earliest);
    ladders_free(search.ladders, wiring);
    return plan;
}
