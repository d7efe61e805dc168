#include "nimbus/reports.h"

#include "nimbus/demand.h"
#include "nimbus/masters.h"
#include "nimbus/reports_fields.h"

static int uptime_secs(const Service *service)
{
    return (int)((clock_now() - service->started) / SECOND);
}

void reports_topology(WireTopologySummary *summary, const Service *service, const TopologyRecord *record)
{
    g_autoptr(WorkerReport) worker = roster_find(service->roster, record->id);
    fields_describe(summary, record, worker);
    fields_describe_size(summary, record, SENT(summary, requested_generic), SENT(summary, assigned_generic));
}

static void add_topologies(GPtrArray *summaries, const Service *service, const GPtrArray *records)
{
    for (unsigned i = 0; i < records->len; i++) {
        WireTopologySummary *summary = g_object_new(WIRE_TYPE_TOPOLOGY_SUMMARY, NULL);
        reports_topology(summary, service, records->pdata[i]);
        g_ptr_array_add(summaries, summary);
    }
}

void reports_topologies(GPtrArray *summaries, const Service *service)
{
    g_autoptr(GPtrArray) records = master_topologies(service->master);
    add_topologies(summaries, service, records);
}

/* What some topologies take together. The three sizes count only what is assigned. */
typedef struct {
    int n_topologies;
    int n_workers;
    int n_executors;
    int n_tasks;
    json_object *requested;
    json_object *assigned;
} Usage;

static Usage *usage_new(void)
{
    Usage usage = {.requested = json_object_new_object(), .assigned = json_object_new_object()};
    return g_memdup2(&usage, sizeof usage);
}

static void usage_free(Usage *usage)
{
    json_object_put(usage->requested);
    json_object_put(usage->assigned);
    g_free(usage);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Usage, usage_free)

static void usage_add(Usage *usage, const TopologyRecord *record)
{
    g_autoptr(json_object) demand = record_field_read(record->demand);
    usage->n_topologies++;
    demand_add(usage->requested, demand, 1);
    if (record->port == 0)
        return;
    usage->n_workers++;
    usage->n_executors += record->n_executors;
    usage->n_tasks += record->n_tasks;
    demand_add(usage->assigned, demand, 1);
}

static double memory_of(json_object *amounts)
{
    return demand_amount(amounts, DEMAND_ON_HEAP) + demand_amount(amounts, DEMAND_OFF_HEAP);
}

WireSupervisorSummary *reports_new_supervisor(const Service *service, const GPtrArray *records)
{
    g_autoptr(Usage) usage = usage_new();
    for (unsigned i = 0; i < records->len; i++)
        usage_add(usage, records->pdata[i]);

    WireSupervisorSummary *node =
        g_object_new(WIRE_TYPE_SUPERVISOR_SUMMARY, "id", service->node_id, "host", service->hostname,
                     "version", STORM_VERSION, "used_memory", memory_of(usage->assigned), "used_cpu",
                     demand_amount(usage->assigned, DEMAND_CPU), "blacklisted", false, NULL);
    node->uptime_secs = uptime_secs(service);
    node->n_slots =
        (int)json_object_array_length(json_object_object_get(service->conf, "supervisor.slots.ports"));
    node->n_used_slots = usage->n_workers;
    g_autoptr(json_object) capacity = demand_capacity(service->conf);
    fields_put_amounts(SENT(node, total_resources), capacity);
    fields_put_generic_amounts(SENT(node, used_generic), usage->assigned);
    return node;
}

void reports_cluster(WireClusterSummary *summary, const Service *service, const char *dialled)
{
    masters_list(summary->masters, service, dialled);
    g_autoptr(GPtrArray) records = master_topologies(service->master);
    add_topologies(summary->topologies, service, records);
    g_ptr_array_add(summary->supervisors, reports_new_supervisor(service, records));
}

static gboolean add_owner(void *owner, void *its_usage, void *summaries)
{
    const Usage *usage = its_usage;
    WireOwnerSummary *summary = g_object_new(
        WIRE_TYPE_OWNER_SUMMARY, "owner", owner, "n_topologies", usage->n_topologies, "n_workers",
        usage->n_workers, "n_executors", usage->n_executors, "n_tasks", usage->n_tasks, NULL);
    g_object_set(summary, "requested_on_heap", demand_amount(usage->requested, DEMAND_ON_HEAP),
                 "requested_off_heap", demand_amount(usage->requested, DEMAND_OFF_HEAP), "requested_memory",
                 memory_of(usage->requested), "requested_cpu", demand_amount(usage->requested, DEMAND_CPU),
                 NULL);
    g_object_set(summary, "assigned_on_heap", demand_amount(usage->assigned, DEMAND_ON_HEAP),
                 "assigned_off_heap", demand_amount(usage->assigned, DEMAND_OFF_HEAP), "memory",
                 memory_of(usage->assigned), "cpu", demand_amount(usage->assigned, DEMAND_CPU), NULL);
    g_ptr_array_add(summaries, summary);
    return false;
}

static int compare_owners(const void *first, const void *second, G_GNUC_UNUSED void *data)
{
    return strcmp(first, second);
}

static Usage *usage_of(GTree *usages, const char *owner)
{
    Usage *usage = g_tree_lookup(usages, owner);
    if (usage == NULL)
        g_tree_insert(usages, g_strdup(owner), usage = usage_new());
    return usage;
}

void reports_owners(GPtrArray *summaries, const Service *service, const char *owner)
{
    g_autoptr(GPtrArray) records = master_topologies(service->master);
    g_autoptr(GTree) usages = g_tree_new_full(compare_owners, NULL, g_free, (GDestroyNotify)usage_free);
    if (owner != NULL)
        usage_of(usages, owner);
    for (unsigned i = 0; i < records->len; i++) {
        const TopologyRecord *record = records->pdata[i];
        if (owner == NULL || g_str_equal(owner, record->owner))
            usage_add(usage_of(usages, record->owner), record);
    }
    g_tree_foreach(usages, add_owner, summaries);
}
