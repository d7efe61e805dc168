/* What a ward tells those who ask. */
#include "state/ward_parts.h"

#include "base/conf.h"
#include "topology/protection_json.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

/* An epoch or a disagreement that lasts this long is trouble. */
#define OVERDUE (30 * SECOND)
#define LONG_UNSETTLED (5 * SECOND)

static json_object *add_object(json_object *list)
{
    json_object *object = json_object_new_object();
    json_object_array_add(list, object);
    return object;
}

static json_object *put_list(json_object *object, const char *key)
{
    json_object *list = json_object_new_array();
    json_object_object_add(object, key, list);
    return list;
}

static json_object *add_task(json_object *list, const Task *task)
{
    json_object *object = add_object(list);
    conf_set_string(object, "component", task->component->id);
    conf_set_int(object, "index", task->id - task->component->first_task);
    return object;
}

/* NULL if none does. */
static const Task *find_waiting(const Ward *ward)
{
    for (uint32_t id = 1; id <= ward->wiring.n_tasks; id++) {
        const Task *task = wiring_task(&ward->wiring, id);
        if (task != NULL && !task->component->is_system && ward->plan->starts[id].holders == FOOTING_NONE)
            return task;
    }
    return NULL;
}

/* NULL unless this worker is being drained, and has one that cannot leave. */
static const Task *find_rooted(const Ward *ward)
{
    uint32_t self = ward->geography->self;
    for (uint32_t id = 1; ward->geography->residences[self].is_draining && id <= ward->wiring.n_tasks; id++) {
        const Task *task = wiring_task(&ward->wiring, id);
        if (task != NULL && !task->component->is_system && !task_may_move(task) &&
            ward->plan->accord.berths[id].holder == self)
            return task;
    }
    return NULL;
}

/* NULL if there is none. The caller frees it. */
static char *find_trouble(const Ward *ward, Nanos now)
{
    if (!ward->council.is_settled)
        return now - ward->unsettled_at < LONG_UNSETTLED
                   ? NULL
                   : g_strdup("its tasks wait, since it cannot reach enough of the topology's other workers");
    if (ward->plan->trouble->len > 0)
        return g_strdup(ward->plan->trouble->str);
    if (find_waiting(ward) != NULL)
        return g_strdup_printf("'%s' waits for an absent worker, and no checkpoints are taken meanwhile",
                               find_waiting(ward)->component->id);
    if (find_rooted(ward) != NULL)
        return g_strdup_printf(
            "'%s' cannot leave its machine, since a bolt's history is replayed from its durable "
            "log: restart the topology with `bora update`",
            find_rooted(ward)->component->id);
    if (!view_is_majority(ward->plan->accord.view))
        return g_strdup("no checkpoints are taken until most of the workers are back");
    if (ward->round.n_awaited > 0 && now - ward->round.began > OVERDUE &&
        atomic_load(&ward->wiring.engine->active))
        return g_strdup_printf("a checkpoint has been under way for %d s: a task is stuck, or far behind",
                               (int)((now - ward->round.began) / SECOND));
    return ward->minutes.trouble != NULL ? g_strconcat("checkpoints fail: ", ward->minutes.trouble, NULL)
                                         : NULL;
}

static bool is_fresh(const Ward *ward)
{
    const Accord *accord = &ward->plan->accord;
    return ward->council.is_settled && view_is_majority(accord->view) &&
           round_of(accord->horizon.committed) == round_of(accord->view);
}

/* A commit since its tasks left means that their new places have all that a recovery needs. */
static bool is_vacated(const Ward *ward)
{
    uint32_t self = ward->geography->self;
    bool is_vacated = ward->geography->residences[self].is_draining && is_fresh(ward);
    for (uint32_t id = 1; id <= ward->wiring.n_tasks; id++) {
        const Task *task = wiring_task(&ward->wiring, id);
        is_vacated &=
            task == NULL || task->component->is_system || ward->plan->accord.berths[id].holder != self;
    }
    return is_vacated;
}

