#include "nimbus/tally.h"

static json_object *answer_of(json_object *workers, size_t site)
{
    return json_object_object_get(json_object_array_get_idx(workers, site), "recovery");
}

bool tally_is_agreed(json_object *workers)
{
    for (size_t i = 0; i < conf_length(workers); i++) {
        json_object *answer = answer_of(workers, i);
        if (!conf_bool(answer, "settled", false) ||
            conf_count(answer, "members") != (int64_t)conf_length(workers) ||
            conf_count(answer, "view") != conf_count(answer_of(workers, 0), "view"))
            return false;
    }
    return conf_length(workers) > 0;
}

static void read_tasks(Tally *tally, json_object *tasks, unsigned site)
{
    for (size_t i = 0; i < conf_length(tasks); i++) {
        json_object *task = json_object_array_get_idx(tasks, i);
        int64_t id = conf_count(task, "task");
        if (id < 1 || id > tally->n_tasks || !conf_bool(task, "running", false))
            continue;
        Stint *stints = g_str_equal(conf_string(task, "role", ""), "twin") ? tally->twins : tally->primaries;
        stints[id] = (Stint){true,
                             conf_bool(task, "apart", false),
                             site,
                             conf_count(task, "starts"),
                             conf_count(task, "served_ns"),
                             conf_count(task, "bytes_in") + conf_count(task, "bytes_out"),
                             MAX(conf_count(task, "state_bytes"), 0)};
    }
}

Tally *tally_new(const Posting *posting, json_object *workers, Nanos now)
{
    if (!tally_is_agreed(workers))
        return NULL;
    uint32_t n_tasks = posting->shape->n_tasks;
    Tally *tally = g_new(Tally, 1);
    *tally = (Tally){now,
                     conf_count(answer_of(workers, 0), "view"),
                     g_strdup(posting->record->layout),
                     n_tasks,
                     g_new0(Stint, n_tasks + 1),
                     g_new0(Stint, n_tasks + 1)};
    for (unsigned site = 0; site < conf_length(workers); site++)
        read_tasks(tally, json_object_object_get(answer_of(workers, site), "tasks"), site);
    return tally;
}

void tally_free(Tally *tally)
{
    g_free(tally->layout);
    g_free(tally->primaries);
    g_free(tally->twins);
    g_free(tally);
}

bool stint_continues(const Stint *before, const Stint *after)
{
    return before->is_running && after->is_running && before->site == after->site &&
           before->starts == after->starts && before->served_ns <= after->served_ns &&
           before->bytes <= after->bytes;
}
