#include "topology/seal.h"

#include "base/conf.h"
#include "base/error.h"
#include "topology/wishes.h"

/* How soon each mode has a task going again after its process has died. docs/performance.md measures them. */
#define ACTIVE_MS 100
#define PASSIVE_MS 1000
#define RESTART_MS 2000
#define JVM_RESTART_MS 10000

#define DECLARE                                                                                            \
    "set its " PROTECTION_PREFIX "state to `none` if it remembers nothing or to `snapshot` if it exposes " \
    "its state, or give it " PROTECTION_PREFIX "history.secs"

typedef struct {
    Topology *topology;
    json_object *conf;
    Wishes *wishes; /* by component */
    bool has_java;
    bool has_standby;
} Case;

static Component *component_at(const Case *self, unsigned index)
{
    return self->topology->components->pdata[index];
}

static bool refuse(const Component *component, const char *what, const char *reason, GError **error)
{
    return error_set(error, ERROR_INVALID, "component '%s' cannot have %s, since %s", component->id, what,
                     reason);
}

/* What its code is known to remember */

static bool is_library(const Component *component)
{
    return component->code == CODE_SHELL && (g_str_has_suffix(component->command[0], ".so") ||
                                             g_str_has_prefix(component->command[0], "bora:"));
}

/* A C bolt's state is in the SDK's hands. Its worker refuses one that turns out to keep some aside. */
Memory wishes_memory(const Component *component, const Wishes *wishes)
{
    if (wishes->memory != MEMORY_UNKNOWN)
        return wishes->memory;
    if (!is_library(component))
        return MEMORY_UNKNOWN;
    char *const *command = component->command;
    if (g_str_equal(command[0], "bora:jsonl"))
        return MEMORY_NONE;
    if (g_str_equal(command[0], "bora:lines"))
        return command[1] != NULL && !g_str_equal(command[1], "-") ? MEMORY_SNAPSHOT : MEMORY_UNKNOWN;
    return component->is_spout ? MEMORY_UNKNOWN : MEMORY_SNAPSHOT;
}

/* Modes */

/* Why it cannot have the mode, and the remedy; or NULL. */
static const char *obstacle(const Case *self, const Component *component, Mode mode)
{
    const Protection *protection = &component->protection;
    if (mode == MODE_AMNESIA)
        return protection->is_durable ? "its durable log would never be replayed: choose upstream" : NULL;
    if (!component->is_spout && protection->memory == MEMORY_UNKNOWN)
        return "it does not say what it remembers: " DECLARE "; or let it forget, with the mode amnesia";
    if (mode == MODE_UPSTREAM)
        return protection->memory == MEMORY_SNAPSHOT
                   ? "replaying its latest inputs would not rebuild its state: choose passive, or "
                     "give it " PROTECTION_PREFIX "history.secs, or set its " PROTECTION_PREFIX
                     "state to `none`"
                   : NULL;
    if (protection->memory == MEMORY_HISTORY)
        return "it has a history and no snapshot to ship: choose upstream, or expose its state";
    if (protection->is_durable)
        return "its durable log is on one machine: choose upstream";
    if (mode == MODE_PASSIVE)
        return NULL;
    if (component->is_spout)
        return "a twin would read its source a second time: choose passive";
    if (component->inputs->len == 0)
        return "it has no input to keep it in step with a twin: choose passive";
    if (component->cycle != 0)
        return "in a cycle the order of its inputs is not fixed: choose passive";
    if (!self->wishes[component->index].is_deterministic)
        return "its twin must do just as it does: set its " PROTECTION_PREFIX "deterministic if its output "
               "depends on its input alone and it has no side effects, or choose passive";
    return conf_int(self->conf, "topology.workers", 1) < 2
               ? "its twin needs another worker: set topology.workers to 2 or more"
               : NULL;
}

static int64_t recovery_ms(const Case *self, const Component *component, Mode mode)
{
    if (mode == MODE_ACTIVE)
        return ACTIVE_MS;
    if (mode == MODE_PASSIVE && conf_int(self->conf, "topology.workers", 1) > 1)
        return PASSIVE_MS;
    return (self->has_java ? JVM_RESTART_MS : RESTART_MS) +
           (mode == MODE_UPSTREAM ? component->protection.history_ms : 0);
}

static const char *reason_for(Mode mode, bool for_deadline)
{
    switch (mode) {
    case MODE_AMNESIA:
        return "gaps are allowed, and nothing is cheaper";
    case MODE_UPSTREAM:
        return "a replay rebuilds all that it needs, and nothing cheaper avoids gaps";
    case MODE_PASSIVE:
        return for_deadline ? "waiting for its worker to restart could miss its deadline"
                            : "only checkpoints keep its state, and no deadline calls for a twin";
    default:
        return "only a twin meets its deadline";
    }
}

