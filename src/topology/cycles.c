/* Tarjan's strongly connected components, on a stack of our own: a chain may be thousands of bolts long.
 * The search walks from subscriber to source, since reversing every edge keeps the same cycles. */
#include "topology/seal.h"

typedef struct {
    uint32_t order;  /* when the search reached it, from 1; 0 until then */
    uint32_t lowest; /* the earliest open component that it reaches */
    uint32_t next_input;
    bool open; /* reached, and not yet in a group */
    bool feeds_itself;
} Visit;

typedef struct {
    Topology *topology;
    Visit *visits; /* by component index */
    uint32_t n_reached;
    GPtrArray *path; /* Component: from the search's root to where it stands */
    GPtrArray *open; /* Component, in the order reached */
} Search;

static Component *last(const GPtrArray *stack)
{
    return stack->pdata[stack->len - 1];
}

static Component *pop(GPtrArray *stack)
{
    return g_ptr_array_steal_index(stack, stack->len - 1);
}

static void enter(Search *search, uint32_t index)
{
    search->n_reached++;
    search->visits[index] = (Visit){.order = search->n_reached, .lowest = search->n_reached, .open = true};
    g_ptr_array_add(search->path, search->topology->components->pdata[index]);
    g_ptr_array_add(search->open, last(search->path));
}

static void close_group(Search *search, const Component *head)
{
    bool is_cycle = last(search->open) != head || search->visits[head->index].feeds_itself;
    uint32_t cycle = is_cycle ? ++search->topology->n_cycles : 0;
    Component *member;
    do {
        member = pop(search->open);
        member->cycle = cycle;
        member->stage = search->topology->n_stages;
        search->visits[member->index].open = false;
    } while (member != head);
    search->topology->n_stages++;
}

static void step(Search *search)
{
    const Component *component = last(search->path);
    Visit *visit = &search->visits[component->index];

    if (visit->next_input < component->inputs->len) {
        const Subscription *input = component->inputs->pdata[visit->next_input++];
        const Visit *source = &search->visits[input->source->index];
        visit->feeds_itself |= source == visit;
        if (source->order == 0)
            enter(search, input->source->index);
        else if (source->open)
            visit->lowest = MIN(visit->lowest, source->order);
        return;
    }

    pop(search->path);
    if (visit->lowest == visit->order) {
        close_group(search, component);
    } else {
        Visit *parent = &search->visits[last(search->path)->index];
        parent->lowest = MIN(parent->lowest, visit->lowest);
    }
}

void topology_find_cycles(Topology *topology)
{
    g_autofree Visit *visits = g_new0(Visit, topology->components->len);
    g_autoptr(GPtrArray) path = g_ptr_array_new();
    g_autoptr(GPtrArray) open = g_ptr_array_new();
    Search search = {.topology = topology, .visits = visits, .path = path, .open = open};

    for (uint32_t root = 0; root < topology->components->len; root++) {
        if (visits[root].order == 0)
            enter(&search, root);
        while (path->len > 0)
            step(&search);
    }
}
