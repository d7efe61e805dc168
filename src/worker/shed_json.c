#include "worker/shed_json.h"

#include <math.h>

/* Beyond any rate or weight, and small enough that sums stay finite. */
#define MOST 1e15

/* ---- Numbers ---- */

static json_object *write_number(double number)
{
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    return isfinite(number)
               ? json_object_new_double_s(number, g_ascii_formatd(digits, sizeof digits, "%.7g", number))
               : NULL;
}

static json_object *write_numbers(const double *numbers, size_t count)
{
    json_object *list = json_object_new_array();
    for (size_t i = 0; i < count; i++)
        json_object_array_add(list, write_number(numbers[i]));
    return list;
}

static json_object *add_list(json_object *object, const char *key)
{
    json_object *list = json_object_new_array();
    json_object_object_add(object, key, list);
    return list;
}

static json_object *item_of(json_object *list, size_t place)
{
    return place < conf_length(list) ? json_object_array_get_idx(list, place) : NULL;
}

static double read_number(json_object *value)
{
    return fmin(fmax(json_object_get_double(value), 0), MOST);
}

static double read_limit(json_object *value)
{
    return value != NULL ? read_number(value) : INFINITY;
}

static uint32_t read_index(json_object *value)
{
    return (uint32_t)fmin(read_number(value), UINT32_MAX);
}

/* ---- Reports ---- */

static json_object *write_cell(const ShedCell *cell)
{
    json_object *object = json_object_new_object();
    conf_set_int(object, "stage", cell->stage);
    json_object_object_add(object, "inflow", write_number(cell->inflow));
    json_object_object_add(object, "pace", write_number(cell->pace));
    json_object_object_add(object, "arrived", write_number(cell->arrived));
    json_object_object_add(object, "kept", write_number(cell->kept));
    json_object_object_add(object, "worth", write_number(cell->worth));
    json_object_object_add(object, "cost", write_number(cell->cost));
    json_object_object_add(object, "floor", write_number(cell->floor));
    json_object_object_add(object, "ceiling", write_number(cell->ceiling));
    json_object *inputs = add_list(object, "inputs");
    for (unsigned i = 0; i < cell->inputs->len; i++) {
        const ShedInput *input = &g_array_index(cell->inputs, ShedInput, i);
        json_object_array_add(inputs, write_numbers((double[]){input->stage, input->rate}, 2));
    }
    return object;
}

json_object *shed_report_to_json(const ShedReport *report)
{
    json_object *document = json_object_new_object();
    conf_set_int(document, "version", SHED_REPORT_VERSION);
    conf_set_string(document, "node", report->node);
    conf_set_int(document, "first_task", report->first_task);
    conf_set_int(document, "tasks", report->n_tasks);
    conf_set_bool(document, "short", report->is_short);
    json_object *cells = add_list(document, "cells");
    for (unsigned i = 0; i < report->cells->len; i++)
        json_object_array_add(cells, write_cell(&g_array_index(report->cells, ShedCell, i)));
    return document;
}

static ShedCell read_cell(json_object *object)
{
    ShedCell cell = {.stage = read_index(json_object_object_get(object, "stage")),
                     .inflow = read_number(json_object_object_get(object, "inflow")),
                     .pace = read_number(json_object_object_get(object, "pace")),
                     .arrived = read_number(json_object_object_get(object, "arrived")),
                     .kept = read_number(json_object_object_get(object, "kept")),
                     .inputs = g_array_new(false, false, sizeof(ShedInput)),
                     .worth = read_number(json_object_object_get(object, "worth")),
                     .cost = read_number(json_object_object_get(object, "cost")),
                     .floor = fmin(read_number(json_object_object_get(object, "floor")), 1),
                     .ceiling = read_limit(json_object_object_get(object, "ceiling"))};
    json_object *inputs = json_object_object_get(object, "inputs");
    for (size_t i = 0; i < conf_length(inputs); i++) {
        json_object *pair = item_of(inputs, i);
        const ShedInput input = {read_index(item_of(pair, 0)), read_number(item_of(pair, 1))};
        g_array_append_val(cell.inputs, input);
    }
    return cell;
}