static bool choose_cheapest(const Case *self, Component *component, Mode least, GError **error)
{
    Protection *protection = &component->protection;
    const char *last_obstacle = NULL;
    bool for_deadline = false;
    for (Mode mode = least; mode <= MODE_ACTIVE; mode++) {
        const char *in_the_way = obstacle(self, component, mode);
        bool is_late =
            protection->deadline_ms > 0 && recovery_ms(self, component, mode) > protection->deadline_ms;
        if (in_the_way == NULL && !is_late) {
            protection->mode = mode;
            protection->reason = reason_for(mode, for_deadline);
            return true;
        }
        for_deadline |= in_the_way == NULL;
        last_obstacle = is_late ? last_obstacle : in_the_way;
    }
    g_autofree char *what = for_deadline || last_obstacle == NULL
                                ? g_strdup_printf("a recovery within %d ms", (int)protection->deadline_ms)
                                : g_strdup("recovery");
    return refuse(component, what,
                  last_obstacle != NULL
                      ? last_obstacle
                      : "no mode is that quick: allow " G_STRINGIFY(ACTIVE_MS) " ms or more",
                  error);
}

/* A mode for the whole topology gives way, where a component's kind rules it out. */
static Mode suited_mode(const Component *component, const Wishes *wishes)
{
    const Protection *protection = &component->protection;
    if (wishes->is_own)
        return wishes->mode;
    if (protection->is_durable || (protection->memory == MEMORY_HISTORY && wishes->mode > MODE_UPSTREAM))
        return MODE_UPSTREAM;
    bool needs_passive = wishes->mode == MODE_UPSTREAM && protection->memory == MEMORY_SNAPSHOT;
    return component->is_spout && (wishes->mode == MODE_ACTIVE || needs_passive) ? MODE_PASSIVE
                                                                                 : wishes->mode;
}

static bool follow_wishes(const Case *self, Component *component, GError **error)
{
    const Wishes *wishes = &self->wishes[component->index];
    Protection *protection = &component->protection;
    if (wishes->mode == MODE_NONE)
        return choose_cheapest(self, component,
                               wishes->has_precision && wishes->precision == PRECISION_GAPS ? MODE_AMNESIA
                                                                                            : MODE_UPSTREAM,
                               error);
    protection->mode = suited_mode(component, wishes);
    protection->reason = protection->mode == wishes->mode
                             ? "its settings say so"
                             : "that is the nearest to the topology's mode that it can have";
    const char *in_the_way = obstacle(self, component, protection->mode);
    int64_t takes_ms = recovery_ms(self, component, protection->mode);
    g_autofree char *lateness = g_strdup_printf("that can take %d ms to recover, and its deadline is %d ms: "
                                                "allow longer, or give it a precision in place of the mode",
                                                (int)takes_ms, (int)protection->deadline_ms);
    if (in_the_way == NULL && protection->deadline_ms > 0 && takes_ms > protection->deadline_ms)
        in_the_way = lateness;
    g_autofree char *what = g_strdup_printf("the recovery mode %s", mode_name(protection->mode));
    return in_the_way == NULL || refuse(component, what, in_the_way, error);
}

/* For one that has asked for nothing, in a topology in which others have. */
static bool keep_up(const Case *self, Component *component, GError **error)
{
    Protection *protection = &component->protection;
    if (!choose_cheapest(self, component, MODE_UPSTREAM, error))
        return false;
    if (self->has_standby && protection->mode == MODE_UPSTREAM &&
        obstacle(self, component, MODE_PASSIVE) == NULL) {
        protection->mode = MODE_PASSIVE;
        protection->reason = "other components' standbys would wait for it otherwise";
    }
    return true;
}

static bool check_durable(const Component *component, GError **error)
{
    const Protection *protection = &component->protection;
    if (protection->is_durable && !component->is_spout)
        return refuse(component, "a durable log", "it is a bolt: set " PROTECTION_PREFIX "durable on a spout",
                      error);
    if (protection->is_durable && protection->memory == MEMORY_SNAPSHOT)
        return refuse(component, "a durable log",
                      "it can replay from its own snapshots: leave " PROTECTION_PREFIX "durable out", error);
    return true;
}

static bool check_remote(const Component *component, GError **error)
{
    const Protection *protection = &component->protection;
    if (!protection->is_remote)
        return true;
    if (component->is_spout)
        return refuse(component, "remote lanes", "only bolts are elastic: raise its parallelism", error);
    if (component->cycle != 0 || protection->mode == MODE_ACTIVE)
        return refuse(component, "remote lanes",
                      "it is in a cycle or has a twin: leave it out of " PROTECTION_REMOTE_KEY, error);
    return protection->memory == MEMORY_NONE || protection_takes_snapshots(protection) ||
           refuse(component, "remote lanes",
                  "its state could not follow its shards: give it the mode passive, and a " PROTECTION_PREFIX
                  "state of `none` or `snapshot`",
                  error);
}

