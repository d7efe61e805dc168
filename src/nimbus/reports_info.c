/* A topology's executors, each with its own statistics, and its components' errors. */
#include "nimbus/reports.h"
#include "nimbus/reports_fields.h"

/* Each of these adds an empty map for the window, and returns it. */

static GHashTable *add_outputs(GHashTable *windows, Window window)
{
    GHashTable *by_stream = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_hash_table_insert(windows, g_strdup(window_name(window)), by_stream);
    return by_stream;
}

static GHashTable *add_inputs(GHashTable *windows, Window window)
{
    GHashTable *by_stream_id = g_hash_table_new_full(NULL, NULL, g_object_unref, g_free);
    g_hash_table_insert(windows, g_strdup(window_name(window)), by_stream_id);
    return by_stream_id;
}

static void add_emits(WireExecutorStats *stats, Window window, const GArray *streams)
{
    GHashTable *emitted = add_outputs(stats->emitted, window);
    GHashTable *transferred = add_outputs(stats->transferred, window);
    for (unsigned i = 0; i < streams->len; i++) {
        const StreamCounts *output = &g_array_index(streams, StreamCounts, i);
        if (output->source != NULL)
            continue;
        fields_put_count(emitted, g_strdup(output->stream), output->counts.emitted);
        fields_put_count(transferred, g_strdup(output->stream), output->counts.transferred);
    }
}

static void add_spout_window(WireSpoutStats *stats, Window window, const GArray *streams)
{
    GHashTable *acked = add_outputs(stats->acked, window);
    GHashTable *failed = add_outputs(stats->failed, window);
    GHashTable *complete_ms = add_outputs(stats->complete_ms, window);
    for (unsigned i = 0; i < streams->len; i++) {
        const StreamCounts *output = &g_array_index(streams, StreamCounts, i);
        fields_put_count(acked, g_strdup(output->stream), output->counts.acked);
        fields_put_count(failed, g_strdup(output->stream), output->counts.failed);
        fields_put_number(complete_ms, g_strdup(output->stream), counts_latency_ms(&output->counts));
    }
}

static void add_bolt_window(WireBoltStats *stats, Window window, const GArray *streams)
{
    GHashTable *executed = add_inputs(stats->executed, window);
    GHashTable *acked = add_inputs(stats->acked, window);
    GHashTable *failed = add_inputs(stats->failed, window);
    GHashTable *execute_ms = add_inputs(stats->execute_ms, window);
    GHashTable *process_ms = add_inputs(stats->process_ms, window);
    for (unsigned i = 0; i < streams->len; i++) {
        const StreamCounts *input = &g_array_index(streams, StreamCounts, i);
        if (input->source == NULL)
            continue;
        g_autoptr(GObject) id = G_OBJECT(fields_new_stream_id(input));
        fields_put_count(executed, g_object_ref(id), input->counts.executed);
        fields_put_count(acked, g_object_ref(id), input->counts.acked);
        fields_put_count(failed, g_object_ref(id), input->counts.failed);
        fields_put_number(execute_ms, g_object_ref(id), counts_execute_ms(&input->counts));
        fields_put_number(process_ms, g_object_ref(id), counts_latency_ms(&input->counts));
    }
}

static void fill_stats(WireExecutorStats *stats, const Statistics *statistics, Scope executor)
{
    stats->sampling_rate = 1; /* each tuple that was counted stands for one */
    for (Window window = 0; window < WINDOW_KINDS; window++) {
        g_autoptr(GArray) streams = statistics_by_stream(statistics, executor, window);
        add_emits(stats, window, streams);
        if (executor.component->is_spout)
            add_spout_window(SENT(stats->role, spout), window, streams);
        else
            add_bolt_window(SENT(stats->role, bolt), window, streams);
    }
}

static void add_executors(WireTopologyInfo *info, const Service *service, const Survey *survey,
                          const Component *component)
{
    for (uint32_t i = 0; i < component->n_executors; i++) {
        WireExecutorSummary *summary = g_object_new(WIRE_TYPE_EXECUTOR_SUMMARY, NULL);
        fields_describe_executor(summary, service, survey, scope_of_executor(component, i));
        /* Clients take an executor without statistics for one that is not up yet. */
        if (survey->answered)
            fill_stats(SENT(summary, stats), survey->statistics, scope_of_executor(component, i));
        g_ptr_array_add(info->executors, summary);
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

void reports_info(WireTopologyInfo *info, const Service *service, const Survey *survey,
                  unsigned errors_per_component)
{
    fields_describe(info, survey->record, survey->worker);
    for (unsigned i = 0; i < survey->graph->components->len; i++) {
        const Component *component = survey->graph->components->pdata[i];
        if (survey->record->port != 0)
            add_executors(info, service, survey, component);
        if (component->n_tasks > 0)
            errors_of(info, component->id);
    }
    for (unsigned i = 0; i < survey->errors->len; i++) {
        const ErrorRecord *error = survey->errors->pdata[i];
        GPtrArray *errors = errors_of(info, error->component);
        if (errors->len < errors_per_component)
            g_ptr_array_add(errors, fields_new_error(error));
    }
}
