/* Workers, their threads, and the links between them. */
#include "sim/recovery.h"

#include "base/conf.h"
#include "base/files.h"

#include <check.h>
#include <sys/resource.h>
#include <unistd.h>

/* For the wards' clocks. */
static const World *current;

void world_fail(const World *world, const char *file, int line, const char *condition)
{
    graph_print(world);
    for (const Worker *worker = world->workers; worker < world->workers + world->n_workers; worker++) {
        g_autoptr(json_object) status = worker->ward != NULL ? worker_status(worker) : NULL;
        g_printerr("worker %u: %s\n", worker->rank, conf_text(status));
        for (uint32_t id = 1; status != NULL && id <= world->rig.topology->n_tasks; id++) {
            Task *task = worker->engine->tasks[id];
            if (worker->codes[id].is_open)
                g_printerr("worker %u: task %u has %u queued, %u channels overdrawn and %u in its cycle\n",
                           worker->rank, id, (unsigned)task_queued(task), atomic_load(&task->overdrawn),
                           task->cycle != NULL ? (unsigned)atomic_load(&task->cycle->backlog) : 0);
        }
    }
    ck_abort_msg("%s:%d: seed %" G_GUINT64_FORMAT " at %.3f s: expected %s", file, line, world->seed,
                 (double)world->now / SECOND, condition);
    abort();
}

bool world_chance(World *world, uint32_t one_in)
{
    return random_below(&world->random, one_in) == 0;
}

/* Mostly microseconds, and sometimes many milliseconds. */
Nanos world_delay(World *world)
{
    return 1 + (Nanos)random_below(&world->random, world_chance(world, 20) ? 20000 : 300) * MICROSECOND;
}

json_object *worker_status(const Worker *worker)
{
    g_autoptr(json_object) question = json_object_new_object();
    return ward_answer(worker->ward, question, NULL);
}

/* Threads */

static void sleep_on(Thread *thread, Waker *waker, Nanos deadline)
{
    thread->waker = waker;
    thread->wake_at = deadline;
}

/* Time passes between taking a turn and doing it, in which the ward may give other orders. */
static void step_lane(Thread *thread)
{
    World *world = thread->worker->world;
    if (thread->work.task != NULL)
        code_work(thread->worker, &thread->work);
    Nanos deadline = NEVER;
    bool has_work = lane_next(thread->lane, world->now, &thread->work, &deadline);
    if (!has_work)
        thread->work.task = NULL;
    sleep_on(thread, has_work ? NULL : &thread->lane->waker,
             has_work ? world->now + world_delay(world) : deadline);
}

static void step_ward(Thread *thread)
{
    Ward *ward = thread->worker->ward;
    sleep_on(thread, ward_waker(ward), ward_advance(ward));
}

static void limit_files(bool is_full)
{
    struct rlimit limit;
    getrlimit(RLIMIT_FSIZE, &limit);
    limit.rlim_cur = is_full ? 40 : limit.rlim_max;
    setrlimit(RLIMIT_FSIZE, &limit);
}

static void step_clerk(Thread *thread)
{
    Worker *worker = thread->worker;
    if (worker->is_disk_full)
        limit_files(true);
    ward_work(worker->ward, false);
    if (worker->is_disk_full)
        limit_files(false);
    sleep_on(thread, NULL, NEVER);
}

enum {
    THREAD_WARD,
    THREAD_CLERK,
    THREAD_LINKS,
};

static Thread *thread_at(const Worker *worker, unsigned place)
{
    return &g_array_index(worker->threads, Thread, place);
}

/* Links */

static void packet_free(void *packet)
{
    buffer_clear(&((Packet *)packet)->letters);
    g_free(packet);
}

static Packet *send_packet(World *world, uint32_t from, uint32_t to, Packet content)
{
    Worker *receiver = &world->workers[to];
    Packet *packet = g_memdup2(&content, sizeof content);
    g_queue_push_tail(&receiver->inboxes[from], packet);
    Thread *links = thread_at(receiver, THREAD_LINKS);
    links->wake_at = MIN(links->wake_at, packet->due);
    return packet;
}

static void take_packet(Worker *worker, uint32_t sender, const Packet *packet)
{
    if (!packet->is_news) {
        EXPECT(worker->world, ward_receive_letters(worker->ward, sender, buffer_span(&packet->letters)));
        return;
    }
    worker->links[sender] = packet->life;
    ward_hear_link(worker->ward, sender, packet->news);
}

