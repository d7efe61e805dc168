#include "nimbus/prospectus.h"

#include "nimbus/explanation.h"
#include "policy/series.h"

#include <math.h>

static const char *const obstacle_names[] = {"unproven", "cooling", "undoing", "switch",
                                             "consent",  "pause",   "room",    "slot"};

/* A topology is shown the moves of the first ruling that has any for it. Each waives more than the last. */
static const Obstacles waivers[] = {
    0,
    OBSTACLE_UNPROVEN | OBSTACLE_COOLING | OBSTACLE_UNDOING | OBSTACLE_SWITCH,
    OBSTACLE_CONSENT,
    OBSTACLE_ROOM | OBSTACLE_SLOT | OBSTACLE_PAUSE,
};

static void set_figure(json_object *object, const char *key, double figure)
{
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    json_object_object_add(
        object, key, json_object_new_double_s(figure, g_ascii_formatd(text, sizeof text, "%.3f", figure)));
}

/* Takes the text, which may be NULL. */
static void give_text(json_object *object, const char *key, char *text)
{
    if (text != NULL)
        conf_set_string(object, key, text);
    g_free(text);
}

static void set_executor(json_object *object, const Portrait *portrait, uint32_t executor)
{
    TaskRange tasks = portrait->picture->executors[executor].tasks;
    conf_set_string(object, "component", portrait_part(portrait, executor)->id);
    conf_set_int(object, "first_task", tasks.first);
    conf_set_int(object, "last_task", tasks.first + tasks.count - 1);
}

static const Site *site_of(const Portrait *portrait, uint32_t worker)
{
    return portrait->posting->layout->sites->pdata[worker];
}

static json_object *describe_path(const Portrait *portrait, const PathFinding *finding)
{
    json_object *steps = json_object_new_array();
    for (unsigned i = 0; i < finding->steps->len; i++) {
        const PathStep *step = &g_array_index(finding->steps, PathStep, i);
        const PictureExecutor *executor = &portrait->picture->executors[step->executor];
        json_object *object = json_object_new_object();
        set_executor(object, portrait, step->executor);
        conf_set_string(object, "host", site_of(portrait, executor->site)->host);
        conf_set_int(object, "port", site_of(portrait, executor->site)->port);
        set_figure(object, "transfer_ms", 1000 * step->transfer_secs);
        set_figure(object, "queue_ms", 1000 * executor->queue_secs);
        set_figure(object, "service_ms", 1000 * executor->service_secs);
        json_object_array_add(steps, object);
    }
    json_object *path = json_object_new_object();
    set_figure(path, "ms", 1000 * finding->secs);
    json_object_object_add(path, "steps", steps);
    return path;
}

static json_object *describe_place(const Tableau *tableau, const Portrait *portrait, uint32_t machine,
                                   uint32_t worker)
{
    json_object *place = json_object_new_object();
    conf_set_string(place, "node", tableau_node(tableau, machine)->id);
    conf_set_string(place, "host", tableau_node(tableau, machine)->host);
    if (worker != SCENE_NONE)
        conf_set_int(place, "port", site_of(portrait, worker)->port);
    return place;
}

static json_object *describe_obstacles(const Tableau *tableau, const Move *move)
{
    json_object *obstacles = json_object_new_array();
    for (unsigned i = 0; i < G_N_ELEMENTS(obstacle_names); i++) {
        if (!(move->obstacles & 1U << i))
            continue;
        json_object *obstacle = json_object_new_object();
        conf_set_string(obstacle, "kind", obstacle_names[i]);
        give_text(obstacle, "reason", explain_obstacle(tableau, move, 1U << i));
        json_object_array_add(obstacles, obstacle);
    }
    return obstacles;
}

static json_object *describe_move(const Tableau *tableau, const Ruling *ruling, const Move *move)
{
    const Portrait *portrait = tableau->sitters->pdata[move->topology];
    json_object *object = json_object_new_object();
    give_text(object, "action", explain_move(tableau, move));
    conf_set_string(object, "cause", move->cause == CAUSE_PATH ? "path" : "shift");
    give_text(object, "reason", explain_cause(tableau, ruling, move));
    if (move->executor != SCENE_NONE)
        set_executor(object, portrait, move->executor);
    json_object_object_add(object, "from", describe_place(tableau, portrait, move->from, move->worker));
    json_object_object_add(object, "to", describe_place(tableau, portrait, move->to, move->to_worker));
    conf_set_bool(object, "live", tableau->scene.topologies[move->topology].is_live);
    set_figure(object, "pause_ms", 1000 * move->pause_secs);
    json_object_object_add(object, "obstacles", describe_obstacles(tableau, move));
    return object;
}

/* A later ruling may have a move that nothing hinders, but that needs one that something does. */
static bool has_obstacles(const Ruling *ruling, uint32_t topology)
{
    for (unsigned i = 0; i < ruling->moves->len; i++) {
        const Move *move = &g_array_index(ruling->moves, Move, i);
        if (move->topology == topology && move->obstacles != 0)
            return true;
    }
    return false;
}

