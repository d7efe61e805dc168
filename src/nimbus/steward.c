#include "nimbus/steward.h"

#include "base/log.h"
#include "nimbus/canvass.h"
#include "nimbus/lending.h"
#include "nimbus/master_moves.h"
#include "nimbus/master_profiles.h"
#include "nimbus/relocation.h"
#include "nimbus/shed_advice.h"
#include "nimbus/tally.h"

#include <stdatomic.h>

#define SOURCE "nimbus"
#define DRAINING_PERIOD (500 * MILLISECOND)

/* One kind of round. */
typedef struct {
    Chores chore;
    void (*run)(const Steward *steward, const GPtrArray *nodes);
    Nanos period;
    Nanos due;
} Routine;

struct Steward {
    Master *master;
    const Fleet *fleet;
    void (*wake)(void *listener);
    void *listener;
    GArray *routines;
    GThread *thread; /* of the latest round, until it is joined */
    atomic_bool is_busy;

    /* The round's while it is busy. */
    Chores chores;
    Lending *lending;
    Throttle *complaints;
};

/* ---- Asking ---- */

/* {topology id: its workers' entries, each with its answer as "recovery"} */
static json_object *ask_workers(const Steward *steward, const GPtrArray *nodes, const GPtrArray *postings)
{
    g_autoptr(json_object) queries = conf_parse("{\"recovery\": {\"ask\": \"recovery\"}}", NULL);
    return canvass_workers(steward->fleet, nodes, (Posting **)postings->pdata, postings->len,
                           &(Canvass){.queries = queries});
}

static bool has_worker_on(const GPtrArray *postings, const NodeRecord *node)
{
    for (unsigned i = 0; i < postings->len; i++)
        if (layout_has_node(((const Posting *)postings->pdata[i])->layout, node->id))
            return true;
    return false;
}

/* {node id: its answer to "cores"}, of those that may lend and borrow. */
static json_object *ask_supervisors(const Steward *steward, const GPtrArray *nodes, const GPtrArray *postings)
{
    g_autoptr(GPtrArray) asked = g_ptr_array_new();
    for (unsigned i = 0; i < nodes->len; i++) {
        NodeRecord *node = nodes->pdata[i];
        Memo settling =
            recollection_get(master_recollection(steward->master), (Subject){MEMO_SETTLING, .id = node->id});
        if (!node->is_draining && clock_now() >= settling.until && has_worker_on(postings, node))
            g_ptr_array_add(asked, node);
    }
    return canvass_cores(steward->fleet, asked);
}

/* ---- The chores ---- */

static void grant(const Steward *steward, const Loan *loan)
{
    const TopologyRecord *record = loan->posting->record;
    g_autoptr(GError) error = NULL;
    if (master_lodge(steward->master, record, loan->lodgings, &error)) {
        for (unsigned i = 0; i < loan->reasons->len; i++)
            log_info(SOURCE, "%s: %s", record->id, (const char *)loan->reasons->pdata[i]);
        Recollection *recollection = master_recollection(steward->master);
        recollection_rest(recollection, (Subject){MEMO_TOPOLOGY_REST, .id = record->id}, clock_now());
        for (unsigned i = 0; i < loan->nodes->len; i++)
            recollection_rest(recollection, (Subject){MEMO_NODE_REST, .id = loan->nodes->pdata[i]},
                              clock_now());
    } else if (error->code != ERROR_CONFLICT) {
        log_warn(SOURCE, "%s: cannot move shards to other machines: %s", record->id, error->message);
    }
}

static void lend(const Steward *steward, const GPtrArray *nodes)
{
    g_autoptr(GPtrArray) postings = postings_new(master_topologies_with(steward->master, CHORE_LEND));
    Nanos now = clock_now();
    g_autoptr(json_object) workers = ask_workers(steward, nodes, postings);
    g_autoptr(json_object) ledgers = ask_supervisors(steward, nodes, postings);
    g_autofree Loan *loans = g_new0(Loan, postings->len);
    for (unsigned i = 0; i < postings->len; i++) {
        loans[i].posting = postings->pdata[i];
        loans[i].workers = json_object_object_get(workers, loans[i].posting->record->id);
    }
    lending_decide(steward->lending, loans, postings->len, ledgers, now);
    for (unsigned i = 0; i < postings->len; i++) {
        if (loans[i].lodgings != NULL)
            grant(steward, &loans[i]);
        loan_clear(&loans[i]);
    }
}