/* Precisions */

/* Sets *why, unless it is exact. */
static Precision own_precision(const Case *self, const Component *component, const char **why)
{
    const Protection *protection = &component->protection;
    if (protection->mode == MODE_AMNESIA) {
        *why = "has the mode amnesia: give it another";
        return PRECISION_GAPS;
    }
    if (protection->memory == MEMORY_HISTORY) {
        *why = "repeats its output when it replays its history: expose its state instead";
        return PRECISION_AT_LEAST_ONCE;
    }
    if (protection->memory != MEMORY_UNKNOWN || protection->is_durable)
        return PRECISION_EXACT;
    *why = self->topology->has_ackers
               ? "starts again from its last ack: let it expose its position as a snapshot, or, if its "
                 "source never sends a tuple twice, set "
                 "its " PROTECTION_PREFIX "durable"
               : "cannot replay without ackers: leave topology.acker.executors unset, or set "
                 "its " PROTECTION_PREFIX "durable";
    return self->topology->has_ackers ? PRECISION_AT_LEAST_ONCE : PRECISION_GAPS;
}

/* `weakest` has, by component, the one that limits its precision. Returns whether anything changed. */
static bool pass_along(Component *component, Component *source, const Component **weakest)
{
    Protection *down = &component->protection, *up = &source->protection;
    Protection before[] = {*down, *up};
    if (up->precision < down->precision) {
        down->precision = up->precision;
        weakest[component->index] = weakest[source->index];
    }
    /* Round a cycle the sum would have no end. */
    bool is_feedback = component->cycle != 0 && component->cycle == source->cycle;
    up->reach_ms = MAX(up->reach_ms, down->reach_ms + (is_feedback ? 0 : up->history_ms));
    up->is_strict |= down->is_strict && !source->is_spout;
    return before[0].precision != down->precision || before[1].reach_ms != up->reach_ms ||
           before[1].is_strict != up->is_strict;
}

static void spread(const Case *self, const Component **weakest)
{
    for (bool has_changed = true; has_changed;) {
        has_changed = false;
        for (unsigned i = 0; i < self->topology->components->len; i++) {
            Component *component = component_at(self, i);
            for (unsigned j = 0; !component->is_system && j < component->inputs->len; j++) {
                const Subscription *input = component->inputs->pdata[j];
                has_changed |= pass_along(component, component_at(self, input->source->index), weakest);
            }
        }
    }
}

static bool check_precision(const Case *self, const Component *component, const Component *weakest,
                            GError **error)
{
    const Wishes *wishes = &self->wishes[component->index];
    if (!wishes->has_precision || component->protection.precision >= wishes->precision)
        return true;
    const char *why = "";
    own_precision(self, weakest, &why);
    g_autofree char *what = g_strdup_printf("the precision %s", precision_name(wishes->precision));
    g_autofree char *reason = weakest == component
                                  ? g_strconcat("it ", why, NULL)
                                  : g_strdup_printf("it depends on '%s', which %s", weakest->id, why);
    return refuse(component, what, reason, error);
}

/* State that is to be exact must forget what its senders take back, and so must all that feeds it. */
static void settle_strictness(const Case *self, const Component **weakest)
{
    for (unsigned i = 0; i < self->topology->components->len; i++) {
        Protection *protection = &component_at(self, i)->protection;
        bool settles_for_less = self->wishes[i].has_precision && self->wishes[i].precision < PRECISION_EXACT;
        protection->is_strict = protection->precision == PRECISION_EXACT && !settles_for_less &&
                                protection->memory == MEMORY_SNAPSHOT && !component_at(self, i)->is_spout;
    }
    spread(self, weakest);
    for (unsigned i = 0; i < self->topology->components->len; i++) {
        Protection *protection = &component_at(self, i)->protection;
        if (!protection->is_strict && !component_at(self, i)->is_spout)
            protection->precision = MIN(protection->precision, PRECISION_AT_LEAST_ONCE);
    }
}

static bool settle_precisions(const Case *self, GError **error)
{
    unsigned count = self->topology->components->len;
    g_autofree const Component **weakest = g_new(const Component *, count);
    for (unsigned i = 0; i < count; i++) {
        weakest[i] = component_at(self, i);
        component_at(self, i)->protection.precision = own_precision(self, weakest[i], &(const char *){NULL});
    }
    spread(self, weakest);
    for (unsigned i = 0; i < count; i++) {
        if (!check_precision(self, component_at(self, i), weakest[i], error))
            return false;
    }
    settle_strictness(self, weakest);
    for (unsigned i = 0; i < count; i++) {
        const Wishes *wishes = &self->wishes[i];
        if (wishes->is_own && wishes->has_precision &&
            component_at(self, i)->protection.precision < wishes->precision)
            return refuse(component_at(self, i), "the precision exact",
                          "that is said of state, and it has none and feeds none: ask for at-least-once, as "
                          "its side effects can repeat",
                          error);
    }
    return true;
}

