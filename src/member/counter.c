#include "member/counter.h"

#include "member/follower.h"
#include "store/znodes.h"

#include <thrift/c_glib/thrift_application_exception.h>
#include <wire_supervisor.h>

void counter_set_duties(Counter *counter, const GArray *duties)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&counter->lock);
    g_clear_pointer(&counter->layouts, g_hash_table_unref);
    counter->layouts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    for (unsigned i = 0; i < duties->len; i++) {
        const Duty *duty = &g_array_index(duties, Duty, i);
        g_hash_table_insert(counter->layouts, g_strdup(duty->topology_id), g_strdup(duty->layout));
    }
}

/* NULL if the topology is not here. */
static Layout *find_layout(Counter *counter, const char *id)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&counter->lock);
    const char *text = counter->layouts != NULL ? g_hash_table_lookup(counter->layouts, id) : NULL;
    return text != NULL ? layout_from_text(text, NULL) : NULL;
}

static char *describe_absence(const char *id)
{
    return g_strdup_printf("%s is not assigned to this supervisor", id);
}

/* Pushes overtake each other, and go to every supervisor of a host name, so one is only a reason to ask. */
static gboolean send_assignments(WireSupervisorIf *call, G_GNUC_UNUSED const WireNodeAssignments *assignments,
                                 G_GNUC_UNUSED GError **error)
{
    const Counter *counter = dispatch_context(call);
    counter->on_push(counter->data);
    return true;
}

static gboolean get_local_assignment(WireSupervisorIf *call, WireAssignment **result, const char *id,
                                     WireNotAlive **not_alive, G_GNUC_UNUSED GError **error)
{
    g_autoptr(Layout) layout = find_layout(dispatch_context(call), id);
    if (layout == NULL) {
        g_autofree char *message = describe_absence(id);
        *not_alive = g_object_new(WIRE_TYPE_NOT_ALIVE, "message", message, NULL);
        return false;
    }
    g_object_unref(*result);
    *result = znode_assignment_from_layout(layout, NULL);
    return true;
}

/* As in Storm, this only checks. A stock worker that is refused sends its heartbeat to Nimbus instead. */
static gboolean send_worker_heartbeat(WireSupervisorIf *call, const WireWorkerBeat *beat, GError **error)
{
    g_autoptr(Layout) layout = find_layout(dispatch_context(call), beat->topology_id);
    if (layout != NULL)
        return true;
    g_autofree char *message = describe_absence(beat->topology_id);
    g_set_error_literal(error, THRIFT_APPLICATION_EXCEPTION_ERROR,
                        THRIFT_APPLICATION_EXCEPTION_ERROR_INTERNAL_ERROR, message);
    return false;
}

static void install(void *handler_class, G_GNUC_UNUSED void *data)
{
    WireSupervisorHandlerClass *class = handler_class;
    class->send_supervisor_assignments = send_assignments;
    class->get_local_assignment_for_storm = get_local_assignment;
    class->send_supervisor_worker_heartbeat = send_worker_heartbeat;
}

bool counter_answer(void *counter, const Request *request, GByteArray *reply)
{
    static const ServicePart storms = SERVICE_PART(supervisor, Supervisor, install);
    static const ServicePart *const parts[] = {&storms, &desk_service, NULL};
    return dispatch_call(parts, counter, request, reply);
}
