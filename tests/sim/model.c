#include "sim/model.h"

#include <check.h>

#define ROOTS 400
/* Bolts emit no more after this many tuples, however much the topology multiplies them. */
#define MOST_EMITS 4000
#define FIRST_HOPS 5

void model_fail(const Model *model, const char *file, int line, const char *condition)
{
    g_free(rig_take_log());
    ck_abort_msg("seed %" G_GUINT64_FORMAT " at %.6f s: %s:%d: %s", model->seed, (double)model->now / SECOND,
                 file, line, condition);
    g_assert_not_reached();
}

static uint32_t pick(Model *model, uint32_t bound)
{
    return random_below(&model->random, bound);
}

bool model_chance(Model *model, uint32_t one_in)
{
    return pick(model, one_in) == 0;
}

Nanos model_delay(Model *model)
{
    return 1 + (model_chance(model, 300) ? pick(model, 20 * MILLISECOND) : pick(model, 40 * MICROSECOND));
}

/* The topology */

static void add_inputs(Model *model, Component *bolt, uint32_t index, uint32_t count, bool with_cycles)
{
    static const Grouping groupings[] = {GROUPING_SHUFFLE, GROUPING_FIELDS, GROUPING_ALL, GROUPING_GLOBAL,
                                         GROUPING_NONE};
    uint32_t parent = pick(model, index);
    for (uint32_t source = 0; source < (with_cycles ? count : index); source++) {
        g_autofree char *id = g_strdup_printf("c%u", source);
        if (source == parent || model_chance(model, 6))
            rig_subscribe(bolt, id, groupings[pick(model, G_N_ELEMENTS(groupings))]);
        if (source == parent)
            topology_add_input(bolt, id, "direct", GROUPING_DIRECT, LIST(NULL));
    }
}

void model_init(Model *model, uint64_t seed, Tally *tally)
{
    *model = (Model){.seed = seed, .random = {seed}, .now = SECOND, .tally = tally};
    model->roots = g_array_new(false, true, sizeof(Root));
    static const char *const pending_limits[] = {"null", "5", "100"};
    const char *max_pending = pending_limits[pick(model, G_N_ELEMENTS(pending_limits))];
    g_autofree char *conf = g_strdup_printf(
        "{\"topology.message.timeout.secs\":%d,\"topology.subprocess.timeout.secs\":2,"
        "\"topology.tick.tuple.freq.secs\":1,\"topology.spout.wait.progressive.level3.sleep.millis\":500,"
        "\"topology.max.spout.pending\":%s,\"topology.executor.receive.buffer.size\":%u}",
        (int)(SIM_MESSAGE_TIMEOUT / SECOND), max_pending, 4U << pick(model, 8));
    rig_init(&model->rig, conf);

    uint32_t spouts = 1 + pick(model, 2);
    uint32_t count = spouts + 1 + pick(model, 5);
    bool with_cycles = model_chance(model, 2);
    for (uint32_t index = 0; index < count; index++) {
        g_autofree char *id = g_strdup_printf("c%u", index);
        uint32_t executors = 1 + pick(model, 2);
        g_autofree char *own =
            g_strdup_printf("{\"topology.tasks\":%u}", executors + pick(model, index < spouts ? 2 : 5));
        Component *component = rig_add(&model->rig, id, index < spouts, (int)executors, own);
        topology_add_stream(component, "direct", LIST("key", "value"), true);
        if (index >= spouts)
            add_inputs(model, component, index, count, with_cycles);
    }
    rig_start(&model->rig, seed);
    tally->cycles += model->rig.topology->n_cycles;
}

void model_clear(Model *model)
{
    g_array_unref(model->roots);
    rig_clear(&model->rig);
}

bool model_is_done(const Model *model)
{
    return model->roots->len == ROOTS && model->unended == 0;
}

static Root *root_at(Model *model, uint32_t root)
{
    SIM_EXPECT(model, root < model->roots->len);
    return &g_array_index(model->roots, Root, root);
}

/* Fills `json`, on which the result depends. Two streams share each channel, so order is checked across them.
 */
static Emit compose(Model *model, const Code *code, const Input *content, GString *json)
{
    g_string_printf(json, "[%u,[%" G_GINT64_FORMAT ",%u", pick(model, 50), ++model->numbers[code->task->id],
                    content->hops);
    for (uint32_t i = 0; i < content->n_roots; i++)
        g_string_append_printf(json, ",%u", content->roots[i]);
    g_string_append(json, "]]");
    model->emits++;

    const GPtrArray *takers = component_stream(code->task->component, "direct")->subscriptions;
    if (takers->len == 0 || !model_chance(model, 4))
        return (Emit){"default", json->str, 0};
    const Component *taker = ((const Subscription *)takers->pdata[pick(model, takers->len)])->subscriber;
    return (Emit){"direct", json->str, taker->first_task + pick(model, taker->n_tasks)};
}

/* Spouts */

