#include "engine/route.h"

#include "base/error.h"
#include "engine/channel.h"
#include "engine/engine.h"
#include "tuple/hash.h"

void route_make_rings(Route *route, const uint32_t *places, uint32_t n_local, bool load_aware, Random *random)
{
    uint32_t count = route->subscription->subscriber->n_tasks;
    bool stays_local = route->subscription->grouping == GROUPING_LOCAL_OR_SHUFFLE;
    uint32_t n_near = n_local > 0 && (stays_local || load_aware) ? n_local : count;
    route->near = (Ring){places, n_near, random_below(random, n_near)};
    if (!stays_local && n_near < count)
        route->far = (Ring){places + n_near, count - n_near, random_below(random, count - n_near)};
}

void route_rewind(Task *task)
{
    for (Route *route = task->routes; route < task->routes + task->n_routes; route++)
        route->near.cursor = route->round_left = route->stint_left = 0;
}

static Pressure pressure_at(const Task *task, const Route *route, const Ring *ring, uint32_t index)
{
    return task->engine->load_aware
               ? atomic_load_explicit(&task->pressures[route->first_channel + ring->places[index]],
                                      memory_order_relaxed)
               : PRESSURE_OPEN;
}

static bool is_all_away(const Task *task, const Route *route, const Ring *ring)
{
    uint32_t index = 0;
    while (index < ring->count && pressure_at(task, route, ring, index) == PRESSURE_AWAY)
        index++;
    return index == ring->count;
}

bool route_shuffles(const Route *route)
{
    Grouping grouping = route->subscription->grouping;
    return grouping == GROUPING_SHUFFLE || grouping == GROUPING_LOCAL_OR_SHUFFLE || grouping == GROUPING_NONE;
}

bool route_can_swerve(const Task *task, const Route *route)
{
    return route_shuffles(route) && task->engine->load_aware &&
           !(is_all_away(task, route, &route->near) && is_all_away(task, route, &route->far));
}

/* Round robin among the channels under the least pressure. When all are full it stays with the one that last
 * had room, since that consumer is the likeliest to be quick, unless it is away. */
static Pressure turn_ring(const Task *task, const Route *route, Ring *ring)
{
    uint32_t index = ring->cursor;
    Pressure least = pressure_at(task, route, ring, index) == PRESSURE_AWAY ? PRESSURE_AWAY : PRESSURE_FULL;
    for (uint32_t tried = 0; tried < ring->count && least != PRESSURE_OPEN; tried++) {
        index = index + 1 == ring->count ? 0 : index + 1;
        Pressure pressure = pressure_at(task, route, ring, index);
        if (pressure < least) {
            least = pressure;
            ring->cursor = index;
        }
    }
    return least;
}

static uint32_t next_place(const Task *task, Route *route)
{
    Pressure nearby = turn_ring(task, route, &route->near);
    bool goes_far =
        nearby != PRESSURE_OPEN && route->far.count > 0 && turn_ring(task, route, &route->far) < nearby;
    const Ring *ring = goes_far ? &route->far : &route->near;
    return ring->places[ring->cursor];
}

static uint32_t next_stint(const Task *task, Route *route)
{
    if (route->round_left == 0) {
        route->round_left = route->near.count;
        uint32_t sum = 0;
        for (uint32_t i = 0; i < route->near.count; i++)
            sum += task->channels[route->first_channel + route->near.places[i]].stint;
        route->stint = sum / route->near.count;
    }
    route->round_left--;
    return flow_fit_stint(route->stint, task->channels[route->stint_channel].stint);
}

uint32_t route_shuffle(const Task *task, Route *route, uint32_t *count)
{
    if (route->stint_left == 0 || task->channels[route->stint_channel].batches_sent != route->stint_batch) {
        route->stint_channel = route->first_channel + next_place(task, route);
        route->stint_left = next_stint(task, route);
        route->stint_batch = task->channels[route->stint_channel].batches_sent;
    }
    *count = MIN(*count, route->stint_left);
    route->stint_left -= *count;
    return route->stint_channel;
}

static void choose(const Route *route, uint32_t place, Buffer *channels)
{
    *BUFFER_PUSH(channels, uint32_t) = route->first_channel + place;
}

