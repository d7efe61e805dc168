#include "nimbus/pages.h"

#include "nimbus/demand.h"
#include "nimbus/reports.h"
#include "nimbus/reports_fields.h"

static WireComponentKind kind_of(const Component *component)
{
    return component->is_spout ? WIRE_COMPONENT_KIND_SPOUT : WIRE_COMPONENT_KIND_BOLT;
}

static WireTotals *new_totals(const Component *component, const Counts *counts)
{
    WireTotals *totals = g_object_new(WIRE_TYPE_TOTALS, "kind", kind_of(component), NULL);
    g_object_set(SENT(totals, common), "emitted", counts->emitted, "transferred", counts->transferred,
                 "acked", counts->acked, "failed", counts->failed, NULL);
    WireRoleTotals *role = SENT(totals, role);
    if (component->is_spout)
        g_object_set(SENT(role, spout), "complete_ms", counts_latency_ms(counts), NULL);
    else
        g_object_set(SENT(role, bolt), "executed", counts->executed, "execute_ms", counts_execute_ms(counts),
                     "process_ms", counts_latency_ms(counts), NULL);
    return totals;
}

static WireTotals *new_totals_of(const Statistics *statistics, Scope scope, Window window)
{
    Counts counts = statistics_total(statistics, scope, window);
    WireTotals *totals = new_totals(scope.component, &counts);
    if (!scope.component->is_spout)
        g_object_set(totals->role->bolt, "capacity", statistics_capacity(statistics, scope), NULL);
    return totals;
}

/* What a component's page and its row on the topology's page both say. */
static void describe_component(void *report, GHashTable *resources, const Survey *survey,
                               const Component *component)
{
    g_object_set(report, "n_executors", (int)component->n_executors, "n_tasks", (int)component->n_tasks,
                 NULL);
    g_autoptr(json_object) demand = demand_of_executor(component, survey->conf);
    fields_put_amounts(resources, demand);
}

static WireWorkerSummary *new_worker(const Service *service, const TopologyRecord *record,
                                     const Topology *graph, bool with_system)
{
    g_autoptr(WorkerReport) worker = roster_find(service->roster, record->id);
    WireWorkerSummary *summary = g_object_new(
        WIRE_TYPE_WORKER_SUMMARY, "supervisor_id", service->node_id, "host", service->hostname, "port",
        record->port, "topology_id", record->id, "topology_name", record->name, "owner", record->owner,
        "n_executors", record->n_executors, "uptime_secs", fields_uptime_secs(worker), NULL);
    g_autoptr(json_object) demand = record_field_read(record->demand);
    fields_set_resources(summary, demand, demand);
    GHashTable *tasks = SENT(summary, tasks_by_component);
    for (unsigned i = 0; graph != NULL && i < graph->components->len; i++) {
        const Component *component = graph->components->pdata[i];
        if (component->n_tasks > 0 && (with_system || component->code != CODE_SYSTEM))
            fields_put_count(tasks, g_strdup(component->id), component->n_tasks);
    }
    return summary;
}

/* ---- A topology ---- */

static const ErrorRecord *last_error(const Survey *survey, const Component *component)
{
    for (unsigned i = 0; i < survey->errors->len; i++) {
        const ErrorRecord *error = survey->errors->pdata[i];
        if (g_str_equal(error->component, component->id))
            return error;
    }
    return NULL;
}

static void add_component(WireTopologyPage *page, const Survey *survey, const Component *component,
                          Window window)
{
    /* __system has no task, but it stands for the worker in errors. */
    const ErrorRecord *error = last_error(survey, component);
    if (component->n_tasks == 0 && error == NULL)
        return;
    WireTotals *totals = new_totals_of(survey->statistics, scope_of_component(component), window);
    describe_component(totals->common, SENT(totals->common, resources), survey, component);
    if (error != NULL) {
        g_autoptr(GObject) reported = G_OBJECT(fields_new_error(error));
        g_object_set(totals, "last_error", reported, NULL);
    }
    g_hash_table_insert(component->is_spout ? page->spouts : page->bolts, g_strdup(component->id), totals);
}

static void add_topology_window(WireTopologyTotals *totals, const Statistics *statistics, Window window)
{
    const char *name = window_name(window);
    Counts counts = statistics_of_topology(statistics, window);
    fields_put_count(SENT(totals, emitted), g_strdup(name), counts.emitted);
    fields_put_count(SENT(totals, transferred), g_strdup(name), counts.transferred);
    fields_put_count(SENT(totals, acked), g_strdup(name), counts.acked);
    fields_put_count(SENT(totals, failed), g_strdup(name), counts.failed);
    fields_put_number(SENT(totals, complete_ms), g_strdup(name), counts_latency_ms(&counts));
}

