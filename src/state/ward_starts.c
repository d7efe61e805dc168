/* Carries out a plan in one worker. */
#include "state/ward_parts.h"

#include "base/files.h"
#include "base/log.h"

#include <unistd.h>

/* Reading checkpoints */

typedef struct {
    Duty duty;
    Ward *ward;
    Task *task;
    uint64_t instance;
    char *seed; /* the path of its one file, if that is a savepoint's */
    Buffer ids; /* CheckpointId: otherwise those of its chain */
    Inheritance *inheritance;
    size_t n_read;
    GError *error; /* of the next */
} Loading;

static bool are_in_flight_to(const Task *task, Span bundles, const Wiring *wiring)
{
    Batch *batch = batch_new();
    Scanner in = {.rest = bundles};
    for (; scan_has_more(&in); batch_reset(batch)) {
        bundle_read(&in, batch);
        scan_require(&in, !in.has_failed && batch_suits(batch, wiring) &&
                              wiring_channel(wiring, batch->source, batch->channel)->destination == task);
    }
    batch_free(batch);
    return !in.has_failed;
}

static bool read_file(Loading *loading, const char *path)
{
    GBytes *file = files_map(path);
    if (file == NULL && access(path, F_OK) != 0)
        return error_set(&loading->error, ERROR_NOT_FOUND, "it has gone");
    if (file == NULL)
        return error_from_errno(&loading->error, "cannot read %s", path);
    Inheritance *inheritance = loading->inheritance;
    g_ptr_array_add(inheritance->files, file);
    CheckpointBody body;
    g_autoptr(Docket) docket = checkpoint_open(bytes_span(file), &body, &loading->error);
    if (docket == NULL)
        return false;
    if (protection_takes_snapshots(task_protection(loading->task)))
        g_array_append_val(inheritance->states, body.state);
    inheritance->in_flight = body.in_flight;
    return are_in_flight_to(loading->task, body.in_flight, &loading->ward->wiring) ||
           error_set(&loading->error, ERROR_INVALID, "its tuples in flight are for another graph");
}

static void load(Duty *duty)
{
    Loading *loading = (Loading *)duty;
    Ward *ward = loading->ward;
    if (loading->seed != NULL)
        read_file(loading, loading->seed);
    for (; loading->n_read < BUFFER_COUNT(&loading->ids, CheckpointId); loading->n_read++) {
        g_autofree char *name =
            cellar_name(loading->task->id, BUFFER_ITEMS(&loading->ids, CheckpointId)[loading->n_read]);
        g_autofree char *path = g_build_filename(ward->options.dir, name, NULL);
        if (!seat_wants(&ward->seats.seats[loading->task->id], loading->instance) ||
            !read_file(loading, path))
            return;
    }
}

static void end_loading(Duty *duty, Nanos now)
{
    Loading *loading = (Loading *)duty;
    Ward *ward = loading->ward;
    Seat *seat = &ward->seats.seats[loading->task->id];
    if (loading->error == NULL) {
        seat_supply(seat, loading->instance, g_steal_pointer(&loading->inheritance));
    } else if (loading->error->code == ERROR_SYSTEM) { /* the next worker may fare better */
        ward->options.complain(ward->options.context, loading->error->message, true);
    } else if (loading->seed != NULL) {
        g_autofree char *message =
            g_strdup_printf("cannot start '%s' from %s, since %s: use another savepoint",
                            loading->task->component->id, loading->seed, loading->error->message);
        ward->options.complain(ward->options.context, message, true);
    } else if (seat_wants(seat, loading->instance)) {
        g_autofree char *message = cellar_set_aside(
            &ward->cellar, loading->task->id, BUFFER_ITEMS(&loading->ids, CheckpointId)[loading->n_read],
            loading->error->message);
        ward_complain(ward, message);
        council_plead(&ward->council, now);
        seat_vacate(seat);
    }
}

static void loading_free(Duty *duty)
{
    Loading *loading = (Loading *)duty;
    g_free(loading->seed);
    buffer_clear(&loading->ids);
    g_clear_pointer(&loading->inheritance, inheritance_free);
    g_clear_error(&loading->error);
    g_free(loading);
}

static Loading *loading_new(Ward *ward, Task *task)
{
    const Loading loading = {.duty = {.run = load, .end = end_loading, .free = loading_free},
                             .ward = ward,
                             .task = task,
                             .inheritance = inheritance_new()};
    return g_memdup2(&loading, sizeof loading);
}

static uint64_t renew(Ward *ward, const Task *task, const Trail *trail, Lineup lineup)
{
    Seat *seat = &ward->seats.seats[task->id];
    uint64_t instance = seat_renew(seat, trail, ward->plan->accord.berths[task->id].life, lineup);
    /* Nothing else changes its trail until it is supplied. */
    if (seat->post->journal != NULL)
        journal_begin(seat->post->journal, &seat->post->trail, ward->options.wall_ms());
    return instance;
}

