#include "policy/profile.h"

#include "base/conf.h"
#include "policy/costs.h"

#include <math.h>

#define VERSION_STORED 1
#define HORIZON_SECS 600 /* what is older fades */
#define LONGEST_GAP_SECS 3600
#define MUCH 0.2         /* of its load */
#define LEAST_CORES 0.02 /* a smaller change is noise */
/* An executor under both of these spends its time on waking, which says nothing of what a tuple costs. */
#define TRICKLE_RATE 100
#define TRICKLE_CORES 0.02

typedef struct {
    bool is_spout;
    double rate;
    double load;
    double told_load;
    double stored_load;
} Average;

typedef struct {
    uint32_t source;
    uint32_t target;
    double rate;
} EdgeAverage;

struct Profile {
    GArray *parts; /* Average */
    GArray *edges; /* EdgeAverage, as the pictures' */
    int64_t last_sec;
    int64_t secs;
    int64_t busy_secs;   /* in which tuples flowed */
    int64_t stored_secs; /* `secs` when it was last stored, or 0 */
    bool has_forerunner;
    bool is_told;
};

Profile *profile_new(bool has_forerunner)
{
    Profile profile = {g_array_new(false, true, sizeof(Average)),
                       g_array_new(false, true, sizeof(EdgeAverage)), .has_forerunner = has_forerunner};
    return g_memdup2(&profile, sizeof profile);
}

void profile_free(Profile *profile)
{
    g_array_unref(profile->parts);
    g_array_unref(profile->edges);
    g_free(profile);
}

/* ---- Averaging ---- */

static void blend(Profile *profile, const Picture *picture, int64_t secs)
{
    profile->secs += secs;
    double weight = (double)secs / (double)MIN(profile->secs, HORIZON_SECS);
    g_array_set_size(profile->parts, picture->n_components);
    g_array_set_size(profile->edges, picture->n_edges);
    bool is_busy = false;
    for (uint32_t i = 0; i < picture->n_components; i++) {
        const PictureComponent *seen = &picture->components[i];
        Average *average = &g_array_index(profile->parts, Average, i);
        average->is_spout = seen->is_spout;
        average->rate += weight * (seen->rate - average->rate);
        average->load += weight * (seen->load - average->load);
        is_busy |= seen->rate > 0;
    }
    for (uint32_t i = 0; i < picture->n_edges; i++) {
        const PictureEdge *seen = &picture->edges[i];
        EdgeAverage *average = &g_array_index(profile->edges, EdgeAverage, i);
        *average =
            (EdgeAverage){seen->source, seen->target, average->rate + weight * (seen->rate - average->rate)};
    }
    profile->busy_secs += is_busy ? secs : 0;
}

static ProfileNews find_news(const Profile *profile, const Shape *shape)
{
    double load = 0;
    double since_told = 0;
    double since_stored = 0;
    for (unsigned i = 0; i < profile->parts->len; i++) {
        const Average *average = &g_array_index(profile->parts, Average, i);
        load += average->load;
        since_told += fabs(average->load - average->told_load);
        since_stored += fabs(average->load - average->stored_load);
    }
    double much = MUCH * load + LEAST_CORES;
    bool has_rested = profile->secs - profile->stored_secs >= MIN(profile->stored_secs, LONGEST_GAP_SECS);
    ProfileNews news = {.is_ripe = profile->busy_secs >= shape->profile_secs};
    /* One that has gone quiet keeps the profile of its busy times. */
    news.is_to_store = news.is_ripe && (profile->stored_secs == 0 ||
                                        (has_rested && since_stored > much && load > LEAST_CORES));
    news.is_to_tell = news.is_to_store || ((news.is_ripe || !profile->has_forerunner) &&
                                           (!profile->is_told || since_told > much));
    return news;
}

ProfileNews profile_absorb(Profile *profile, const Shape *shape, const Picture *picture)
{
    int64_t secs = MIN(picture->last_sec - profile->last_sec, (int64_t)picture->n_secs);
    if (picture->flaw != NULL || shape->profile_secs <= 0 || picture->n_components != shape->parts->len)
        return (ProfileNews){0};
    profile->last_sec = picture->last_sec;
    if (secs <= 0)
        return (ProfileNews){0};
    blend(profile, picture, secs);
    ProfileNews news = find_news(profile, shape);
    for (unsigned i = 0; i < profile->parts->len; i++) {
        Average *average = &g_array_index(profile->parts, Average, i);
        average->told_load = news.is_to_tell ? average->load : average->told_load;
        average->stored_load = news.is_to_store ? average->load : average->stored_load;
    }
    profile->is_told |= news.is_to_tell;
    profile->stored_secs = news.is_to_store ? profile->secs : profile->stored_secs;
    return news;
}

/* ---- As JSON ---- */

static json_object *describe_part(const Average *average, const Part *part)
{
    json_object *entry = json_object_new_object();
    json_object_object_add(entry, "inputs", json_object_new_object());
    if (average->is_spout) {
        conf_set_bool(entry, "spout", true);
        conf_add_number(entry, COSTS_RATE, average->rate);
    }
    if (average->rate > TRICKLE_RATE * part->n_executors ||
        (average->rate > 0 && average->load > TRICKLE_CORES * part->n_executors))
        conf_add_number(entry, COSTS_CPU, average->load / average->rate * 1e6);
    return entry;
}

static json_object *inputs_of(json_object *components, const Part *part)
{
    return json_object_object_get(json_object_object_get(components, part->id), "inputs");
}

json_object *profile_components(const Profile *profile, const Shape *shape)
{
    const Part *parts = (const Part *)shape->parts->data;
    const Average *averages = (const Average *)profile->parts->data;
    json_object *components = json_object_new_object();
    for (unsigned i = 0; i < profile->parts->len; i++)
        if (!parts[i].is_system)
            json_object_object_add(components, parts[i].id, describe_part(&averages[i], &parts[i]));
    for (unsigned i = 0; i < profile->edges->len; i++) {
        const EdgeAverage *edge = &g_array_index(profile->edges, EdgeAverage, i);
        const char *source = parts[edge->source].id;
        json_object *inputs = inputs_of(components, &parts[edge->target]);
        int64_t copies = conf_count(
            json_object_object_get(inputs_of(shape->graph, &parts[edge->target]), source), "copies");
        if (inputs == NULL || averages[edge->source].rate <= 0)
            continue;
        if (json_object_object_get(inputs, source) == NULL)
            json_object_object_add(inputs, source, json_object_new_object());
        conf_add_number(json_object_object_get(inputs, source), COSTS_SELECTIVITY,
                        edge->rate / averages[edge->source].rate / (double)MAX(copies, 1));
    }
    return components;
}

char *profile_to_text(json_object *components)
{
    g_autoptr(json_object) document = json_object_new_object();
    conf_set_int(document, "version", VERSION_STORED);
    json_object_object_add(document, "components", json_object_get(components));
    return g_strdup(conf_text(document));
}

json_object *profile_from_text(const char *text)
{
    g_autoptr(json_object) document = conf_parse(text, NULL);
    json_object *components = json_object_object_get(document, "components");
    return conf_int(document, "version", 0) == VERSION_STORED &&
                   json_object_is_type(components, json_type_object)
               ? json_object_get(components)
               : NULL;
}
