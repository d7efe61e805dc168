/* Reads the bora.shedding.* settings, and works out what they leave unsaid. */
#include "base/conf.h"
#include "base/error.h"
#include "topology/seal.h"

#include <math.h>

/* The rest of the bound is for executing, batching and links. */
#define WAITING_PART_OF_BOUND 0.75
#define LEAST_BOUND_MS 10
#define MOST_WEIGHT 1e6
#define USUAL_WINDOWS_IN_A_ROW 9
#define MOST_WINDOWS_IN_A_ROW 1000

static const char *const kind_names[] = {"never", "random", "value", "window", NULL};
static const char *const keys_of_kind[][6] = {
    [DROP_NEVER] = {"by"},
    [DROP_RANDOM] = {"by", "streams"},
    [DROP_BY_VALUE] = {"by", "streams", "field", "keep"},
    [DROP_BY_WINDOW] = {"by", "streams", "field", "size", "most"},
};

const char *drop_kind_name(DropKind kind)
{
    return kind_names[kind];
}

/* ---- What the settings say ---- */

static bool refuse(const Component *bolt, const char *key, json_object *entry, const char *remedy,
                   GError **error)
{
    g_autoptr(json_object) shown = conf_copy(json_object_object_get(entry, key));
    return error_set(error, ERROR_INVALID, SHEDDING_DROPS_KEY " gives '%s' %s = %.200s: give %s", bolt->id,
                     key, conf_text(shown), remedy);
}

static bool read_kind(Component *bolt, json_object *entry, GError **error)
{
    if (!json_object_is_type(entry, json_type_object))
        return error_set(error, ERROR_INVALID,
                         SHEDDING_DROPS_KEY " needs a map for '%s', such as {\"by\": \"random\"}", bolt->id);
    DropKind kind = 0;
    while (kind_names[kind] != NULL && !g_str_equal(kind_names[kind], conf_string(entry, "by", "")))
        kind++;
    if (kind_names[kind] == NULL)
        return refuse(bolt, "by", entry, "random, value, window or never", error);
    bolt->shedding.kind = kind;
    json_object_iter member;
    json_object_object_foreachC (entry, member) {
        if (!g_strv_contains(keys_of_kind[kind], member.key)) {
            g_autofree char *known = g_strjoinv(", ", (GStrv)keys_of_kind[kind]);
            return error_set(error, ERROR_INVALID,
                             SHEDDING_DROPS_KEY " gives '%s' a '%s', but `by: %s` takes only %s", bolt->id,
                             member.key, kind_names[kind], known);
        }
    }
    return true;
}

static bool is_list_of_texts(json_object *list)
{
    for (size_t i = 0; i < conf_length(list); i++)
        if (!json_object_is_type(json_object_array_get_idx(list, i), json_type_string))
            return false;
    return conf_length(list) > 0;
}

static bool read_order(Component *bolt, json_object *entry, GError **error)
{
    json_object *keep = json_object_object_get(entry, "keep");
    const char *end = conf_string(entry, "keep", "");
    bolt->shedding.keeps_lowest = g_str_equal(end, "lowest");
    if (is_list_of_texts(keep))
        bolt->shedding.ranking = conf_strings(entry, "keep");
    else if (keep != NULL && !bolt->shedding.keeps_lowest && !g_str_equal(end, "highest"))
        return refuse(bolt, "keep", entry, "highest, lowest, or a list of texts from the most valuable down",
                      error);
    return true;
}

static bool read_window(Component *bolt, json_object *entry, GError **error)
{
    int64_t *size = &bolt->shedding.window_size;
    if (!conf_as_integer(json_object_object_get(entry, "size"), size) || *size < 1)
        return refuse(bolt, "size", entry, "a window's length in the field's unit, as a whole number", error);
    json_object *given = json_object_object_get(entry, "most");
    int64_t most = USUAL_WINDOWS_IN_A_ROW;
    if (given != NULL && (!conf_as_integer(given, &most) || most < 1 || most > MOST_WINDOWS_IN_A_ROW))
        return refuse(
            bolt, "most", entry,
            "the windows that may be dropped in a row, from 1 to " G_STRINGIFY(MOST_WINDOWS_IN_A_ROW), error);
    bolt->shedding.most_in_a_row = (uint32_t)most;
    return true;
}

/* Storm's own start with __, and those of its checkpoints and watermarks with $. */
static bool is_system_stream(const Subscription *input)
{
    return input->stream->system || input->stream->id[0] == '$' || input->subscriber->is_system;
}

static bool may_be_shed(const Subscription *input)
{
    return !is_system_stream(input) && input->source->stage != input->subscriber->stage;
}

