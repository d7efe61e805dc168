#include "nimbus/posting.h"

#include "store/demand.h"

Posting *posting_new(const TopologyRecord *record)
{
    Layout *layout = layout_from_text(record->layout, NULL);
    Shape *shape = shape_from_text(record->shape, NULL);
    /* One damaged record must not take the others' reports with it. */
    Posting posting = {topology_record_copy(record), layout != NULL ? layout : layout_new(),
                       shape != NULL ? shape : shape_new()};
    return g_memdup2(&posting, sizeof posting);
}

void posting_free(Posting *posting)
{
    topology_record_free(posting->record);
    layout_free(posting->layout);
    shape_free(posting->shape);
    g_free(posting);
}

GPtrArray *postings_new(GPtrArray *records)
{
    GPtrArray *postings = g_ptr_array_new_with_free_func((GDestroyNotify)posting_free);
    for (unsigned i = 0; i < records->len; i++)
        g_ptr_array_add(postings, posting_new(records->pdata[i]));
    g_ptr_array_unref(records);
    return postings;
}

json_object *posting_tasks_at(const Posting *posting, const Site *site, bool with_system)
{
    json_object *tasks = json_object_new_object();
    for (unsigned i = 0; i < site->executors->len; i++) {
        TaskRange executor = g_array_index(site->executors, TaskRange, i);
        int index = shape_find(posting->shape, executor, &(uint32_t){0});
        const Part *part = index >= 0 ? &g_array_index(posting->shape->parts, Part, index) : NULL;
        if (part != NULL && (with_system || !part->is_system))
            conf_set_int(tasks, part->id, conf_count(tasks, part->id) + executor.count);
    }
    return tasks;
}

GArray *postings_free_ports(const GPtrArray *postings, const NodeRecord *node)
{
    GArray *ports = g_array_new(false, false, sizeof(int));
    for (unsigned i = 0; i < node->ports->len; i++) {
        int port = g_array_index(node->ports, int, i);
        bool is_free = port > 0 && port <= UINT16_MAX;
        for (unsigned earlier = 0; earlier < i; earlier++)
            is_free &= g_array_index(node->ports, int, earlier) != port;
        for (unsigned n = 0; is_free && n < postings->len; n++)
            is_free = layout_find(((const Posting *)postings->pdata[n])->layout, node->id, port) == NULL;
        if (is_free)
            g_array_append_val(ports, port);
    }
    return ports;
}

void usage_add_site(Usage *usage, const Posting *posting, const Site *site)
{
    usage->n_workers++;
    usage->n_executors += (int)site->executors->len;
    usage->n_tasks += (int)site_count_tasks(site);
    if (usage->amounts == NULL)
        usage->amounts = json_object_new_object();
    g_autoptr(json_object) demand = shape_site_demand(posting->shape, site);
    demand_add(usage->amounts, demand, 1);
}

void usage_add_topology(Usage *usage, const Posting *posting)
{
    for (unsigned i = 0; i < posting->layout->sites->len; i++)
        usage_add_site(usage, posting, posting->layout->sites->pdata[i]);
}

void usage_clear(Usage *usage)
{
    g_clear_pointer(&usage->amounts, json_object_put);
}
