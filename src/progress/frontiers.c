#include "progress/frontiers.h"

/* More tuples than any worker could hold, and few enough that no sum overflows. */
#define MOST_DELTA ((int64_t)1 << 40)

typedef struct {
    Counts counts;
    Counts untold;
    Counts own; /* the capabilities that this worker's tasks have taken, less those that they have given up */
    Time earliest; /* of the counts */
    Time implied;  /* the earliest that could come here from elsewhere */
} Location;

typedef struct {
    uint32_t from; /* a location of capabilities */
    uint32_t to;   /* one of tuples */
    Crossing crossing;
} Edge;

struct Frontiers {
    Location *locations;
    uint32_t n_locations;
    GArray *edges;     /* in an order in which few lead back */
    uint32_t n_untold; /* locations */
};

static Time frontier_at(const Location *location)
{
    return time_least(location->earliest, location->implied);
}

/* From nothing each time, since in a loop the old frontiers would hold each other back. Graphs are small, and
 * this is only needed when a location's earliest time changes. */
static void propagate(Frontiers *frontiers)
{
    Location *locations = frontiers->locations;
    for (uint32_t i = 0; i < frontiers->n_locations; i += 2) {
        locations[i].implied = TIME_NONE;
        locations[i + 1].implied = locations[i].earliest;
    }
    for (bool has_changed = true; has_changed;) {
        has_changed = false;
        for (unsigned i = 0; i < frontiers->edges->len; i++) {
            const Edge *edge = &g_array_index(frontiers->edges, Edge, i);
            Time time = time_across(frontier_at(&locations[edge->from]), edge->crossing);
            if (time_is_before(time, locations[edge->to].implied)) {
                locations[edge->to].implied = time;
                locations[edge->to + 1].implied = frontier_at(&locations[edge->to]);
                has_changed = true;
            }
        }
    }
}

static int compare_edges(const void *one, const void *other, void *components)
{
    const Component *left = ((GPtrArray *)components)->pdata[((const Edge *)one)->to / 2];
    const Component *right = ((GPtrArray *)components)->pdata[((const Edge *)other)->to / 2];
    return (int)left->stage - (int)right->stage;
}

static void add_component(Frontiers *frontiers, const Topology *topology, const Component *component)
{
    Location *capabilities = &frontiers->locations[location_of_capabilities(component)];
    frontiers->locations[location_of_tuples(component)].earliest = TIME_NONE;
    if (component_is_timed(topology, component))
        counts_add(&capabilities->counts, (Time){0}, component->n_tasks);
    capabilities->earliest = counts_earliest(&capabilities->counts, 1);
    for (unsigned i = 0; component_is_timed(topology, component) && i < component->inputs->len; i++) {
        const Subscription *input = component->inputs->pdata[i];
        const Edge edge = {location_of_capabilities(input->source), location_of_tuples(component),
                           input->crossing};
        g_array_append_val(frontiers->edges, edge);
    }
}

Frontiers *frontiers_new(const Topology *topology)
{
    Frontiers *frontiers = g_new(Frontiers, 1);
    uint32_t n_locations = 2 * topology->components->len;
    *frontiers =
        (Frontiers){g_new0(Location, n_locations), n_locations, g_array_new(false, false, sizeof(Edge)), 0};
    for (unsigned i = 0; i < topology->components->len; i++)
        add_component(frontiers, topology, topology->components->pdata[i]);
    g_array_sort_with_data(frontiers->edges, compare_edges, topology->components);
    propagate(frontiers);
    return frontiers;
}

void frontiers_free(Frontiers *frontiers)
{
    for (uint32_t i = 0; i < frontiers->n_locations; i++) {
        counts_clear(&frontiers->locations[i].counts);
        counts_clear(&frontiers->locations[i].untold);
        counts_clear(&frontiers->locations[i].own);
    }
    g_free(frontiers->locations);
    g_array_unref(frontiers->edges);
    g_free(frontiers);
}

