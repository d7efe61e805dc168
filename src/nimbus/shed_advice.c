#include "nimbus/shed_advice.h"

#include "nimbus/solver.h"
#include "policy/shed_program.h"
#include "worker/shed_json.h"

/* Takes the advice, which may be NULL. Returns as canvass_workers does, with each answer as "shedding". */
static json_object *ask(const Fleet *fleet, const GPtrArray *nodes, Posting *const *postings, size_t count,
                        json_object *advice)
{
    g_autoptr(json_object) queries = conf_parse("{\"shedding\": {\"ask\": \"shedding\"}}", NULL);
    json_object_object_add(json_object_object_get(queries, "shedding"), "advice", advice);
    return canvass_workers(fleet, nodes, postings, count, &(Canvass){.queries = queries});
}

static ShedGraph *find_graph(json_object *workers)
{
    ShedGraph *graph = NULL;
    for (size_t i = 0; graph == NULL && i < conf_length(workers); i++) {
        json_object *answer = json_object_object_get(json_object_array_get_idx(workers, i), "shedding");
        graph = shed_graph_from_json(json_object_object_get(answer, "graph"));
    }
    return graph;
}

static json_object *solve(const ShedGraph *graph, GError **error)
{
    g_autofree char *program = shed_program_write(graph);
    g_autofree double *values = g_new(double, graph->points->len);
    if (!solver_solve(program, values, graph->points->len, error))
        return NULL;
    shed_program_read(graph, values);
    return shed_plan_to_json(graph, values);
}

void shed_advice_give(const Fleet *fleet, const GPtrArray *nodes, const GPtrArray *postings,
                      Throttle *complaints)
{
    g_autoptr(json_object) by_id = ask(fleet, nodes, (Posting **)postings->pdata, postings->len, NULL);
    g_autoptr(json_object) advice = json_object_new_object();
    g_autoptr(GPtrArray) advised = g_ptr_array_new();
    for (unsigned i = 0; i < postings->len; i++) {
        const char *id = ((const Posting *)postings->pdata[i])->record->id;
        g_autoptr(ShedGraph) graph = find_graph(json_object_object_get(by_id, id));
        g_autoptr(GError) error = NULL;
        json_object *plan = graph != NULL ? solve(graph, &error) : NULL;
        if (plan != NULL) {
            json_object_object_add(advice, id, plan);
            g_ptr_array_add(advised, postings->pdata[i]);
        } else if (error != NULL && throttle_admit(complaints, clock_now())) {
            log_warn("nimbus", "%s: its workers shed load by their own plan alone: %s", id, error->message);
        }
    }
    if (advised->len > 0)
        json_object_put(ask(fleet, nodes, (Posting **)advised->pdata, advised->len, json_object_get(advice)));
}
