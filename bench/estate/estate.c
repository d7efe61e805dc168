#include "estate.h"

#include "base/conf.h"

#include <math.h>

#define EXECUTORS_PER_SOURCE (ESTATE_EXECUTORS / ESTATE_SOURCES)
#define FULL_RATE 40000.0 /* of a typical source, at a level of 1 */
#define N_GROUPS 4        /* of sources that rise and fall together */
#define JOIN_CHANCE 0.2
#define HEAVIEST 3.0 /* times the typical executor's load */

/* Standard deviations of logarithms. */
#define LOAD_SPREAD 0.7
#define SOURCE_SPREAD 0.3
#define KEY_SKEW 0.2
#define MISJUDGEMENT 0.2
#define GROUP_SWING 0.2
#define SHIFT 0.4
#define JITTER 0.1

#define GROUP_SECS 60.0
#define SHIFT_SECS 200.0

static double draw_normal(GRand *random)
{
    double radius = sqrt(-2 * log(1 - g_rand_double(random)));
    return radius * cos(2 * G_PI * g_rand_double(random));
}

/* Its mean is 1. */
static double draw_factor(GRand *random, double spread)
{
    return exp(spread * draw_normal(random) - spread * spread / 2);
}

/* At random, since any pattern in the machines' order would help or hinder round robin. */
static void draw_racks(Estate *estate)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(~estate->terrain.seed);
    for (unsigned m = 0; m < ESTATE_MACHINES; m++) {
        unsigned other = (unsigned)g_rand_int_range(random, 0, (int)m + 1);
        estate->rack_of[m] = estate->rack_of[other];
        estate->rack_of[other] = m % ESTATE_RACKS;
    }
}

static void draw_machines(Estate *estate, GRand *random)
{
    unsigned sizes[ESTATE_MACHINES];
    for (unsigned m = 0; m < ESTATE_MACHINES; m++) {
        unsigned other = (unsigned)g_rand_int_range(random, 0, (int)m + 1);
        sizes[m] = other < m ? sizes[other] : 0;
        sizes[other] = 4U << m % 4;
    }
    for (unsigned m = 0; m < ESTATE_MACHINES; m++) {
        GArray *ports = g_array_new(false, false, sizeof(int));
        for (int port = 1; port <= (estate->terrain.has_slots_by_cores ? (int)sizes[m] / 4 : 4); port++)
            g_array_append_val(ports, port);
        estate->machines[m] = (Machine){g_strdup_printf("%03u", m), "host", ports, .cores = sizes[m],
                                        .rack = g_strdup_printf("%u", estate->rack_of[m])};
        estate->cores += sizes[m];
    }
}

/* ---- The graph ---- */

static void add_feed(Estate *estate, Operator *component, unsigned first, unsigned end, GRand *random)
{
    Feed feed = {(unsigned)g_rand_int_range(random, (int)first, (int)end),
                 g_rand_double_range(random, 0.5, 1.5), g_rand_boolean(random)};
    component->feeds[component->n_feeds++] = feed;
    estate->components[feed.source].is_sink = false;
    for (unsigned k = 0; k < ESTATE_SOURCES; k++)
        component->usual[k] += feed.selectivity * estate->components[feed.source].usual[k];
}

static double usual_tuples(const Operator *component)
{
    double tuples = 0;
    for (unsigned k = 0; k < ESTATE_SOURCES; k++)
        tuples += component->usual[k];
    return tuples;
}

static void draw_shares(Estate *estate, const Operator *component, GRand *random)
{
    double *shares = &estate->shares[component->first];
    bool is_keyed = component->n_feeds > 0 && !component->feeds[0].shuffles;
    double sum = 0;
    for (unsigned i = 0; i < component->count; i++)
        sum += shares[i] = draw_factor(random, is_keyed ? KEY_SKEW : 0);
    for (unsigned i = 0; i < component->count; i++)
        shares[i] /= sum;
}

/* A tree of bolts, each fed by one of the two before it. Every second tree also takes from the one before,
 * which begins at `neighbour`. Returns the cores that it takes. */
static double draw_tree(Estate *estate, unsigned source, unsigned neighbour, GRand *random)
{
    unsigned root = estate->n_components;
    double weight = draw_factor(random, SOURCE_SPREAD);
    double cores = 0;
    for (unsigned n_done = 0; n_done < EXECUTORS_PER_SOURCE;) {
        unsigned index = estate->n_components++;
        estate->components = g_renew(Operator, estate->components, estate->n_components);
        Operator *component = &estate->components[index];
        unsigned count = 2U << g_rand_int_range(random, 0, 6);
        *component = (Operator){source * estate->terrain.n_topologies / ESTATE_SOURCES,
                                source * EXECUTORS_PER_SOURCE + n_done,
                                MIN(count, EXECUTORS_PER_SOURCE - n_done), .is_sink = true};
        n_done += component->count;
        if (index == root)
            component->usual[source] = weight * FULL_RATE * estate->terrain.level;
        else
            add_feed(estate, component, MAX(root + 2, index) - 2, index, random);
        if (index > root && source % 2 == 1 && g_rand_double(random) < JOIN_CHANCE)
            add_feed(estate, component, neighbour, root, random);
        draw_shares(estate, component, random);
        double load = component->count * fmin(weight * draw_factor(random, LOAD_SPREAD), HEAVIEST);
        component->cpu = load / usual_tuples(component);
        cores += load;
    }
    return cores;
}

