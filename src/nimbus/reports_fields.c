#include "nimbus/reports_fields.h"

#include "nimbus/demand.h"

void fields_put_amounts(GHashTable *map, json_object *amounts)
{
    if (amounts == NULL)
        return;
    json_object_object_foreach(amounts, name, amount)
        fields_put_number(map, g_strdup(name), json_object_get_double(amount));
}

static gboolean is_not_generic(void *name, G_GNUC_UNUSED void *amount, G_GNUC_UNUSED void *data)
{
    return !demand_is_generic(name);
}

void fields_put_generic_amounts(GHashTable *map, json_object *amounts)
{
    fields_put_amounts(map, amounts);
    g_hash_table_foreach_remove(map, is_not_generic, NULL);
}

void fields_set_resources(void *report, json_object *requested, json_object *assigned)
{
    g_object_set(report, "requested_on_heap", demand_amount(requested, DEMAND_ON_HEAP), "requested_off_heap",
                 demand_amount(requested, DEMAND_OFF_HEAP), "requested_cpu",
                 demand_amount(requested, DEMAND_CPU), NULL);
    g_object_set(report, "assigned_on_heap", demand_amount(assigned, DEMAND_ON_HEAP), "assigned_off_heap",
                 demand_amount(assigned, DEMAND_OFF_HEAP), "assigned_cpu",
                 demand_amount(assigned, DEMAND_CPU), NULL);
}

int fields_secs_since(int64_t then_ms)
{
    return (int)CLAMP((wall_clock_ms() - then_ms) / 1000, 0, INT_MAX);
}

const char *fields_status(const TopologyRecord *record)
{
    static const char *const names[] = {
        [STATUS_ACTIVE] = "ACTIVE",
        [STATUS_INACTIVE] = "INACTIVE",
        [STATUS_REBALANCING] = "REBALANCING",
        [STATUS_KILLED] = "KILLED",
    };
    return names[record->status];
}

void fields_describe(void *report, const TopologyRecord *record, const WorkerReport *worker)
{
    g_object_set(report, "id", record->id, "name", record->name, "status", fields_status(record), "owner",
                 record->owner, "uptime_secs", fields_secs_since(record->submitted_ms), "replication", 1,
                 NULL);
    if (record->storm_version != NULL)
        g_object_set(report, "storm_version", record->storm_version, NULL);
    g_autofree char *trouble = survey_trouble(record, worker);
    if (trouble != NULL)
        g_object_set(report, "schedule_status", trouble, NULL);
    g_autoptr(json_object) demand = record_field_read(record->demand);
    fields_set_resources(report, demand, record->port != 0 ? demand : NULL);
}

void fields_describe_size(void *report, const TopologyRecord *record, GHashTable *requested_generic,
                          GHashTable *assigned_generic)
{
    /* As in Storm, these count what is assigned. */
    int n_workers = record->port != 0;
    g_object_set(report, "n_workers", n_workers, "n_executors", n_workers * record->n_executors, "n_tasks",
                 n_workers * record->n_tasks, NULL);
    if (record->topology_version != NULL)
        g_object_set(report, "topology_version", record->topology_version, NULL);
    g_autoptr(json_object) demand = record_field_read(record->demand);
    fields_put_generic_amounts(requested_generic, demand);
    fields_put_generic_amounts(assigned_generic, n_workers > 0 ? demand : NULL);
}

int fields_uptime_secs(const WorkerReport *worker)
{
    return worker->pid != 0 ? fields_secs_since(worker->started_ms) : 0;
}

void fields_describe_executor(WireExecutorSummary *summary, const Service *service, const Survey *survey,
                              Scope executor)
{
    TaskRange tasks = component_executor(executor.component, executor.first_executor);
    summary->tasks->first = (int)tasks.first;
    summary->tasks->last = (int)(tasks.first + tasks.count - 1);
    summary->component = g_strdup(executor.component->id);
    summary->host = g_strdup(service->hostname);
    summary->port = survey->record->port;
    summary->uptime_secs = fields_uptime_secs(survey->worker);
}

WireReportedError *fields_new_error(const ErrorRecord *error)
{
    return g_object_new(WIRE_TYPE_REPORTED_ERROR, "message", error->message, "time_secs",
                        (int)(error->time_ms / 1000), "host", error->host, "port", error->port, NULL);
}
