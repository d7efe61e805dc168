/* The users' code, and its host. */
#include "sim/recovery.h"

static uint64_t mix(uint64_t hash, uint64_t number)
{
    return random_next(&(Random){hash ^ number});
}

static const Value *pack(Buffer *out, uint32_t number, int64_t laps, uint64_t stamp)
{
    value_begin(out, VALUE_LIST);
    value_put_integer(out, number % 7);
    size_t start = out->length;
    value_begin(out, VALUE_LIST);
    value_put_integer(out, number);
    value_put_integer(out, laps);
    value_put_integer(out, (int64_t)stamp);
    value_end_container(out, start, 3);
    value_end_container(out, 0, 2);
    return value_at(out, 0);
}

/* Spouts */

/* One with a snapshot goes by that, one with a durable log has no number twice, and any other has again what
 * was not acked. */
static bool has_to_emit(const World *world, const Code *code, uint32_t number)
{
    const Component *component = code->task->component;
    return world->sources[number % world->n_sources] == code->task->id &&
           !(component_is_durable(component) && world->first_emits[number] != 0) &&
           !(component_has_escrow(component) && world->is_acked[number]);
}

static void emit_root(World *world, Code *code, uint32_t number)
{
    Buffer values = {0};
    const Emission emission = {component_stream(code->task->component, "default"),
                               pack(&values, number, 0, 0), 0};
    EXPECT(world, outbox_emit_root(&code->outbox, &emission, number, world->now, NULL));
    buffer_clear(&values);
    world->first_emits[number] = world->first_emits[number] != 0 ? world->first_emits[number] : world->now;
}

static uint32_t poll_spout(World *world, Code *code, const Work *work)
{
    uint32_t used = 0, most = MIN(work->count, work->room);
    for (; used < most && code->failed.length > 0; used++) {
        emit_root(world, code, BUFFER_ITEMS(&code->failed, uint32_t)[0]);
        buffer_discard(&code->failed, sizeof(uint32_t));
    }
    for (uint32_t *next = &code->totals.next; used < most && *next < world->n_allowed; ++*next) {
        if (!has_to_emit(world, code, *next))
            continue;
        emit_root(world, code, *next);
        used++;
    }
    /* What has yet to be written when its worker dies is outside the promise. */
    if (component_is_durable(code->task->component))
        outbox_flush(&code->outbox, false, world->now);
    return used;
}

/* No tree times out, and only one that the logs do not answer for ever fails. */
static uint32_t tell_outcomes(World *world, Code *code, const Work *work)
{
    const Component *component = code->task->component;
    bool replays = component->protection.memory == MEMORY_UNKNOWN && !component_is_durable(component);
    for (const Outcome *outcome = work->outcomes; outcome < work->outcomes + work->count; outcome++) {
        EXPECT(world,
               outcome->kind == OUTCOME_ACKED || (outcome->kind == OUTCOME_FAILED &&
                                                  (replays || component->protection.mode == MODE_AMNESIA)));
        world->is_acked[outcome->message] |= outcome->kind == OUTCOME_ACKED;
        world->census->failed_trees += outcome->kind != OUTCOME_ACKED;
        if (outcome->kind != OUTCOME_ACKED && component_has_escrow(component))
            *BUFFER_PUSH(&code->failed, uint32_t) = outcome->message;
    }
    return work->count;
}

/* Bolts */

static void emit(World *world, Code *code, const Stream *stream, Lineage *parent, uint32_t number,
                 int64_t laps)
{
    bool has_state = code->task->component->protection.memory == MEMORY_SNAPSHOT;
    Buffer values = {0};
    const Emission emission = {stream, pack(&values, number, laps, has_state ? code->totals.order : 0), 0};
    EXPECT(world, outbox_emit(&code->outbox, &emission, &parent, 1, world->now, NULL));
    buffer_clear(&values);
}

static void execute(World *world, Code *code, const Batch *batch, const Row *row)
{
    const Value *field = value_first(value_next(value_first(batch_values(batch, row))));
    uint32_t number = (uint32_t)value_integer(field);
    int64_t laps = value_integer(value_next(field));
    const Component *source = topology_component_of_task(world->rig.topology, batch->source);
    Totals *totals = &code->totals;
    if (row->stream == component_stream(source, "default")->index)
        totals->stamps_in[source->index] += (uint64_t)value_integer(value_next(value_next(field)));
    totals->order = mix(totals->order, number);
    totals->stamps_out += totals->order;
    code->counts[number]++;
    *BUFFER_PUSH(&code->changes, uint32_t) = number;

    Lineage lineage;
    lineage_init(&lineage, batch, row);
    const Stream *again = component_stream(code->task->component, "again");
    emit(world, code, component_stream(code->task->component, "default"), &lineage, number, laps);
    if (again != NULL && laps < MOST_LAPS)
        emit(world, code, again, &lineage, number, laps + 1);
    outbox_note(&code->outbox, NOTE_ACK, &lineage, world->now);
    lineage_clear(&lineage);
}

