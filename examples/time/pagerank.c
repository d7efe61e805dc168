/* PageRank in whole thousandths. Ranks start at their least and can only rise, so they reach a fixed point.
 */
#include "edges.h"

#define LEAST_RANK 150
#define DAMPING_PERCENT 85

typedef struct {
    uint32_t node;
    uint32_t unused;
    int64_t count;
} Degree;

typedef struct {
    uint32_t from;
    uint32_t to;
    int64_t degree;
} Link;

static void both_ends(const void *record, bora_out *out)
{
    bora_give(out, &(Pair){((const Pair *)record)->key, LEAST_RANK});
    bora_give(out, &(Pair){((const Pair *)record)->value, LEAST_RANK});
}

static void weigh_edge(const void *record, const void *degree, bora_out *out)
{
    const Pair *edge = record;
    bora_give(out, &(Link){edge->key, edge->value, ((const Degree *)degree)->count});
}

static void pass_share(const void *rank, const void *record, bora_out *out)
{
    const Link *link = record;
    int64_t share = (int64_t)((const Pair *)rank)->value * DAMPING_PERCENT / (100 * link->degree);
    bora_give(out, &(Pair){link->to, (uint32_t)share});
}

static void sum_shares(const bora_item *items, size_t n_items, bora_out *out)
{
    Pair rank = {((const Pair *)items->record)->key, 0};
    for (size_t i = 0; i < n_items; i++)
        rank.value += ((const Pair *)items[i].record)->value * (uint32_t)items[i].count;
    bora_give(out, &rank);
}

typedef struct {
    bora_collection *links;
    bora_collection *nodes;
} Graph;

static bora_collection *rank_again(bora_collection *ranks, void *context)
{
    const Graph *graph = context;
    return bora_reduce(bora_concat(bora_join(ranks, graph->links, PAIR, pass_share), graph->nodes), PAIR,
                       sum_shares);
}

static void build(bora_flow *flow)
{
    bora_collection *edges = bora_distinct(bora_input(flow, "lines", PAIR, read_edge));
    Graph graph = {bora_join(edges, bora_count(edges), BORA_SHAPE(Link, from), weigh_edge),
                   bora_distinct(bora_flat_map(edges, PAIR, both_ends))};
    bora_subscribe(bora_iterate(graph.nodes, rank_again, &graph), print_change);
}

BORA_FLOW(pagerank, "pagerank", build);
BORA_COMPONENTS(&pagerank)
