#include "host/host.h"

#include <pthread.h>

GArray *host_executors(const HostContext *context)
{
    const Site *site =
        context->layout != NULL ? layout_find(context->layout, context->node_id, context->port) : NULL;
    return site != NULL ? g_array_copy(site->executors) : topology_executors(context->topology);
}

bool host_join(Buffer *threads, Nanos deadline)
{
    struct timespec until = clock_timespec(deadline);
    bool all_ended = true;
    for (size_t i = 0; i < BUFFER_COUNT(threads, pthread_t); i++)
        all_ended &=
            pthread_clockjoin_np(BUFFER_ITEMS(threads, pthread_t)[i], NULL, CLOCK_MONOTONIC, &until) == 0;
    buffer_clear(threads);
    return all_ended;
}
