#include "nimbus/extras_drain.h"

#include "base/error.h"
#include "nimbus/master_moves.h"

#include <wire_extras_types.h>

static json_object *describe_resident(const Resident *resident)
{
    static const char *const names[] = {[DEPARTURE_WAITING] = "waiting",
                                        [DEPARTURE_VACATING] = "vacating",
                                        [DEPARTURE_ALONE] = "alone",
                                        [DEPARTURE_STRANDED] = "stranded"};
    json_object *worker = json_object_new_object();
    conf_set_string(worker, "topology", resident->topology->name);
    conf_set_string(worker, "id", resident->topology->id);
    conf_set_int(worker, "port", resident->port);
    conf_set_bool(worker, "recovers", resident->recovers);
    conf_set_string(worker, "departure", names[resident->departure]);
    return worker;
}

json_object *extras_drain(const Service *service, const char *name, int order, GError **error)
{
    if (order < WIRE_DRAIN_ORDER_REPORT || order > WIRE_DRAIN_ORDER_UNDO) {
        error_set(error, ERROR_INVALID, "%d is no DrainOrder: use the `bora` of the master's release", order);
        return NULL;
    }
    g_autofree char *id = master_find_node(service->master, name, error);
    if (id == NULL || (order != WIRE_DRAIN_ORDER_REPORT &&
                       !master_set_draining(service->master, id, order == WIRE_DRAIN_ORDER_MARK, error)))
        return NULL;
    bool is_draining = false;
    g_autoptr(GArray) residents = master_residents(service->master, id, &is_draining);
    json_object *workers = json_object_new_array();
    for (unsigned i = 0; i < residents->len; i++)
        json_object_array_add(workers, describe_resident(&g_array_index(residents, Resident, i)));
    json_object *report = json_object_new_object();
    conf_set_string(report, "node", id);
    conf_set_bool(report, "draining", is_draining);
    json_object_object_add(report, "workers", workers);
    return report;
}