static json_object *describe_moves(const Tableau *tableau, Ruling *const *rulings, uint32_t topology)
{
    json_object *moves = json_object_new_array();
    for (size_t n = 0; n < G_N_ELEMENTS(waivers) && conf_length(moves) == 0; n++) {
        bool is_shown = n == 0 || has_obstacles(rulings[n], topology);
        for (unsigned i = 0; is_shown && i < rulings[n]->moves->len; i++) {
            const Move *move = &g_array_index(rulings[n]->moves, Move, i);
            if (move->topology == topology && (n == 0 || move->obstacles != 0))
                json_object_array_add(moves, describe_move(tableau, rulings[n], move));
        }
    }
    return moves;
}

static json_object *describe_topology(const Tableau *tableau, Ruling *const *rulings,
                                      const Portrait *portrait)
{
    json_object *object = json_object_new_object();
    conf_set_string(object, "id", portrait->posting->record->id);
    conf_set_string(object, "name", portrait->posting->record->name);
    give_text(object, "hold", g_strdup(portrait->hold));
    give_text(object, "shortfall", g_strdup(portrait->posting->record->shortfall));
    const PathFinding *finding = portrait->picture != NULL ? &rulings[0]->paths[portrait->index] : NULL;
    if (finding != NULL && finding->steps->len > 0)
        json_object_object_add(object, "path", describe_path(portrait, finding));
    if (finding != NULL && finding->core_for != SCENE_NONE) {
        json_object *core = json_object_new_object();
        give_text(core, "executor", explain_executor(portrait, finding->core_for));
        set_figure(core, "ms", 1000 * finding->wished_secs);
        json_object_object_add(object, "core", core);
    }
    json_object_object_add(object, "moves",
                           finding != NULL ? describe_moves(tableau, rulings, portrait->index)
                                           : json_object_new_array());
    return object;
}

static json_object *describe_rebalance(const Posting *posting, const Inquiry *inquiry)
{
    json_object *workers = json_object_new_array();
    for (unsigned i = 0; i < inquiry->fresh->sites->len; i++) {
        const Site *site = inquiry->fresh->sites->pdata[i];
        json_object *worker = json_object_new_object();
        conf_set_string(worker, "host", site->host);
        conf_set_int(worker, "port", site->port);
        json_object_object_add(worker, "components", posting_tasks_at(posting, site, false));
        json_object_array_add(workers, worker);
    }
    json_object *rebalance = json_object_new_object();
    conf_set_bool(rebalance, "differs", !layout_has_same_places(posting->layout, inquiry->fresh));
    give_text(rebalance, "reason", g_strdup(inquiry->reasons));
    json_object_object_add(rebalance, "workers", workers);
    return rebalance;
}

static bool is_relieved(const Ruling *ruling, uint32_t machine)
{
    for (unsigned i = 0; i < ruling->moves->len; i++) {
        if (g_array_index(ruling->moves, Move, i).from == machine)
            return true;
    }
    return false;
}

/* `patient` is the ruling that waives only what will pass, or is the operator's choice. */
static json_object *describe_machine(const Tableau *tableau, const Ruling *patient, uint32_t index)
{
    const SceneMachine *machine = &tableau->scene.machines[index];
    json_object *object = describe_place(tableau, NULL, index, SCENE_NONE);
    double load = series_mean(machine->loads, tableau->scene.n_secs);
    if (machine->cores > 0)
        set_figure(object, "cores", machine->cores);
    set_figure(object, "load", load);
    conf_set_int(object, "free_slots", machine->free_slots);
    give_text(object, "doubt", g_strdup(tableau->doubts[index]));
    if (machine->is_open && load > SCENE_CROWDED * machine->cores && !is_relieved(patient, index))
        set_figure(object, "lacks", load / SCENE_CROWDED - machine->cores);
    return object;
}

json_object *prospectus_write(const Tableau *tableau, const Inquiry *inquiry)
{
    g_autoptr(GPtrArray) rulings = g_ptr_array_new_with_free_func((GDestroyNotify)ruling_free);
    Obstacles waived = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(waivers); i++) {
        waived |= waivers[i];
        g_ptr_array_add(rulings, arbiter_decide(&tableau->scene, waived));
    }
    json_object *machines = json_object_new_array(), *topologies = json_object_new_array();
    for (uint32_t i = 0; i < tableau->scene.n_machines; i++)
        json_object_array_add(machines, describe_machine(tableau, rulings->pdata[1], i));
    for (unsigned i = 0; i < tableau->given.postings->len; i++) {
        const Portrait *portrait = &tableau->portraits[i];
        if (inquiry->id != NULL && !g_str_equal(inquiry->id, portrait->posting->record->id))
            continue;
        json_object *topology = describe_topology(tableau, (Ruling **)rulings->pdata, portrait);
        if (inquiry->fresh != NULL)
            json_object_object_add(topology, "rebalance", describe_rebalance(portrait->posting, inquiry));
        json_object_array_add(topologies, topology);
    }
    json_object *prospectus = json_object_new_object();
    conf_set_int(prospectus, "window_secs", tableau->scene.n_secs);
    json_object_object_add(prospectus, "machines", machines);
    json_object_object_add(prospectus, "topologies", topologies);
    return prospectus;
}
