/* Whose emits go to the event log: what Storm calls a topology's debug options. It does no I/O.
 *
 * `stored` is a TopologyRecord's field: {subject: {"on", "percent"}}. A subject is a component, or the
 * topology's id for the components that have no switch of their own. The caller owns each object returned. */
#pragma once

#include "base/conf.h"

typedef struct _WireDebugOptions WireDebugOptions;

/* What is to be stored after a switch. One that goes off keeps its percentage, for clients to show. */
json_object *event_switches_set(const char *stored, const char *subject, bool on, double percent);

/* {subject: percentage}, which is 0 for one that is off. */
json_object *event_switches_directive(const char *stored);

/* Returns false, and leaves `options` alone, if the subject has never been switched. */
bool event_switches_report_one(const char *stored, const char *subject, WireDebugOptions *options);

/* To and from Storm's map of subjects to WireDebugOptions. */
void event_switches_report(const char *stored, GHashTable *by_subject);
void event_switches_read(char **stored, GHashTable *by_subject);
