#include "worker/petition.h"

#include "base/cores.h"
#include "topology/topology.h"

#include <math.h>

#define GRANT_CELLS 6
#define LIKE 0.05
#define GREATEST_FIGURE 1e12
#define LEAST_WEIGHT 1e-3

static void set_figure(json_object *object, const char *key, double figure)
{
    json_object_object_add(object, key, json_object_new_double(figure));
}

static double read_figure(json_object *object, const char *key)
{
    double figure = json_object_get_double(json_object_object_get(object, key));
    return figure > 0 && figure < GREATEST_FIGURE ? figure : 0;
}

static uint32_t as_count(json_object *value)
{
    return (uint32_t)CLAMP(json_object_get_int64(value), 0, TOPOLOGY_MAX_TASKS);
}

static uint32_t read_count(json_object *object, const char *key)
{
    return as_count(json_object_object_get(object, key));
}

json_object *petition_to_json(const Petition *petition)
{
    json_object *body = json_object_new_object();
    json_object *list = json_object_new_array();
    set_figure(body, "target_secs", petition->target_secs);
    set_figure(body, "source_rate", petition->source_rate);
    set_figure(body, "other_tuples", petition->other_tuples);
    set_figure(body, "other_cores", petition->other_cores);
    json_object_object_add(body, "claims", list);
    for (size_t i = 0; i < petition->n_claims; i++) {
        const Claim *claim = &petition->claims[i];
        json_object *entry = json_object_new_object();
        json_object_array_add(list, entry);
        conf_set_int(entry, "first_task", claim->first_task);
        conf_set_int(entry, "last_task", claim->last_task);
        set_figure(entry, "load", claim->load);
        set_figure(entry, "backlog", claim->backlog);
        set_figure(entry, "service_secs", claim->service_secs);
        set_figure(entry, "cpu_share", claim->cpu_share);
        conf_set_int(entry, "lanes", claim->lanes);
        conf_set_int(entry, "most_lanes", claim->most_lanes);
        conf_set_int(entry, "recent", claim->recent);
        conf_set_bool(entry, "behind", claim->is_behind);
    }
    return body;
}

void petition_read(Petition *petition, json_object *body)
{
    json_object *list = json_object_object_get(body, "claims");
    petition->target_secs = read_figure(body, "target_secs");
    petition->source_rate = read_figure(body, "source_rate");
    petition->other_tuples = read_figure(body, "other_tuples");
    petition->other_cores = read_figure(body, "other_cores");
    petition->n_claims = conf_length(list);
    petition->claims = g_renew(Claim, petition->claims, petition->n_claims);
    for (size_t i = 0; i < petition->n_claims; i++) {
        json_object *entry = json_object_array_get_idx(list, i);
        petition->claims[i] = (Claim){
            .first_task = read_count(entry, "first_task"),
            .last_task = read_count(entry, "last_task"),
            .load = read_figure(entry, "load"),
            .backlog = read_figure(entry, "backlog"),
            .service_secs = read_figure(entry, "service_secs"),
            .cpu_share = read_figure(entry, "cpu_share"),
            .lanes = read_count(entry, "lanes"),
            .most_lanes = read_count(entry, "most_lanes"),
            .recent = read_count(entry, "recent"),
            .is_behind = conf_bool(entry, "behind", false),
        };
    }
}

/* Rows, since a round may write a thousand, and json-c makes a hash table for each object. */
json_object *petition_grants_to_json(const Petition *petition)
{
    json_object *body = json_object_new_object();
    json_object *list = json_object_new_array();
    json_object_object_add(body, "grants", list);
    for (size_t i = 0; i < petition->n_claims; i++) {
        const Claim *claim = &petition->claims[i];
        const uint32_t cells[GRANT_CELLS] = {claim->first_task,   claim->last_task,  claim->grant.lanes,
                                             claim->grant.needed, claim->grant.need, claim->grant.limit};
        json_object *row = json_object_new_array_ext(GRANT_CELLS);
        for (size_t j = 0; j < GRANT_CELLS; j++)
            json_object_array_add(row, json_object_new_int64(cells[j]));
        json_object_array_add(list, row);
    }
    return body;
}