bool model_next_tuple(Model *model, Code *code)
{
    if (model->roots->len == ROOTS || model_chance(model, 10))
        return false;
    uint32_t root = model->roots->len;
    g_array_append_val(model->roots, ((Root){.spout = code->task->id, .born = model->now}));
    model->unended++;
    g_autoptr(GString) json = g_string_new("");
    Emit emit = compose(model, code, &(Input){.hops = FIRST_HOPS, .n_roots = 1, .roots = {root}}, json);
    code->emit_root(code, &emit, root);
    return true;
}

void model_cross(Model *model, const uint32_t *roots, uint32_t n_roots, uint32_t source, uint32_t destination)
{
    for (uint32_t i = 0; i < n_roots; i++)
        root_at(model, roots[i])->crossed |= (uint64_t)1 << source | (uint64_t)1 << destination;
}

static bool met_trouble(const Model *model, const Root *root)
{
    for (uint32_t task = 0; task < SIM_MOST_TASKS; task++) {
        if ((root->crossed >> task & 1) && root->born <= model->troubled_until[task])
            return true;
    }
    return false;
}

void model_outcome(Model *model, const Code *code, uint32_t id, bool acked)
{
    Root *root = root_at(model, id);
    SIM_EXPECT(model, root->spout == code->task->id);
    SIM_EXPECT(model, !root->acked && !root->failed && !root->orphaned);
    bool timed_out = model->now - root->born >= SIM_MESSAGE_TIMEOUT;
    if (acked)
        SIM_EXPECT(model, root->unsettled == 0 && !root->doomed && !root->abandoned);
    else
        SIM_EXPECT(model,
                   timed_out ? root->abandoned && !root->doomed : root->doomed || met_trouble(model, root));
    model->tally->losses += !acked && !timed_out && !root->doomed;
    root->acked = acked;
    root->failed = !acked;
    model->unended--;
    ++*(acked ? &model->tally->acks : timed_out ? &model->tally->time_outs : &model->tally->fails);
}

/* Bolts */

Input *model_receive(Model *model, const Code *code, uint32_t source, const Value *tuple)
{
    const Value *content = value_item(tuple, 1);
    int64_t number = value_integer(value_first(content));
    SIM_EXPECT(model, number > model->last_number[source][code->task->id]);
    model->last_number[source][code->task->id] = number;

    Input *input = g_new0(Input, 1);
    input->hops = (uint32_t)value_integer(value_item(content, 1));
    input->n_roots = value_count(content) - 2;
    for (uint32_t i = 0; i < input->n_roots; i++) {
        input->roots[i] = (uint32_t)value_integer(value_item(content, 2 + i));
        SIM_EXPECT(model, !root_at(model, input->roots[i])->acked);
        root_at(model, input->roots[i])->unsettled++;
    }
    return input;
}

static void release(Model *model, Input *input, bool doomed, bool abandoned)
{
    for (uint32_t i = 0; i < input->n_roots; i++) {
        Root *root = root_at(model, input->roots[i]);
        root->unsettled--;
        root->doomed |= doomed;
        root->abandoned |= abandoned;
    }
    lineage_clear(&input->lineage);
    g_free(input);
}

static void finish(Model *model, Code *code, Input *input)
{
    /* What a child drops stays on its account, and would fail at its death: only bolts in the worker drop. */
    bool drops = input->id[0] == '\0' && model_chance(model, 3000);
    bool fails = !drops && model_chance(model, 300);
    if (!drops)
        code->settle(code, fails ? NOTE_FAIL : NOTE_ACK, input);
    release(model, input, fails, drops);
}

void model_execute(Model *model, Code *code, Input *input)
{
    if (code->held == NULL && model_chance(model, 8)) {
        code->held = input;
        return;
    }
    Input *anchors[2] = {input};
    size_t n_anchors = 1;
    Input child = *input;
    child.hops--;
    if (code->held != NULL && child.n_roots + code->held->n_roots <= SIM_MOST_ROOTS_PER_TUPLE) {
        memcpy(child.roots + child.n_roots, code->held->roots, code->held->n_roots * sizeof child.roots[0]);
        child.n_roots += code->held->n_roots;
        anchors[n_anchors++] = g_steal_pointer(&code->held);
        model->tally->joins++;
    }

    g_autoptr(GString) json = g_string_new("");
    uint32_t emits = model_chance(model, 100) ? 40 : pick(model, 3);
    for (; emits > 0 && input->hops > 0 && model->emits < MOST_EMITS; emits--) {
        Emit emit = compose(model, code, &child, json);
        code->emit(code, &emit, anchors, n_anchors);
    }
    for (size_t i = 0; i < n_anchors; i++)
        finish(model, code, anchors[i]);
}

void model_tick(Model *model, Code *code)
{
    if (code->held != NULL)
        finish(model, code, g_steal_pointer(&code->held));
}

void model_lose(Model *model, Input *input)
{
    release(model, input, true, false);
}

void model_die(Model *model, Code *code)
{
    if (code->held != NULL)
        model_lose(model, g_steal_pointer(&code->held));
    for (uint32_t id = 0; id < model->roots->len; id++) {
        Root *root = root_at(model, id);
        if (root->spout == code->task->id && !root->acked && !root->failed && !root->orphaned) {
            root->orphaned = true;
            model->unended--;
        }
    }
}
