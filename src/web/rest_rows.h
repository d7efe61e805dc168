/* Groups of fields that several of the REST API's replies have. It does no I/O. `conf` is the daemon's. */
#pragma once

#include "web/rest_format.h"

#include <wire_storm_types.h>

/* `report` is a WireTopologySummary or a WireTopologyPage, and the maps are its own. */
void rest_describe_topology(json_object *row, void *report, GHashTable *requested_generic,
                            GHashTable *assigned_generic);

/* "workers", from WireWorkerSummary. */
void rest_add_workers(json_object *page, json_object *conf, const GPtrArray *workers);

/* What the settings have to say to Storm's pages. */
void rest_set_display(json_object *page, json_object *conf);
void rest_set_site_links(json_object *page, json_object *conf);

/* What a component asks for, with its own kinds of resource under `generics_key`. */
void rest_describe_demand(json_object *row, GHashTable *amounts, const char *generics_key);

void rest_describe_emits(json_object *row, const WireTotals *totals);
void rest_describe_acks(json_object *row, const WireTotals *totals);

/* A spout's latency, or what a bolt has executed and its two latencies. */
void rest_describe_work(json_object *row, const WireTotals *totals);

/* All three, and a bolt's capacity. */
void rest_describe_totals(json_object *row, const WireTotals *totals);

/* When and where it happened. Without an `error`, the fields are empty. */
void rest_describe_error(json_object *row, json_object *conf, const char *topology_id,
                         const WireReportedError *error, int64_t now_ms);

/* "lastError": the start of its message, or "". */
void rest_set_last_error(json_object *row, const WireTotals *totals);

/* "debug" and "samplingPct". `debug` is NULL if the switch has never been set. */
void rest_describe_event_switch(json_object *page, const WireDebugOptions *debug);
