/* What load shedding sends between processes. A figure that makes no sense is read as the nearest that does,
 * and a limit that is null as none. The caller owns each result.
 *
 * A worker's bulletin to the others is a ShedReport:
 *
 *   {"version", "node", "first_task", "tasks", "short", "cells": [{"stage", "inflow", "pace", "arrived",
 *       "kept", "worth", "cost", "floor", "ceiling", "inputs": [[stage, rate]]}]}
 *
 * {"ask": "shedding", "advice": {topology id: [the share that each point keeps]}} gives a worker the master's
 * plan, if there is one for it. The answer is empty, except from the first worker of a topology that is
 * shedding:
 *
 *   {"graph": {"points": [[inflow, worth, cost, floor, ceiling, machine]], "links": [[from, to, ratio]],
 *       "capacities": [cores]}} */
#pragma once

#include "base/conf.h"
#include "policy/shed_survey.h"

#define SHED_REPORT_VERSION 1

json_object *shed_report_to_json(const ShedReport *report);
/* NULL unless it is of this version, and of a topology with so many stages. */
ShedReport *shed_report_from_json(json_object *document, uint32_t n_stages);

json_object *shed_graph_to_json(const ShedGraph *graph);
/* NULL if it is malformed, or has no points. */
ShedGraph *shed_graph_from_json(json_object *document);

json_object *shed_plan_to_json(const ShedGraph *graph, const double *keeps);
/* NULL unless it is for a graph of this size. */
double *shed_plan_from_json(const ShedGraph *graph, json_object *list);
