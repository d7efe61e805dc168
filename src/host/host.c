#include "host/host.h"

GArray *host_executors(const HostContext *context)
{
    const Site *site =
        context->layout != NULL ? layout_find(context->layout, context->node_id, context->port) : NULL;
    return site != NULL ? g_array_copy(site->executors) : topology_executors(context->topology);
}
