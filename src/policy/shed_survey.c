#include "policy/shed_survey.h"

#include <math.h>

/* Enough to drain a queue in about half a second. */
#define LIMIT_OF_USE 0.97
#define LIMIT_GROWTH 1.01
/* A limit that has left room for this many periods is too low, and grows by the second factor. */
#define PERIODS_OF_DOUBT 6
#define QUICK_GROWTH 1.05
#define CEILING_OF_PACE 1.05
#define DRAINING_CEILING_OF_PACE 0.8
#define CEILING_GROWTH 1.15
/* A limit or a ceiling is forgotten at this many times its need. */
#define FORGOTTEN_AT 2
#define LEAST_CORES 0.01

typedef struct {
    double cores; /* may be INFINITY */
    double peak;  /* the most that was used while it was last short */
    uint32_t n_calm_periods;

    /* In the present period. */
    uint32_t number;
    double used;
    double needed; /* with no shedding */
    bool is_short;
} Limit;

struct ShedSurvey {
    const Topology *topology;
    uint32_t n_tasks;   /* of the user's bolts */
    GHashTable *limits; /* by node id */
};

static void cell_clear(void *cell)
{
    g_array_unref(((ShedCell *)cell)->inputs);
}

ShedReport *shed_report_new(const char *node, uint32_t first_task)
{
    ShedReport *report = g_new(ShedReport, 1);
    *report = (ShedReport){g_strdup(node), first_task, .cells = g_array_new(false, false, sizeof(ShedCell))};
    g_array_set_clear_func(report->cells, cell_clear);
    return report;
}

void shed_report_free(ShedReport *report)
{
    g_free(report->node);
    g_array_unref(report->cells);
    g_free(report);
}