ShedReport *shed_report_from_json(json_object *document, uint32_t n_stages)
{
    if (conf_int(document, "version", 0) != SHED_REPORT_VERSION)
        return NULL;
    g_autoptr(ShedReport) report = shed_report_new(
        conf_string(document, "node", ""), read_index(json_object_object_get(document, "first_task")));
    report->n_tasks = read_index(json_object_object_get(document, "tasks"));
    report->is_short = conf_bool(document, "short", false);
    json_object *cells = json_object_object_get(document, "cells");
    for (size_t i = 0; i < conf_length(cells); i++) {
        ShedCell cell = read_cell(item_of(cells, i));
        g_array_append_val(report->cells, cell);
        if (cell.stage >= n_stages)
            return NULL;
    }
    return g_steal_pointer(&report);
}

/* ---- Graphs and plans ---- */

json_object *shed_graph_to_json(const ShedGraph *graph)
{
    json_object *document = json_object_new_object();
    json_object *points = add_list(document, "points");
    for (uint32_t i = 0; i < graph->points->len; i++) {
        const ShedPoint *point = shed_graph_point(graph, i);
        const double row[] = {point->inflow, point->worth,   point->cost,
                              point->floor,  point->ceiling, point->machine};
        json_object_array_add(points, write_numbers(row, G_N_ELEMENTS(row)));
    }
    json_object *links = add_list(document, "links");
    for (uint32_t i = 0; i < graph->links->len; i++) {
        const ShedLink *link = shed_graph_link(graph, i);
        json_object_array_add(links, write_numbers((double[]){link->from, link->to, link->ratio}, 3));
    }
    json_object_object_add(
        document, "capacities",
        write_numbers((const double *)(void *)graph->capacities->data, graph->capacities->len));
    return document;
}

static ShedPoint read_point(json_object *row)
{
    return (ShedPoint){read_number(item_of(row, 0)), read_number(item_of(row, 1)),
                       read_number(item_of(row, 2)), fmin(read_number(item_of(row, 3)), 1),
                       read_limit(item_of(row, 4)),  read_index(item_of(row, 5))};
}

ShedGraph *shed_graph_from_json(json_object *document)
{
    g_autoptr(ShedGraph) graph = shed_graph_new();
    json_object *capacities = json_object_object_get(document, "capacities");
    for (size_t i = 0; i < conf_length(capacities); i++)
        g_array_append_vals(graph->capacities, &(double){read_limit(item_of(capacities, i))}, 1);
    json_object *points = json_object_object_get(document, "points");
    json_object *links = json_object_object_get(document, "links");
    for (uint32_t i = 0; i < conf_length(points); i++) {
        shed_graph_add_point(graph, read_point(item_of(points, i)));
        if (shed_graph_point(graph, i)->machine >= graph->capacities->len)
            return NULL;
        for (json_object *row; (row = item_of(links, graph->links->len)) != NULL &&
                               read_index(item_of(row, 1)) == i && read_index(item_of(row, 0)) < i;)
            shed_graph_add_link(graph, read_index(item_of(row, 0)), read_number(item_of(row, 2)));
    }
    return graph->points->len > 0 && graph->links->len == conf_length(links) ? g_steal_pointer(&graph) : NULL;
}

json_object *shed_plan_to_json(const ShedGraph *graph, const double *keeps)
{
    return write_numbers(keeps, graph->points->len);
}

double *shed_plan_from_json(const ShedGraph *graph, json_object *list)
{
    if (conf_length(list) != graph->points->len)
        return NULL;
    double *keeps = shed_graph_keep_all(graph);
    for (uint32_t i = 0; i < graph->points->len; i++)
        keeps[i] = fmin(read_number(item_of(list, i)), 1);
    return keeps;
}