static void step_links(Thread *thread)
{
    Worker *worker = thread->worker;
    World *world = worker->world;
    sleep_on(thread, worker->engine->border != NULL ? &worker->engine->border->waker : NULL, NEVER);
    for (uint32_t peer = 0; peer < world->n_workers; peer++) {
        const Packet *head;
        for (GQueue *inbox = &worker->inboxes[peer];
             (head = g_queue_peek_head(inbox)) != NULL && head->due <= world->now;
             packet_free(g_queue_pop_head(inbox)))
            take_packet(worker, peer, head);
        thread->wake_at = MIN(thread->wake_at, head != NULL ? head->due : NEVER);
        for (Span letters;
             worker->links[peer] != 0 && (letters = ward_take_letters(worker->ward, peer)).length > 0;) {
            if (worker->links[peer] == world->links[worker->rank][peer])
                buffer_append(
                    &send_packet(world, worker->rank, peer, (Packet){.due = world->now + world_delay(world)})
                         ->letters,
                    letters.start, letters.length);
        }
    }
}

static void tell_of_break(World *world, uint32_t from, uint32_t to, LinkNews news, Nanos notice)
{
    GQueue *inbox = &world->workers[to].inboxes[from];
    if (world->workers[to].ward == NULL)
        return;
    while (inbox->length > 0 && !((const Packet *)g_queue_peek_tail(inbox))->is_news &&
           !world_chance(world, 4))
        packet_free(g_queue_pop_tail(inbox));
    send_packet(world, from, to, (Packet){world->now + notice + world_delay(world), true, news, 0, {0}});
}

void world_break(World *world, uint32_t one, uint32_t other, LinkNews news, Nanos notice, Nanos duration)
{
    Nanos until = MAX(world->cut_until[one][other], world->now + duration);
    world->cut_until[one][other] = world->cut_until[other][one] = until;
    if (world->links[one][other] == 0)
        return;
    world->links[one][other] = world->links[other][one] = 0;
    tell_of_break(world, one, other, news, notice);
    tell_of_break(world, other, one, news, notice);
}

static void mend_links(World *world)
{
    for (uint32_t one = 0; one < world->n_workers; one++) {
        for (uint32_t other = 0; other < one; other++) {
            if (world->links[one][other] != 0 || world->now < world->cut_until[one][other] ||
                world->workers[one].ward == NULL || world->workers[other].ward == NULL ||
                world_chance(world, 2))
                continue;
            uint64_t life = world->links[one][other] = world->links[other][one] = ++world->last_link;
            send_packet(world, one, other,
                        (Packet){world->now + world_delay(world), true, LINK_OPENED, life, {0}});
            send_packet(world, other, one,
                        (Packet){world->now + world_delay(world), true, LINK_OPENED, life, {0}});
        }
    }
}

/* Workers */

static Nanos read_clock(void)
{
    return current->now;
}

static int64_t read_wall_clock(void)
{
    return current->now / MILLISECOND;
}

static char *find_no_seed(G_GNUC_UNUSED void *worker, G_GNUC_UNUSED const Task *task)
{
    return NULL;
}

static void complain(void *worker, const char *message, bool is_fatal)
{
    World *world = ((Worker *)worker)->world;
    world->census->complaints++;
    bool is_expected = strstr(message, "a checkpoint failed") != NULL ||
                       (world->may_complain && (strstr(message, "falls back") != NULL));
    if ((is_fatal || !is_expected) && world->complaint == NULL)
        world->complaint = g_strconcat("no complaint: ", message, NULL);
}

static Geography *survey(const World *world, uint32_t self)
{
    uint32_t n_tasks = world->rig.topology->n_tasks;
    Geography *geography = geography_new(world->n_workers, self, n_tasks);
    for (uint32_t rank = 0; rank < world->n_workers; rank++)
        geography->residences[rank] =
            (Residence){g_strdup_printf("w%u", rank), rank, world->workers[rank].is_draining};
    memcpy(geography->homes, world->homes, (n_tasks + 1) * sizeof(uint32_t));
    memcpy(geography->lodgings, world->lodgings, (n_tasks + 1) * sizeof(uint32_t));
    return geography;
}

void world_redirect(World *world)
{
    for (Worker *worker = world->workers; worker < world->workers + world->n_workers; worker++) {
        if (worker->ward != NULL)
            ward_follow(worker->ward, survey(world, worker->rank));
    }
}

static void on_failure(void *world, G_GNUC_UNUSED const Component *component, const char *message)
{
    world_fail(world, __FILE__, __LINE__, message);
}

static Engine *new_engine(World *world, uint32_t rank)
{
    g_autoptr(GArray) own = g_array_new(false, false, sizeof(TaskRange));
    g_autoptr(GArray) guests = g_array_new(false, false, sizeof(TaskRange));
    for (uint32_t id = 1; id <= world->rig.topology->n_tasks; id++)
        g_array_append_vals(world->homes[id] == rank ? own : guests, &(TaskRange){id, 1}, 1);
    const EngineOptions options = {.seed = random_next(&world->random),
                                   .executors = own,
                                   .guests = guests,
                                   .on_failure = on_failure,
                                   .context = world};
    Engine *engine = engine_new(world->rig.topology, world->rig.conf, options, NULL);
    engine->keeps_logs = world->n_workers > 1 || world->seed % 2 == 0;
    engine_set_active(engine, true);
    return engine;
}

