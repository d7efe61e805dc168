#include "engine/channel.h"

#include "engine/engine.h"

/* Small, because what has entered a cycle may multiply there. */
#define CYCLE_ENTRY_BACKLOG 2048

void channel_init(Task *source, uint32_t index, Task *destination, Allowance allowance)
{
    source->channels[index] = (Channel){
        .source = source,
        .destination = destination,
        .index = index,
        .allowance = allowance,
        .is_feedback = source->cycle != NULL && source->cycle == destination->cycle,
        .pace = 1,
        .batch_limit = 1,
    };
}

/* Cycles */

static uint64_t entry_backlog(const Engine *engine)
{
    return MIN(engine->inbox_capacity, CYCLE_ENTRY_BACKLOG);
}

bool cycle_admits(const Engine *engine, Cycle *cycle)
{
    return atomic_load(&cycle->backlog) < entry_backlog(engine);
}

static void report_overflow(const Task *sender)
{
    const Engine *engine = sender->engine;
    g_autoptr(GString) message = g_string_new("the cycle through");
    const char *separator = " ";
    for (unsigned i = 0; i < engine->topology->components->len; i++) {
        const Component *member = engine->topology->components->pdata[i];
        if (member->cycle == sender->component->cycle) {
            g_string_append_printf(message, "%s\"%s\"", separator, member->id);
            separator = ", ";
        }
    }
    g_string_append_printf(message,
                           " holds more than %" G_GUINT64_FORMAT " tuples: it makes them faster than it ends "
                           "them. Emit fewer into the cycle, or raise bora.cycle.max.backlog",
                           engine->cycle_limit);
    engine->options.on_failure(engine->options.context, sender->component, message->str);
}

static void cycle_charge(const Task *sender, uint64_t cost)
{
    Cycle *cycle = sender->cycle;
    if (atomic_fetch_add(&cycle->backlog, cost) + cost > sender->engine->cycle_limit &&
        !atomic_exchange(&cycle->overflowed, true))
        report_overflow(sender);
}

static void cycle_refund(const Engine *engine, Cycle *cycle, uint64_t cost)
{
    uint64_t before = atomic_fetch_sub(&cycle->backlog, cost);
    if (before >= entry_backlog(engine) && before - cost < entry_backlog(engine)) {
        for (unsigned i = 0; i < cycle->tasks->len; i++)
            lane_wake(((Task *)cycle->tasks->pdata[i])->lane);
    }
}

/* Credit */

/* Keeps a count of the channels at `threshold` or above. Returns true if the last one has just left. */
static bool recount(atomic_uint *count, Pressure threshold, Pressure before, Pressure after)
{
    if (before < threshold && after >= threshold)
        atomic_fetch_add(count, 1);
    return before >= threshold && after < threshold && atomic_fetch_sub(count, 1) == 1;
}

/* Under the destination's lock. Returns true if the sender may go on where it could not. */
static bool update_pressure(Channel *channel)
{
    Task *source = channel->source;
    Pressure before = atomic_load(&source->pressures[channel->index]);
    Pressure after =
        flow_pressure(before, channel->queued, channel->allowance, atomic_load(&channel->destination->turn));
    if (channel->is_feedback)
        after = MIN(after, PRESSURE_FULL);
    if (after == before)
        return false;
    atomic_store(&source->pressures[channel->index], after);
    bool may_take_input = recount(&source->overdrawn, PRESSURE_OVERDRAWN, before, after);
    bool may_emit = recount(&source->swamped, PRESSURE_SWAMPED, before, after);
    return may_take_input || may_emit;
}

static BatchQueue *queue_of(const Channel *channel)
{
    return channel->is_feedback ? &channel->destination->feedback : &channel->destination->inbox;
}

Pressure channel_publish(Channel *channel, Batch *batch, bool aged, Nanos now)
{
    Task *destination = channel->destination;
    uint32_t count = batch_count(batch);
    uint64_t cost = (uint64_t)count + flow_bulk(batch);
    batch->next = NULL;
    batch->source = channel->source->id;
    batch->channel = channel->index;
    batch->sequence = channel->batches_sent++;
    if (channel->is_feedback)
        cycle_charge(channel->source, cost);

    pthread_mutex_lock(&destination->lock);
    BatchQueue *queue = queue_of(channel);
    *(queue->head == NULL ? &queue->head : &queue->tail->next) = batch;
    queue->tail = batch;
    uint64_t queued = channel->queued += cost;
    bool relieved = update_pressure(channel);
    Pressure pressure = atomic_load(&channel->source->pressures[channel->index]);
    pthread_mutex_unlock(&destination->lock);
    lane_wake(destination->lane);
    /* The thresholds move with the consumer's speed, so even a publish can bring relief. */
    if (relieved)
        task_wake_all(channel->source);

    channel->pace = flow_next_pace(channel->pace, count, now - channel->last_publish, aged);
    channel->batch_limit = flow_batch_limit(channel->pace, channel->is_feedback ? 0 : queued,
                                            channel->allowance, atomic_load(&destination->turn));
    channel->last_publish = now;
    return pressure;
}

void channel_consume(Engine *engine, const Batch *batch, uint32_t count)
{
    Channel *channel = &engine->tasks[batch->source]->channels[batch->channel];
    Batch *finished = NULL;
    uint64_t refund = count;

    pthread_mutex_lock(&channel->destination->lock);
    BatchQueue *queue = queue_of(channel);
    g_assert(queue->head == batch && batch->sequence == channel->batches_consumed);
    queue->consumed += count;
    g_assert(queue->consumed <= batch_count(batch));
    if (queue->consumed == batch_count(batch)) {
        finished = queue->head;
        queue->head = finished->next;
        queue->consumed = 0;
        channel->batches_consumed++;
        refund += flow_bulk(finished);
    }
    channel->queued -= refund;
    bool relieved = update_pressure(channel);
    pthread_mutex_unlock(&channel->destination->lock);

    if (finished != NULL)
        task_return_batch(channel->source, finished);
    if (relieved)
        task_wake_all(channel->source);
    if (channel->is_feedback)
        cycle_refund(engine, channel->source->cycle, refund);
}
