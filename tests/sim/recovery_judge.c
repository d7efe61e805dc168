#include "sim/recovery.h"

#include "state/ward_parts.h"

/* From an epoch's beginning until the last spout has heard of it. */
#define MARKER_SLACK (300 * MILLISECOND)

const Code *judge_find(const World *world, uint32_t task)
{
    for (const Worker *worker = world->workers; worker < world->workers + world->n_workers; worker++) {
        if (worker->ward != NULL && worker->ward->council.is_settled &&
            worker->ward->seats.seats[task].is_running && task_is_here(worker->engine->tasks[task]))
            return &worker->codes[task];
    }
    return NULL;
}

/* Credit is out for every tuple that has been sent and not executed. */
static bool is_quiet(const World *world, const Code *code)
{
    Task *task = code->task;
    bool is_quiet = atomic_load(&task->output_since) == 0 && task_queued(task) == 0 &&
                    code->failed.length == 0 &&
                    (!task->component->is_spout || code->totals.next == world->n_allowed);
    for (uint32_t i = 0; i < task->n_channels; i++)
        is_quiet &= task->channels[i].queued == 0;
    return is_quiet;
}

bool judge_is_quiet(const World *world)
{
    uint64_t view = 0;
    for (const Worker *worker = world->workers; worker < world->workers + world->n_workers; worker++) {
        if (worker->ward == NULL)
            continue;
        view = view != 0 ? view : worker->ward->plan->accord.view;
        if (!worker->ward->council.is_settled || worker->ward->plan->accord.view != view)
            return false;
    }
    for (uint32_t id = 1; id <= world->rig.topology->n_tasks; id++) {
        const Code *code = judge_find(world, id);
        if (!topology_component_of_task(world->rig.topology, id)->is_system &&
            (code == NULL || !is_quiet(world, code)))
            return false;
    }
    return true;
}

static uint32_t copies_for(const Subscription *subscription)
{
    return subscription->grouping == GROUPING_ALL ? subscription->subscriber->n_tasks : 1;
}

/* Adds, by component, how often one emit on the stream is executed. */
static void follow(const Stream *stream, uint32_t laps, uint32_t copies, uint32_t *expected)
{
    for (unsigned i = 0; stream != NULL && laps <= MOST_LAPS && i < stream->subscriptions->len; i++) {
        const Subscription *subscription = stream->subscriptions->pdata[i];
        const Component *bolt = subscription->subscriber;
        uint32_t received = copies * copies_for(subscription);
        expected[bolt->index] += received;
        follow(component_stream(bolt, "default"), laps, received, expected);
        follow(component_stream(bolt, "again"), laps + 1, received, expected);
    }
}

static void judge_count(World *world, const Component *bolt, uint32_t number, uint32_t n_troubled)
{
    const Topology *topology = world->rig.topology;
    const Component *spout = topology_component_of_task(topology, world->sources[number % world->n_sources]);
    uint32_t expected[MOST_COMPONENTS] = {0}, counted = 0;
    follow(component_stream(spout, "default"), 0, 1, expected);
    for (uint32_t id = bolt->first_task; id < bolt->first_task + bolt->n_tasks; id++)
        counted += judge_find(world, id)->counts[number];

    const Protection *protection = &bolt->protection;
    bool is_in_history =
        protection->history_ms > 0 &&
        world->first_emits[number] >= world->last_start[bolt->index] - HISTORY + MARKER_SLACK;
    bool is_remembered = protection->memory == MEMORY_SNAPSHOT || is_in_history;
    bool is_undisturbed = number >= n_troubled && world->first_emits[number] > world->last_start[bolt->index];
    bool has_no_gaps = (protection->precision > PRECISION_GAPS && is_remembered) || is_undisturbed;
    bool has_no_repeats = protection->precision == PRECISION_EXACT && is_remembered;
    if ((has_no_gaps && counted < expected[bolt->index]) ||
        (has_no_repeats && counted > expected[bolt->index]))
        world_fail(world, __FILE__, __LINE__,
                   g_strdup_printf("%s to count %u of number %u, not %u", bolt->id, expected[bolt->index],
                                   number, counted));
    world->census->histories +=
        is_in_history && number < n_troubled && protection->precision > PRECISION_GAPS;
    world->census->undisturbed += is_undisturbed;
}

static Totals add_up(const World *world, const Component *component)
{
    Totals sum = {0};
    for (uint32_t id = component->first_task; id < component->first_task + component->n_tasks; id++) {
        const Totals *totals = &judge_find(world, id)->totals;
        sum.stamps_out += totals->stamps_out;
        for (unsigned i = 0; i < MOST_COMPONENTS; i++)
            sum.stamps_in[i] += totals->stamps_in[i];
    }
    return sum;
}

/* Exact state has nothing of what its senders have taken back, even where that would count the same. */
static void judge_stamps(World *world, const Component *bolt)
{
    for (unsigned i = 0; i < bolt->inputs->len; i++) {
        const Subscription *input = bolt->inputs->pdata[i];
        const Component *source = input->source;
        if (!source->is_spout && source->protection.memory == MEMORY_SNAPSHOT &&
            g_str_equal(input->stream->id, "default"))
            EXPECT(world, add_up(world, bolt).stamps_in[source->index] ==
                              copies_for(input) * add_up(world, source).stamps_out);
    }
}

void judge_promises(World *world, uint32_t n_troubled)
{
    const GPtrArray *components = world->rig.topology->components;
    for (unsigned i = 0; i < components->len; i++) {
        const Component *component = components->pdata[i];
        const Protection *protection = &component->protection;
        world->census->durables += protection->is_durable;
        if (component->is_system || component->is_spout)
            continue;
        for (uint32_t number = 0; number < world->n_allowed; number++)
            judge_count(world, component, number, n_troubled);
        if (protection->precision == PRECISION_EXACT && protection->memory == MEMORY_SNAPSHOT)
            judge_stamps(world, component);
        world->census->judged[protection->mode]++;
        world->census->precisions[protection->precision] += protection->memory == MEMORY_SNAPSHOT;
    }
    for (const Worker *worker = world->workers; worker < world->workers + world->n_workers; worker++)
        EXPECT(world, worker->ward == NULL || atomic_load(&worker->ward->relay.n_slips) == 0);
}