static bool place_field(Subscription *input, const char *field, GError **error)
{
    for (input->shed_place = 0; input->shed_place < input->stream->n_fields; input->shed_place++)
        if (g_str_equal(input->stream->fields[input->shed_place], field))
            return true;
    g_autofree char *fields = g_strjoinv(", ", input->stream->fields);
    return error_set(error, ERROR_INVALID,
                     SHEDDING_DROPS_KEY
                     " has '%s' drop by field '%s', which stream '%s' of '%s' does not have: "
                     "choose from [%s], or name the `streams` that it may drop from",
                     input->subscriber->id, field, input->stream_id, input->source_id, fields);
}

static bool check_stream_name(const Component *bolt, const char *stream, GError **error)
{
    for (unsigned i = 0; i < bolt->inputs->len; i++) {
        const Subscription *input = bolt->inputs->pdata[i];
        if (may_be_shed(input) && g_str_equal(input->stream_id, stream))
            return true;
    }
    return error_set(error, ERROR_INVALID,
                     SHEDDING_DROPS_KEY
                     " lets '%s' drop from stream '%s': name one that it takes, and that is "
                     "neither Storm's own nor the feedback of a cycle",
                     bolt->id, stream);
}

/* `entry` may be NULL. */
static bool choose_inputs(Component *bolt, json_object *entry, GError **error)
{
    const char *field = conf_string(entry, "field", NULL);
    if (shedding_reads_field(&bolt->shedding) && field == NULL)
        return refuse(bolt, "field", entry, "the name of the field to go by", error);
    g_auto(GStrv) streams = conf_strings(entry, "streams");
    if (streams[0] == NULL && json_object_object_get(entry, "streams") != NULL)
        return refuse(bolt, "streams", entry, "the names of the streams that it may drop from", error);
    for (GStrv stream = streams; *stream != NULL; stream++)
        if (!check_stream_name(bolt, *stream, error))
            return false;
    for (unsigned i = 0; i < bolt->inputs->len; i++) {
        Subscription *input = bolt->inputs->pdata[i];
        input->may_shed =
            bolt->shedding.kind != DROP_NEVER && may_be_shed(input) &&
            (streams[0] == NULL || g_strv_contains((const char *const *)streams, input->stream_id));
        if (input->may_shed && field != NULL && !place_field(input, field, error))
            return false;
    }
    return true;
}

static bool read_rule(Component *bolt, json_object *entry, GError **error)
{
    return read_kind(bolt, entry, error) && read_order(bolt, entry, error) &&
           (bolt->shedding.kind != DROP_BY_WINDOW || read_window(bolt, entry, error)) &&
           choose_inputs(bolt, entry, error);
}

static bool read_weight(Component *bolt, json_object *value, GError **error)
{
    double *weight = &bolt->shedding.weight;
    if (conf_as_number(value, weight) && *weight >= 1 / MOST_WEIGHT && *weight <= MOST_WEIGHT)
        return true;
    g_autoptr(json_object) shown = conf_copy(value);
    return error_set(error, ERROR_INVALID,
                     SHEDDING_WEIGHTS_KEY " gives '%s' %.200s: give a number from 0.000001 to 1000000",
                     bolt->id, conf_text(shown));
}

static bool read_each(Topology *topology, json_object *conf, const char *key,
                      bool (*read)(Component *bolt, json_object *value, GError **error), GError **error)
{
    json_object *entries = json_object_object_get(conf, key);
    if (!json_object_is_type(entries, json_type_object))
        return entries == NULL || error_set(error, ERROR_INVALID, "%s needs a map, by bolt", key);
    json_object_iter entry;
    json_object_object_foreachC (entries, entry) {
        const Component *found = topology_component(topology, entry.key);
        if (topology->latency_bound == 0)
            return error_set(error, ERROR_INVALID,
                             "%s is set, but nothing is shed until " SHEDDING_BOUND_KEY
                             " gives a bound: set that too",
                             key);
        if (found == NULL || !component_is_users_bolt(found))
            return error_set(error, ERROR_INVALID, "%s names '%s', which is none of the topology's bolts",
                             key, entry.key);
        if (!read(topology->components->pdata[found->index], entry.val, error))
            return false;
    }
    return true;
}

/* ---- What cannot shed ---- */

static bool check_no_counting(const Component *bolt, GError **error)
{
    for (unsigned i = 0; i < bolt->inputs->len; i++) {
        const char *stream = ((const Subscription *)bolt->inputs->pdata[i])->stream_id;
        if (g_str_equal(stream, "$batch") || g_str_equal(stream, "coord-stream"))
            return error_set(
                error, ERROR_INVALID,
                "bolt '%s' counts the tuples of each batch, as Trident and CoordinatedBolt do, so "
                "one drop would fail or stall the batch: leave out " SHEDDING_BOUND_KEY,
                bolt->id);
    }
    return true;
}