bool petition_read_grant(Claim *claim, json_object *body, size_t likely_place)
{
    json_object *list = json_object_object_get(body, "grants");
    size_t count = conf_length(list);
    for (size_t i = 0; i < count; i++) {
        json_object *row = json_object_array_get_idx(list, (likely_place + i) % count);
        uint32_t cells[GRANT_CELLS] = {0};
        for (size_t j = 0; j < MIN(conf_length(row), GRANT_CELLS); j++)
            cells[j] = as_count(json_object_array_get_idx(row, j));
        if (cells[0] == claim->first_task && cells[1] == claim->last_task) {
            claim->grant =
                (Grant){MAX(cells[2], 1), cells[3], MIN(cells[4], NEED_LOAD), MIN(cells[5], LIMIT_OWN)};
            return true;
        }
    }
    return false;
}

void petition_add_usage(json_object *body, Consumption usage)
{
    json_object *object = json_object_new_object();
    json_object_object_add(body, "usage", object);
    set_figure(object, "weight", usage.weight);
    set_figure(object, "used", usage.used);
    set_figure(object, "wanted", usage.wanted);
    set_figure(object, "memory_bytes", usage.memory_bytes);
    conf_set_bool(object, "held", usage.is_held);
}

Consumption petition_read_usage(json_object *body)
{
    json_object *object = json_object_object_get(body, "usage");
    if (read_figure(object, "weight") < LEAST_WEIGHT)
        return (Consumption){0};
    return (Consumption){read_figure(object, "weight"), read_figure(object, "used"),
                         read_figure(object, "wanted"), read_figure(object, "memory_bytes"),
                         conf_bool(object, "held", false)};
}

void petition_add_portion(json_object *body, Portion portion)
{
    json_object *object = json_object_new_object();
    json_object_object_add(body, "portion", object);
    set_figure(object, "machine", portion.machine);
    conf_set_int(object, "rivals", portion.rivals);
    set_figure(object, "due", portion.due);
    conf_set_bool(object, "short", portion.is_short);
    set_figure(object, "limit", portion.limit);
    set_figure(object, "own_limit", portion.own_limit);
}

Portion petition_read_portion(json_object *body)
{
    json_object *object = json_object_object_get(body, "portion");
    return (Portion){read_figure(object, "machine"), read_count(object, "rivals"),
                     read_figure(object, "due"),     conf_bool(object, "short", false),
                     read_figure(object, "limit"),   read_figure(object, "own_limit")};
}

/* Differences below `floor` do not count, however small the figures. */
static bool is_near(double one, double other, double floor)
{
    return fabs(one - other) <= fmax(LIKE * fmax(one, other), floor);
}

bool petition_is_like(const Petition *one, const Petition *other)
{
    if (one->n_claims != other->n_claims || !is_near(one->other_cores, other->other_cores, 0.1))
        return false;
    for (size_t i = 0; i < one->n_claims; i++) {
        const Claim *left = &one->claims[i];
        const Claim *right = &other->claims[i];
        if (left->first_task != right->first_task || left->last_task != right->last_task ||
            left->lanes != right->lanes || left->recent != right->recent ||
            left->is_behind != right->is_behind || !is_near(left->most_lanes, right->most_lanes, 0) ||
            !is_near(left->load, right->load, 0.01) || !is_near(left->backlog, right->backlog, 0) ||
            !is_near(left->cpu_share, right->cpu_share, 0))
            return false;
    }
    return true;
}

bool petition_is_like_portion(Portion one, Portion other)
{
    return one.machine == other.machine && one.rivals == other.rivals && one.is_short == other.is_short &&
           is_near(one.due, other.due, 0) && is_near(one.own_limit, other.own_limit, 0);
}

Budget petition_budget(json_object *settings)
{
    return (Budget){cores_available(settings),
                    (uint32_t)conf_int(settings, "bora.supervisor.max.lanes", INT32_MAX)};
}
