#include "nimbus/demand.h"

#include <math.h>

/* Far beyond any machine, and small enough that every sum stays finite. */
#define MAX_AMOUNT 1e18

/* A resource with a setting of its own. The setting's key also names it in a map of resources. */
typedef struct {
    const char *key;
    const char *name;
} Alias;

static const Alias requests[] = {
    {"topology.component.resources.onheap.memory.mb", DEMAND_ON_HEAP},
    {"topology.component.resources.offheap.memory.mb", DEMAND_OFF_HEAP},
    {"topology.component.cpu.pcore.percent", DEMAND_CPU},
    {0},
};

static const Alias offers[] = {
    {"supervisor.memory.capacity.mb", DEMAND_MEMORY},
    {"supervisor.cpu.capacity", DEMAND_CPU},
    {0},
};

static void put(json_object *amounts, const char *name, double amount)
{
    json_object_object_add(amounts, name, json_object_new_double(fmin(fmax(amount, 0), MAX_AMOUNT)));
}

static const char *resource_name(const Alias *aliases, const char *key)
{
    while (aliases->key != NULL && !g_str_equal(aliases->key, key))
        aliases++;
    return aliases->key != NULL ? aliases->name : key;
}

/* The map has the last word. */
static void overlay(json_object *amounts, json_object *conf, const Alias *aliases, const char *map_key)
{
    for (const Alias *alias = aliases; alias->key != NULL; alias++) {
        bool is_set = json_object_object_get(conf, alias->key) != NULL;
        put(amounts, alias->name,
            is_set ? demand_amount(conf, alias->key) : demand_amount(amounts, alias->name));
    }
    json_object *map = json_object_object_get(conf, map_key);
    if (!json_object_is_type(map, json_type_object))
        return;
    json_object_object_foreach(map, key, amount)
        put(amounts, resource_name(aliases, key), json_object_get_double(amount));
}

json_object *demand_of_executor(const Component *component, json_object *conf)
{
    json_object *amounts = json_object_new_object();
    g_autoptr(json_object) own = component_own_conf(component, NULL);
    overlay(amounts, conf, requests, "topology.component.resources.map");
    overlay(amounts, own, requests, "topology.component.resources.map");
    return amounts;
}

json_object *demand_of_topology(const Topology *topology, json_object *conf)
{
    json_object *sum = json_object_new_object();
    for (unsigned i = 0; i < topology->components->len; i++) {
        const Component *component = topology->components->pdata[i];
        g_autoptr(json_object) each = demand_of_executor(component, conf);
        demand_add(sum, each, component->n_executors);
    }
    return sum;
}

json_object *demand_capacity(json_object *settings)
{
    json_object *amounts = json_object_new_object();
    overlay(amounts, settings, offers, "supervisor.resources.map");
    return amounts;
}

void demand_add(json_object *sum, json_object *amounts, double times)
{
    if (amounts == NULL)
        return;
    json_object_object_foreach(amounts, name, amount)
        put(sum, name, demand_amount(sum, name) + times * json_object_get_double(amount));
}

double demand_amount(json_object *amounts, const char *name)
{
    return json_object_get_double(json_object_object_get(amounts, name));
}

bool demand_is_generic(const char *name)
{
    return !g_strv_contains(
        (const char *const[]){DEMAND_ON_HEAP, DEMAND_OFF_HEAP, DEMAND_MEMORY, DEMAND_CPU, NULL}, name);
}
