#include "host/shell/shell_host.h"

#include "engine/engine.h"
#include "host/shell/child.h"

#define EXIT_GRACE (500 * MILLISECOND)
/* A look at the pipes that takes less than this did not wait. */
#define SHORTEST_BREAK (50 * MICROSECOND)

typedef struct {
    Host host;
    const HostContext *context;
    const ShellCommand *commands;
    CustomGrouper custom;
    Child **children; /* by task; each belongs to the lane that has claimed that */
    Buffer threads;   /* pthread_t */
} ShellHost;

/* Its thread owns and frees it. */
typedef struct {
    Lane *lane;
    Child **children;
    Task **held; /* in the order of their watches */
    uint32_t n_held;
    struct pollfd watches[]; /* the waker's, and then each held task's */
} ShellLane;

static struct pollfd *watches_of(ShellLane *self, uint32_t place)
{
    return &self->watches[1 + (size_t)place * WATCH_COUNT];
}

/* If any shard has come or gone, all are served afresh, which fills in their watches again. */
static void gather(ShellLane *self)
{
    const Executor *executor = self->lane->executor;
    uint32_t count = 0;
    bool has_changed = false;
    for (uint32_t i = 0; i < executor->n_shards; i++) {
        Task *task = executor->shards[i];
        if (lane_hold(self->lane, task)) {
            has_changed |= count >= self->n_held || self->held[count] != task;
            self->held[count++] = task;
        }
    }
    self->n_held = count;
    for (uint32_t i = 0; has_changed && i < count; i++) {
        memset(watches_of(self, i), 0, WATCH_COUNT * sizeof(struct pollfd));
        atomic_store(&self->held[i]->shard.is_stirred, true);
    }
}

static bool has_events(const struct pollfd *watches)
{
    int events = 0;
    for (int i = 0; i < WATCH_COUNT; i++)
        events |= watches[i].revents;
    return events != 0;
}

/* Returns the time at the end, and lowers *deadline to when it must come round again. */
static Nanos serve_children(ShellLane *self, Nanos now, Nanos *deadline)
{
    for (uint32_t i = 0; i < self->n_held; i++) {
        Shard *shard = &self->held[i]->shard;
        if (shard_is_ready(shard, now) || has_events(watches_of(self, i))) {
            Nanos due_at = NEVER;
            shard_settle(shard);
            stopwatch_set(&shard->served, atomic_load(&self->held[i]->has_opened), now);
            child_serve(self->children[self->held[i]->id], watches_of(self, i), now, &due_at);
            now = clock_now();
            stopwatch_set(&shard->served, false, now);
            atomic_store(&shard->due_at, due_at);
        }
        *deadline = MIN(*deadline, atomic_load(&shard->due_at));
    }
    return now;
}

static void end_children(ShellLane *self)
{
    const Executor *executor = self->lane->executor;
    for (uint32_t i = 0; i < executor->n_shards; i++) {
        if (shard_claim(executor->shards[i], self->lane))
            self->held[self->n_held++] = executor->shards[i];
    }
    Nanos deadline = clock_now() + EXIT_GRACE;
    for (uint32_t i = 0; i < self->n_held; i++)
        child_dismiss(self->children[self->held[i]->id]);
    for (uint32_t i = 0; i < self->n_held; i++)
        child_clear(self->children[self->held[i]->id], deadline);
}

static void *run_lane(void *argument)
{
    g_autofree ShellLane *self = argument;
    Lane *lane = self->lane;
    g_autofree Task **held = self->held = g_new0(Task *, lane->executor->n_shards);
    host_enter_lane(lane);
    for (Nanos now = clock_now();;) {
        gather(self);
        if (atomic_load(&lane->executor->engine->stopping))
            break;
        if (self->n_held == 0 && lane_try_to_leave(lane))
            return NULL;
        Nanos deadline = NEVER;
        Nanos served_at = serve_children(self, now, &deadline);
        waker_sleep(&lane->waker, deadline, self->watches, 1 + (size_t)self->n_held * WATCH_COUNT);
        now = clock_now();
        lane_note_activity(lane, now - served_at < SHORTEST_BREAK, now);
    }
    end_children(self);
    return NULL;
}

static bool shell_host_serve(Host *host, Lane *lane, GError **error)
{
    ShellHost *shell = (ShellHost *)host;
    const Executor *executor = lane->executor;
    const Component *component = lane_component(lane);
    for (uint32_t i = 0; i < executor->n_shards; i++) {
        Task *task = executor->shards[i];
        if (shell->children[task->id] != NULL)
            continue;
        task->runs_apart = true;
        shell->children[task->id] = g_new(Child, 1);
        child_init(shell->children[task->id], task, &shell->commands[component->index], shell->context,
                   shell->custom);
    }

    ShellLane *self =
        g_malloc0(sizeof *self + (1 + (size_t)executor->n_shards * WATCH_COUNT) * sizeof(struct pollfd));
    self->lane = lane;
    self->children = shell->children;
    if (host_start_thread(&shell->threads, component, run_lane, self, error))
        return true;
    g_free(self);
    return false;
}

static void shell_host_finish(Host *host, Nanos deadline)
{
    host_join(&((ShellHost *)host)->threads, deadline);
}

Host *shell_host_new(const HostContext *context, const ShellCommand *commands, CustomGrouper custom)
{
    ShellHost *shell = g_new(ShellHost, 1);
    *shell = (ShellHost){.host = {shell_host_serve, shell_host_finish},
                         .context = context,
                         .commands = commands,
                         .custom = custom,
                         .children = g_new0(Child *, context->topology->n_tasks + 1)};
    return &shell->host;
}
