#include "store/store.h"

TopologyRecord *topology_record_copy(const TopologyRecord *record)
{
    TopologyRecord *copy = g_memdup2(record, sizeof *record);
    copy->id = g_strdup(record->id);
    copy->name = g_strdup(record->name);
    copy->owner = g_strdup(record->owner);
    copy->storm_version = g_strdup(record->storm_version);
    copy->topology_version = g_strdup(record->topology_version);
    copy->demand = g_strdup(record->demand);
    return copy;
}

void topology_record_free(TopologyRecord *record)
{
    g_free(record->id);
    g_free(record->name);
    g_free(record->owner);
    g_free(record->storm_version);
    g_free(record->topology_version);
    g_free(record->demand);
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
