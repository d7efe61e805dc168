#include "host/shell/shell_host.h"

#include "engine/engine.h"
#include "host/shell/child.h"

#define EXIT_GRACE (500 * MILLISECOND)

typedef struct {
    Host host;
    const HostContext *context;
    const ShellCommand *commands;
    CustomGrouper custom;
    Buffer threads; /* pthread_t */
} ShellHost;

/* Its thread owns and frees it. */
typedef struct {
    Lane *lane;
    Child children[];
} ShellLane;

static void end_children(ShellLane *self)
{
    Nanos deadline = clock_now() + EXIT_GRACE;
    for (uint32_t i = 0; i < self->lane->n_tasks; i++)
        child_dismiss(&self->children[i]);
    for (uint32_t i = 0; i < self->lane->n_tasks; i++)
        child_clear(&self->children[i], deadline);
    g_free(self);
}

static void *run_lane(void *argument)
{
    ShellLane *self = argument;
    Lane *lane = self->lane;
    char name[16];
    g_strlcpy(name, self->children[0].dialogue->name, sizeof name);
    pthread_setname_np(pthread_self(), name);

    size_t n_watches = 1 + (size_t)lane->n_tasks * WATCH_COUNT;
    g_autofree struct pollfd *watches = g_new0(struct pollfd, n_watches);
    while (!atomic_load(&lane->tasks[0]->engine->stopping)) {
        Nanos deadline = NEVER;
        for (size_t i = 0; i < lane->n_tasks; i++)
            child_serve(&self->children[i], &watches[1 + i * WATCH_COUNT], clock_now(), &deadline);
        waker_sleep(&lane->waker, deadline, watches, n_watches);
    }
    end_children(self);
    return NULL;
}

static bool shell_host_serve(Host *host, Lane *lane, GError **error)
{
    ShellHost *shell = (ShellHost *)host;
    const Component *component = lane_component(lane);
    ShellLane *self = g_malloc0(sizeof(ShellLane) + lane->n_tasks * sizeof(Child));
    self->lane = lane;
    for (uint32_t i = 0; i < lane->n_tasks; i++)
        child_init(&self->children[i], lane->tasks[i], &shell->commands[component->index], shell->context,
                   shell->custom);

    pthread_t thread;
    int failure = pthread_create(&thread, NULL, run_lane, self);
    if (failure != 0) {
        end_children(self);
        return error_set(error, ERROR_SYSTEM,
                         "cannot start a thread for \"%s\": %s (lower its parallelism, or raise `ulimit -u`)",
                         component->id, g_strerror(failure));
    }
    *BUFFER_PUSH(&shell->threads, pthread_t) = thread;
    return true;
}

static void shell_host_finish(Host *host, Nanos deadline)
{
    host_join(&((ShellHost *)host)->threads, deadline);
}

Host *shell_host_new(const HostContext *context, const ShellCommand *commands, CustomGrouper custom)
{
    ShellHost *shell = g_new(ShellHost, 1);
    *shell = (ShellHost){{shell_host_serve, shell_host_finish}, context, commands, custom, {0}};
    return &shell->host;
}