bool frontiers_may_apply(const Topology *topology, const Update *update)
{
    const Component *component = update->location / 2 < topology->components->len
                                     ? topology->components->pdata[update->location / 2]
                                     : NULL;
    return component != NULL && component_is_timed(topology, component) && !time_is_none(update->time) &&
           time_fits(update->time, component->clocking.depth) && update->delta >= -MOST_DELTA &&
           update->delta <= MOST_DELTA;
}

static void keep_untold(Frontiers *frontiers, Location *location, const Update *update)
{
    frontiers->n_untold -= counts_length(&location->untold) > 0;
    counts_add(&location->untold, update->time, update->delta);
    frontiers->n_untold += counts_length(&location->untold) > 0;
}

bool frontiers_apply(Frontiers *frontiers, const Update *updates, size_t count, bool are_own)
{
    for (size_t i = 0; i < count; i++) {
        Location *location = &frontiers->locations[updates[i].location];
        counts_add(&location->counts, updates[i].time, updates[i].delta);
        if (are_own)
            keep_untold(frontiers, location, &updates[i]);
        if (are_own && updates[i].location % 2 == 1)
            counts_add(&location->own, updates[i].time, updates[i].delta);
    }
    /* A change that is no earlier than what is implied there moves nothing. */
    bool matters = false;
    for (size_t i = 0; i < count; i++) {
        Location *location = &frontiers->locations[updates[i].location];
        Time before = frontier_at(location);
        location->earliest = counts_earliest(&location->counts, 1);
        matters |= !time_equals(before, frontier_at(location));
    }
    if (matters)
        propagate(frontiers);
    return matters;
}

Time frontiers_of(const Frontiers *frontiers, const Component *component)
{
    return frontier_at(&frontiers->locations[location_of_tuples(component)]);
}

static uint32_t find_implier(const Frontiers *frontiers, uint32_t location)
{
    for (unsigned i = 0; i < frontiers->edges->len; i++) {
        const Edge *edge = &g_array_index(frontiers->edges, Edge, i);
        if (edge->to == location &&
            time_equals(time_across(frontier_at(&frontiers->locations[edge->from]), edge->crossing),
                        frontiers->locations[location].implied))
            return edge->from;
    }
    return location & ~1U; /* capabilities follow from their component's tuples */
}

/* Among equals it goes to the furthest upstream, for which the others are likely to be waiting. */
uint32_t frontiers_blame(const Frontiers *frontiers, const Component *component)
{
    uint32_t location = location_of_tuples(component);
    for (uint32_t step = 0; step < frontiers->n_locations; step++) {
        const Location *here = &frontiers->locations[location];
        if (time_is_before(here->earliest, here->implied))
            break;
        location = find_implier(frontiers, location);
    }
    return location;
}

Time frontiers_earliest_at(const Frontiers *frontiers, uint32_t location)
{
    return frontiers->locations[location].earliest;
}

/* Whatever covers a fall comes strictly before it, so the earliest of all that is untold is never covered for
 * good. */
bool frontiers_have_news(const Frontiers *frontiers)
{
    for (uint32_t i = 0; frontiers->n_untold > 0 && i < frontiers->n_locations; i++) {
        const Location *location = &frontiers->locations[i];
        Time fall = counts_earliest(&location->untold, -1);
        if (time_is_before(fall, location->implied) && !time_is_before(location->earliest, fall) &&
            time_is_before(fall, counts_earliest(&location->own, 1)))
            return true;
    }
    return false;
}

void frontiers_take_news(Frontiers *frontiers, Buffer *out)
{
    for (uint32_t i = 0; i < frontiers->n_locations; i++) {
        Counts *untold = &frontiers->locations[i].untold;
        for (size_t n = 0; n < counts_length(untold); n++)
            *BUFFER_PUSH(out, Update) =
                (Update){counts_begin(untold)[n].time, counts_begin(untold)[n].count, i, 0};
        counts_empty(untold);
    }
    frontiers->n_untold = 0;
}
