/* Reads the bora.time.* settings, and checks that every cycle advances time. */
#include "base/conf.h"
#include "base/error.h"
#include "topology/seal.h"

#define INPUTS_EXAMPLE "{\"edges\": \"code\", \"clicks\": 1000}"
#define LOOP_EXAMPLE "{\"bolts\": [\"a\", \"b\"], \"feedback\": {\"b\": \"next\"}}"

typedef struct {
    const char *name;
    json_object *feedback;
    GStrv bolts;
    uint32_t depth; /* from 1 */
} Loop;

static Component *find_users(const Topology *topology, const char *id, bool is_spout)
{
    const Component *found = topology_component(topology, id);
    return found != NULL && !found->is_system && found->is_spout == is_spout
               ? topology->components->pdata[found->index]
               : NULL;
}

/* ---- Inputs ---- */

static bool read_input(const Topology *topology, const char *id, json_object *value, GError **error)
{
    Component *spout = find_users(topology, id, true);
    if (spout == NULL)
        return error_set(error, ERROR_INVALID,
                         LOOPS_INPUTS_KEY " names '%s', which is none of the topology's spouts", id);
    Clocking *clocking = &spout->clocking;
    if (json_object_is_type(value, json_type_string) && g_str_equal(json_object_get_string(value), "code"))
        clocking->epochs = EPOCHS_BY_CODE;
    else if (conf_as_integer(value, &clocking->epoch_ms) && clocking->epoch_ms > 0 &&
             clocking->epoch_ms <= INT_MAX)
        clocking->epochs = EPOCHS_BY_CLOCK;
    else
        return error_set(error, ERROR_INVALID,
                         LOOPS_INPUTS_KEY
                         " must give '%s' either `code`, if that advances its epochs, or the "
                         "milliseconds that each lasts",
                         id);
    return true;
}

static bool read_inputs(Topology *topology, json_object *inputs, GError **error)
{
    if (!json_object_is_type(inputs, json_type_object) || json_object_object_length(inputs) == 0)
        return error_set(error, ERROR_INVALID,
                         "logical time needs " LOOPS_INPUTS_KEY
                         " to name the spouts that have epochs, as in " INPUTS_EXAMPLE);
    json_object_iter input;
    json_object_object_foreachC (inputs, input) {
        if (!read_input(topology, input.key, input.val, error))
            return false;
    }
    if (!topology->has_ackers)
        return error_set(
            error, ERROR_INVALID,
            "logical time follows a tuple through an ordinary bolt by its anchors: set "
            "topology.acker.executors to 1 or more. Tuples that have no message id stay untracked");
    if (topology->latency_bound > 0)
        return error_set(
            error, ERROR_INVALID,
            "a topology with logical time cannot shed load, since an epoch would then seem complete "
            "without all its tuples: leave out " SHEDDING_BOUND_KEY);
    topology->is_timed = true;
    return true;
}

/* ---- Loops ---- */

static void loop_clear(void *loop)
{
    g_strfreev(((Loop *)loop)->bolts);
}

static int compare_sizes(const void *one, const void *other)
{
    return (int)g_strv_length(((const Loop *)other)->bolts) - (int)g_strv_length(((const Loop *)one)->bolts);
}

/* The largest first. */
static bool list_loops(json_object *given, GArray *loops, GError **error)
{
    if (!json_object_is_type(given, json_type_object))
        return given == NULL ||
               error_set(error, ERROR_INVALID, LOOPS_KEY " needs a map, by the name of each loop");
    json_object_iter entry;
    json_object_object_foreachC (given, entry) {
        const Loop loop = {entry.key, json_object_object_get(entry.val, "feedback"),
                           conf_strings(entry.val, "bolts"), 0};
        g_array_append_val(loops, loop);
        if (loop.bolts[0] == NULL || !json_object_is_type(loop.feedback, json_type_object) ||
            json_object_object_length(loop.feedback) == 0 || json_object_object_length(entry.val) != 2)
            return error_set(error, ERROR_INVALID,
                             LOOPS_KEY
                             " must give '%s' just its bolts, and the streams of theirs that feed back, as "
                             "in " LOOP_EXAMPLE,
                             loop.name);
    }
    g_array_sort(loops, compare_sizes);
    return true;
}

static uint32_t count_shared_loops(const Clocking *one, const Clocking *other)
{
    uint32_t count = 0;
    while (count < MIN(one->depth, other->depth) && one->loops[count] == other->loops[count])
        count++;
    return count;
}

