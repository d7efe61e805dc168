#include "policy/bottleneck.h"

#include <math.h>

#define SATURATED 0.85
/* For lanes that have been refused another: uneven shards keep them from being quite full. */
#define SATURATED_IF_DENIED 0.7
/* A queue that takes less than this to work off may be one burst. */
#define LONG_QUEUE_SECS 0.1
/* The shares of its time that a spout must lose before a busy bolt is blamed, and before anything else is. */
#define NOTABLE_WAIT 0.1
#define LONG_WAIT 0.5
/* A busy thread that uses less of a core than this is mostly waiting. */
#define COMPUTING 0.5
/* Below this rate, a process reports its work in lumps too large for a short interval. */
#define LUMPY_RATE 20
/* If one key is this much of the work, no way of dividing the rest would gain more than a third. */
#define HOT_KEY 0.75
/* A key with this much of a bolt's tuples is worth a warning: it will be the limit by 5 lanes. */
#define WARM_KEY 0.2
#define FEW_SEEN 20
#define FEW_ARRIVALS 50 /* a second */
/* A key is not named as hot while its share might, by the sample, be less than this. */
#define SURELY_HOT 0.6
/* Pacing that holds threads for less of the time than this is only evening out their turns. */
#define NOTABLE_PACING 0.2
#define USUAL_SHARDS 64
#define USUAL_PROCESSES 4

/* Declares `item`, and runs the next statement with it pointing at each element of the GArray. */
#define EACH(Type, item, array)                      \
    for (const Type *(item) = (void *)(array)->data; \
         (item) != NULL && (item) < &g_array_index(array, Type, (array)->len); (item)++)

/* What works through one queue: a task by itself, or the lanes of an executor. */
typedef struct {
    const ComponentLoad *bolt;
    const ExecutorLoad *executor;
    const TaskLoad *task; /* NULL for a whole executor */
    uint32_t servers;
    double busy; /* of each server */
    double rate;
    double queued_before;
    double queued;
    double unsettled; /* in a process, whose pipe is a part of its queue */
    bool is_held;
} Station;

/* How a bolt's ancestors are doing. */
typedef struct {
    double pressed;
    double capped;
    bool is_held;
} Upstream;

/* ---- The graph ---- */

static const ComponentLoad *component_at(const GArray *components, uint32_t index)
{
    return &g_array_index(components, ComponentLoad, index);
}

/* By index, whether each component's tuples can reach `bolt`. The caller frees it. */
static bool *find_ancestors(const GArray *components, const ComponentLoad *bolt)
{
    bool *is_ancestor = g_new0(bool, components->len);
    g_autoptr(GPtrArray) found = g_ptr_array_new();
    g_ptr_array_add(found, (void *)bolt);
    for (unsigned i = 0; i < found->len; i++) {
        EACH (InputLoad, input, ((const ComponentLoad *)found->pdata[i])->inputs) {
            if (!is_ancestor[input->source])
                g_ptr_array_add(found, (void *)component_at(components, input->source));
            is_ancestor[input->source] = true;
        }
    }
    return is_ancestor;
}

static Upstream look_upstream(const GArray *components, const bool *is_ancestor)
{
    Upstream upstream = {0};
    for (unsigned i = 0; i < components->len; i++) {
        if (!is_ancestor[i])
            continue;
        EACH (ExecutorLoad, executor, component_at(components, i)->executors) {
            EACH (TaskLoad, task, executor->tasks) {
                upstream.pressed = MAX(upstream.pressed, task->pressed);
                upstream.capped = MAX(upstream.capped, task->capped);
                upstream.is_held |= task->is_held;
            }
        }
    }
    return upstream;
}

/* ---- Who is saturated ---- */

/* A process is known to work only by its acks and anchors, which may be rare. But if tuples stay queued for
 * it, and nothing holds it back, then its pipe is full. */