static bool read_bound(Topology *topology, json_object *conf, GError **error)
{
    json_object *given = json_object_object_get(conf, SHEDDING_BOUND_KEY);
    int64_t bound_ms = 0;
    if (given == NULL)
        return true;
    if (!conf_as_integer(given, &bound_ms) || bound_ms < LEAST_BOUND_MS || bound_ms > INT_MAX)
        return error_set(error, ERROR_INVALID,
                         SHEDDING_BOUND_KEY " must be a whole number, at least %d: threads wait for a core "
                                            "almost that long",
                         LEAST_BOUND_MS);
    if (topology->recovers)
        return error_set(error, ERROR_INVALID,
                         "a topology with recovery modes cannot shed load, since a replay would not drop the "
                         "same tuples: leave out " SHEDDING_BOUND_KEY " or the " PROTECTION_PREFIX
                         "* settings");
    for (unsigned i = 0; i < topology->components->len; i++)
        if (!check_no_counting(topology->components->pdata[i], error))
            return false;
    topology->latency_bound = bound_ms * MILLISECOND;
    return true;
}

/* ---- What follows from the graph ---- */

typedef struct {
    uint32_t n_bolts;
    uint32_t bolts_before; /* on the longest path through it */
    uint32_t bolts_after;
    bool has_consumers;
    bool is_guarded; /* random drops here would break a rule, of this stage or one that it feeds */
} Stage;

static int compare_stages(const void *one, const void *other)
{
    return (int)(*(const Component *const *)one)->stage - (int)(*(const Component *const *)other)->stage;
}

static GPtrArray *list_bolts_in_order(const Topology *topology)
{
    GPtrArray *bolts = g_ptr_array_new();
    for (unsigned i = 0; i < topology->components->len; i++) {
        Component *component = topology->components->pdata[i];
        if (component_is_users_bolt(component))
            g_ptr_array_add(bolts, component);
    }
    g_ptr_array_sort(bolts, compare_stages);
    return bolts;
}

static void look_upstream(Stage *stages, const Component *bolt)
{
    Stage *own = &stages[bolt->stage];
    own->n_bolts++;
    for (unsigned i = 0; i < bolt->inputs->len; i++) {
        const Subscription *input = bolt->inputs->pdata[i];
        const Stage *source = &stages[input->source->stage];
        if (may_be_shed(input))
            own->bolts_before = MAX(own->bolts_before, source->bolts_before + source->n_bolts);
    }
}

static void tell_sources(Stage *stages, const Component *bolt)
{
    const Stage *own = &stages[bolt->stage];
    for (unsigned i = 0; i < bolt->inputs->len; i++) {
        const Subscription *input = bolt->inputs->pdata[i];
        Stage *source = &stages[input->source->stage];
        if (!may_be_shed(input))
            continue;
        source->has_consumers = true;
        source->bolts_after = MAX(source->bolts_after, own->bolts_after + own->n_bolts);
        source->is_guarded |= !input->may_shed || bolt->shedding.kind != DROP_RANDOM;
    }
}

static void settle_the_rest(const Topology *topology, json_object *rules)
{
    g_autoptr(GPtrArray) bolts = list_bolts_in_order(topology);
    g_autofree Stage *stages = g_new0(Stage, topology->n_stages);
    for (unsigned i = 0; i < bolts->len; i++) {
        const Component *bolt = bolts->pdata[i];
        look_upstream(stages, bolt);
        stages[bolt->stage].is_guarded |=
            json_object_object_get(rules, bolt->id) != NULL && bolt->shedding.kind != DROP_RANDOM;
    }
    for (unsigned i = bolts->len; i-- > 0;) {
        Component *bolt = bolts->pdata[i];
        const Stage *stage = &stages[bolt->stage];
        Shedding *shedding = &bolt->shedding;
        if (json_object_object_get(rules, bolt->id) == NULL && !stage->is_guarded) {
            shedding->kind = DROP_RANDOM;
            choose_inputs(bolt, NULL, NULL);
        }
        if (shedding->weight == 0 && !stage->has_consumers)
            shedding->weight = 1;
        shedding->patience = llround(WAITING_PART_OF_BOUND * (double)topology->latency_bound /
                                     (stage->bolts_before + stage->n_bolts + stage->bolts_after));
        tell_sources(stages, bolt);
    }
}

bool topology_settle_shedding(Topology *topology, json_object *conf, GError **error)
{
    if (!read_bound(topology, conf, error) ||
        !read_each(topology, conf, SHEDDING_WEIGHTS_KEY, read_weight, error) ||
        !read_each(topology, conf, SHEDDING_DROPS_KEY, read_rule, error))
        return false;
    if (topology->latency_bound > 0)
        settle_the_rest(topology, json_object_object_get(conf, SHEDDING_DROPS_KEY));
    return true;
}