/* The loops around it have been entered, so all its bolts must be in the same ones. */
static bool enter_loop(const Topology *topology, Loop *loop, uint32_t number, GError **error)
{
    Clocking around = {0};
    for (GStrv id = loop->bolts; *id != NULL; id++) {
        Component *bolt = find_users(topology, *id, false);
        if (bolt == NULL)
            return error_set(error, ERROR_INVALID,
                             "loop '%s' names '%s', which is none of the topology's bolts", loop->name, *id);
        Clocking *own = &bolt->clocking;
        around = id == loop->bolts ? *own : around;
        if (own->depth != around.depth || count_shared_loops(own, &around) != own->depth)
            return error_set(
                error, ERROR_INVALID,
                "loop '%s' names '%s' twice, or shares only some of its bolts with another loop: one must "
                "lie wholly within the other",
                loop->name, *id);
        if (own->depth == LOOPS_MOST_NESTED)
            return error_set(error, ERROR_INVALID, "'%s' is in more than %d loops: nest fewer", *id,
                             LOOPS_MOST_NESTED);
        own->loops[own->depth++] = number;
    }
    loop->depth = around.depth + 1;
    return true;
}

static bool is_within(const Component *component, const Loop *loop, uint32_t number)
{
    return component->clocking.depth >= loop->depth && component->clocking.loops[loop->depth - 1] == number;
}

static bool mark_feedback(const Component *bolt, const char *id, const Loop *loop, uint32_t number,
                          GError **error)
{
    const Stream *stream = component_stream(bolt, id);
    bool feeds_back = false;
    for (unsigned i = 0; stream != NULL && i < stream->subscriptions->len; i++) {
        Subscription *input = stream->subscriptions->pdata[i];
        if (!is_within(input->subscriber, loop, number))
            continue;
        if (input->crossing.is_feedback)
            return error_set(error, ERROR_INVALID,
                             "stream '%s' of '%s' is the feedback of two loops: give each its own", id,
                             bolt->id);
        input->crossing = (Crossing){loop->depth, true};
        feeds_back = true;
    }
    return feeds_back ||
           error_set(error, ERROR_INVALID,
                     "loop '%s' feeds back by stream '%s' of '%s', but none of its bolts takes that stream",
                     loop->name, id, bolt->id);
}

static bool read_feedback(const Topology *topology, const Loop *loop, uint32_t number, GError **error)
{
    json_object_iter entry;
    json_object_object_foreachC (loop->feedback, entry) {
        const Component *bolt = find_users(topology, entry.key, false);
        g_auto(GStrv) streams = conf_strings(loop->feedback, entry.key);
        if (bolt == NULL || !is_within(bolt, loop, number) || streams[0] == NULL)
            return error_set(error, ERROR_INVALID,
                             "loop '%s' has feedback from '%s': name one of its own bolts and a stream, as "
                             "in " LOOP_EXAMPLE,
                             loop->name, entry.key);
        for (GStrv id = streams; *id != NULL; id++)
            if (!mark_feedback(bolt, *id, loop, number, error))
                return false;
    }
    return true;
}

/* A channel carries all the streams from one task to another, and its batches have one crossing. */
static bool settle_crossings(const Component *bolt, GError **error)
{
    for (unsigned i = 0; i < bolt->inputs->len; i++) {
        Subscription *input = bolt->inputs->pdata[i];
        if (!input->crossing.is_feedback)
            input->crossing.n_kept = count_shared_loops(&input->source->clocking, &bolt->clocking);
        const Subscription *earlier = i > 0 ? bolt->inputs->pdata[i - 1] : NULL;
        if (earlier != NULL && earlier->source == input->source &&
            (earlier->crossing.is_feedback != input->crossing.is_feedback ||
             earlier->crossing.n_kept != input->crossing.n_kept))
            return error_set(
                error, ERROR_INVALID,
                "'%s' takes streams '%s' and '%s' of '%s', which are not the feedback of the same loop: "
                "pass one through another bolt",
                bolt->id, earlier->stream_id, input->stream_id, input->source_id);
    }
    return true;
}

/* ---- Cycles. From outside a loop is one node, and without feedback the nodes must have no cycle. ---- */

typedef struct {
    uint32_t from;
    uint32_t to;
    const Subscription *input;
} Arc;

static uint32_t node_of(const Topology *topology, const Component *component, uint32_t level)
{
    return level < component->clocking.depth ? topology->components->len + component->clocking.loops[level]
                                             : component->index;
}