static double true_busy(const ComponentLoad *bolt, const TaskLoad *task)
{
    if (task->is_blocked && !bolt->runs_apart)
        return 0;
    bool is_unmeasured = bolt->runs_apart && (task->rate < LUMPY_RATE || task->busy == 0);
    return is_unmeasured && !task->is_held && MIN(task->queued_before, task->queued) > 0 ? 1
                                                                                         : MIN(task->busy, 1);
}

static void add_to_station(Station *station, const TaskLoad *task)
{
    double busy =
        station->executor->n_parts > 0 && !task->is_blocked ? task->busy : true_busy(station->bolt, task);
    station->busy = MIN(station->busy + busy / station->servers, 1);
    station->rate += task->rate;
    station->is_held |= task->is_held;
    station->queued_before += (double)task->queued_before;
    station->queued += (double)task->queued;
    station->unsettled += station->bolt->runs_apart ? task->unsettled : 0;
}

static double backlog_secs(const Station *station)
{
    return (MIN(station->queued_before, station->queued) + station->unsettled) / MAX(station->rate, 1e-3);
}

/* Whether another server would find work. The tuple in service counts as queued. */
static bool has_surplus(const Station *station, double queued)
{
    return queued + station->unsettled > station->servers + 0.5;
}

static bool has_backlog(const Station *station)
{
    return has_surplus(station, MIN(station->queued_before, station->queued)) &&
           backlog_secs(station) >= LONG_QUEUE_SECS;
}

static uint32_t count_shards(const ExecutorLoad *executor)
{
    return executor->tasks->len + executor->n_parts;
}

/* What keeps it to the lanes that it has. */
static Diagnosed judge_lanes(const ComponentLoad *bolt, const ExecutorLoad *executor)
{
    return !executor->is_elastic ? DIAGNOSED_INELASTIC
           : executor->lanes >= bolt->max_lanes && executor->lanes < count_shards(executor)
               ? DIAGNOSED_EXECUTOR_LANES
           : executor->ceiling == CEILING_CORES         ? DIAGNOSED_CORES
           : executor->ceiling == CEILING_MACHINE_LANES ? DIAGNOSED_MACHINE_LANES
           : executor->lanes >= count_shards(executor)  ? DIAGNOSED_SHARDS
                                                        : DIAGNOSED_GROWING;
}

static bool is_denied(Diagnosed verdict)
{
    return verdict == DIAGNOSED_CORES || verdict == DIAGNOSED_MACHINE_LANES ||
           verdict == DIAGNOSED_EXECUTOR_LANES;
}

static bool holds_back_spout(const Station *station, Upstream upstream)
{
    bool has_waiters = has_surplus(station, MAX(station->queued_before, station->queued));
    return MAX(upstream.pressed, upstream.capped) >= NOTABLE_WAIT && (has_waiters || station->rate == 0);
}

static void add_if_saturated(GArray *stations, const Station *station, Upstream upstream)
{
    Diagnosed lanes = station->task == NULL ? judge_lanes(station->bolt, station->executor) : DIAGNOSED_NONE;
    /* One that is free to grow has chosen its lanes to suit the trees that it gets. */
    if (lanes == DIAGNOSED_GROWING)
        upstream.capped = 0;
    if (station->busy >= (is_denied(lanes) ? SATURATED_IF_DENIED : SATURATED) &&
        (has_backlog(station) || holds_back_spout(station, upstream)))
        g_array_append_vals(stations, station, 1);
}

static void find_stations(const ComponentLoad *bolt, Upstream upstream, GArray *stations)
{
    EACH (ExecutorLoad, executor, bolt->executors) {
        Station whole = {bolt, executor, .servers = MAX(executor->lanes, 1)};
        EACH (TaskLoad, task, executor->tasks) {
            Station alone = {bolt, executor, task, .servers = 1};
            add_to_station(&alone, task);
            add_to_station(&whole, task);
            add_if_saturated(stations, &alone, upstream);
        }
        if (!bolt->runs_apart && count_shards(executor) > 1)
            add_if_saturated(stations, &whole, upstream);
    }
}

/* A bolt with a saturated station. */
typedef struct {
    uint32_t index;
    bool *is_ancestor;
    GArray *stations;
    const Station *worst;
    bool is_catching_up;
} Suspect;

