#include "sim/recovery.h"

#include "base/conf.h"

#include <check.h>

static const char *pick(World *world, const char *const *choices)
{
    return choices[random_below(&world->random, g_strv_length((GStrv)choices))];
}

#define SETTING(key, value) "\"bora.recovery." key "\": " value
#define MODE(mode) SETTING("mode", "\"" mode "\"")
#define STATE(state) SETTING("state", "\"" state "\"")
#define TWIN MODE("active") ", " SETTING("deterministic", "true")

static const char *spout_settings(World *world, bool has_only_standbys)
{
    if (has_only_standbys || world_chance(world, 2))
        return world_chance(world, 4) ? MODE("passive") : MODE("passive") ", " STATE("snapshot");
    return pick(world, LIST(MODE("upstream"), SETTING("durable", "true"), SETTING("durable", "true")));
}

static const char *bolt_settings(World *world, bool has_only_standbys, bool may_have_twin)
{
    if (may_have_twin && world_chance(world, 4))
        return pick(world,
                    LIST(TWIN ", " STATE("snapshot"), TWIN ", " STATE("snapshot"), TWIN ", " STATE("none")));
    if (has_only_standbys || world_chance(world, 2))
        return pick(world, LIST(MODE("passive") ", " STATE("snapshot"), MODE("passive") ", " STATE("none")));
    return pick(world, LIST(MODE("upstream") ", " STATE("none"), MODE("passive") ", " STATE("snapshot"),
                            MODE("upstream") ", " SETTING("history.secs", "1"), MODE("amnesia"),
                            SETTING("precision", "\"gaps\"") ", " STATE("snapshot") ", " MODE("passive")));
}

static Component *add(World *world, unsigned place, bool is_spout, const char *settings)
{
    g_autofree char *id = g_strdup_printf("c%u", place);
    g_autofree char *conf = g_strdup_printf(
        "{%s, \"bora.recovery.interval.millis\": %u%s}", settings, 100U << random_below(&world->random, 3),
        world_chance(world, 3) ? ", \"topology.tick.tuple.freq.secs\": 1" : "");
    return rig_add(&world->rig, id, is_spout, 1 + (int)random_below(&world->random, is_spout ? 2 : 3), conf);
}

static void subscribe(World *world, Component *bolt, unsigned source, const char *stream)
{
    static const Grouping groupings[] = {GROUPING_SHUFFLE, GROUPING_FIELDS, GROUPING_LOCAL_OR_SHUFFLE,
                                         GROUPING_SHUFFLE, GROUPING_FIELDS, GROUPING_GLOBAL};
    Grouping grouping = world_chance(world, 12) && g_str_equal(stream, "default") && source == 0
                            ? GROUPING_ALL
                            : groupings[random_below(&world->random, G_N_ELEMENTS(groupings))];
    g_autofree char *id = g_strdup_printf("c%u", source);
    topology_add_input(bolt, id, stream, grouping, grouping == GROUPING_FIELDS ? LIST("key") : LIST(NULL));
}

/* A cycle is a bolt that feeds itself, or the one before it. */
static void add_components(World *world, bool has_only_standbys)
{
    unsigned n_spouts = 1 + world_chance(world, 3), count = n_spouts + 2 + random_below(&world->random, 3);
    unsigned loop_end =
        world_chance(world, 4) ? n_spouts + 1 + random_below(&world->random, count - n_spouts - 1) : 0;
    unsigned loop_start = loop_end - (loop_end != 0 && world_chance(world, 2));
    for (unsigned place = 0; place < n_spouts; place++)
        add(world, place, true, spout_settings(world, has_only_standbys));
    for (unsigned place = n_spouts; place < count; place++) {
        bool may_have_twin = world->n_workers > 1 && place != loop_start && place != loop_end;
        Component *bolt = add(world, place, false, bolt_settings(world, has_only_standbys, may_have_twin));
        subscribe(world, bolt, place - 1, "default");
        if (place > 1 && (place == n_spouts || world_chance(world, 3)))
            subscribe(world, bolt, random_below(&world->random, place - 1), "default");
        if (place == loop_start)
            subscribe(world, bolt, loop_end, "again");
        if (place == loop_end)
            topology_add_stream(bolt, "again", LIST("key", "value"), false);
    }
}

void graph_invent(World *world, bool has_only_standbys)
{
    g_autofree char *conf = g_strdup_printf(
        "{\"topology.workers\": %u, \"topology.acker.executors\": 1, \"topology.eventlogger.executors\": 0, "
        "\"topology.executor.receive.buffer.size\": %u, \"bora.elastic.max.lanes\": 1, "
        "\"topology.spout.wait.progressive.level3.sleep.millis\": 20, \"topology.max.spout.pending\": %u}",
        world->n_workers, world_chance(world, 2) ? 16 : 1024, world_chance(world, 2) ? 20 : 0);
    rig_init(&world->rig, conf);
    add_components(world, has_only_standbys);
    rig_start(&world->rig, world->seed);

    const Topology *topology = world->rig.topology;
    ck_assert(topology->n_tasks < MOST_TASKS && topology->components->len <= MOST_COMPONENTS);
    uint32_t n_dealt = 0;
    for (uint32_t id = 1; id <= topology->n_tasks; id++) {
        const Component *component = topology_component_of_task(topology, id);
        world->lodgings[id] = RANK_NONE;
        if (!component->is_system)
            world->homes[id] = n_dealt++ % world->n_workers;
        if (component->is_spout)
            world->sources[world->n_sources++] = id;
    }
    world->n_workers = MIN(world->n_workers, n_dealt);
}

void graph_print(const World *world)
{
    const GPtrArray *components = world->rig.topology->components;
    for (unsigned i = 0; i < components->len; i++) {
        const Component *component = components->pdata[i];
        if (component->is_system)
            continue;
        g_printerr("%s: %u tasks from %u, %s, %s;", component->id, component->n_tasks, component->first_task,
                   precision_name(component->protection.precision), component->json_conf);
        for (unsigned j = 0; j < component->inputs->len; j++) {
            const Subscription *input = component->inputs->pdata[j];
            g_printerr(" from %s by grouping %d", input->source_id, input->grouping);
        }
        g_printerr("\n");
    }
}

bool graph_has(const World *world, bool (*test)(const Component *component))
{
    const GPtrArray *components = world->rig.topology->components;
    for (unsigned i = 0; i < components->len; i++) {
        if (test(components->pdata[i]))
            return true;
    }
    return false;
}

bool component_has_escrow(const Component *component)
{
    return component->is_spout && component->protection.memory == MEMORY_UNKNOWN &&
           !component->protection.is_durable;
}

bool component_is_durable(const Component *component)
{
    return component->protection.is_durable;
}
