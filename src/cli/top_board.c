#include "cli/top_board.h"

#include "cli/probe.h"
#include "insight/advice.h"
#include "insight/table.h"
#include "insight/tally.h"

#include <math.h>

static void line_free(void *pointer)
{
    Line *line = pointer;
    for (Column column = 0; column < COLUMN_COUNT; column++)
        g_free(line->texts[column]);
    g_clear_pointer(&line->components, g_ptr_array_unref);
    g_free(line->note);
    g_free(line);
}

static Line *add_line(GPtrArray *lines, const char *name)
{
    Line *line = g_new(Line, 1);
    *line = (Line){.place = lines->len, .texts[COLUMN_NAME] = g_strdup(name)};
    for (Column column = 0; column < COLUMN_COUNT; column++)
        line->figures[column] = NAN;
    g_ptr_array_add(lines, line);
    return line;
}

static void take_figures(Line *line, json_object *component)
{
    static const char *const keys[COLUMN_COUNT] = {
        [COLUMN_LANES] = "counted_servers",
        [COLUMN_EXECUTED] = "per_second",
        [COLUMN_EMITTED] = "emitted_per_second",
        [COLUMN_ACKED] = "acked_per_second",
        [COLUMN_FAILED] = "failed_per_second",
        [COLUMN_P50] = "latency_p50_ms",
        [COLUMN_P99] = "latency_p99_ms",
        [COLUMN_BUSY] = "busy",
        [COLUMN_QUEUED] = "queued",
        [COLUMN_PENDING] = "pending",
    };
    for (Column column = 0; column < COLUMN_COUNT; column++) {
        json_object *value = keys[column] != NULL ? json_object_object_get(component, keys[column]) : NULL;
        if (value != NULL)
            line->figures[column] = json_object_get_double(value);
    }
    if (conf_bool(component, "spout", false))
        line->figures[COLUMN_EXECUTED] = line->figures[COLUMN_QUEUED] = NAN;
    else
        line->figures[COLUMN_PENDING] = NAN;
}

/* A sum that lacks some workers would look like a true one, so it is left out. Returns whether it is whole.
 */
static bool add_component(Line *topology, json_object *component)
{
    const char *id = conf_string(component, "id", "");
    Line *line = add_line(topology->components, id);
    line->figures[COLUMN_TASKS] = conf_int(component, "tasks", 0);
    bool is_bottleneck = g_strcmp0(id, topology->texts[COLUMN_BOTTLENECK]) == 0;
    line->texts[COLUMN_BOTTLENECK] = g_strdup(is_bottleneck ? "<--" : "");
    bool is_whole = conf_count(component, "counted_tasks") >= conf_count(component, "tasks");
    if (is_whole)
        take_figures(line, component);
    return is_whole;
}

/* Its spouts' figures, but its busiest component's share and all of its queues. */
static void take_totals(Line *topology, json_object *components)
{
    g_autoptr(json_object) spouts = tally_spouts(components);
    take_figures(topology, spouts);
    double *figures = topology->figures;
    figures[COLUMN_QUEUED] = 0;
    for (unsigned i = 0; i < topology->components->len; i++) {
        const Line *component = topology->components->pdata[i];
        figures[COLUMN_BUSY] = fmax(figures[COLUMN_BUSY], component->figures[COLUMN_BUSY]);
        figures[COLUMN_QUEUED] += fmax(component->figures[COLUMN_QUEUED], 0);
    }
}

static char *new_note(const Finding *finding, const Diagnosis *diagnosis)
{
    if (health_is_bad(finding->health) && finding->remark != NULL) {
        g_autofree char *safe = table_printable(finding->remark);
        return g_strconcat("problem: ", safe, NULL);
    }
    if (diagnosis == NULL)
        return NULL;
    /* A remedy may depend on hot keys, which only `bora status` looks for. */
    g_autoptr(json_object) advice = advice_json(diagnosis, finding->summary->name);
    g_autofree char *summary = table_printable(conf_string(advice, "summary", ""));
    return g_strconcat("bottleneck: ", summary,
                       diagnosis_bolt(diagnosis) != NULL ? ". `bora status` gives the remedy" : "", NULL);
}

static void add_topology(GPtrArray *lines, const Finding *finding)
{
    g_autoptr(Diagnosis) diagnosis = probe_glance(finding);
    Line *line = add_line(lines, finding->summary->name);
    line->texts[COLUMN_STATUS] = finding_status(finding);
    line->texts[COLUMN_BOTTLENECK] = g_strdup(diagnosis_bolt(diagnosis));
    line->note = new_note(finding, diagnosis);
    line->components = g_ptr_array_new_with_free_func(line_free);

    g_autoptr(json_object) counted = tally_sum(finding->state, finding->earlier);
    json_object *components =
        conf_length(counted) > 0 ? counted : json_object_object_get(finding->state, "components");
    bool is_whole = conf_length(components) > 0;
    for (size_t i = 0; i < conf_length(components); i++)
        is_whole &= add_component(line, json_object_array_get_idx(components, i));
    if (is_whole)
        take_totals(line, components);
}

Board *board_new(const Findings *findings, const char *master, int64_t now_secs)
{
    Board *board = g_new(Board, 1);
    *board = (Board){g_strdup(master), now_secs, g_ptr_array_new_with_free_func(line_free)};
    for (unsigned i = 0; i < findings->each->len; i++)
        add_topology(board->topologies, findings->each->pdata[i]);
    return board;
}

void board_free(Board *board)
{
    g_ptr_array_unref(board->topologies);
    g_free(board->master);
    g_free(board);
}

const Line *board_find(const Board *board, const char *topology)
{
    for (unsigned i = 0; i < board->topologies->len; i++) {
        const Line *line = board->topologies->pdata[i];
        if (g_str_equal(line->texts[COLUMN_NAME], topology))
            return line;
    }
    return NULL;
}