static void suspect_clear(void *pointer)
{
    Suspect *suspect = pointer;
    g_free(suspect->is_ancestor);
    g_array_unref(suspect->stations);
}

static bool is_catching_up(const Station *station, Upstream upstream)
{
    return !upstream.is_held && MAX(upstream.pressed, upstream.capped) < NOTABLE_WAIT &&
           station->queued < station->queued_before;
}

static void examine(const GArray *components, uint32_t index, GArray *suspects)
{
    const ComponentLoad *bolt = component_at(components, index);
    Suspect suspect = {index, find_ancestors(components, bolt), g_array_new(false, false, sizeof(Station)),
                       .is_catching_up = true};
    Upstream upstream = look_upstream(components, suspect.is_ancestor);
    find_stations(bolt, upstream, suspect.stations);
    EACH (Station, station, suspect.stations) {
        if (suspect.worst == NULL || backlog_secs(station) > backlog_secs(suspect.worst))
            suspect.worst = station;
        suspect.is_catching_up &= is_catching_up(station, upstream);
    }
    if (suspect.worst != NULL)
        g_array_append_val(suspects, suspect);
    else
        suspect_clear(&suspect);
}

/* A bolt downstream that cannot keep up with this one is the slower of the two. */
static bool is_excused(const Suspect *suspect, const GArray *suspects)
{
    EACH (Suspect, other, suspects) {
        if (other->is_ancestor[suspect->index] && !suspect->is_ancestor[other->index] &&
            !other->is_catching_up && (suspect->worst->is_held || has_backlog(other->worst)))
            return true;
    }
    return false;
}

static bool is_worse(const Suspect *one, const Suspect *other)
{
    if (one->is_catching_up != other->is_catching_up)
        return other->is_catching_up;
    return backlog_secs(one->worst) > backlog_secs(other->worst);
}

/* `except` may be NULL. */
static const Suspect *choose_culprit(const GArray *suspects, const Suspect *except)
{
    const Suspect *culprit = NULL;
    EACH (Suspect, suspect, suspects) {
        if (suspect != except && !is_excused(suspect, suspects) &&
            (culprit == NULL || is_worse(suspect, culprit)))
            culprit = suspect;
    }
    return culprit;
}

/* ---- Keys ---- */

/* An end of Wilson's interval for a key's share, at 2 standard deviations: the upper if `side` is 1, and the
 * lower if it is -1. */
static double share_bound(const TaskKeys *keys, int side)
{
    double n = keys->n_seen, p = keys->share;
    return (p + 2 / n + side * 2 * sqrt(p * (1 - p) / n + 1 / (n * n))) / (1 + 4 / n);
}

static const TaskKeys *keys_of(const GArray *keys, const TaskLoad *task)
{
    for (unsigned i = 0; keys != NULL && i < keys->len; i++) {
        const TaskKeys *found = &g_array_index(keys, TaskKeys, i);
        if (found->task == task->id && found->n_seen > 0)
            return found;
    }
    return NULL;
}

static bool is_keyed(const ComponentLoad *bolt)
{
    EACH (InputLoad, input, bolt->inputs) {
        if (input->grouping == GROUPING_FIELDS)
            return true;
    }
    return false;
}

static const TaskLoad *busiest_task(const Station *station)
{
    const TaskLoad *busiest = &g_array_index(station->executor->tasks, TaskLoad, 0);
    EACH (TaskLoad, task, station->executor->tasks)
        busiest = task->busy > busiest->busy ? task : busiest;
    return station->task != NULL ? station->task : busiest;
}

static TaskLoad sum_tasks(const ComponentLoad *bolt)
{
    TaskLoad sum = {0};
    EACH (ExecutorLoad, executor, bolt->executors) {
        EACH (TaskLoad, task, executor->tasks) {
            sum.rate += task->rate;
            sum.growth += task->growth;
            sum.queued += task->queued;
        }
    }
    return sum;
}

/* Its share of the tuples that come to its bolt. A sender that is held back emits in bursts, and between
 * those what the tasks execute must do. */
