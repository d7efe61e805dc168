#include "worker/taps.h"

#include "base/error.h"
#include "engine/channel.h"
#include "tuple/json_write.h"
#include "worker/census.h"

#define MOST_TAPS 16
#define MOST_BYTES ((size_t)1024 * 1024) /* a tap is full once it holds this much */

typedef struct {
    int id;
    const Component *component;
    bool inputs;
    char *stream; /* NULL for all */
    Nanos expires;
    json_object *tuples;
    size_t most_tuples;
    size_t bytes;
    bool overflowed;

    /* Of a tap on keys. */
    Census *census;
    uint32_t n_counted; /* since it was last asked */
    Nanos opened;
    Nanos full_since;
    Nanos time_full; /* before that */
} Tap;

struct Taps {
    Engine *engine;

    GMutex lock; /* for the rest */
    GPtrArray *open;
    int last_id;
};

static void tap_free(Tap *tap)
{
    json_object_put(tap->tuples);
    g_clear_pointer(&tap->census, census_free);
    g_free(tap->stream);
    g_free(tap);
}

static bool carries(const Tap *tap, const Stream *stream)
{
    return !stream->system && (tap->stream == NULL || g_str_equal(tap->stream, stream->id));
}

/* Whether the sender has a stream that the tap is on. */
static bool listens_to(const Tap *tap, const Component *sender)
{
    for (unsigned i = 0; !tap->inputs && sender == tap->component && i < sender->streams->len; i++) {
        if (carries(tap, sender->streams->pdata[i]))
            return true;
    }
    for (unsigned i = 0; tap->inputs && i < tap->component->inputs->len; i++) {
        const Subscription *input = tap->component->inputs->pdata[i];
        if (input->source == sender && carries(tap, input->stream))
            return true;
    }
    return false;
}

/* ---- With the lock held ---- */

static void mark_tasks(const Taps *taps)
{
    const GPtrArray *components = taps->engine->topology->components;
    for (unsigned i = 0; i < components->len; i++) {
        const Component *component = components->pdata[i];
        bool observed = false;
        for (unsigned j = 0; j < taps->open->len; j++) {
            const Tap *tap = taps->open->pdata[j];
            observed |= !tap->overflowed && listens_to(tap, component);
        }
        for (uint32_t j = 0; component->code != CODE_NONE && j < component->n_tasks; j++)
            atomic_store(&taps->engine->tasks[component->first_task + j]->observed, observed);
    }
}

/* Returns whether there were any. */
static bool close_expired(Taps *taps, Nanos now)
{
    unsigned before = taps->open->len;
    for (unsigned i = before; i-- > 0;) {
        if (((const Tap *)taps->open->pdata[i])->expires <= now)
            g_ptr_array_remove_index(taps->open, i);
    }
    return taps->open->len < before;
}

/* ---- Emits ---- */

static char *values_text(const Sighting *sighting)
{
    Buffer json = {0};
    json_write(sighting->values, &json);
    buffer_append_byte(&json, '\0');
    return (char *)json.data;
}

/* Those of `receiver`, or all if that is NULL. */
static json_object *targets_of(const Sighting *sighting, const Component *receiver)
{
    json_object *targets = json_object_new_array();
    for (size_t i = 0; i < sighting->n_channels; i++) {
        const Task *target = sighting->task->channels[sighting->channels[i]].destination;
        if (receiver == NULL || target->component == receiver)
            json_object_array_add(targets, json_object_new_int64(target->id));
    }
    return targets;
}

static void offer(Tap *tap, const Sighting *sighting)
{
    if (!carries(tap, sighting->stream) || (!tap->inputs && sighting->task->component != tap->component))
        return;
    g_autoptr(json_object) targets = targets_of(sighting, tap->inputs ? tap->component : NULL);
    if (tap->inputs && json_object_array_length(targets) == 0)
        return;
    tap->overflowed = json_object_array_length(tap->tuples) == tap->most_tuples || tap->bytes >= MOST_BYTES;
    if (tap->overflowed)
        return;

    g_autofree char *values = values_text(sighting);
    json_object *fields = json_object_new_array();
    for (GStrv field = sighting->stream->fields; *field != NULL; field++)
        json_object_array_add(fields, json_object_new_string(*field));
    json_object *tuple = json_object_new_object();
    conf_set_int(tuple, "time_ms", wall_clock_ms());
    conf_set_string(tuple, "component", sighting->task->component->id);
    conf_set_int(tuple, "task", sighting->task->id);
    conf_set_string(tuple, "stream", sighting->stream->id);
    json_object_object_add(tuple, "targets", g_steal_pointer(&targets));
    json_object_object_add(tuple, "fields", fields);
    conf_set_string(tuple, "values", values);
    json_object_array_add(tap->tuples, tuple);
    tap->bytes += strlen(values);
}

static void offer_key(Tap *tap, const Sighting *sighting, Nanos now)
{
    tap->n_counted += carries(tap, sighting->stream) && census_take(tap->census, sighting);
    tap->overflowed = tap->n_counted == TAP_MOST_KEYS;
    tap->full_since = now;
}