static void describe_topology(WireTopologyPage *page, const Service *service, const Survey *survey)
{
    fields_describe(page, survey->record, survey->worker);
    fields_describe_size(page, survey->record, SENT(page, requested_generic), SENT(page, assigned_generic));
    g_object_set(page, "conf", conf_text(survey->conf), "requested_regular_on_heap", page->requested_on_heap,
                 "requested_regular_off_heap", page->requested_off_heap, "assigned_regular_on_heap",
                 page->assigned_on_heap, "assigned_regular_off_heap", page->assigned_off_heap, NULL);
    g_autofree char *trouble = survey->answered ? survey_child_trouble(service, survey->record->id) : NULL;
    if (trouble != NULL && page->schedule_status == NULL)
        g_object_set(page, "schedule_status", trouble, NULL);
}

void pages_topology(WireTopologyPage *page, const Service *service, const Survey *survey, Window window,
                    bool with_system)
{
    describe_topology(page, service, survey);
    for (Window each = 0; each < WINDOW_KINDS; each++)
        add_topology_window(SENT(page, totals), survey->statistics, each);

    page->__isset_spouts = page->__isset_bolts = page->__isset_workers = true;
    for (unsigned i = 0; i < survey->graph->components->len; i++) {
        const Component *component = survey->graph->components->pdata[i];
        if (with_system || component->code != CODE_SYSTEM)
            add_component(page, survey, component, window);
    }
    if (survey->record->port != 0)
        g_ptr_array_add(page->workers, new_worker(service, survey->record, survey->graph, with_system));
}

/* ---- A component ---- */

static void add_streams(WireComponentPage *page, const Statistics *statistics, const Component *component,
                        Window window)
{
    g_autoptr(GArray) streams = statistics_by_stream(statistics, scope_of_component(component), window);
    for (unsigned i = 0; i < streams->len; i++) {
        const StreamCounts *stream = &g_array_index(streams, StreamCounts, i);
        WireTotals *totals = new_totals(component, &stream->counts);
        if (stream->source != NULL)
            g_hash_table_insert(page->inputs, executor_stats_new_stream_id(stream), totals);
        else
            g_hash_table_insert(page->outputs, g_strdup(stream->stream), totals);
    }
}

static WireExecutorTotals *new_executor(const Service *service, const Survey *survey, Scope executor,
                                        Window window)
{
    g_autoptr(GObject) totals = G_OBJECT(new_totals_of(survey->statistics, executor, window));
    WireExecutorTotals *row = g_object_new(WIRE_TYPE_EXECUTOR_TOTALS, "totals", totals, NULL);
    fields_describe_executor(SENT(row, executor), service, survey, executor);
    return row;
}

void pages_component(WireComponentPage *page, const Service *service, const Survey *survey,
                     const Component *component, Window window)
{
    const TopologyRecord *record = survey->record;
    g_object_set(page, "component", component->id, "kind", kind_of(component), "topology_id", record->id,
                 "topology_name", record->name, "topology_status", fields_status(record), NULL);
    describe_component(page, SENT(page, resources), survey, component);
    for (Window each = 0; each < WINDOW_KINDS; each++)
        g_hash_table_insert(SENT(page, windows), g_strdup(window_name(each)),
                            new_totals_of(survey->statistics, scope_of_component(component), each));

    page->__isset_inputs = page->__isset_outputs = page->__isset_executors = page->__isset_errors = true;
    add_streams(page, survey->statistics, component, window);
    for (uint32_t i = 0; record->port != 0 && i < component->n_executors; i++)
        g_ptr_array_add(page->executors,
                        new_executor(service, survey, scope_of_executor(component, i), window));
    for (unsigned i = 0; i < survey->errors->len; i++) {
        const ErrorRecord *error = survey->errors->pdata[i];
        if (g_str_equal(error->component, component->id))
            g_ptr_array_add(page->errors, fields_new_error(error));
    }
}

/* ---- The supervisor ---- */

void pages_supervisor(WireSupervisorPage *page, const Service *service, bool with_system)
{
    g_autoptr(GPtrArray) records = master_topologies(service->master);
    g_ptr_array_add(SENT(page, supervisors), reports_new_supervisor(service, records));
    GPtrArray *workers = SENT(page, workers);
    for (unsigned i = 0; i < records->len; i++) {
        const TopologyRecord *record = records->pdata[i];
        if (record->port == 0)
            continue;
        /* One topology that has just gone, or cannot be read, must not take the others' page with it. */
        g_autoptr(Topology) graph = master_graph(service->master, record->id, NULL);
        g_ptr_array_add(workers, new_worker(service, record, graph, with_system));
    }
}
