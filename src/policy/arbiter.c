#include "policy/arbiter.h"

#include "policy/correlation.h"

Ruling *arbiter_decide(const Scene *scene, Obstacles waived)
{
    Stage stage;
    stage_init(&stage, scene, waived);
    Ruling *ruling = g_new(Ruling, 1);
    *ruling =
        (Ruling){g_array_ref(stage.moves), g_new(PathFinding, scene->n_topologies), scene->n_topologies};
    correlation_distribute(&stage);
    for (uint32_t i = 0; i < scene->n_topologies; i++)
        ruling->paths[i] = shortening_decide(&stage, i);
    stage_clear(&stage);
    return ruling;
}

void ruling_free(Ruling *ruling)
{
    for (uint32_t i = 0; i < ruling->n_paths; i++)
        g_array_unref(ruling->paths[i].steps);
    g_free(ruling->paths);
    g_array_unref(ruling->moves);
    g_free(ruling);
}

static void shun(const Scene *scene, SceneExecutor *executor, uint32_t machine)
{
    executor->shuns = machine;
    executor->shuns_until = scene->now + ARBITER_SHUNNED_COOLDOWNS * scene->cooldown;
}

static void remember_move(Scene *scene, const Move *move)
{
    SceneTopology *topology = &scene->topologies[move->topology];
    topology->rests_until = scene->now + scene->cooldown;
    scene->machines[move->from].rests_until = scene->machines[move->to].rests_until = topology->rests_until;
    topology->wish_since = 0;
    if (move->executor != SCENE_NONE)
        shun(scene, &topology->executors[move->executor], move->from);
    for (uint32_t i = 0; move->executor == SCENE_NONE && i < topology->n_executors; i++) {
        if (topology->executors[i].worker == move->worker)
            shun(scene, &topology->executors[i], move->from);
    }
}

void arbiter_remember(Scene *scene, const Ruling *ruling)
{
    for (uint32_t i = 0; i < scene->n_topologies; i++) {
        SceneTopology *topology = &scene->topologies[i];
        uint32_t wish = ruling->paths[i].wish;
        if (wish == SCENE_NONE)
            topology->wish_since = 0;
        else if (topology->wish_since == 0 || topology->wish != wish)
            topology->wish_since = scene->now;
        topology->wish = wish;
    }
    for (unsigned i = 0; i < ruling->moves->len; i++)
        remember_move(scene, &g_array_index(ruling->moves, Move, i));
}
