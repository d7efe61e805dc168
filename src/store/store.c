#include "store/store.h"

TopologyRecord *topology_record_copy(const TopologyRecord *record)
{
    TopologyRecord *copy = g_memdup2(record, sizeof *record);
    copy->id = g_strdup(record->id);
    copy->name = g_strdup(record->name);
    copy->owner = g_strdup(record->owner);
    copy->storm_version = g_strdup(record->storm_version);
    copy->topology_version = g_strdup(record->topology_version);
    copy->shape = g_strdup(record->shape);
    copy->layout = g_strdup(record->layout);
    copy->shortfall = g_strdup(record->shortfall);
    copy->rebalance.shape = g_strdup(record->rebalance.shape);
    copy->demand = g_strdup(record->demand);
    copy->rebalance.demand = g_strdup(record->rebalance.demand);
    copy->rebalance.blob_uses = g_strdup(record->rebalance.blob_uses);
    copy->blob_uses = g_strdup(record->blob_uses);
    copy->credentials = g_strdup(record->credentials);
    copy->event_switches = g_strdup(record->event_switches);
    copy->log_levels = g_strdup(record->log_levels);
    copy->whereabouts = g_strdup(record->whereabouts);
    return copy;
}

void topology_record_free(TopologyRecord *record)
{
    g_free(record->id);
    g_free(record->name);
    g_free(record->owner);
    g_free(record->storm_version);
    g_free(record->topology_version);
    g_free(record->shape);
    g_free(record->layout);
    g_free(record->shortfall);
    g_free(record->rebalance.shape);
    g_free(record->demand);
    g_free(record->rebalance.demand);
    g_free(record->rebalance.blob_uses);
    g_free(record->blob_uses);
    g_free(record->credentials);
    g_free(record->log_levels);
    g_free(record->event_switches);
    g_free(record->whereabouts);
    g_free(record);
}

void topology_record_swap(TopologyRecord *one, TopologyRecord *other)
{
    TopologyRecord kept = *one;
    *one = *other;
    *other = kept;
}

json_object *record_field_read(const char *field)
{
    json_object *object = field != NULL ? conf_parse(field, NULL) : NULL;
    return object != NULL ? object : json_object_new_object();
}

void record_field_write(char **field, json_object *object)
{
    g_free(*field);
    *field = object != NULL && json_object_object_length(object) > 0 ? g_strdup(conf_text(object)) : NULL;
}

NodeRecord *node_record_copy(const NodeRecord *record)
{
    NodeRecord *copy = g_memdup2(record, sizeof *record);
    copy->id = g_strdup(record->id);
    copy->host = g_strdup(record->host);
    copy->ports = g_array_copy(record->ports);
    copy->capacity = g_strdup(record->capacity);
    copy->version = g_strdup(record->version);
    copy->rack = g_strdup(record->rack);
    return copy;
}

void node_record_free(NodeRecord *record)
{
    g_free(record->id);
    g_free(record->host);
    g_clear_pointer(&record->ports, g_array_unref);
    g_free(record->capacity);
    g_free(record->version);
    g_free(record->rack);
    g_free(record);
}

BlobRecord *blob_record_copy(const BlobRecord *record)
{
    BlobRecord copy = {
        .key = g_strdup(record->key), .version = record->version, .acl = g_strdup(record->acl)};
    return g_memdup2(&copy, sizeof copy);
}

void blob_record_free(BlobRecord *record)
{
    g_free(record->key);
    g_free(record->acl);
    g_free(record);
}

void error_record_free(ErrorRecord *record)
{
    g_free(record->component);
    g_free(record->message);
    g_free(record->host);
    g_free(record);
}

void store_close(Store *store)
{
    store->close(store);
}