static void describe_components(const Ward *ward, json_object *list)
{
    const GPtrArray *components = ward->wiring.engine->topology->components;
    for (unsigned i = 0; i < components->len; i++) {
        const Component *component = components->pdata[i];
        const Protection *protection = &component->protection;
        if (component->is_system)
            continue;
        json_object *object = protection_json(component);
        json_object_array_add(list, object);
        double interval = ward->minutes.figures != NULL ? ward->minutes.figures[i] : 0;
        conf_set_int(object, "interval_ms",
                     interval > 0 && interval < (double)NEVER ? (Nanos)interval / MILLISECOND : 0);
        conf_set_bool(object, "remote", protection->is_remote);
        conf_set_bool(object, "durable", protection->is_durable);
    }
}

static void describe_task(Ward *ward, Seat *seat, json_object *object, Nanos now)
{
    const Post *post = seat->post;
    const Task *task = post->task;
    const Geography *geography = ward->geography;
    Berth berth = ward->plan->accord.berths[task->id];
    bool is_twin = berth.twin == geography->self;
    uint32_t standby = berth.twin != RANK_NONE ? berth.twin : ward->round.copies[task->id].rank;
    conf_set_int(object, "task", task->id);
    conf_set_string(object, "role", is_twin ? "twin" : "primary");
    conf_set_bool(object, "at_home", geography->homes[task->id] == geography->self);
    if (!is_twin && standby != RANK_NONE && ward->plan->accord.members[standby])
        conf_set_string(object, "standby", geography->residences[standby].name);
    conf_set_int(object, "bytes_in", (int64_t)atomic_load(&post->bytes_in));
    conf_set_int(object, "bytes_out", (int64_t)atomic_load(&post->bytes_out));
    uint64_t executed = 0, busy = 0;
    for (uint32_t i = 0; i < meter_of_rest(task->component); i++) {
        executed += meter_read(&task->meters[i], COUNT_EXECUTED);
        busy += meter_read(&task->meters[i], COUNT_BUSY);
    }
    conf_set_int(object, "executed", (int64_t)executed);
    conf_set_bool(object, "apart", task->runs_apart);
    /* A child process works while no lane serves its task. */
    conf_set_int(object, "served_ns", task->runs_apart ? (int64_t)busy : task_served(task, now));

    pthread_mutex_lock(&seat->lock);
    conf_set_bool(object, "running", seat->is_running);
    conf_set_int(object, "starts", seat->n_starts);
    conf_set_int(object, "restored_from", (int64_t)seat->restored_from);
    conf_set_int(object, "state_bytes", (int64_t)seat->lineup.whole_bytes);
    conf_set_int(object, "saved_bytes", (int64_t)seat->saved_bytes);
    pthread_mutex_unlock(&seat->lock);
}

static void describe_tasks(Ward *ward, json_object *list, Nanos now)
{
    uint32_t self = ward->geography->self;
    for (uint32_t id = 1; id <= ward->wiring.n_tasks; id++) {
        const Task *task = wiring_task(&ward->wiring, id);
        Berth berth = ward->plan->accord.berths[id];
        if (task != NULL && !task->component->is_system && ward->plan->starts[id].holders != FOOTING_NONE &&
            (berth.holder == self || berth.twin == self))
            describe_task(ward, &ward->seats.seats[id], add_task(list, task), now);
    }
}

static void describe_file(const Ward *ward, const char *name, json_object *object)
{
    g_autofree char *path = g_build_filename(ward->options.dir, name, NULL);
    struct stat status = {0};
    stat(path, &status);
    conf_set_string(object, "name", name);
    conf_set_int(object, "size", status.st_size);
}

static json_object *describe_savepoint(const Ward *ward, const Pin *pin)
{
    static const char *const states[] = {
        [PIN_PENDING] = "pending", [PIN_DONE] = "done", [PIN_FAILED] = "failed"};
    json_object *object = json_object_new_object();
    conf_set_string(object, "state", states[pin->state]);
    conf_set_int(object, "epoch", (int64_t)pin->epoch);
    if (pin->state == PIN_FAILED)
        conf_set_string(object, "trouble", pin->trouble);
    json_object *files = put_list(object, "files");
    for (size_t i = 0; pin->state == PIN_DONE && i < BUFFER_COUNT(&pin->heads, DocketHead); i++) {
        const DocketHead *head = BUFFER_ITEMS(&pin->heads, DocketHead) + i;
        if (head->state_bytes == 0 && head->n_in_flight == 0)
            continue;
        json_object *file = add_task(files, wiring_task(&ward->wiring, head->task));
        g_autofree char *name = cellar_name(head->task, head->id);
        describe_file(ward, name, file);
        conf_set_int(file, "in_flight", head->n_in_flight);
    }
    return object;
}

