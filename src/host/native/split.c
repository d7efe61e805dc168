#include "host/native/split.h"

#include "base/hints.h"
#include "engine/parts.h"
#include "host/native/dealer.h"

#define SOURCE "elastic"
/* A tuple must take this long, or dealing it costs much of what a second lane gains. */
#define WORTH_DEALING (4 * MICROSECOND)
/* A task is overloaded once such turns have taken most of its time for a while, and it is still behind. */
#define LEAST_LOAD 0.8
#define LEAST_TURNS 8
#define LEAST_SPELL (4 * MILLISECOND)
#define LEAST_BACKLOG (2 * MILLISECOND)
/* It joins when, over a period, its tuples have taken half of what is worth dealing, or it has had this load.
 */
#define REVIEW_PERIOD SECOND
#define LIGHT_LOAD 0.25

/* What a task did from some time on. */
typedef struct {
    Nanos began;
    Nanos busy;   /* in its callbacks */
    Nanos served; /* by lanes, which counts calls that have yet to return */
    uint64_t taken;
    uint32_t turns;
} Spell;

/* The claimant of the task's. Its parts read only `dealer`. */
struct Split {
    Guest *guest;
    Dealer *_Atomic dealer; /* NULL until it is first split */
    bool is_wanted;         /* it is whole only for a tick, a signal, or an input with no key */
    bool owes_tick;
    Spell overload; /* while it is not wanted */
    Spell totals;   /* while it is: as they stood at the last review */
};

Split *split_new(Guest *guest)
{
    const Driver *driver = guest->driver;
    Task *task = guest->task;
    /* In a cycle, the order of inputs is not settled until each is taken; and a dealer knows nothing of
     * times. */
    if (!DRIVER_HAS(driver, gather) || !driver->may_split(guest->inner) || task->cycle != NULL ||
        task->timing != NULL || task_executor(task)->lane_limit < 2)
        return NULL;
    Split *split = g_new0(Split, 1);
    split->guest = guest;
    return split;
}

/* Decisions */

static Nanos cost_of(Spell spell)
{
    return spell.busy / (Nanos)MAX(spell.taken, 1);
}

static Spell add_turn(Spell spell, Nanos began, Nanos took, uint64_t taken)
{
    if ((double)spell.busy < LEAST_LOAD * (double)(began - spell.began))
        spell = (Spell){.began = began};
    return (Spell){spell.began, spell.busy + took, 0, spell.taken + taken, spell.turns + 1};
}

static bool is_overloaded(Spell spell, uint64_t queued)
{
    return spell.turns >= LEAST_TURNS && spell.busy >= LEAST_SPELL && queued > 1 &&
           (Nanos)queued * cost_of(spell) >= LEAST_BACKLOG;
}

/* NULL if it should stay split. */
static const char *reason_to_join(Spell spell, Nanos now)
{
    if ((double)spell.served < LIGHT_LOAD * (double)(now - spell.began))
        return "one lane is enough";
    return spell.taken > 0 && cost_of(spell) < WORTH_DEALING / 2
               ? "its tuples are too quick to be worth dealing"
               : NULL;
}

/* While it is split */

static Spell read_totals(const Split *split, Nanos now)
{
    const Task *task = split->guest->task;
    return (Spell){now, dealer_busy(split->dealer), task_served(task, now), atomic_load(&task->shard.taken),
                   0};
}

/* Its turns no longer show how fast it is, which senders and the dealer go by. */
static void set_turn(Task *task, Spell spell)
{
    if (spell.taken > 0)
        atomic_store(&task->turn, (uint32_t)CLAMP(FLOW_LATENCY / MAX(cost_of(spell), 1), 1, FLOW_MAX_BATCH));
}

static void give_up(Split *split, const char *reason)
{
    log_info(SOURCE, "%s: joins its parts, since %s", split->guest->name, reason);
    split->is_wanted = false;
    split->overload = (Spell){0};
}

