#include "worker/governor.h"

#include "base/cores.h"
#include "engine/parts.h"
#include "policy/queueing.h"
#include "worker/petition.h"
#include "worker/staffing.h"

#include <math.h>

#define SAMPLE_PERIOD (50 * MILLISECOND)
/* The least time between samples that strain asks for. */
#define STRAIN_PERIOD (3 * MILLISECOND)
/* A petition is repeated this often, for a supervisor that has only just adopted the worker. It is also how
 * often a worker with nothing elastic looks at what it uses. */
#define REPEAT_PERIOD SECOND
#define PATIENCE (250 * MILLISECOND)
/* Lanes that nobody else wants stay for one to two of these after they were last needed. */
#define MEMORY_SPAN (1500 * MILLISECOND)
#define CPU_MEMORY_SECS 0.3
/* A target is for the mean, about which waits vary. */
#define BEARABLE_TARGETS 2

typedef struct {
    Gauge gauge;
    bool is_elastic;   /* as its executor was when the gauge was set */
    uint32_t needed;   /* by the latest grant */
    uint32_t peaks[2]; /* the most that it needed in this span, and in the one before */
} Charge;

struct Governor {
    Engine *engine;
    GovernorOptions options;
    Staffing staffing;
    GPtrArray *charges; /* one for each of the engine's executors */
    GPtrArray *elastic; /* those of them that have claims, in the same order */
    Petition petition;
    Petition sent;
    Nanos sent_at;
    Nanos awaited_since; /* NEVER while the supervisor owes no answer */
    bool is_alone;
    Budget budget; /* while it is alone */

    Nanos sampled_at; /* in full; the next three are of then */
    Nanos process_cpu;
    uint64_t spout_emits;
    Nanos elastic_cpu; /* since */
    Nanos span_ends;
};

/* Executors */

static void charge_free(void *charge)
{
    gauge_clear(&((Charge *)charge)->gauge);
    g_free(charge);
}

static Executor *executor_of(const GPtrArray *charges, unsigned place)
{
    return ((const Charge *)charges->pdata[place])->gauge.executor;
}

/* One that has been replaced has no lanes. One that has become elastic, by a split, is measured afresh: all
 * the time that its lane has ever used would take many seconds to fade. */
static bool is_outdated(const Charge *charge)
{
    const Executor *executor = charge->gauge.executor;
    return atomic_load(&executor->n_lanes) == 0 || executor_is_elastic(executor) != charge->is_elastic;
}

/* Both lists are in task order. */
static void follow_executors(Governor *governor, Nanos now)
{
    GPtrArray *charges = governor->charges;
    for (unsigned i = 0; i < governor->engine->executors->len; i++)
        parts_provide(governor->engine->executors->pdata[i]);
    for (unsigned i = charges->len; i-- > 0;) {
        if (is_outdated(charges->pdata[i]))
            g_ptr_array_remove_index(charges, i);
    }
    g_ptr_array_set_size(governor->elastic, 0);
    for (unsigned i = 0; i < governor->engine->executors->len; i++) {
        Executor *executor = governor->engine->executors->pdata[i];
        if (i == charges->len || executor_of(charges, i) != executor) {
            Charge *charge = g_new0(Charge, 1);
            charge->is_elastic = executor_is_elastic(executor);
            gauge_init(&charge->gauge, executor, now);
            charge->gauge.estimate.bearable_secs = BEARABLE_TARGETS * governor->petition.target_secs;
            atomic_store(&executor->quiet_to, charge->is_elastic ? now : NEVER);
            g_ptr_array_insert(charges, (int)i, charge);
        }
        if (executor_is_elastic(executor))
            g_ptr_array_add(governor->elastic, charges->pdata[i]);
    }
}

static bool is_strained(const Charge *charge)
{
    return atomic_load(&charge->gauge.executor->quiet_to) == NEVER;
}

/* Measuring */

static void measure(Governor *governor, Charge *charge, Nanos now)
{
    Executor *executor = charge->gauge.executor;
    governor->elastic_cpu += gauge_read(&charge->gauge, is_strained(charge), now);
    /* One that has long been refused more has no reason to hurry. */
    bool is_limited = atomic_load(&executor->limit)[0] != '\0' && estimate_is_behind(&charge->gauge.estimate);
    atomic_store(&executor->quiet_to, now + (is_limited ? SAMPLE_PERIOD : STRAIN_PERIOD));
}