/* A worker that has been moved must have joined the others before the next may go. */
static void release_vacated(const Steward *steward, const GPtrArray *nodes)
{
    g_autoptr(GPtrArray) postings = postings_new(master_topologies_with(steward->master, CHORE_DRAIN));
    g_autoptr(json_object) by_id = ask_workers(steward, nodes, postings);
    for (unsigned i = 0; i < postings->len; i++) {
        const TopologyRecord *record = ((const Posting *)postings->pdata[i])->record;
        json_object *workers = json_object_object_get(by_id, record->id);
        bool is_waiting = tally_is_agreed(workers);
        for (unsigned site = 0; is_waiting && site < conf_length(workers); site++) {
            json_object *answer =
                json_object_object_get(json_object_array_get_idx(workers, site), "recovery");
            if (conf_bool(answer, "vacated", false))
                is_waiting = !master_release(steward->master, record, site);
        }
    }
}

static void measure(const Steward *steward, const GPtrArray *nodes)
{
    g_autoptr(GArray) sittings = relocation_measure(steward->master, steward->fleet, nodes);
    for (unsigned i = 0; i < sittings->len; i++) {
        const Sitting *sitting = &g_array_index(sittings, Sitting, i);
        master_note_picture(steward->master, sitting->posting->record->id, sitting->picture);
        if (sitting->picture->flaw != NULL)
            log_write(LOG_DEBUG, SOURCE, "%s is not measured, since %s", sitting->posting->record->id,
                      sitting->picture->flaw);
    }
    relocation_act(steward->master, steward->fleet, sittings);
}

static void advise_shedding(const Steward *steward, const GPtrArray *nodes)
{
    g_autoptr(GPtrArray) postings = postings_new(master_topologies_with(steward->master, CHORE_SHED));
    shed_advice_give(steward->fleet, nodes, postings, steward->complaints);
}

/* ---- Rounds ---- */

static void *run_round(void *pointer)
{
    Steward *steward = pointer;
    g_autoptr(GPtrArray) nodes = master_nodes(steward->master);
    for (unsigned i = 0; i < steward->routines->len; i++) {
        const Routine *routine = &g_array_index(steward->routines, Routine, i);
        if (steward->chores & routine->chore)
            routine->run(steward, nodes);
    }
    atomic_store(&steward->is_busy, false);
    steward->wake(steward->listener);
    return NULL;
}

static void begin_round(Steward *steward, Chores chores)
{
    steward->chores = chores;
    atomic_store(&steward->is_busy, true);
    g_autoptr(GError) error = NULL;
    steward->thread = g_thread_try_new("steward", run_round, steward, &error);
    if (steward->thread == NULL) {
        log_warn(SOURCE, "the workers will be asked again later: %s", error->message);
        atomic_store(&steward->is_busy, false);
    }
}

Nanos steward_advance(Steward *steward)
{
    if (atomic_load(&steward->is_busy))
        return NEVER;
    g_clear_pointer(&steward->thread, g_thread_join);
    Chores wanted = master_chores(steward->master);
    Nanos now = clock_now();
    Chores due = 0;
    Nanos wait = NEVER;
    for (unsigned i = 0; i < steward->routines->len; i++) {
        Routine *routine = &g_array_index(steward->routines, Routine, i);
        if (!(wanted & routine->chore))
            continue;
        if (now >= routine->due) {
            due |= routine->chore;
            routine->due = now + routine->period;
        }
        wait = MIN(wait, routine->due - now);
    }
    if (due != 0)
        begin_round(steward, due);
    return wait;
}

Steward *steward_new(Master *master, const Fleet *fleet, void (*wake)(void *listener), void *listener)
{
    Steward *steward = g_new(Steward, 1);
    *steward = (Steward){
        master, fleet, wake, listener, g_array_new(false, false, sizeof(Routine)), .lending = lending_new()};
    steward->complaints = g_memdup2(&(Throttle){.burst = 1, .period = 600 * SECOND}, sizeof(Throttle));
    const Routine routines[] = {
        {CHORE_SHED, advise_shedding, .period = SHED_ADVICE_PERIOD},
        {CHORE_LEND, lend, .period = LENDING_PERIOD},
        {CHORE_DRAIN, release_vacated, .period = DRAINING_PERIOD},
        {CHORE_MEASURE, measure, .period = sittings_window_secs(master_settings(master)) * SECOND / 3},
    };
    g_array_append_vals(steward->routines, routines, G_N_ELEMENTS(routines));
    return steward;
}

void steward_free(Steward *steward)
{
    g_clear_pointer(&steward->thread, g_thread_join);
    lending_free(steward->lending);
    g_free(steward->complaints);
    g_array_unref(steward->routines);
    g_free(steward);
}