/* State. A snapshot is one piece: the totals, and then the counts or the changes. */

static void take_snapshot(World *world, Code *code, const Work *work)
{
    outbox_flush(&code->outbox, false, world->now);
    if (code->task->component->protection.mode == MODE_ACTIVE)
        route_rewind(code->task);
    if (work->count == SNAPSHOT_NONE)
        return;
    /* The padding makes changes the cheaper. */
    static const char padding[64 * 1024];
    Buffer piece = {0};
    buffer_append(&piece, &code->totals, sizeof code->totals);
    if (work->count == SNAPSHOT_WHOLE) {
        buffer_append(&piece, code->counts, sizeof code->counts);
        buffer_append(&piece, padding, code->task->id % 2 == 0 ? sizeof padding : 0);
    } else {
        buffer_append(&piece, code->changes.data, code->changes.length);
    }
    code->changes.length = 0;
    work_save(work, buffer_span(&piece));
    buffer_clear(&piece);
}

static void restore(World *world, Code *code, const Work *work)
{
    Scanner in = {.rest = work->piece};
    scan_into(&in, &code->totals, sizeof code->totals);
    if (work->count == SNAPSHOT_WHOLE)
        scan_into(&in, code->counts, sizeof code->counts);
    while (work->count == SNAPSHOT_CHANGES && scan_has_more(&in))
        code->counts[scan_u32(&in)]++;
    EXPECT(world, !in.has_failed);
    world->census->restores++;
    world->census->changes += work->count == SNAPSHOT_CHANGES;
    world->census->in_cycles += code->task->cycle != NULL;
}

/* Life */

void code_clear(Code *code)
{
    if (code->is_open)
        outbox_clear(&code->outbox);
    buffer_clear(&code->changes);
    buffer_clear(&code->failed);
    *code = (Code){0};
}

static void start(World *world, Code *code, Task *task)
{
    EXPECT(world, !code->is_open);
    *code = (Code){.task = task, .is_open = true};
    task->seed = random_next(&world->random);
    outbox_init(&code->outbox, task, (CustomGrouper){0});
    if (task->component->protection.mode == MODE_ACTIVE)
        route_rewind(task);
    bool is_dormant = atomic_load(&task->is_dormant);
    world->n_starts[task->id] += !is_dormant;
    world->last_start[task->component->index] = world->now;
    *(task->component->protection.mode == MODE_ACTIVE ? &world->census->twins : &world->census->foretastes) +=
        is_dormant;
}

void code_work(Worker *worker, const Work *work)
{
    World *world = worker->world;
    Code *code = &worker->codes[work->task->id];
    uint32_t used = 0;
    EXPECT(world, code->is_open || work->kind == WORK_START);
    if (work->kind == WORK_START) {
        start(world, code, work->task);
    } else if (work->kind == WORK_RESET) {
        code_clear(code);
    } else if (work->kind == WORK_FLUSH) {
        outbox_flush(&code->outbox, work->aged, world->now);
    } else if (work->kind == WORK_TUPLES) {
        for (uint32_t most = 1 + random_below(&world->random, 2 * work->count); used < MIN(most, work->count);
             used++)
            execute(world, code, work->batch, batch_row(work->batch, work->first + used));
    } else if (work->kind == WORK_TICK) {
        code->totals.order = mix(code->totals.order, N_NUMBERS);
    } else if (work->kind == WORK_POLL) {
        used = poll_spout(world, code, work);
    } else if (work->kind == WORK_OUTCOMES) {
        used = tell_outcomes(world, code, work);
    } else if (work->kind == WORK_SNAPSHOT) {
        take_snapshot(world, code, work);
        used = work->count;
    } else if (work->kind == WORK_RESTORE) {
        restore(world, code, work);
    }
    if (code->is_open && work->task->component->is_spout)
        outbox_post_notes(&code->outbox, world->now);
    work_done(work, used, work->kind == WORK_POLL && used < work->count, world->now);
}