static uint64_t count_emits(const Executor *executor)
{
    uint64_t count = 0;
    for (uint32_t i = 0; i < executor->n_shards; i++) {
        for (uint32_t stream = 0; stream < executor_component(executor)->streams->len; stream++)
            count += meter_read(&executor->shards[i]->meters[stream], COUNT_EMITTED);
    }
    return count;
}

/* The rest of the topology's latency, which only a target needs. */
static void measure_network(Governor *governor, double secs, double kept, Nanos now)
{
    Petition *petition = &governor->petition;
    uint64_t emits = 0;
    petition->other_tuples = 0;
    for (unsigned i = 0; i < governor->charges->len; i++) {
        Gauge *gauge = &((Charge *)governor->charges->pdata[i])->gauge;
        const Component *component = executor_component(gauge->executor);
        if (component->is_spout) {
            emits += count_emits(gauge->executor);
        } else if (!component->is_system && !executor_is_elastic(gauge->executor)) {
            gauge_read(gauge, false, now);
            petition->other_tuples += queue_occupancy(queue_of(gauge->estimate.load));
        }
    }
    petition->source_rate =
        petition->source_rate * kept + (double)(emits - governor->spout_emits) / secs * (1 - kept);
    governor->spout_emits = emits;
}

static void measure_the_rest(Governor *governor, Nanos now)
{
    Petition *petition = &governor->petition;
    double secs = (double)(now - governor->sampled_at) / SECOND;
    double kept = exp(-secs / CPU_MEMORY_SECS);
    Nanos cpu = cores_time_used(CLOCK_PROCESS_CPUTIME_ID);
    double used = fmax((double)(cpu - governor->process_cpu - governor->elastic_cpu) / SECOND, 0);
    petition->other_cores = petition->other_cores * kept + used / secs * (1 - kept);
    if (petition->target_secs > 0)
        measure_network(governor, secs, kept, now);
    governor->process_cpu = cpu;
    governor->elastic_cpu = 0;
    governor->sampled_at = now;
}

static void remember_needs(Governor *governor, Nanos now)
{
    bool has_span_ended = now >= governor->span_ends;
    if (has_span_ended)
        governor->span_ends = now + MEMORY_SPAN;
    for (unsigned i = 0; has_span_ended && i < governor->elastic->len; i++) {
        Charge *charge = governor->elastic->pdata[i];
        charge->peaks[1] = charge->peaks[0];
        charge->peaks[0] = charge->needed;
    }
}

/* Claims and grants */

static void draw_up_claims(Governor *governor)
{
    Petition *petition = &governor->petition;
    petition->n_claims = governor->elastic->len;
    petition->claims = g_renew(Claim, petition->claims, petition->n_claims);
    for (size_t i = 0; i < petition->n_claims; i++) {
        const Charge *charge = governor->elastic->pdata[i];
        const Executor *executor = charge->gauge.executor;
        Claim *claim = &petition->claims[i];
        *claim = (Claim){.first_task = executor->shards[0]->id,
                         .last_task = executor->shards[executor->n_tasks - 1]->id,
                         .lanes = atomic_load(&executor->n_lanes),
                         .recent = MAX(charge->peaks[0], charge->peaks[1])};
        estimate_claim(&charge->gauge.estimate, claim);
        claim->most_lanes = MIN(claim->most_lanes, executor->lane_limit);
    }
}

static void carry_out(Governor *governor, size_t place, Nanos now)
{
    Charge *charge = governor->elastic->pdata[place];
    const Claim *claim = &governor->petition.claims[place];
    charge->needed = claim->grant.needed;
    charge->peaks[0] = MAX(charge->peaks[0], charge->needed);
    staffing_follow(&governor->staffing, &charge->gauge, claim, now);
}

