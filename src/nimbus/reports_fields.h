/* What several of the reports have in common. An optional field travels only if it is set as a property, or
 * reached through SENT. */
#pragma once

#include "nimbus/survey.h"

#include <wire_storm_types.h>

/* An optional map, list or struct, which from now on is sent. The generated code has made an empty one. */
#define SENT(report, field) ((report)->__isset_##field = true, (report)->field)

/* These take the key. */
void fields_put_count(GHashTable *map, void *key, int64_t count);
void fields_put_number(GHashTable *map, void *key, double number);

/* Amounts of resources, as in demand.h. */
void fields_put_amounts(GHashTable *map, json_object *amounts);
void fields_put_generic_amounts(GHashTable *map, json_object *amounts);

/* The requested and assigned memory and CPU of a summary, an info, a page or a worker. Either may be NULL. */
void fields_set_resources(void *report, json_object *requested, json_object *assigned);

/* What a topology's summary, info and page all say. */
void fields_describe(void *report, const TopologyRecord *record, const WorkerReport *worker);

/* What a summary and a page say beyond that. */
void fields_describe_size(void *report, const TopologyRecord *record, GHashTable *requested_generic,
                          GHashTable *assigned_generic);

int fields_secs_since(int64_t then_ms);
const char *fields_status(const TopologyRecord *record);

/* 0 between workers. */
int fields_uptime_secs(const WorkerReport *worker);

/* Fills in all but the statistics. */
void fields_describe_executor(WireExecutorSummary *summary, const Service *service, const Survey *survey,
                              Scope executor);

WireStreamId *fields_new_stream_id(const StreamCounts *input);
WireReportedError *fields_new_error(const ErrorRecord *error);
