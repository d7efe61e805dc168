/* Reads the checkpoints that tasks start from, on the clerk's thread. */
#include "state/ward_parts.h"

#include "base/files.h"
#include "state/timepiece.h"

#include <unistd.h>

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
    Scanner rest = {.rest = body.in_flight};
    inheritance->timepiece = timepiece_take(&rest);
    inheritance->in_flight = rest.rest;
    if (rest.has_failed ||
        (loading->task->timing != NULL && !timepiece_suits(inheritance->timepiece, loading->task->component)))
        return error_set(&loading->error, ERROR_INVALID,
                         "its logical times are for other loops, or of a later version of Bora");
    return are_in_flight_to(loading->task, rest.rest, &loading->ward->wiring) ||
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

static Loading *loading_new(Ward *ward, Task *task, uint64_t instance)
{
    const Loading loading = {.duty = {.run = load, .end = end_loading, .free = loading_free},
                             .ward = ward,
                             .task = task,
                             .instance = instance,
                             .inheritance = inheritance_new()};
    return g_memdup2(&loading, sizeof loading);
}

void ward_load_chain(Ward *ward, Task *task, uint64_t instance, const GPtrArray *chain, unsigned n_had,
                     bool is_last)
{
    Loading *loading = loading_new(ward, task, instance);
    loading->inheritance->goes_on = n_had > 0;
    loading->inheritance->is_last = is_last;
    for (unsigned i = n_had; i < chain->len; i++)
        *BUFFER_PUSH(&loading->ids, CheckpointId) = ((const Docket *)chain->pdata[i])->head.id;
    clerk_assign(&ward->clerk, &loading->duty);
}

void ward_load_seed(Ward *ward, Task *task, uint64_t instance)
{
    Loading *loading = loading_new(ward, task, instance);
    loading->seed = ward->options.find_seed(ward->options.context, task);
    clerk_assign(&ward->clerk, &loading->duty);
}
