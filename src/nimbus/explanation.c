#include "nimbus/explanation.h"

#include "policy/series.h"

#include <math.h>

static const Portrait *portrait_of(const Tableau *tableau, const Move *move)
{
    return tableau->sitters->pdata[move->topology];
}

static const char *host_of(const Tableau *tableau, uint32_t machine)
{
    return tableau_node(tableau, machine)->host;
}

char *explain_executor(const Portrait *portrait, uint32_t executor)
{
    TaskRange tasks = portrait->picture->executors[executor].tasks;
    return g_strdup_printf("%s:%u-%u", portrait_part(portrait, executor)->id, tasks.first,
                           tasks.first + tasks.count - 1);
}

char *explain_move(const Tableau *tableau, const Move *move)
{
    const Portrait *portrait = portrait_of(tableau, move);
    const Site *site = portrait->posting->layout->sites->pdata[move->worker];
    if (move->executor == SCENE_NONE)
        return g_strdup_printf("the worker on %s:%d to %s, which restarts it", site->host, site->port,
                               host_of(tableau, move->to));
    g_autofree char *name = explain_executor(portrait, move->executor);
    return g_strdup_printf("%s from %s to %s, %s", name, site->host, host_of(tableau, move->to),
                           portrait->posting->shape->recovers ? "live" : "which restarts both workers");
}

/* ---- Causes ---- */

/* Before the ruling's moves, or with them if that is not NULL. */
static double percent_busy(const Scene *scene, const Ruling *ruling, uint32_t machine)
{
    double load = series_mean(scene->machines[machine].loads, scene->n_secs);
    for (unsigned i = 0; ruling != NULL && i < ruling->moves->len; i++) {
        const Move *move = &g_array_index(ruling->moves, Move, i);
        load += move->to == machine ? move->load : move->from == machine ? -move->load : 0;
    }
    return 100 * fmax(load, 0) / scene->machines[machine].cores;
}

char *explain_cause(const Tableau *tableau, const Ruling *ruling, const Move *move)
{
    const Scene *scene = &tableau->scene;
    const PathFinding *path = &ruling->paths[move->topology];
    if (move->cause == CAUSE_PATH)
        return g_strdup_printf("the critical path would fall from %.1f to %.1f ms", 1000 * path->secs,
                               1000 * path->wished_secs);
    return g_strdup_printf(
        "%s has been %.0f%% busy for %u s and %s %.0f%%, and they would be at %.0f%% and %.0f%%",
        host_of(tableau, move->from), percent_busy(scene, NULL, move->from), scene->n_secs,
        host_of(tableau, move->to), percent_busy(scene, NULL, move->to),
        percent_busy(scene, ruling, move->from), percent_busy(scene, ruling, move->to));
}

/* ---- Obstacles ---- */

static bool is_carried(const SceneTopology *topology, const Move *move, uint32_t executor)
{
    return move->executor != SCENE_NONE ? executor == move->executor
                                        : topology->executors[executor].worker == move->worker;
}

static char *explain_consent(const Tableau *tableau, const Move *move)
{
    const Portrait *portrait = portrait_of(tableau, move);
    const SceneTopology *topology = &tableau->scene.topologies[move->topology];
    g_autofree bool *is_disturbed = g_new0(bool, topology->n_components);
    for (uint32_t i = 0; i < topology->n_executors; i++) {
        uint32_t worker = topology->executors[i].worker;
        is_disturbed[topology->executors[i].component] |=
            topology->is_live ? i == move->executor : worker == move->worker || worker == move->to_worker;
    }
    GString *text = g_string_new(NULL);
    g_autoptr(json_object) names = json_object_new_array();
    for (uint32_t i = 0; i < topology->n_components; i++) {
        const PictureComponent *component = &portrait->picture->components[i];
        const char *id = g_array_index(portrait->posting->shape->parts, Part, i).id;
        bool objects = is_disturbed[i] && component->mobility == MOBILITY_REFUSED;
        if (objects && text->len == 0)
            g_string_printf(text, "'%s' may not be moved, as %s", id, component->why);
        if (objects || component->mobility == MOBILITY_ALLOWED)
            json_object_array_add(names, json_object_new_string(id));
    }
    g_autofree char *setting = g_strconcat(MOBILITY_KEY "=", conf_text(names), NULL);
    g_autofree char *quoted = g_shell_quote(setting);
    g_string_append_printf(text, ". To allow it, submit the topology with -c %s", quoted);
    return g_string_free(text, false);
}

static char *explain_room(const Tableau *tableau, const Move *move)
{
    const SceneTopology *topology = &tableau->scene.topologies[move->topology];
    for (uint32_t resource = 0; resource < tableau->scene.n_resources; resource++) {
        double need = 0, room = fmax(tableau->scene.machines[move->to].room[resource], 0);
        for (uint32_t i = 0; i < topology->n_executors; i++) {
            if (is_carried(topology, move, i))
                need += topology->components[topology->executors[i].component].reserves[resource];
        }
        if (need > room)
            return g_strdup_printf(
                "it reserves %g of %s, and %s lacks %g of that: reserve less, or raise the capacity", need,
                (const char *)tableau->resources->pdata[resource], host_of(tableau, move->to), need - room);
    }
    return g_strdup_printf("the other moves leave %s no room for what it reserves",
                           host_of(tableau, move->to));
}

static double secs_until(const Scene *scene, Nanos time)
{
    return ceil((double)(time - scene->now) / SECOND);
}

static char *explain_cooling(const Scene *scene, const Move *move)
{
    Nanos machines = MAX(scene->machines[move->from].rests_until, scene->machines[move->to].rests_until);
    Nanos own = scene->topologies[move->topology].rests_until;
    return g_strdup_printf("%s cooling down for another %.0f s",
                           own >= machines ? "the topology is" : "one of the machines is",
                           secs_until(scene, MAX(own, machines)));
}

static char *explain_undoing(const Tableau *tableau, const Move *move)
{
    const SceneTopology *topology = &tableau->scene.topologies[move->topology];
    Nanos until = 0;
    for (uint32_t i = 0; i < topology->n_executors; i++) {
        if (is_carried(topology, move, i) && topology->executors[i].shuns == move->to)
            until = MAX(until, topology->executors[i].shuns_until);
    }
    return g_strdup_printf("it has lately left %s, and keeps away for another %.0f s",
                           host_of(tableau, move->to), secs_until(&tableau->scene, until));
}

char *explain_obstacle(const Tableau *tableau, const Move *move, Obstacles obstacle)
{
    switch (obstacle) {
    case OBSTACLE_UNPROVEN:
        return g_strdup_printf("the gain has yet to last for %u s", tableau->scene.n_secs);
    case OBSTACLE_COOLING:
        return explain_cooling(&tableau->scene, move);
    case OBSTACLE_UNDOING:
        return explain_undoing(tableau, move);
    case OBSTACLE_SWITCH:
        return g_strdup_printf(MOBILITY_SWITCH_KEY " is false in the %s's settings",
                               conf_bool(tableau->given.settings, MOBILITY_SWITCH_KEY, true) ? "topology"
                                                                                             : "master");
    case OBSTACLE_CONSENT:
        return explain_consent(tableau, move);
    case OBSTACLE_PAUSE:
        return g_strdup_printf(
            "it would not repay its pause within %d s. With recovery modes, moves are live",
            SHORTENING_HORIZON_SECS);
    case OBSTACLE_ROOM:
        return explain_room(tableau, move);
    default:
        return g_strdup_printf("%s has no free slot: add one to its supervisor.slots.ports",
                               host_of(tableau, move->to));
    }
}