static void decide_alone(Governor *governor, Nanos now)
{
    if (!governor->is_alone) {
        log_info("elastic", "no supervisor answers, so this worker grants its own lanes");
        governor->budget = petition_budget(governor->options.settings);
    }
    governor->is_alone = true;
    grants_decide(&(Petition *){&governor->petition}, 1, governor->budget);
    for (size_t i = 0; i < governor->petition.n_claims; i++)
        carry_out(governor, i, now);
}

/* One at a time, so that a supervisor that is held up does not come back to a pile of old ones. */
static void petition(Governor *governor, bool has_new_usage, Nanos now)
{
    Petition *current = &governor->petition;
    draw_up_claims(governor);
    bool is_news =
        governor->awaited_since == NEVER && (has_new_usage || !petition_is_like(current, &governor->sent));
    if (is_news || now - governor->sent_at >= REPEAT_PERIOD) {
        g_autoptr(json_object) body = petition_to_json(current);
        petition_read(&governor->sent, body);
        if (governor->options.ration != NULL)
            petition_add_usage(body, ration_usage(governor->options.ration));
        governor->sent_at = now;
        bool is_sent = governor->options.petition(governor->options.context, body);
        if (current->n_claims > 0)
            governor->awaited_since = MIN(governor->awaited_since, is_sent ? now : now - PATIENCE);
    }
    if (current->n_claims > 0 && governor->awaited_since <= now - PATIENCE)
        decide_alone(governor, now);
}

void governor_obey(Governor *governor, json_object *body, Nanos now)
{
    if (governor->is_alone)
        log_info("elastic", "the supervisor grants lanes again");
    governor->is_alone = false;
    governor->awaited_since = NEVER;
    if (governor->options.ration != NULL)
        ration_obey(governor->options.ration, petition_read_portion(body), now);
    follow_executors(governor, now);
    draw_up_claims(governor);
    for (size_t i = 0; i < governor->petition.n_claims; i++) {
        if (petition_read_grant(&governor->petition.claims[i], body, i))
            carry_out(governor, i, now);
    }
}

static Nanos next_sample_at(const Governor *governor)
{
    const Ration *ration = governor->options.ration;
    if (governor->elastic->len > 0)
        return governor->sampled_at + SAMPLE_PERIOD;
    return ration != NULL ? ration_due_at(ration) : governor->sampled_at + REPEAT_PERIOD;
}

Nanos governor_advance(Governor *governor, Nanos now)
{
    follow_executors(governor, now);
    bool is_due = now >= next_sample_at(governor);
    bool has_measured = is_due;
    for (unsigned i = 0; i < governor->elastic->len; i++) {
        Charge *charge = governor->elastic->pdata[i];
        if (!is_due && !is_strained(charge))
            continue;
        measure(governor, charge, now);
        staffing_balance(&governor->staffing, &charge->gauge, charge->needed);
        has_measured = true;
    }
    if (is_due) {
        measure_the_rest(governor, now);
        remember_needs(governor, now);
    }
    bool has_new_usage =
        is_due && governor->options.ration != NULL && ration_advance(governor->options.ration, now);
    if (has_measured)
        petition(governor, has_new_usage, now);
    return next_sample_at(governor);
}

Governor *governor_new(Engine *engine, const GovernorOptions *options, Nanos now)
{
    double target_ms = 0;
    conf_as_number(json_object_object_get(options->conf, "bora.latency.target.millis"), &target_ms);
    Governor *governor = g_new(Governor, 1);
    *governor = (Governor){
        .engine = engine,
        .options = *options,
        .staffing = {options->serve,
                     options->context,
                     options->chronicle,
                     {.burst = 1, .period = 60 * SECOND}},
        .charges = g_ptr_array_new_with_free_func(charge_free),
        .elastic = g_ptr_array_new(),
        .petition = {.topology = "", .target_secs = target_ms / 1000},
        .awaited_since = NEVER,
        .sampled_at = now,
        .process_cpu = cores_time_used(CLOCK_PROCESS_CPUTIME_ID),
    };
    follow_executors(governor, now);
    return governor;
}

void governor_free(Governor *governor)
{
    g_ptr_array_unref(governor->charges);
    g_ptr_array_unref(governor->elastic);
    g_free(governor->petition.claims);
    g_free(governor->sent.claims);
    g_free(governor);
}
