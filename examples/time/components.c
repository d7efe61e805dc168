/* Connected components: each node is labelled with the least node that it can reach. */
#include "edges.h"

#include <stdio.h>

static void both_ways(const void *record, bora_out *out)
{
    const Pair *edge = record;
    bora_give(out, edge);
    bora_give(out, &(Pair){edge->value, edge->key});
}

static void own_label(const void *edge, void *label)
{
    *(Pair *)label = (Pair){((const Pair *)edge)->key, ((const Pair *)edge)->key};
}

/* A label that is no lower than the neighbour's own number could never win there. */
static void offer_label(const void *label, const void *edge, bora_out *out)
{
    const Pair offer = {((const Pair *)edge)->value, ((const Pair *)label)->value};
    if (offer.value < offer.key)
        bora_give(out, &offer);
}

/* Low labels set out first, and most others are beaten before they have begun to spread. */
static uint16_t head_start(const void *label)
{
    return (uint16_t)(32 * (64 - __builtin_clzll(((const Pair *)label)->value + 1ULL)));
}

static bool is_none(const void *record)
{
    (void)record;
    return false;
}

static void least_label(const bora_item *items, size_t n_items, bora_out *out)
{
    const Pair *least = items[0].record;
    for (size_t i = 1; i < n_items; i++)
        least = ((const Pair *)items[i].record)->value < least->value ? items[i].record : least;
    bora_give(out, least);
}

typedef struct {
    bora_collection *edges;
    bora_collection *nodes;
} Graph;

static bora_collection *spread_labels(bora_collection *labels, void *context)
{
    const Graph *graph = context;
    bora_collection *offers = bora_join(labels, graph->edges, PAIR, offer_label);
    return bora_reduce(bora_concat(offers, bora_delay(graph->nodes, head_start)), PAIR, least_label);
}

static bool read_node(const char *text, void *record)
{
    char *end;
    unsigned long node = strtoul(text, &end, 10);
    ((Pair *)record)->key = (uint32_t)node;
    return end != text && *end == '\0' && node <= UINT32_MAX;
}

static int describe_label(const void *record, char *json, size_t size)
{
    const Pair *label = record;
    return snprintf(json, size, "{\"node\": %u, \"component\": %u}", label->key, label->value);
}

static void build(bora_flow *flow)
{
    Graph graph = {.edges = bora_flat_map(bora_input(flow, "lines", PAIR, read_edge), PAIR, both_ways)};
    graph.nodes = bora_distinct(bora_map(graph.edges, PAIR, own_label));
    bora_collection *labels = bora_iterate(bora_filter(graph.nodes, is_none), spread_labels, &graph);
    bora_subscribe(labels, print_change);
    const char *calls = bora_argument(bora_flow_task(flow), 0);
    if (calls != NULL)
        bora_serve(labels, calls, read_node, describe_label);
}

BORA_FLOW(components, "components", build);
BORA_COMPONENTS(&components)
