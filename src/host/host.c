#include "host/host.h"

GArray *host_executors(const HostContext *context)
{
    const Site *site =
        context->layout != NULL ? layout_find(context->layout, context->node_id, context->port) : NULL;
    if (site != NULL)
        return g_array_copy(site->executors);
    GArray *executors = g_array_new(false, false, sizeof(TaskRange));
    for (unsigned i = 0; i < context->topology->components->len; i++) {
        const Component *component = context->topology->components->pdata[i];
        for (uint32_t executor = 0; executor < component->n_executors; executor++) {
            TaskRange range = component_executor(component, executor);
            g_array_append_val(executors, range);
        }
    }
    return executors;
}