static void describe_segments(const Ward *ward, json_object *list)
{
    for (const Post *post = ward->relay.posts; post <= ward->relay.posts + ward->wiring.n_tasks; post++) {
        g_autoptr(GPtrArray) names = post->journal != NULL ? journal_names(post->journal) : NULL;
        for (unsigned i = 0; names != NULL && i < names->len; i++)
            describe_file(ward, names->pdata[i], add_task(list, post->task));
    }
}

static json_object *describe(Ward *ward, json_object *question, Nanos now)
{
    const Accord *accord = &ward->plan->accord;
    json_object *answer = json_object_new_object();
    conf_set_int(answer, "view", round_of(accord->view));
    conf_set_bool(answer, "settled", ward->council.is_settled);
    conf_set_bool(answer, "leads",
                  ward->council.is_settled && conductor_rank(accord) == ward->geography->self);
    conf_set_int(answer, "members", geography_count(ward->geography, accord->members));
    conf_set_int(answer, "workers", ward->geography->n_ranks);
    conf_set_int(answer, "epoch", (int64_t)accord->horizon.committed);
    conf_set_int(answer, "epoch_ms", accord->horizon.committed_ms);
    conf_set_bool(answer, "fresh", is_fresh(ward));
    conf_set_int(answer, "checkpoints", (int64_t)ward->n_checkpoints);
    conf_set_int(answer, "failed_checkpoints", (int64_t)ward->n_failures);
    g_autofree char *trouble = find_trouble(ward, now);
    if (trouble != NULL)
        conf_set_string(answer, "trouble", trouble);
    conf_set_int(answer, "log_bytes", (int64_t)atomic_load(&ward->relay.pool.used));
    conf_set_bool(answer, "vacated", is_vacated(ward));
    describe_components(ward, put_list(answer, "components"));
    describe_tasks(ward, put_list(answer, "tasks"), now);
    if (conf_bool(question, "durable", false))
        describe_segments(ward, put_list(answer, "segments"));

    const char *savepoint = conf_string(question, "savepoint", "");
    if (*savepoint != '\0') {
        Pin *pin = pins_touch(ward->pins, savepoint, now);
        pin->is_quiet = conf_bool(question, "quiet", false);
        json_object_object_add(answer, "savepoint", describe_savepoint(ward, pin));
        waker_wake(&ward->waker);
    }
    return answer;
}

static json_object *read_piece(const Ward *ward, const char *name, int64_t offset, GError **error)
{
    g_autofree char *path = g_build_filename(ward->options.dir, name, NULL);
    g_autofree uint8_t *bytes = g_malloc(WARD_PIECE_BYTES);
    int fd = strchr(name, '/') == NULL ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    ssize_t count = fd >= 0 ? pread(fd, bytes, WARD_PIECE_BYTES, offset) : -1;
    if (fd >= 0)
        close(fd);
    if (count < 0) {
        error_set(error, ERROR_INVALID, "the worker has no file '%s' any more: try again", name);
        return NULL;
    }
    json_object *answer = json_object_new_object();
    g_autofree char *text = g_base64_encode(bytes, (size_t)count);
    conf_set_string(answer, "bytes", text);
    return answer;
}

json_object *ward_answer(Ward *ward, json_object *question, GError **error)
{
    const char *name = conf_string(question, "read", NULL);
    pthread_mutex_lock(&ward->lock);
    Nanos now = ward->options.now();
    if (name != NULL)
        pins_renew_all(ward->pins, now);
    json_object *answer = name == NULL ? describe(ward, question, now) : NULL;
    pthread_mutex_unlock(&ward->lock);
    return name != NULL ? read_piece(ward, name, conf_count(question, "offset"), error) : answer;
}
