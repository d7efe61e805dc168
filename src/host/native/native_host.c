#include "host/native/native_host.h"

#include "base/memory.h"
#include "engine/flusher.h"
#include "host/native/builtins.h"
#include "host/native/crash.h"
#include "host/native/guest.h"
#include "host/native/library.h"
#include "host/native/split.h"

#include <stdio.h>

struct NativeHost {
    Host host;
    const HostContext *context;
    Engine *engine;
    CustomGrouper java; /* its `choose` is NULL without a JVM */
    Guest **guests;     /* by task */
    Split **splits;     /* the same; NULL for a task that cannot have one */
    Flusher *flusher;
    Buffer flushing; /* the flusher's pthread_t, once it has started */
    Buffer threads;  /* the lanes' pthread_t */
};

typedef struct {
    Lane *lane;
    Guest **guests; /* these two are the host's */
    Split **splits;
    Nanos looked_at;
    struct pollfd watches[]; /* the waker's, and one for each of a spout's shards */
} NativeLane;

/* The JVM makes and handles faults of its own, which are no crash. */
static bool choose_in_java(void *context, const Task *task, uint32_t route, const Value *values,
                           Buffer *tasks, GError **error)
{
    const CustomGrouper *java = context;
    const Task *suspect = crash_suspect(NULL);
    bool is_chosen = java->choose(java->context, task, route, values, tasks, error);
    crash_suspect(suspect);
    return is_chosen;
}

/* Lanes */

/* Sleeps until `deadline`, a wake-up, or a descriptor that a spout waits for. With 0 it only looks. */
static void await(NativeLane *self, Nanos now, Nanos deadline)
{
    const Executor *executor = self->lane->executor;
    uint32_t n_spouts = executor_component(executor)->is_spout ? executor->n_shards : 0;
    bool watches_any = false;
    for (uint32_t i = 0; i < n_spouts; i++) {
        int fd = atomic_load(&self->guests[executor->shards[i]->id]->awaited_fd);
        self->watches[1 + i] = (struct pollfd){.fd = fd, .events = POLLIN};
        watches_any |= fd >= 0;
    }
    if (deadline != 0)
        lane_sleep(self->lane, now, deadline, self->watches, watches_any ? 1 + n_spouts : 1);
    else if (watches_any)
        waker_sleep(&self->lane->waker, 0, self->watches, 1 + n_spouts);
    for (uint32_t i = 0; watches_any && i < n_spouts; i++) {
        if (self->watches[1 + i].revents != 0)
            guest_end_wait(self->guests[executor->shards[i]->id], self->watches[1 + i].fd);
    }
}

/* Returns false if the lane has been retired. */
static bool serve_lane(NativeLane *self)
{
    Lane *lane = self->lane;
    for (Nanos now = clock_now();;) {
        Nanos deadline = NEVER;
        Work work;
        if (!lane_next(lane, now, &work, &deadline)) {
            await(self, now, deadline);
            now = self->looked_at = clock_now();
            continue;
        }
        if (work.task == NULL)
            return work.kind == WORK_STOP;
        Guest *guest = self->guests[work.task->id];
        Split **split = &self->splits[work.task->id];
        now = *split != NULL ? split_work(*split, &work) : guest_work(guest, &work);
        if ((work.kind == WORK_START || work.kind == WORK_RESTORE) && guest->inner == NULL)
            return true;
        if (work.kind == WORK_START && *split == NULL)
            *split = split_new(guest);
        /* A lane that is never idle must still notice its descriptors. */
        if (now - self->looked_at > FLOW_LATENCY) {
            await(self, now, 0);
            self->looked_at = now;
        }
    }
}

static void close_guests(const NativeLane *self)
{
    const Executor *executor = self->lane->executor;
    for (uint32_t i = 0; i < executor->n_tasks; i++) {
        Task *task = executor->shards[i];
        if (!shard_claim(task, self->lane))
            continue;
        if (self->splits[task->id] != NULL)
            split_stop(self->splits[task->id]);
        guest_close(self->guests[task->id]);
    }
}

static void *run_lane(void *argument)
{
    g_autofree NativeLane *self = argument;
    host_enter_lane(self->lane);
    void *stack = crash_enter_thread();
    if (serve_lane(self))
        close_guests(self);
    crash_leave_thread(stack);
    return NULL;
}

static void *run_flusher(void *argument)
{
    NativeHost *host = argument;
    pthread_setname_np(pthread_self(), "flusher");
    for (;;)
        guest_flush_overdue(host->guests[flusher_await(host->flusher)->id]);
    return NULL;
}

static bool native_host_serve(Host *base, Lane *lane, GError **error)
{
    NativeHost *host = (NativeHost *)base;
    const Component *component = lane_component(lane);
    if (host->flushing.length == 0 &&
        !host_start_thread(&host->flushing, component, run_flusher, host, error))
        return false;
    NativeLane *self = g_malloc0(sizeof *self + (1 + lane->executor->n_shards) * sizeof(struct pollfd));
    self->lane = lane;
    self->guests = host->guests;
    self->splits = host->splits;
    if (host_start_thread(&host->threads, component, run_lane, self, error))
        return true;
    g_free(self);
    return false;
}

static void native_host_finish(Host *base, Nanos deadline)
{
    NativeHost *host = (NativeHost *)base;
    if (host_join(&host->threads, deadline))
        (void)fflush(NULL); /* the worker's own exit would not */
}

/* Setting up */

NativeHost *native_host_new(const HostContext *context, Engine *engine, CustomGrouper custom, GError **error)
{
    Flusher *flusher = flusher_new(error);
    if (flusher == NULL)
        return NULL;
    crash_catch(context->worker_dir);
    /* Standard output is a pipe to the log, which would get a printf only once a buffer had filled. */
    (void)setvbuf(stdout, NULL, _IOLBF, BUFSIZ);
    const NativeHost host = {.host = {native_host_serve, native_host_finish},
                             .context = context,
                             .engine = engine,
                             .java = custom,
                             .guests = g_new0(Guest *, engine->topology->n_tasks + 1),
                             .splits = g_new0(Split *, engine->topology->n_tasks + 1),
                             .flusher = flusher};
    return g_memdup2(&host, sizeof host);
}

void native_host_add(NativeHost *host, const Component *component, const bora_module *module,
                     const char *const *words)
{
    for (uint32_t id = component->first_task; id < component->first_task + component->n_tasks; id++) {
        Task *task = host->engine->tasks[id];
        if (task->is_remote)
            continue;
        host->guests[id] = memory_apart(sizeof(Guest));
        guest_init(host->guests[id], task, host->context, module, words,
                   (CustomGrouper){choose_in_java, &host->java});
        flusher_watch(host->flusher, task);
    }
}

bool native_host_load(NativeHost *host, const Component *component, char *const *command, GError **error)
{
    const HostContext *context = host->context;
    bool is_builtin = builtins_are_named_by(command);
    if (is_builtin && !(builtins_check(command, error) && builtins_check_outputs(command, component, error)))
        return false;
    const bora_module *module =
        is_builtin ? builtins_module(context) : library_load(command[0], context->resources_dir, error);
    if (module != NULL)
        native_host_add(host, component, module, (const char *const *)command + !is_builtin);
    return module != NULL;
}

Host *native_host_base(NativeHost *host)
{
    return &host->host;
}
