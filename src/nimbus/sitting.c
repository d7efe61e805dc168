#include "nimbus/sitting.h"

#include "nimbus/canvass.h"

#define LEAST_WINDOW_SECS 6
#define MOST_WINDOW_SECS 60

static void sitting_clear(void *pointer)
{
    Sitting *sitting = pointer;
    posting_free(sitting->posting);
    picture_free(sitting->picture);
    json_object_put(sitting->workers);
}

/* Where nimbus/tally.h looks for it. */
static void lift_recovery(json_object *workers)
{
    for (size_t i = 0; i < conf_length(workers); i++) {
        json_object *worker = json_object_array_get_idx(workers, i);
        json_object *recovery = json_object_object_get(json_object_object_get(worker, "vitals"), "recovery");
        if (recovery != NULL)
            json_object_object_add(worker, "recovery", json_object_get(recovery));
    }
}

GArray *sittings_take(const Fleet *fleet, const GPtrArray *nodes, GPtrArray *records, int secs)
{
    g_autoptr(GPtrArray) postings = postings_new(records);
    g_ptr_array_set_free_func(postings, NULL);
    g_autoptr(json_object) queries = conf_parse("{\"vitals\": {\"ask\": \"vitals\"}}", NULL);
    conf_set_int(json_object_object_get(queries, "vitals"), "secs", secs);
    g_autoptr(json_object) by_id = canvass_workers(fleet, nodes, (Posting **)postings->pdata, postings->len,
                                                   &(Canvass){.queries = queries});
    int64_t wall_ms = wall_clock_ms();
    GArray *sittings = g_array_new(false, false, sizeof(Sitting));
    g_array_set_clear_func(sittings, sitting_clear);
    for (unsigned i = 0; i < postings->len; i++) {
        Posting *posting = postings->pdata[i];
        json_object *workers = json_object_get(json_object_object_get(by_id, posting->record->id));
        lift_recovery(workers);
        Sitting sitting = {posting, picture_new(posting->shape, posting->layout, workers, wall_ms), workers};
        g_array_append_val(sittings, sitting);
    }
    return sittings;
}

int sittings_window_secs(json_object *settings)
{
    int secs = conf_int(settings, "bora.placement.window.secs", 0);
    return CLAMP(secs, LEAST_WINDOW_SECS, MOST_WINDOW_SECS);
}
