#include "nimbus/reports.h"

/* Clients choose their behaviour by the master's version, so this is the Storm release that Bora matches. */
#define STORM_VERSION "2.8.3"

static int secs_since(int64_t then_ms)
{
    return (int)CLAMP((g_get_real_time() / 1000 - then_ms) / 1000, 0, INT_MAX);
}

static int uptime_secs(const Service *service)
{
    return (int)((clock_now() - service->started) / SECOND);
}

static const char *status_name(const TopologyRecord *record)
{
    return record->status == STATUS_ACTIVE     ? "ACTIVE"
           : record->status == STATUS_INACTIVE ? "INACTIVE"
                                               : "KILLED";
}

/* A Java client hangs up and dials whatever host this names, so it must be one that the client can reach.
 * The address that it has just reached is such a one, unless a proxy or NAT stands in between. */
static const char *leader_host(const Service *service, const char *dialled)
{
    if (g_str_equal(dialled, "127.0.0.1"))
        return "localhost";
    if (g_str_has_prefix(dialled, "127.") || g_str_equal(dialled, "::1"))
        return dialled;
    return conf_string(service->conf, "storm.local.hostname", dialled);
}

void reports_leader(WireNimbusSummary *summary, const Service *service, const char *dialled)
{
    summary->host = g_strdup(leader_host(service, dialled));
    summary->port = conf_int(service->conf, "nimbus.thrift.port", 0);
    summary->uptime_secs = uptime_secs(service);
    summary->is_leader = true;
    summary->version = g_strdup(STORM_VERSION);
}

void reports_cluster(WireClusterSummary *summary, const Service *service, const char *dialled)
{
    WireNimbusSummary *leader = g_object_new(WIRE_TYPE_NIMBUS_SUMMARY, NULL);
    reports_leader(leader, service, dialled);
    g_ptr_array_add(summary->masters, leader);
    reports_topologies(summary->topologies, service);

    WireSupervisorSummary *node = g_object_new(WIRE_TYPE_SUPERVISOR_SUMMARY, "version", STORM_VERSION, NULL);
    node->id = g_strdup(service->node_id);
    node->host = g_strdup(service->hostname);
    node->uptime_secs = uptime_secs(service);
    node->n_slots =
        (int)json_object_array_length(json_object_object_get(service->conf, "supervisor.slots.ports"));
    for (unsigned i = 0; i < summary->topologies->len; i++)
        node->n_used_slots += ((const WireTopologySummary *)summary->topologies->pdata[i])->n_workers;
    g_ptr_array_add(summary->supervisors, node);
}

/* The fields that a summary and an info share. Optional ones are only sent if set as properties. */
static void describe(void *report, const TopologyRecord *record)
{
    g_object_set(report, "id", record->id, "name", record->name, "status", status_name(record), "owner",
                 record->owner, "uptime_secs", secs_since(record->submitted_ms), NULL);
    if (record->storm_version != NULL)
        g_object_set(report, "storm_version", record->storm_version, NULL);
    if (record->port == 0)
        g_object_set(report, "schedule_status", "Waiting for a free slot", NULL);
}

void reports_topology(WireTopologySummary *summary, const TopologyRecord *record)
{
    describe(summary, record);
    if (record->topology_version != NULL)
        g_object_set(summary, "topology_version", record->topology_version, NULL);
    /* As in Storm, these count what is assigned. */
    if (record->port != 0) {
        summary->n_tasks = record->n_tasks;
        summary->n_executors = record->n_executors;
        summary->n_workers = 1;
    }
}

void reports_topologies(GPtrArray *summaries, const Service *service)
{
    g_autoptr(GPtrArray) records = master_topologies(service->master);
    for (unsigned i = 0; i < records->len; i++) {
        WireTopologySummary *summary = g_object_new(WIRE_TYPE_TOPOLOGY_SUMMARY, NULL);
        reports_topology(summary, records->pdata[i]);
        g_ptr_array_add(summaries, summary);
    }
}

static void add_executors(WireTopologyInfo *info, const Component *component, const char *host, int port)
{
    for (uint32_t i = 0; i < component->n_executors; i++) {
        TaskRange tasks = component_executor(component, i);
        WireExecutorSummary *executor = g_object_new(WIRE_TYPE_EXECUTOR_SUMMARY, NULL);
        executor->tasks->first = (int)tasks.first;
        executor->tasks->last = (int)(tasks.first + tasks.count - 1);
        executor->component = g_strdup(component->id);
        executor->host = g_strdup(host);
        executor->port = port;
        executor->uptime_secs = info->uptime_secs;
        g_ptr_array_add(info->executors, executor);
    }
}

static GPtrArray *errors_of(WireTopologyInfo *info, const char *component)
{
    GPtrArray *errors = g_hash_table_lookup(info->errors, component);
    if (errors == NULL) {
        errors = g_ptr_array_new_with_free_func(g_object_unref);
        g_hash_table_insert(info->errors, g_strdup(component), errors);
    }
    return errors;
}

bool reports_info(WireTopologyInfo *info, const Service *service, const TopologyRecord *record,
                  unsigned errors_per_component, GError **error)
{
    g_autoptr(Topology) graph = master_graph(service->master, record->id, error);
    g_autoptr(GPtrArray) reported = graph != NULL ? master_errors(service->master, record->id, error) : NULL;
    if (reported == NULL)
        return false;

    describe(info, record);
    for (unsigned i = 0; i < graph->components->len; i++) {
        const Component *component = graph->components->pdata[i];
        if (record->port != 0)
            add_executors(info, component, service->hostname, record->port);
        if (errors_per_component > 0 && component->n_tasks > 0)
            errors_of(info, component->id);
    }
    for (unsigned i = 0; errors_per_component > 0 && i < reported->len; i++) {
        const ErrorRecord *entry = reported->pdata[i];
        GPtrArray *errors = errors_of(info, entry->component);
        if (errors->len < errors_per_component)
            g_ptr_array_add(errors, g_object_new(WIRE_TYPE_REPORTED_ERROR, "message", entry->message,
                                                 "time_secs", (int)(entry->time_ms / 1000), "host",
                                                 entry->host, "port", entry->port, NULL));
    }
    return true;
}