void taps_observe(Taps *taps, const Sighting *sighting, Nanos now)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&taps->lock);
    bool changed = close_expired(taps, now);
    for (unsigned i = 0; i < taps->open->len; i++) {
        Tap *tap = taps->open->pdata[i];
        if (tap->overflowed)
            continue;
        if (tap->census != NULL)
            offer_key(tap, sighting, now);
        else
            offer(tap, sighting);
        changed |= tap->overflowed;
    }
    if (changed)
        mark_tasks(taps);
}

/* ---- Questions ---- */

static bool refuse_component(const Topology *topology, const char *id, GError **error)
{
    g_autoptr(GString) known = g_string_new(NULL);
    for (unsigned i = 0; i < topology->components->len; i++) {
        const Component *component = topology->components->pdata[i];
        if (!component->is_system)
            g_string_append_printf(known, "%s%s", known->len > 0 ? ", " : "", component->id);
    }
    return error_set(error, ERROR_INVALID, "there is no component '%s': choose from %s", id, known->str);
}

static bool check_tap(const Taps *taps, const Tap *tap, const char *id, GError **error)
{
    const Topology *topology = taps->engine->topology;
    if (tap->component == NULL || tap->component->is_system)
        return refuse_component(topology, id, error);
    if (taps->open->len == MOST_TAPS)
        return error_set(error, ERROR_INVALID, "the topology has %d taps already: stop one", MOST_TAPS);
    for (unsigned i = 0; i < topology->components->len; i++) {
        if (listens_to(tap, topology->components->pdata[i]))
            return true;
    }
    const char *verb = tap->inputs ? "takes" : "emits";
    if (tap->stream != NULL)
        return error_set(error, ERROR_INVALID, "'%s' %s no stream '%s': leave the stream out to see them all",
                         id, verb, tap->stream);
    return error_set(error, ERROR_INVALID, "'%s' %s no streams: tap its %s instead", id, verb,
                     tap->inputs ? "outputs" : "inputs");
}

static Tap *find_or_open(Taps *taps, json_object *question, Nanos now, GError **error)
{
    for (unsigned i = 0; i < taps->open->len; i++) {
        Tap *tap = taps->open->pdata[i];
        if (tap->id == conf_int(question, "tap", 0))
            return tap;
    }
    const char *id = conf_string(question, "component", "");
    Tap *tap = g_new0(Tap, 1);
    tap->component = topology_component(taps->engine->topology, id);
    tap->stream = g_strdup(conf_string(question, "stream", NULL));
    tap->inputs = conf_bool(question, "inputs", false);
    /* Unless told otherwise, a sink shows what it takes. */
    if (tap->component != NULL && json_object_object_get(question, "inputs") == NULL)
        tap->inputs = !listens_to(&(Tap){.component = tap->component}, tap->component);
    if (!check_tap(taps, tap, id, error)) {
        tap_free(tap);
        return NULL;
    }
    tap->id = ++taps->last_id;
    tap->tuples = json_object_new_array();
    tap->most_tuples = (size_t)CLAMP(conf_int(question, "most", TAP_MOST_TUPLES), 1, TAP_MOST_TUPLES);
    tap->opened = now;
    if (tap->inputs && conf_bool(question, "keys", false)) {
        tap->census = census_new(tap->component);
        census_take_queued(tap->census, taps->engine);
    }
    g_ptr_array_add(taps->open, tap);
    return tap;
}

static void hand_over_keys(Tap *tap, json_object *answer, Nanos now)
{
    if (tap->overflowed)
        tap->time_full += MAX(now - tap->full_since, 0);
    tap->n_counted = 0;
    conf_set_int(answer, "open_ns", now - tap->opened);
    conf_set_int(answer, "full_ns", tap->time_full);
    json_object_object_add(answer, "tasks", census_describe(tap->census));
    json_object_object_add(answer, "commonest", census_describe_commonest(tap->census));
}

json_object *taps_answer(Taps *taps, json_object *question, Nanos now, GError **error)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&taps->lock);
    close_expired(taps, now);
    Tap *tap = find_or_open(taps, question, now, error);
    json_object *answer = NULL;
    if (tap != NULL) {
        answer = json_object_new_object();
        conf_set_int(answer, "tap", tap->id);
        conf_set_bool(answer, "overflowed", tap->overflowed);
        if (tap->census != NULL)
            hand_over_keys(tap, answer, now);
        json_object_object_add(answer, "tuples", tap->tuples);
        tap->tuples = json_object_new_array();
        tap->bytes = 0;
        tap->overflowed = false;
        tap->expires = now + TAP_LEASE;
    }
    mark_tasks(taps);
    return answer;
}

Taps *taps_new(Engine *engine)
{
    Taps *taps = g_new(Taps, 1);
    *taps = (Taps){
        .engine = engine,
        .open = g_ptr_array_new_with_free_func((GDestroyNotify)tap_free),
        /* So that an asker's id from before a restart does not take another's tuples. */
        .last_id = g_random_int_range(0, INT32_MAX / 2),
    };
    g_mutex_init(&taps->lock);
    return taps;
}

void taps_free(Taps *taps)
{
    g_ptr_array_unref(taps->open);
    g_mutex_clear(&taps->lock);
    g_free(taps);
}