static double part_of(const TaskLoad *task, const TaskLoad *sum)
{
    double arrivals = sum->rate + sum->growth;
    if (arrivals < MAX(FEW_ARRIVALS, sum->rate / 10))
        return task->rate / sum->rate;
    return CLAMP((task->rate + task->growth) / arrivals, 0, 1);
}

/* Sets the verdict if one key keeps a server of this station busy. */
static void look_for_hot_key(const Station *station, const TaskLoad *sum, const GArray *all_keys,
                             Bottleneck *found)
{
    const TaskLoad *task = busiest_task(station);
    double weight = MIN(true_busy(station->bolt, task) / station->busy, 1);
    /* The lanes that the task keeps busy. A key runs on one at a time, so it fills that with a smaller share.
     */
    double width = station->executor->n_parts > 0 ? MAX(task->busy, 1) : 1;
    const TaskKeys *keys = keys_of(all_keys, task);
    if (weight < HOT_KEY || (keys != NULL && share_bound(keys, 1) * width * weight < HOT_KEY))
        return;
    if (keys == NULL || keys->n_seen < FEW_SEEN * (width - 1) ||
        (share_bound(keys, -1) * width < SURELY_HOT &&
         (keys->n_seen < FEW_SEEN || keys->share * width >= HOT_KEY))) {
        found->wants_keys = true;
        return;
    }
    double key_share = keys->share * part_of(task, sum);
    if (keys->share * width * weight >= HOT_KEY && key_share >= found->key_share) {
        found->verdict = DIAGNOSED_HOT_KEY;
        found->executor = station->executor;
        found->task = task;
        found->share = width > 1 ? MIN(keys->share * width, 1) : true_busy(station->bolt, task);
        found->key = keys->key;
        found->key_share = key_share;
    }
}

static void look_for_warm_key(const TaskLoad *sum, const GArray *all_keys, Bottleneck *found)
{
    EACH (ExecutorLoad, executor, found->component->executors) {
        EACH (TaskLoad, task, executor->tasks) {
            double part = part_of(task, sum);
            const TaskKeys *keys = part >= WARM_KEY ? keys_of(all_keys, task) : NULL;
            if (keys != NULL && keys->n_seen >= FEW_SEEN && part * share_bound(keys, -1) >= WARM_KEY &&
                part * keys->share > found->key_share) {
                found->key = keys->key;
                found->key_share = part * keys->share;
            }
        }
    }
}

/* ---- Remedies ---- */

static Bar find_bar(const ComponentLoad *bolt)
{
    const InputLoad *heaviest = NULL;
    bool has_global = false;
    EACH (InputLoad, input, bolt->inputs) {
        heaviest = heaviest == NULL || input->weight > heaviest->weight ? input : heaviest;
        has_global |= input->grouping == GROUPING_GLOBAL;
    }
    Grouping grouping = heaviest != NULL ? heaviest->grouping : GROUPING_NONE;
    /* A lone task sees all of a global stream, however light, and new ones would see none of it. */
    if (grouping == GROUPING_GLOBAL || (has_global && bolt->n_tasks == 1))
        return BAR_GLOBAL;
    return grouping == GROUPING_ALL           ? BAR_ALL
           : grouping == GROUPING_DIRECT      ? BAR_DIRECT
           : bolt->is_trident                 ? BAR_TRIDENT
           : bolt->pins_state                 ? BAR_STATE
           : bolt->is_windowed                ? BAR_WINDOW
           : bolt->n_tasks >= bolt->max_tasks ? BAR_MAX_TASKS
                                              : BAR_NONE;
}

/* Several times as many, so that a hot shard's keys are divided among new ones. */
static uint32_t more_tasks(const ComponentLoad *bolt)
{
    if (tasks_cost_processes(bolt))
        return MAX(2 * bolt->n_tasks, USUAL_PROCESSES);
    return MAX((bolt->n_tasks <= 2 * USUAL_SHARDS ? 4 : 2) * bolt->n_tasks, USUAL_SHARDS);
}