ShedSurvey *shed_survey_new(const Topology *topology)
{
    ShedSurvey *survey = g_new(ShedSurvey, 1);
    *survey = (ShedSurvey){topology, 0, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
    for (unsigned i = 0; i < topology->components->len; i++) {
        const Component *component = topology->components->pdata[i];
        survey->n_tasks += component_is_users_bolt(component) ? component->n_tasks : 0;
    }
    return survey;
}

void shed_survey_free(ShedSurvey *survey)
{
    g_hash_table_unref(survey->limits);
    g_free(survey);
}

/* ---- Limits ---- */

double shed_next_ceiling(const ShedCell *cell, bool is_saturated, double arrivals)
{
    if (is_saturated && cell->pace > 0)
        return (cell->floor < 1 ? CEILING_OF_PACE : DRAINING_CEILING_OF_PACE) * cell->pace;
    return cell->ceiling > FORGOTTEN_AT * arrivals ? INFINITY : cell->ceiling * CEILING_GROWTH;
}

/* A bolt may stay behind for a while after room has been made, and the limit then sinks too far. So it is
 * quick to come back to its peak. */
static void revise(Limit *limit)
{
    if (limit->is_short) {
        limit->peak = fmax(limit->n_calm_periods == 0 ? limit->peak : 0, limit->used);
        limit->cores = fmax(LIMIT_OF_USE * limit->used, LEAST_CORES);
    } else if (limit->cores > FORGOTTEN_AT * limit->needed) {
        limit->cores = INFINITY;
    } else if (limit->n_calm_periods >= PERIODS_OF_DOUBT) {
        limit->cores *= QUICK_GROWTH;
    } else {
        limit->cores =
            fmax(limit->cores * LIMIT_GROWTH, fmin(limit->cores * QUICK_GROWTH, LIMIT_OF_USE * limit->peak));
    }
    limit->n_calm_periods = limit->is_short ? 0 : limit->n_calm_periods + 1;
}

/* Returns this period's limits, by machine. Those of machines that have no worker any more are forgotten. */
static GPtrArray *list_limits(ShedSurvey *survey, const GPtrArray *reports)
{
    g_autoptr(GHashTable) earlier = survey->limits;
    survey->limits = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    GPtrArray *limits = g_ptr_array_new();
    for (unsigned i = 0; i < reports->len; i++) {
        const ShedReport *report = reports->pdata[i];
        Limit *limit = g_hash_table_lookup(survey->limits, report->node);
        if (limit == NULL) {
            const Limit *was = g_hash_table_lookup(earlier, report->node);
            limit = g_new(Limit, 1);
            *limit = was != NULL ? (Limit){was->cores, was->peak, .n_calm_periods = was->n_calm_periods}
                                 : (Limit){.cores = INFINITY};
            limit->number = limits->len;
            g_hash_table_insert(survey->limits, g_strdup(report->node), limit);
            g_ptr_array_add(limits, limit);
        }
        limit->is_short |= report->is_short;
    }
    return limits;
}

/* ---- The graph ---- */

/* Each stage is a point where its inputs meet, one for each cell, and one where their outputs meet. */
typedef struct {
    const ShedCell *cell;
    Limit *limit;
    uint32_t *point; /* where its number is wanted; may be NULL */
} Member;

typedef struct {
    GArray *members;
    double arrived; /* of all its cells, as is the next */
    double kept;
    double offered; /* what would arrive with no shedding */
    uint32_t outlet;
} Stage;

static const ShedPoint junction = {.floor = 1, .ceiling = INFINITY};

static uint32_t add_inlet(ShedGraph *graph, Stage *stages, Stage *stage)
{
    ShedPoint inlet = junction;
    g_autofree double *rates = g_new0(double, (size_t)(stage - stages) + 1);
    for (unsigned i = 0; i < stage->members->len; i++) {
        const ShedCell *cell = g_array_index(stage->members, Member, i).cell;
        inlet.inflow += cell->inflow;
        for (unsigned n = 0; n < cell->inputs->len; n++) {
            const ShedInput *input = &g_array_index(cell->inputs, ShedInput, n);
            rates[MIN(input->stage, (uint32_t)(stage - stages))] += input->rate;
        }
    }
    uint32_t number = shed_graph_add_point(graph, inlet);
    stage->offered = inlet.inflow;
    for (const Stage *source = stages; source < stage; source++) {
        double rate = rates[source - stages];
        if (rate > 0 && source->kept > 0) {
            shed_graph_add_link(graph, source->outlet, rate / source->kept);
            stage->offered += source->offered * rate / source->kept;
        }
    }
    return number;
}

static void add_stage(ShedGraph *graph, Stage *stages, Stage *stage)
{
    uint32_t inlet = add_inlet(graph, stages, stage);
    for (unsigned i = 0; i < stage->members->len; i++) {
        const Member *member = &g_array_index(stage->members, Member, i);
        const ShedCell *cell = member->cell;
        double share = stage->arrived > 0 ? cell->arrived / stage->arrived : 0;
        uint32_t point = shed_graph_add_point(graph, (ShedPoint){0, cell->worth, cell->cost, cell->floor,
                                                                 cell->ceiling, member->limit->number});
        shed_graph_add_link(graph, inlet, share);
        member->limit->used += cell->cost * cell->pace;
        member->limit->needed += cell->cost * share * stage->offered;
        if (member->point != NULL)
            *member->point = point;
    }
    stage->outlet = shed_graph_add_point(graph, junction);
    for (uint32_t point = inlet + 1; point < stage->outlet; point++)
        shed_graph_add_link(graph, point, 1);
}

static void enrol(const ShedSurvey *survey, Stage *stages, const ShedReport *report, uint32_t *points)
{
    for (unsigned i = 0; i < report->cells->len; i++) {
        const ShedCell *cell = &g_array_index(report->cells, ShedCell, i);
        Stage *stage = &stages[cell->stage];
        if (stage->members == NULL)
            stage->members = g_array_new(false, false, sizeof(Member));
        const Member member = {cell, g_hash_table_lookup(survey->limits, report->node),
                               points != NULL ? &points[i] : NULL};
        g_array_append_val(stage->members, member);
        stage->arrived += cell->arrived;
        stage->kept += cell->kept;
    }
}

ShedGraph *shed_survey_chart(ShedSurvey *survey, const GPtrArray *reports, const ShedReport *own,
                             uint32_t *points)
{
    uint64_t n_tasks = 0;
    for (unsigned i = 0; i < reports->len; i++)
        n_tasks += ((const ShedReport *)reports->pdata[i])->n_tasks;
    if (n_tasks != survey->n_tasks)
        return NULL;

    g_autoptr(GPtrArray) limits = list_limits(survey, reports);
    g_autofree Stage *stages = g_new0(Stage, survey->topology->n_stages);
    for (unsigned i = 0; i < reports->len; i++)
        enrol(survey, stages, reports->pdata[i], reports->pdata[i] == own ? points : NULL);
    ShedGraph *graph = shed_graph_new();
    for (Stage *stage = stages; stage < stages + survey->topology->n_stages; stage++) {
        if (stage->members != NULL)
            add_stage(graph, stages, stage);
        g_clear_pointer(&stage->members, g_array_unref);
    }
    for (unsigned i = 0; i < limits->len; i++) {
        revise(limits->pdata[i]);
        g_array_append_val(graph->capacities, ((const Limit *)limits->pdata[i])->cores);
    }
    return graph;
}