static void add_thread(Worker *worker, void (*step)(Thread *thread), Lane *lane)
{
    const Thread thread = {.worker = worker, .step = step, .wake_at = worker->world->now, .lane = lane};
    g_array_append_val(worker->threads, thread);
}

static void start_worker(World *world, Worker *worker)
{
    EXPECT(world, files_make_dir(worker->dir, NULL));
    worker->engine = new_engine(world, worker->rank);
    const WardOptions options = {.dir = worker->dir,
                                 .log_limit = world->log_limit,
                                 .journal_limits = {(uint64_t)64 * 1024, 4000},
                                 .patience = PATIENCE,
                                 .failure_gap = SECOND,
                                 .seed = random_next(&world->random),
                                 .now = read_clock,
                                 .wall_ms = read_wall_clock,
                                 .find_seed = find_no_seed,
                                 .complain = complain,
                                 .context = worker};
    worker->ward = ward_new(worker->engine, survey(world, worker->rank), &options, NULL);
    worker->threads = g_array_new(false, false, sizeof(Thread));
    add_thread(worker, step_ward, NULL);
    add_thread(worker, step_clerk, NULL);
    add_thread(worker, step_links, NULL);
    for (unsigned i = 0; i < worker->engine->lanes->len; i++)
        add_thread(worker, step_lane, worker->engine->lanes->pdata[i]);
}

void world_kill(World *world, Worker *worker, Nanos absence)
{
    worker->starts_at = absence != NEVER ? world->now + absence : NEVER;
    if (worker->ward == NULL)
        return;
    for (uint32_t id = 0; id < MOST_TASKS; id++)
        code_clear(&worker->codes[id]);
    g_clear_pointer(&worker->ward, ward_free);
    g_clear_pointer(&worker->engine, engine_free);
    g_array_unref(worker->threads);
    for (uint32_t peer = 0; peer < world->n_workers; peer++) {
        g_queue_clear_full(&worker->inboxes[peer], packet_free);
        worker->links[peer] = 0;
        world_break(world, worker->rank, peer, LINK_CLOSED, 0, 0);
    }
}

/* Time */

/* NULL if none is to run by then. */
static Thread *next_thread(World *world, Nanos end)
{
    Thread *next = NULL;
    for (Worker *worker = world->workers; worker < world->workers + world->n_workers; worker++) {
        for (unsigned i = 0; worker->ward != NULL && i < worker->threads->len; i++) {
            Thread *thread = thread_at(worker, i);
            if (thread->waker != NULL && waker_is_woken(thread->waker) && waker_take(thread->waker)) {
                Nanos woken_at = world->now + world_delay(world);
                thread->wake_at = MIN(thread->wake_at, woken_at);
            }
            next =
                thread->wake_at <= end && (next == NULL || thread->wake_at < next->wake_at) ? thread : next;
        }
    }
    return next;
}

static void run_until(World *world, Nanos end)
{
    for (Thread *thread; (thread = next_thread(world, end)) != NULL;) {
        world->now = MAX(world->now, thread->wake_at) + 1;
        thread->step(thread);
        if (world->complaint != NULL)
            world_fail(world, __FILE__, __LINE__, world->complaint);
        Thread *clerk = thread_at(thread->worker, THREAD_CLERK);
        if (thread->step != step_lane && thread != clerk && clerk->wake_at == NEVER)
            clerk->wake_at = world->now + 5 * world_delay(world);
    }
    world->now = MAX(world->now, end);
}

void world_run(World *world, Nanos duration)
{
    for (Nanos end = world->now + duration; world->now < end;) {
        for (Worker *worker = world->workers; worker < world->workers + world->n_workers; worker++) {
            if (worker->ward == NULL && worker->starts_at <= world->now)
                start_worker(world, worker);
        }
        mend_links(world);
        run_until(world, MIN(end, world->now + 20 * MILLISECOND));
    }
}

/* In memory if the machine has such a place, since each checkpoint is synced. */
void world_begin(World *world)
{
    current = world;
    world->dir = g_build_filename(access("/dev/shm", W_OK) == 0 ? "/dev/shm" : g_get_tmp_dir(),
                                  "bora-sim-XXXXXX", NULL);
    EXPECT(world, g_mkdtemp(world->dir) != NULL);
    for (uint32_t rank = 0; rank < world->n_workers; rank++)
        world->workers[rank] =
            (Worker){.world = world, .rank = rank, .dir = g_strdup_printf("%s/%u", world->dir, rank)};
}

void world_end(World *world)
{
    for (Worker *worker = world->workers; worker < world->workers + world->n_workers; worker++) {
        world_kill(world, worker, NEVER);
        g_free(worker->dir);
    }
    files_remove(world->dir);
    g_free(world->dir);
    rig_clear(&world->rig);
}
