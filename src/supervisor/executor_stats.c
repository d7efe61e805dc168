#include "supervisor/executor_stats.h"

#include "rpc/fields.h"

WireStreamId *executor_stats_new_stream_id(const StreamCounts *input)
{
    return g_object_new(WIRE_TYPE_STREAM_ID, "component", input->source, "stream", input->stream, NULL);
}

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
        g_autoptr(GObject) id = G_OBJECT(executor_stats_new_stream_id(input));
        fields_put_count(executed, g_object_ref(id), input->counts.executed);
        fields_put_count(acked, g_object_ref(id), input->counts.acked);
        fields_put_count(failed, g_object_ref(id), input->counts.failed);
        fields_put_number(execute_ms, g_object_ref(id), counts_execute_ms(&input->counts));
        fields_put_number(process_ms, g_object_ref(id), counts_latency_ms(&input->counts));
    }
}

void executor_stats_fill(WireExecutorStats *stats, const Statistics *statistics, Scope executor)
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