static GArray *list_arcs(const Topology *topology)
{
    GArray *arcs = g_array_new(false, false, sizeof(Arc));
    for (unsigned i = 0; i < topology->components->len; i++) {
        const Component *bolt = topology->components->pdata[i];
        for (unsigned n = 0; !bolt->is_system && n < bolt->inputs->len; n++) {
            const Subscription *input = bolt->inputs->pdata[n];
            uint32_t level = input->crossing.n_kept;
            const Arc arc = {node_of(topology, input->source, level), node_of(topology, bolt, level), input};
            if (!input->crossing.is_feedback)
                g_array_append_val(arcs, arc);
        }
    }
    return arcs;
}

/* Takes away the arcs from nodes that none leads to, until only cycles and what follows them are left. */
static void prune_arcs(GArray *arcs, const Arc **last_into, uint32_t n_nodes)
{
    for (unsigned before = 0; before != arcs->len;) {
        before = arcs->len;
        g_autofree bool *is_fed = g_new0(bool, n_nodes);
        for (unsigned i = 0; i < arcs->len; i++)
            is_fed[g_array_index(arcs, Arc, i).to] = true;
        for (unsigned i = arcs->len; i-- > 0;)
            if (!is_fed[g_array_index(arcs, Arc, i).from])
                g_array_remove_index_fast(arcs, i);
    }
    for (unsigned i = 0; i < arcs->len; i++)
        last_into[g_array_index(arcs, Arc, i).to] = &g_array_index(arcs, Arc, i);
}

static bool check_cycles(const Topology *topology, uint32_t n_loops, GError **error)
{
    uint32_t n_nodes = topology->components->len + n_loops;
    g_autoptr(GArray) arcs = list_arcs(topology);
    g_autofree const Arc **last_into = g_new0(const Arc *, n_nodes);
    prune_arcs(arcs, last_into, n_nodes);
    if (arcs->len == 0)
        return true;
    const Arc *arc = &g_array_index(arcs, Arc, 0);
    for (uint32_t step = 0; step < n_nodes; step++)
        arc = last_into[arc->from];
    return error_set(
        error, ERROR_INVALID,
        "'%s' is in a cycle that has no feedback stream, so its times could never be complete. In " LOOPS_KEY
        ", give all the cycle's bolts a loop, and make one stream its feedback, such as '%s' of '%s'",
        arc->input->subscriber->id, arc->input->stream_id, arc->input->source_id);
}

/* ---- Recovery ---- */

/* Why it could not go back to one checkpoint with all the others, and the remedy; or NULL. */
static const char *find_hindrance(const Component *component)
{
    const Protection *protection = &component->protection;
    if (protection->mode == MODE_AMNESIA || protection->mode == MODE_ACTIVE)
        return "has the mode amnesia or active: give it passive";
    if (protection->memory == MEMORY_HISTORY)
        return "has a history: expose its state instead";
    if (protection->is_durable)
        return "has a durable log: expose its position as a snapshot, or let it replay from its last ack";
    if (component->clocking.epochs == EPOCHS_BY_CODE && !protection_takes_snapshots(protection))
        return "would not know which epoch it had reached: expose its position, and set "
               "its " PROTECTION_PREFIX "state to `snapshot`";
    return NULL;
}

static bool check_recovery(const Topology *topology, GError **error)
{
    for (unsigned i = 0; topology->recovers && i < topology->components->len; i++) {
        const Component *component = topology->components->pdata[i];
        if (!component->is_system && find_hindrance(component) != NULL)
            return error_set(error, ERROR_INVALID,
                             "with logical time every task recovers from the same checkpoint, but '%s' %s",
                             component->id, find_hindrance(component));
    }
    return true;
}

bool topology_settle_time(Topology *topology, json_object *conf, GError **error)
{
    json_object *inputs = json_object_object_get(conf, LOOPS_INPUTS_KEY);
    json_object *given = json_object_object_get(conf, LOOPS_KEY);
    if (inputs == NULL && given == NULL)
        return true;
    g_autoptr(GArray) loops = g_array_new(false, false, sizeof(Loop));
    g_array_set_clear_func(loops, loop_clear);
    if (!read_inputs(topology, inputs, error) || !list_loops(given, loops, error))
        return false;
    for (uint32_t i = 0; i < loops->len; i++)
        if (!enter_loop(topology, &g_array_index(loops, Loop, i), i, error))
            return false;
    for (uint32_t i = 0; i < loops->len; i++)
        if (!read_feedback(topology, &g_array_index(loops, Loop, i), i, error))
            return false;
    for (unsigned i = 0; i < topology->components->len; i++)
        if (!settle_crossings(topology->components->pdata[i], error))
            return false;
    return check_cycles(topology, loops->len, error) && check_recovery(topology, error);
}