static void advise_shards(const ComponentLoad *bolt, Bottleneck *found)
{
    found->bar = find_bar(bolt);
    found->verdict = found->bar == BAR_NONE ? DIAGNOSED_SHARDS : DIAGNOSED_INDIVISIBLE;
    if (found->bar == BAR_NONE)
        found->advised = MIN(more_tasks(bolt), bolt->max_tasks);
}

static const Station *station_of_whole(const Suspect *suspect, const ExecutorLoad *executor)
{
    EACH (Station, station, suspect->stations) {
        if (station->executor == executor && station->task == NULL)
            return station;
    }
    return NULL;
}

static const Station *station_of_task(const Suspect *suspect, const ExecutorLoad *executor)
{
    const Station *worst = NULL;
    EACH (Station, station, suspect->stations) {
        if (station->executor == executor && station->task != NULL &&
            (worst == NULL || backlog_secs(station) > backlog_secs(worst)))
            worst = station;
    }
    return worst;
}

static void advise(const Suspect *suspect, Bottleneck *found)
{
    const ComponentLoad *bolt = found->component;
    const ExecutorLoad *executor = found->executor;
    const Station *whole = station_of_whole(suspect, executor);
    const Station *hot = station_of_task(suspect, executor);
    Diagnosed verdict = whole != NULL ? judge_lanes(bolt, executor) : DIAGNOSED_SHARDS;

    /* No lane speeds up a shard that has one to itself. But where lanes are denied, neither would dividing
     * it, unless it cannot be divided anyway. */
    bool is_split = whole != NULL && executor->n_parts > 0;
    if (hot != NULL && !is_split && (!is_denied(verdict) || find_bar(bolt) == BAR_GLOBAL))
        verdict = DIAGNOSED_SHARDS;
    const Station *shown = verdict == DIAGNOSED_SHARDS && hot != NULL ? hot : whole;
    g_assert(shown != NULL); /* the suspect's worst station is one of the two */
    found->task = shown->task;
    found->share = shown->busy;
    found->verdict = verdict;
    if (verdict == DIAGNOSED_SHARDS)
        advise_shards(bolt, found);
    else if (verdict == DIAGNOSED_INELASTIC)
        found->advised = bolt->n_tasks;
    else if (verdict == DIAGNOSED_EXECUTOR_LANES)
        found->advised = MIN(MAX(2 * executor->lanes, 8), count_shards(executor));
}

static Bottleneck judge_bolt(const Suspect *suspect, const GArray *keys)
{
    const Station *worst = suspect->worst;
    Bottleneck found = {DIAGNOSED_NONE,       worst->bolt,
                        worst->executor,      worst->task,
                        .share = worst->busy, .wants_keys = keys == NULL && is_keyed(worst->bolt)};
    const TaskLoad sum = sum_tasks(worst->bolt);
    found.queued = sum.queued;
    if (suspect->is_catching_up || worst->rate == 0) {
        found.verdict = suspect->is_catching_up ? DIAGNOSED_CATCHING_UP : DIAGNOSED_STUCK;
        found.task = busiest_task(worst);
        return found;
    }
    EACH (Station, station, suspect->stations) {
        found.n_saturated += station->task != NULL;
        if (is_keyed(worst->bolt))
            look_for_hot_key(station, &sum, keys, &found);
    }
    if (found.verdict == DIAGNOSED_HOT_KEY) {
        found.wants_keys = false;
        return found;
    }
    advise(suspect, &found);
    if (found.verdict != DIAGNOSED_INDIVISIBLE)
        look_for_warm_key(&sum, keys, &found);
    return found;
}

/* ---- With no bolt to blame ---- */