/* The whole */

static bool asks(const Wishes *wishes)
{
    return wishes->mode != MODE_NONE || wishes->has_precision || wishes->deadline_ms > 0;
}

static bool read_wishes(Case *self, GError **error)
{
    Topology *topology = self->topology;
    topology->recovers = json_object_object_get(self->conf, PROTECTION_SAVEPOINT_KEY) != NULL;
    for (unsigned i = 0; i < topology->components->len; i++) {
        const Component *component = component_at(self, i);
        Wishes *wishes = &self->wishes[i];
        if (!component->is_system && !wishes_read(component, self->conf, wishes, error))
            return false;
        topology->recovers |= asks(wishes) || wishes->is_durable || wishes->is_remote;
        self->has_java |= component->code == CODE_JAVA && component->n_tasks > 0;
    }
    return true;
}

static void take_facts(Component *component, const Wishes *wishes)
{
    component->protection = (Protection){
        .mode = component->is_system ? MODE_AMNESIA : MODE_NONE,
        .memory = wishes_memory(component, wishes),
        .is_declared = wishes->memory != MEMORY_UNKNOWN,
        .is_durable = wishes->is_durable,
        .is_remote = wishes->is_remote,
        .history_ms = wishes->history_ms,
        .reach_ms = wishes->history_ms,
        .deadline_ms = wishes->deadline_ms,
        .interval_ms = wishes->interval_ms,
        .reason = "it is one of Storm's own",
    };
    if (wishes->is_durable && !component->protection.is_declared)
        component->protection.memory = MEMORY_UNKNOWN;
}

static bool settle_modes(Case *self, GError **error)
{
    unsigned count = self->topology->components->len;
    for (unsigned i = 0; i < count; i++) {
        Component *component = component_at(self, i);
        take_facts(component, &self->wishes[i]);
        if (!check_durable(component, error) ||
            (asks(&self->wishes[i]) && !follow_wishes(self, component, error)))
            return false;
        self->has_standby |= component->protection.mode >= MODE_PASSIVE;
        self->topology->has_twins |= component->protection.mode == MODE_ACTIVE;
    }
    for (unsigned i = 0; i < count; i++) {
        Component *component = component_at(self, i);
        if ((component->protection.mode == MODE_NONE && !keep_up(self, component, error)) ||
            !check_remote(component, error))
            return false;
    }
    return true;
}

/* Markers start at tasks that have no input, so none would reach a cycle that nothing feeds. */
static bool check_cycles_are_fed(const Case *self, GError **error)
{
    unsigned count = self->topology->components->len;
    g_autofree bool *is_fed = g_new0(bool, count + 1); /* by cycle */
    for (unsigned i = 0; i < count; i++) {
        const Component *component = component_at(self, i);
        for (unsigned j = 0; j < component->inputs->len; j++) {
            const Component *source = ((const Subscription *)component->inputs->pdata[j])->source;
            is_fed[component->cycle] |= !source->is_system && source->cycle != component->cycle;
        }
    }
    for (unsigned i = 0; i < count; i++) {
        const Component *component = component_at(self, i);
        if (component->cycle != 0 && !component->is_system && !is_fed[component->cycle])
            return refuse(component, "recovery",
                          "no checkpoint's marker could enter its cycle: subscribe it to a spout", error);
    }
    return true;
}

/* Both count on failed trees to tell them of a lost worker. */
static bool check_no_rival(const Topology *topology, GError **error)
{
    for (unsigned i = 0; i < topology->components->len; i++) {
        const char *id = ((const Component *)topology->components->pdata[i])->id;
        if (g_str_equal(id, "$checkpointspout") || g_str_has_prefix(id, "$mastercoord-"))
            return error_set(error, ERROR_INVALID,
                             "a topology with %s recovers in Storm's way, and cannot have recovery modes "
                             "too: leave out the " PROTECTION_PREFIX "* settings",
                             id[1] == 'c' ? "an IStatefulBolt" : "Trident");
    }
    return true;
}

bool topology_protect(Topology *topology, json_object *conf, GError **error)
{
    g_autofree Wishes *wishes = g_new0(Wishes, topology->components->len);
    Case self = {.topology = topology, .conf = conf, .wishes = wishes};
    return wishes_check_names(topology, conf, error) && read_wishes(&self, error) &&
           (!topology->recovers || (check_no_rival(topology, error) && check_cycles_are_fed(&self, error) &&
                                    settle_modes(&self, error) && settle_precisions(&self, error)));
}
