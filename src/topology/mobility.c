#include "topology/mobility.h"

#include "base/conf.h"
#include "base/error.h"
#include "topology/wishes.h"

static bool allows_all(json_object *conf)
{
    return g_str_equal(conf_string(conf, MOBILITY_KEY, ""), "all");
}

static bool is_allowed(const Component *component, json_object *conf)
{
    g_auto(GStrv) names = conf_strings(conf, MOBILITY_KEY);
    return allows_all(conf) || g_strv_contains((const char *const *)names, component->id);
}

static const char *find_tie(const Protection *protection)
{
    if (protection->is_durable)
        return "its durable log is on one machine";
    if (protection->mode == MODE_ACTIVE)
        return "its twin does the same work elsewhere";
    return protection->is_remote ? "its remote lanes place it" : NULL;
}

static const char *find_live_loss(const Component *component)
{
    const Protection *protection = &component->protection;
    if (protection->memory == MEMORY_HISTORY && protection->mode != MODE_AMNESIA)
        return "it would replay its history, and repeat its output";
    if (protection->memory != MEMORY_NONE && !protection_takes_snapshots(protection))
        return component->is_spout ? "it would start again from its last ack" : "it would lose its memory";
    return component->cycle != 0 ? "its cycle would roll back with it" : NULL;
}

static const char *find_restart_loss(const Component *component, json_object *conf)
{
    Wishes wishes;
    bool is_stateless = wishes_read(component, conf, &wishes, NULL) && wishes.memory == MEMORY_NONE;
    return is_stateless ? NULL : "it would lose its memory";
}

Mobility mobility_of(const Topology *topology, const Component *component, json_object *conf,
                     const char **why)
{
    *why = topology->is_timed && !topology->recovers
               ? "its topology's logical time would not outlast the restart"
               : find_tie(&component->protection);
    if (*why != NULL)
        return MOBILITY_FIXED;
    *why = topology->recovers ? find_live_loss(component) : find_restart_loss(component, conf);
    if (*why == NULL && topology->is_timed)
        *why = "every task would roll back with it";
    if (*why != NULL)
        return is_allowed(component, conf) ? MOBILITY_ALLOWED : MOBILITY_REFUSED;
    *why = "it loses nothing";
    return MOBILITY_FREE;
}

bool mobility_check_names(const Topology *topology, json_object *conf, GError **error)
{
    g_auto(GStrv) names = conf_strings(conf, MOBILITY_KEY);
    for (GStrv id = names; *id != NULL && !allows_all(conf); id++) {
        const Component *component = topology_component(topology, *id);
        if (component == NULL || component->is_system)
            return error_set(error, ERROR_INVALID,
                             MOBILITY_KEY " names '%s', which is none of the topology's components: give a "
                                          "list of those, or the word all",
                             *id);
    }
    return true;
}
