#include "member/runner.h"

struct Runner {
    GAsyncQueue *jobs;
};

typedef struct {
    void (*work)(void *data);
    void (*done)(void *data);
    void *data;
} Job;

static gboolean finish(void *pointer)
{
    const Job *job = pointer;
    job->done(job->data);
    return G_SOURCE_REMOVE;
}

static void *run(void *jobs)
{
    for (Job *job; (job = g_async_queue_pop(jobs)) != NULL;) {
        job->work(job->data);
        g_idle_add_full(G_PRIORITY_DEFAULT, finish, job, g_free);
    }
    return NULL;
}

Runner *runner_new(GError **error)
{
    g_autoptr(GAsyncQueue) jobs = g_async_queue_new();
    GThread *thread = g_thread_try_new("runner", run, jobs, error);
    if (thread == NULL)
        return NULL;
    g_thread_unref(thread);
    return g_memdup2(&(Runner){g_steal_pointer(&jobs)}, sizeof(Runner));
}

void runner_post(Runner *runner, void (*work)(void *job), void (*done)(void *job), void *job)
{
    g_async_queue_push(runner->jobs, g_memdup2(&(Job){work, done, job}, sizeof(Job)));
}

void runner_defer(void (*function)(void *data), void *data)
{
    g_idle_add_full(G_PRIORITY_DEFAULT, finish, g_memdup2(&(Job){NULL, function, data}, sizeof(Job)), g_free);
}
