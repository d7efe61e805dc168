#include "host/native/native_host.h"

#include "base/memory.h"
#include "engine/flusher.h"
#include "host/native/builtins.h"
#include "host/native/crash.h"
#include "host/native/guest.h"
#include "host/native/library.h"

#include <stdio.h>

struct NativeHost {
    Host host;
    const HostContext *context;
    Engine *engine;
    CustomGrouper java; /* its `choose` is NULL without a JVM */
    Guest **guests;     /* by task */
    Flusher *flusher;
    bool is_flushing;
    Buffer threads; /* the lanes' pthread_t */
};

typedef struct {
    Lane *lane;
    Guest **guests; /* of its tasks */
    Nanos looked_at;
    struct pollfd watches[]; /* the waker's, and one for each task */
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
static void await(NativeLane *self, Nanos deadline)
{
    uint32_t n_tasks = self->lane->n_tasks;
    bool watches_any = false;
    for (uint32_t i = 0; i < n_tasks; i++) {
        self->watches[1 + i] = (struct pollfd){.fd = self->guests[i]->awaited_fd, .events = POLLIN};
        watches_any |= self->guests[i]->awaited_fd >= 0;
    }
    if (watches_any || deadline != 0)
        waker_sleep(&self->lane->waker, deadline, self->watches, watches_any ? 1 + n_tasks : 1);
    for (uint32_t i = 0; watches_any && i < n_tasks; i++) {
        if (self->watches[1 + i].revents != 0) {
            self->guests[i]->awaited_fd = -1;
            work_rest(self->lane->tasks[i], 0);
        }
    }
}

static void serve_lane(NativeLane *self)
{
    Lane *lane = self->lane;
    for (Nanos now = clock_now();;) {
        Nanos deadline = NEVER;
        for (uint32_t i = 0; i < lane->n_tasks; i++)
            guest_ring(self->guests[i], now, &deadline);
        Work work;
        if (!lane_next(lane, now, &work, &deadline)) {
            await(self, deadline);
            now = self->looked_at = clock_now();
            continue;
        }
        if (work.kind == WORK_STOP)
            return;
        Guest *guest = self->guests[work.task->id - lane->tasks[0]->id];
        now = guest_work(guest, &work);
        if (work.kind == WORK_START && guest->inner == NULL)
            return;
        /* A lane that is never idle must still notice its descriptors. */
        if (now - self->looked_at > FLOW_LATENCY) {
            await(self, 0);
            self->looked_at = now;
        }
    }
}

static void *run_lane(void *argument)
{
    g_autofree NativeLane *self = argument;
    char name[16];
    g_strlcpy(name, self->guests[0]->name, sizeof name);
    pthread_setname_np(pthread_self(), name);
    void *stack = crash_enter_thread();
    serve_lane(self);
    for (uint32_t i = 0; i < self->lane->n_tasks; i++)
        guest_close(self->guests[i]);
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
    pthread_t thread;
    int failure = host->is_flushing ? 0 : pthread_create(&thread, NULL, run_flusher, host);
    host->is_flushing = true;

    NativeLane *self = g_malloc0(sizeof *self + (1 + lane->n_tasks) * sizeof(struct pollfd));
    self->lane = lane;
    self->guests = host->guests + lane->tasks[0]->id;
    if (failure == 0)
        failure = pthread_create(&thread, NULL, run_lane, self);
    if (failure != 0) {
        g_free(self);
        return error_set(error, ERROR_SYSTEM,
                         "cannot start a thread for \"%s\": %s (lower its parallelism, or raise `ulimit -u`)",
                         lane_component(lane)->id, g_strerror(failure));
    }
    *BUFFER_PUSH(&host->threads, pthread_t) = thread;
    return true;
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
                             .flusher = flusher};
    return g_memdup2(&host, sizeof host);
}

bool native_host_load(NativeHost *host, const Component *component, char *const *command, GError **error)
{
    const HostContext *context = host->context;
    bool is_builtin = builtins_are_named_by(command);
    if (is_builtin && !(builtins_check(command, error) && builtins_check_outputs(command, component, error)))
        return false;
    const bora_module *module =
        is_builtin ? builtins_module(context) : library_load(command[0], context->resources_dir, error);
    if (module == NULL)
        return false;
    for (uint32_t id = component->first_task; id < component->first_task + component->n_tasks; id++) {
        Task *task = host->engine->tasks[id];
        if (task->is_remote)
            continue;
        host->guests[id] = memory_apart(sizeof(Guest));
        guest_init(host->guests[id], task, context, module, (const char *const *)command + !is_builtin,
                   (CustomGrouper){choose_in_java, &host->java});
        flusher_watch(host->flusher, task);
    }
    return true;
}

Host *native_host_base(NativeHost *host)
{
    return &host->host;
}