/* Of the mean task. */
static Bottleneck judge_spout(const ComponentLoad *spout)
{
    TaskLoad sum = {0};
    double busiest = 0;
    EACH (ExecutorLoad, executor, spout->executors) {
        double busy = 0;
        EACH (TaskLoad, task, executor->tasks) {
            double own = task->rate > 0 && !task->is_blocked ? task->busy : 0;
            busy = spout->runs_apart ? MAX(busy, own) : busy + own;
            sum.pressed += task->pressed / spout->n_tasks;
            sum.capped += task->capped / spout->n_tasks;
            sum.cpu = MAX(sum.cpu, task->cpu);
            sum.ended_rate += task->ended_rate;
        }
        busiest = MAX(busiest, MIN(busy, 1));
    }
    if (sum.pressed >= LONG_WAIT)
        return (Bottleneck){DIAGNOSED_TRANSIT, spout, .share = sum.pressed};
    /* If no tree ends, more of them would only wait too. */
    if (sum.capped >= LONG_WAIT)
        return (Bottleneck){DIAGNOSED_PENDING, spout, .share = sum.capped,
                            .advised = sum.ended_rate > 0 ? MIN(spout->max_pending, INT32_MAX / 4) * 4 : 0};
    /* Storm's own spouts, for checkpoints and Trident's batches, sleep between their turns. */
    if (busiest < SATURATED || spout->id[0] == '$')
        return (Bottleneck){0};
    return (Bottleneck){sum.cpu >= COMPUTING ? DIAGNOSED_SPOUT : DIAGNOSED_INPUT, spout, .share = busiest};
}

/* A bolt after this spout that is busy with the few tuples that it gets, and can have no more threads. */
static const ComponentLoad *find_next(const GArray *components, const ComponentLoad *spout)
{
    EACH (ComponentLoad, bolt, components) {
        bool is_full = false;
        EACH (ExecutorLoad, executor, bolt->executors)
            is_full |=
                count_shards(executor) == 1 && g_array_index(executor->tasks, TaskLoad, 0).busy >= SATURATED;
        g_autofree bool *is_ancestor = is_full ? find_ancestors(components, bolt) : NULL;
        if (is_full && is_ancestor[spout - component_at(components, 0)])
            return bolt;
    }
    return NULL;
}

static Bottleneck judge_components(const GArray *components, const GArray *keys)
{
    g_autoptr(GArray) suspects = g_array_new(false, false, sizeof(Suspect));
    g_array_set_clear_func(suspects, suspect_clear);
    Bottleneck found = {0};
    for (unsigned i = 0; i < components->len; i++) {
        const ComponentLoad *component = component_at(components, i);
        if (!component->is_spout)
            examine(components, i, suspects);
        Bottleneck own = component->is_spout ? judge_spout(component) : (Bottleneck){0};
        found = own.verdict > found.verdict ? own : found;
    }
    if (found.verdict == DIAGNOSED_PENDING && found.advised > 0)
        found.next = find_next(components, found.component);
    const Suspect *culprit = choose_culprit(suspects, NULL);
    if (culprit == NULL)
        return found;
    found = judge_bolt(culprit, keys);
    const Suspect *second = choose_culprit(suspects, culprit);
    if (second != NULL && !second->is_catching_up && has_backlog(second->worst))
        found.next = second->worst->bolt;
    return found;
}

/* ---- Among other topologies ---- */

/* The busiest executor of a worker that is paced. Its lanes only look idle, and their queues unexplained. */
static Bottleneck find_paced(const GArray *components)
{
    Bottleneck found = {0};
    EACH (ComponentLoad, component, components) {
        EACH (ExecutorLoad, executor, component->executors) {
            double busy = 0;
            EACH (TaskLoad, task, executor->tasks)
                busy += task->is_blocked ? 0 : task->busy;
            if (executor->standing.paced >= NOTABLE_PACING && busy >= found.share)
                found = (Bottleneck){DIAGNOSED_SHARE, component, executor, .share = busy};
        }
    }
    return found;
}

Bottleneck bottleneck_find(const GArray *components, const GArray *keys)
{
    Bottleneck found = judge_components(components, keys);
    if (found.verdict == DIAGNOSED_CORES && found.executor->standing.is_short)
        return (Bottleneck){DIAGNOSED_SHARE, found.component, found.executor, .share = found.share};
    Bottleneck paced = find_paced(components);
    return paced.verdict == DIAGNOSED_SHARE && found.verdict != DIAGNOSED_STUCK ? paced : found;
}
