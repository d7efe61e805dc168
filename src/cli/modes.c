#include "cli/modes.h"

#include "cli/output.h"
#include "topology/protection_json.h"

static bool is_protected(const Component *component)
{
    return !component->is_system && component->protection.mode != MODE_NONE;
}

void modes_print(const Topology *graph, void (*print_line)(const char *format, ...))
{
    for (unsigned i = 0; i < graph->components->len; i++) {
        const Component *component = graph->components->pdata[i];
        const Protection *protection = &component->protection;
        if (graph->recovers && is_protected(component))
            print_line("%s has the recovery mode %s (%s), since %s", component->id,
                       mode_name(protection->mode), precision_name(protection->precision),
                       protection->reason);
    }
}

json_object *modes_json(const Topology *graph)
{
    json_object *list = graph->recovers ? json_object_new_array() : NULL;
    for (unsigned i = 0; i < graph->components->len; i++) {
        const Component *component = graph->components->pdata[i];
        if (list != NULL && is_protected(component))
            json_object_array_add(list, protection_json(component));
    }
    return list;
}

char *modes_warning(const Topology *graph, int n_workers)
{
    for (unsigned i = 0; n_workers < 2 && i < graph->components->len; i++) {
        const Component *component = graph->components->pdata[i];
        if (component->availability.n_replicas > 1)
            return g_strdup_printf(
                "with one worker, '%s' has one replica: submit it with topology.workers of %u or more",
                component->id, component->availability.n_replicas);
        if (graph->recovers && component->protection.mode >= MODE_PASSIVE)
            return g_strdup_printf(
                "with one worker, '%s' has no standby, and its checkpoints are on that machine "
                "alone: submit it with topology.workers of 2 or more",
                component->id);
    }
    return NULL;
}

void modes_note(const Topology *graph, int n_workers)
{
    modes_print(graph, output_note);
    g_autofree char *warning = modes_warning(graph, n_workers);
    if (warning != NULL)
        output_note("warning: %s", warning);
}

/* NULL if it loses nothing. */
static const char *what_is_unsaved(const Component *component)
{
    const Protection *protection = &component->protection;
    if (protection->is_durable)
        return "its durable log, which `bora export` can save";
    if (protection->memory == MEMORY_NONE || protection_takes_snapshots(protection))
        return NULL;
    if (protection->memory == MEMORY_HISTORY)
        return "its history, so it will start empty";
    if (component->is_spout)
        return "its position, so it will go on from wherever its source is by then";
    return "what it remembers, since it has the mode amnesia";
}

void modes_warn_of_unsaved(const Topology *graph)
{
    for (unsigned i = 0; i < graph->components->len; i++) {
        const Component *component = graph->components->pdata[i];
        const char *unsaved = is_protected(component) ? what_is_unsaved(component) : NULL;
        if (unsaved != NULL)
            output_note("warning: of '%s', a savepoint does not hold %s", component->id, unsaved);
    }
}
