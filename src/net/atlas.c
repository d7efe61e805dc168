#include "net/atlas.h"

#include "base/random.h"

/* Fingerprints tell apart what differs by accident. They keep out no one who means harm. */
static void mix(uint64_t *print, uint64_t number)
{
    *print = random_next(&(Random){*print ^ number});
}

static void mix_text(uint64_t *print, const char *text)
{
    do
        mix(print, (uint8_t)*text);
    while (*text++ != '\0');
}

uint64_t atlas_fingerprint(const Topology *topology, const char *id)
{
    uint64_t print = 0;
    mix_text(&print, id);
    for (unsigned i = 0; i < topology->components->len; i++) {
        const Component *component = topology->components->pdata[i];
        mix_text(&print, component->id);
        mix(&print, component->n_tasks);
        for (unsigned j = 0; j < component->inputs->len; j++) {
            const Subscription *input = component->inputs->pdata[j];
            mix(&print, (uint64_t)input->source->index << 32 | input->stream->index);
        }
    }
    return print;
}

static const Site **sites_by_task(const Topology *topology, const Layout *layout)
{
    const Site **sites = g_new0(const Site *, topology->n_tasks + 1);
    for (unsigned i = 0; i < layout->sites->len; i++) {
        const Site *site = layout->sites->pdata[i];
        for (unsigned j = 0; j < site->executors->len; j++) {
            TaskRange range = g_array_index(site->executors, TaskRange, j);
            for (uint32_t task = range.first; task < MIN(range.first + range.count, topology->n_tasks + 1);
                 task++)
                sites[task] = topology_component_of_task(topology, task)->code != CODE_NONE ? site : NULL;
        }
    }
    return sites;
}

static uint32_t rank_of_site(Atlas *atlas, const Site *site, uint32_t task)
{
    for (uint32_t rank = 0; rank < atlas->n_stations; rank++) {
        if (atlas->stations[rank].site == site)
            return rank;
    }
    Station *station = &atlas->stations[atlas->n_stations];
    *station = (Station){site, task, {.slot = (uint64_t)site->port, .since_secs = site->since_secs}};
    mix_text(&station->claim.slot, site->node);
    return atlas->n_stations++;
}

Atlas *atlas_new(const Topology *topology, const char *topology_id, Layout *layout, const char *node,
                 int port)
{
    Atlas *atlas = g_new(Atlas, 1);
    *atlas = (Atlas){
        .layout = layout,
        .topology = atlas_fingerprint(topology, topology_id),
        .stations = g_new(Station, layout->sites->len),
        .self = ATLAS_NOWHERE,
        .rank_of_task = g_new(uint32_t, topology->n_tasks + 1),
        .n_tasks = topology->n_tasks,
    };
    g_autofree const Site **sites = sites_by_task(topology, layout);
    uint64_t division = 0;
    for (uint32_t task = 0; task <= topology->n_tasks; task++) {
        atlas->rank_of_task[task] =
            sites[task] != NULL ? rank_of_site(atlas, sites[task], task) : ATLAS_NOWHERE;
        mix(&division, atlas->rank_of_task[task]);
    }
    const Site *own = layout_find(layout, node, port);
    for (uint32_t rank = 0; rank < atlas->n_stations; rank++) {
        atlas->stations[rank].claim.division = division;
        if (atlas->stations[rank].site == own)
            atlas->self = rank;
    }
    g_assert(atlas->self != ATLAS_NOWHERE);
    return atlas;
}

void atlas_free(Atlas *atlas)
{
    layout_free(atlas->layout);
    g_free(atlas->stations);
    g_free(atlas->rank_of_task);
    g_free(atlas);
}

Refusal atlas_judge(const Atlas *atlas, const FrameHeader *header, const Claim *claim)
{
    if (header->topology != atlas->topology)
        return REFUSAL_TOPOLOGY;
    uint32_t rank = atlas_rank(atlas, header->sender);
    if (rank == ATLAS_NOWHERE)
        return REFUSAL_LAYOUT;
    const Claim *expected = &atlas->stations[rank].claim;
    if (claim->slot != expected->slot && claim->since_secs < expected->since_secs)
        return REFUSAL_REPLACED;
    return claim->slot == expected->slot && claim->division == expected->division && rank != atlas->self
               ? 0
               : REFUSAL_LAYOUT;
}