static void review(Split *split, Nanos now)
{
    Spell before = split->totals;
    Spell after = split->totals = read_totals(split, now);
    Spell spell = {before.began, after.busy - before.busy, after.served - before.served,
                   after.taken - before.taken, 0};
    set_turn(split->guest->task, spell);
    const char *reason = reason_to_join(spell, now);
    if (reason != NULL)
        give_up(split, reason);
}

static bool may_split(const Split *split)
{
    const Guest *guest = split->guest;
    return guest->driver->may_split(guest->inner) &&
           (split->dealer == NULL || !dealer_is_serial(split->dealer));
}

/* Either work gives it back its own alarm. */
static Nanos go_on_whole(Split *split, Nanos now)
{
    const Work work = {
        .kind = split->owes_tick ? WORK_TICK : WORK_ALARM, .task = split->guest->task, .began = now};
    split->owes_tick = false;
    return guest_work(split->guest, &work);
}

static Nanos advance(Split *split, Nanos now)
{
    Task *task = split->guest->task;
    if (split->is_wanted && now >= split->totals.began + REVIEW_PERIOD)
        review(split, now);
    Nanos due_at = dealer_advance(split->dealer, split->owes_tick || !split->is_wanted);
    now = clock_now();
    if (task->is_split) {
        due_at = split->is_wanted ? MIN(due_at, split->totals.began + REVIEW_PERIOD) : NEVER;
        work_set_alarm(task, MAX(due_at, now + FLOW_LATENCY));
        return now;
    }
    return go_on_whole(split, now);
}

/* While it is whole */

RARE static void weigh_turn(Split *split, const Work *work, uint64_t taken, Nanos now)
{
    Task *task = work->task;
    split->overload = add_turn(split->overload, work->began, now - work->began, taken);
    if (!is_overloaded(split->overload, task_queued(task)) || atomic_load(&task->overdrawn) > 0 ||
        !may_split(split))
        return;
    if (task->parts == NULL) {
        parts_request(task);
        return;
    }
    if (split->dealer == NULL)
        split->dealer = dealer_new(split->guest);
    log_info(
        SOURCE, "%s: splits into %d parts by key, since %" G_GUINT64_FORMAT " tuples wait, at %.3g ms each",
        split->guest->name, TASK_PARTS, task_queued(task), (double)cost_of(split->overload) / MILLISECOND);
    set_turn(task, split->overload);
    split->totals = read_totals(split, now);
    split->is_wanted = true;
}

static Nanos execute(Split *split, const Work *work)
{
    const Shard *shard = &work->task->shard;
    uint64_t before = atomic_load_explicit(&shard->taken, memory_order_relaxed);
    Nanos now = guest_work(split->guest, work);
    uint64_t taken = atomic_load_explicit(&shard->taken, memory_order_relaxed) - before;
    if (split->is_wanted)
        split->totals.busy -= now - work->began; /* the dealer's total lacks it */
    else if (now - work->began >= (Nanos)taken * WORTH_DEALING)
        weigh_turn(split, work, taken, now);

    if (split->is_wanted && !may_split(split))
        give_up(split, "a callback for one key has needed the whole task");
    if (!split->is_wanted)
        return now;
    dealer_start(split->dealer);
    return advance(split, now);
}

RARE static void start_over(Split *split)
{
    if (split->dealer != NULL)
        dealer_reset(split->dealer);
    split->is_wanted = split->owes_tick = false;
    split->overload = (Spell){0};
}

Nanos split_work(Split *split, const Work *work)
{
    Task *task = work->task;
    if (task->whole != task) {
        dealer_serve(split->dealer, work);
        return clock_now();
    }
    if (work->kind == WORK_RESET)
        start_over(split);
    if (work->kind == WORK_JOIN) {
        dealer_finish(split->dealer);
        return go_on_whole(split, clock_now());
    }
    if (task->is_split) {
        split->owes_tick |= work->kind == WORK_TICK;
        return advance(split, work->began);
    }
    if (work->kind == WORK_TUPLES)
        return execute(split, work);
    /* An errand is from before it joined. */
    return work->kind == WORK_ERRAND ? work->began : guest_work(split->guest, work);
}

void split_stop(Split *split)
{
    if (split->guest->task->is_split)
        dealer_stop(split->dealer);
}