static bool choose_custom(Task *task, const Route *route, const Value *values, const CustomGrouper *custom,
                          Buffer *channels, GError **error)
{
    size_t before = BUFFER_COUNT(channels, uint32_t);
    if (!custom->choose(custom->context, task, (uint32_t)(route - task->routes), values, channels, error))
        return false;
    uint32_t *chosen = BUFFER_ITEMS(channels, uint32_t);
    for (size_t i = before; i < BUFFER_COUNT(channels, uint32_t); i++)
        chosen[i] += route->first_channel - route->subscription->subscriber->first_task;
    return true;
}

static bool follow(Task *task, Route *route, const Value *values, const CustomGrouper *custom,
                   Buffer *channels, GError **error)
{
    const Subscription *subscription = route->subscription;
    uint32_t count = subscription->subscriber->n_tasks;
    switch (subscription->grouping) {
    case GROUPING_FIELDS:
        choose(route, hash_choose(hash_keys(values, subscription->key_places, subscription->n_keys), count),
               channels);
        break;
    case GROUPING_GLOBAL:
        choose(route, 0, channels);
        break;
    case GROUPING_SHUFFLE:
    case GROUPING_LOCAL_OR_SHUFFLE:
    case GROUPING_NONE:
        *BUFFER_PUSH(channels, uint32_t) = route_shuffle(task, route, &(uint32_t){1});
        break;
    case GROUPING_ALL:
        for (uint32_t place = 0; place < count; place++)
            choose(route, place, channels);
        break;
    case GROUPING_DIRECT:
        return error_set(error, ERROR_INVALID,
                         "\"%s\" takes stream \"%s\" by direct grouping, so an emit must name its task",
                         subscription->subscriber->id, subscription->stream->id);
    case GROUPING_CUSTOM_OBJECT:
    case GROUPING_CUSTOM_SERIALIZED:
        return choose_custom(task, route, values, custom, channels, error);
    }
    return true;
}

/* As on Storm, a tuple for a task that does not subscribe goes nowhere. */
static bool follow_direct(const Route *route, int64_t direct_task, Buffer *channels, GError **error)
{
    const Subscription *subscription = route->subscription;
    const Component *subscriber = subscription->subscriber;
    if (direct_task < subscriber->first_task || direct_task >= subscriber->first_task + subscriber->n_tasks)
        return true;
    if (subscription->grouping != GROUPING_DIRECT)
        return error_set(
            error, ERROR_INVALID,
            "\"%s\" does not take stream \"%s\" by direct grouping, so an emit cannot name its task",
            subscriber->id, subscription->stream->id);
    choose(route, (uint32_t)direct_task - subscriber->first_task, channels);
    return true;
}

static bool may_refuse(const Route *route)
{
    Grouping grouping = route->subscription->grouping;
    return grouping == GROUPING_DIRECT || grouping == GROUPING_CUSTOM_OBJECT ||
           grouping == GROUPING_CUSTOM_SERIALIZED;
}

bool route_may_refuse(const Task *task)
{
    for (uint32_t i = 0; i < task->n_routes; i++) {
        if (may_refuse(&task->routes[i]))
            return true;
    }
    return false;
}

Route *route_only(const Task *task, uint32_t stream)
{
    const uint32_t *bounds = &task->stream_routes[stream];
    return bounds[1] - bounds[0] == 1 ? &task->routes[bounds[0]] : NULL;
}

uint32_t route_sole_channel(const Task *task, uint32_t stream)
{
    const Route *route = route_only(task, stream);
    return route != NULL && route->subscription->subscriber->n_tasks == 1 && !may_refuse(route)
               ? route->first_channel
               : ROUTE_VARIES;
}

bool route_tuple(Task *task, const Stream *stream, const Value *values, int64_t direct_task,
                 const CustomGrouper *custom, Buffer *channels, GError **error)
{
    channels->length = 0;
    for (uint32_t i = task->stream_routes[stream->index]; i < task->stream_routes[stream->index + 1]; i++) {
        Route *route = &task->routes[i];
        if (!(direct_task != 0 ? follow_direct(route, direct_task, channels, error)
                               : follow(task, route, values, custom, channels, error)))
            return false;
    }
    return true;
}
