#include "policy/zookeeper_need.h"

#define SERVERS "storm.zookeeper.servers"
#define PORT "storm.zookeeper.port"
#define DEFAULT_SERVER "localhost"
#define DEFAULT_PORT 2181

/* Trident adds one to each group of streams that has batches, and none to a group that only answers DRPC. */
#define COORDINATOR_PREFIX "$mastercoord-"

static bool has(json_object *conf, const char *key)
{
    return json_object_object_get(conf, key) != NULL;
}

void zookeeper_heed_given(json_object *conf, json_object *given)
{
    if ((has(given, SERVERS) || has(given, PORT)) && !has(given, ZOOKEEPER_EMBEDDED))
        conf_set_bool(conf, ZOOKEEPER_EMBEDDED, false);
}

bool zookeeper_is_named(json_object *conf)
{
    g_auto(GStrv) servers = conf_strings(conf, SERVERS);
    bool has_own_server =
        servers[0] != NULL && (servers[1] != NULL || !g_str_equal(servers[0], DEFAULT_SERVER));
    return has_own_server || conf_int(conf, PORT, DEFAULT_PORT) != DEFAULT_PORT ||
           has(conf, "transactional.zookeeper.servers") || has(conf, "transactional.zookeeper.port");
}

static bool has_transactions(const Topology *graph)
{
    for (unsigned i = 0; graph != NULL && i < graph->components->len; i++) {
        const Component *component = graph->components->pdata[i];
        if (component->is_spout && g_str_has_prefix(component->id, COORDINATOR_PREFIX))
            return true;
    }
    return false;
}

bool zookeeper_is_needed(json_object *conf, const Topology *graph)
{
    return !zookeeper_is_named(conf) && conf_bool(conf, ZOOKEEPER_EMBEDDED, has_transactions(graph));
}