static void draw_graph(Estate *estate, GRand *random)
{
    double cores = 0;
    for (unsigned source = 0, neighbour = 0; source < ESTATE_SOURCES; source++) {
        unsigned root = estate->n_components;
        cores += draw_tree(estate, source, neighbour, random);
        neighbour = root;
    }
    for (unsigned i = 0; i < estate->n_components; i++)
        estate->components[i].cpu *= estate->terrain.level * estate->cores / cores;
}

static json_object *declare(const Operator *component, GRand *random)
{
    json_object *entry = json_object_new_object();
    json_object *inputs = json_object_new_object();
    json_object_object_add(entry, "inputs", inputs);
    conf_set_bool(entry, "spout", component->n_feeds == 0);
    conf_add_number(entry, COSTS_CPU, 1e6 * component->cpu * draw_factor(random, MISJUDGEMENT));
    if (component->n_feeds == 0)
        conf_add_number(entry, COSTS_RATE, usual_tuples(component));
    for (const Feed *feed = component->feeds; feed < component->feeds + component->n_feeds; feed++) {
        json_object *input = json_object_new_object();
        conf_add_number(input, COSTS_SELECTIVITY, feed->selectivity);
        conf_set_bool(input, "shuffles", feed->shuffles);
        g_autofree char *id = g_strdup_printf("%u", feed->source);
        json_object_object_add(inputs, id, input);
    }
    return entry;
}

/* They recover, since only then can an executor move with no worker restarting. */
static void write_shapes(Estate *estate, GRand *random)
{
    for (unsigned i = 0; i < estate->n_components; i++) {
        const Operator *component = &estate->components[i];
        Tenancy *topology = &estate->topologies[component->topology];
        if (topology->shape == NULL) {
            *topology =
                (Tenancy){.first_component = i, .first_executor = component->first, .shape = shape_new()};
            topology->shape->graph = json_object_new_object();
            topology->shape->recovers = true;
        }
        topology->n_components++;
        topology->n_executors += component->count;
        g_autofree char *id = g_strdup_printf("%u", i);
        shape_add(topology->shape,
                  &(Part){.id = id, .tasks.count = component->count, .n_executors = component->count});
        json_object_object_add(topology->shape->graph, id, declare(component, random));
    }
}

/* ---- The rates ---- */

static void draw_rates(Estate *estate, GRand *random)
{
    double swings[N_GROUPS];
    double shifts[ESTATE_SOURCES];
    double memory = exp(-1 / GROUP_SECS);
    for (unsigned sec = 0; sec < ESTATE_SECS; sec++) {
        for (unsigned group = 0; group < N_GROUPS; group++)
            swings[group] = sec == 0
                                ? draw_normal(random)
                                : memory * swings[group] + sqrt(1 - memory * memory) * draw_normal(random);
        for (unsigned k = 0; k < ESTATE_SOURCES; k++) {
            if (sec == 0 || g_rand_double(random) < 1 / SHIFT_SECS)
                shifts[k] = draw_factor(random, SHIFT);
            double factor = exp(GROUP_SWING * swings[k % N_GROUPS] - GROUP_SWING * GROUP_SWING / 2) *
                            shifts[k] * draw_factor(random, JITTER);
            for (unsigned i = 0; i < estate->n_components; i++)
                estate->components[i].tuples[sec] += factor * estate->components[i].usual[k];
        }
    }
}

Estate *estate_new(Terrain terrain)
{
    Estate *estate = g_new0(Estate, 1);
    estate->terrain = terrain;
    g_autoptr(GRand) random = g_rand_new_with_seed(terrain.seed);
    draw_racks(estate);
    draw_machines(estate, random);
    draw_graph(estate, random);
    write_shapes(estate, random);
    draw_rates(estate, random);
    return estate;
}

void estate_free(Estate *estate)
{
    for (unsigned m = 0; m < ESTATE_MACHINES; m++) {
        g_free((char *)estate->machines[m].id);
        g_free((char *)estate->machines[m].rack);
        g_array_unref((GArray *)estate->machines[m].ports);
    }
    for (unsigned i = 0; i < estate->terrain.n_topologies; i++)
        shape_free(estate->topologies[i].shape);
    g_free(estate->components);
    g_free(estate);
}