/* Returns false if it has gone since it was reported. */
static bool start_from_checkpoint(Ward *ward, Task *task, CheckpointId id)
{
    g_autoptr(GPtrArray) chain = cellar_chain(&ward->cellar, task->id, id);
    if (chain == NULL || chain->len == 0)
        return false;
    Loading *loading = loading_new(ward, task);
    Lineup lineup = {.latest = id, .n_changes = chain->len - 1};
    for (unsigned i = 0; i < chain->len; i++) {
        const DocketHead *head = &((const Docket *)chain->pdata[i])->head;
        *BUFFER_PUSH(&loading->ids, CheckpointId) = head->id;
        *(i == 0 ? &lineup.whole_bytes : &lineup.change_bytes) += head->state_bytes;
    }
    loading->instance = renew(ward, task, &((const Docket *)chain->pdata[chain->len - 1])->trail, lineup);
    clerk_assign(&ward->clerk, &loading->duty);
    return true;
}

static void start_afresh(Ward *ward, Task *task, Footing footing)
{
    Loading *loading = loading_new(ward, task);
    loading->seed = footing == FOOTING_ORIGIN ? ward->options.find_seed(ward->options.context, task) : NULL;
    loading->instance = renew(ward, task, &(Trail){0}, (Lineup){0});
    clerk_assign(&ward->clerk, &loading->duty);
}

/* Its outlets replay from the journal itself. */
static void start_from_journal(Ward *ward, Post *post)
{
    Seat *seat = &ward->seats.seats[post->task->id];
    Trail end = {0};
    seat_vacate(seat); /* so that the end stays put */
    journal_end(post->journal, &end);
    trail_forget(&end, ward->plan->accord.horizon.spare);
    seat_supply(seat, renew(ward, post->task, &end, (Lineup){0}), inheritance_new());
    trail_clear(&end);
}

/* The plan */

static Footing footing_here(const Ward *ward, uint32_t id)
{
    Berth berth = ward->plan->accord.berths[id];
    const Start *start = &ward->plan->starts[id];
    uint32_t self = ward->geography->self;
    return berth.holder == self ? start->holders : berth.twin == self ? start->twins : FOOTING_NONE;
}

static void log_start(const Ward *ward, const Task *task, Footing footing)
{
    const char *role = ward->plan->accord.berths[task->id].twin == ward->geography->self ? " as a twin" : "";
    uint64_t epoch = ward->plan->starts[task->id].id.epoch;
    if (footing == FOOTING_CHECKPOINT)
        log_info(WARD_SOURCE, "%s:%u starts%s from checkpoint %u.%u", task->component->id, task->id, role,
                 round_of(epoch), (uint32_t)epoch);
    else if (footing == FOOTING_JOURNAL)
        log_info(WARD_SOURCE, "%s:%u starts from the end of its durable log", task->component->id, task->id);
    else if (footing_is_live(footing) && *role == '\0' && atomic_load(&task->is_dormant))
        log_info(WARD_SOURCE, "%s:%u, a twin until now, takes over", task->component->id, task->id);
}

/* Returns false if it cannot be done. */
static bool seat_task(Ward *ward, Task *task, Footing footing)
{
    Seat *seat = &ward->seats.seats[task->id];
    log_start(ward, task, footing);
    if (footing == FOOTING_JOURNAL && seat->post->journal != NULL) {
        start_from_journal(ward, seat->post);
    } else if (footing == FOOTING_ORIGIN || footing == FOOTING_BLANK) {
        start_afresh(ward, task, footing);
    } else if (!footing_is_live(footing) &&
               (footing != FOOTING_CHECKPOINT ||
                !start_from_checkpoint(ward, task, ward->plan->starts[task->id].id))) {
        seat_vacate(seat);
        return footing == FOOTING_NONE;
    }
    return seat_open(&ward->seats, seat, ward->plan, footing == FOOTING_RUNNING);
}

void ward_carry_out_plan(Ward *ward, Nanos now)
{
    const Plan *plan = ward->plan;
    bool is_done = true;
    unsigned n_seated = 0;
    for (uint32_t id = 1; id <= ward->wiring.n_tasks; id++) {
        Task *task = wiring_task(&ward->wiring, id);
        bool runs = plan->starts[id].holders != FOOTING_NONE;
        atomic_store(&ward->relay.posts[id].holder, runs ? plan->accord.berths[id].holder : RANK_NONE);
        is_done &= task == NULL || task->is_remote || seat_task(ward, task, footing_here(ward, id));
        n_seated += footing_here(ward, id) != FOOTING_NONE;
    }
    atomic_store(&ward->relay.n_seated, n_seated);
    atomic_store(&ward->relay.view, plan->accord.view);
    if (!is_done) {
        council_plead(&ward->council, now);
        return;
    }
    for (uint32_t id = 1; id <= ward->wiring.n_tasks; id++) {
        Footing footing = footing_here(ward, id);
        Post *post = &ward->relay.posts[id];
        g_autoptr(GError) damage = NULL;
        if (footing != FOOTING_NONE && !relay_open_outlets(&ward->relay, post, plan, now, &damage))
            ward_complain(ward, damage->message);
        if (footing_is_live(footing) && post->task->component->is_spout)
            engine_post_notes(ward->wiring.engine, &(Note){.root = root_make(id, 0), .kind = NOTE_AMNESTY}, 1,
                              now);
    }
}
