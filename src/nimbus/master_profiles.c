#include "nimbus/master_profiles.h"

#include "base/log.h"
#include "nimbus/master_state.h"
#include "policy/costs.h"
#include "policy/profile.h"

/* A topology runs without its profile, so failures here are only logged. */
void state_open_profile(Master *master, const TopologyRecord *topology)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *text = NULL;
    if (schedule_shape(master->schedule, topology)->profile_secs > 0 &&
        !master->store->profile(master->store, topology->name, &text, &error))
        log_warn(SOURCE, "%s: ignoring what an earlier run cost: %s", topology->id, error->message);
    g_autoptr(json_object) components = text != NULL ? profile_from_text(text) : NULL;
    if (text != NULL && components == NULL)
        log_warn(SOURCE, "%s: ignoring what an earlier run cost, since that is damaged or of a later release",
                 topology->id);
    bool is_of_use =
        components != NULL && costs_can_use(schedule_shape(master->schedule, topology), components);
    if (is_of_use)
        schedule_set_measured(master->schedule, topology, components, true);
    else if (components != NULL)
        log_info(SOURCE, "%s: ignoring what an earlier run cost, since most of its components are new",
                 topology->id);
    g_hash_table_insert(master->profiles, g_strdup(topology->id), profile_new(is_of_use));
}

static void store_profile(Master *master, const TopologyRecord *topology, json_object *components)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *text = profile_to_text(components);
    if (master->store->put_profile(master->store, topology->name, text, &error))
        log_info(SOURCE, "stored what %s costs, for its next run", topology->id);
    else
        log_warn(SOURCE, "cannot store what %s costs: %s", topology->id, error->message);
}

void master_note_picture(Master *master, const char *id, const Picture *picture)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&master->lock);
    const TopologyRecord *topology = state_find(master, BY_ID, id, NULL);
    if (topology == NULL)
        return;
    const Shape *shape = schedule_shape(master->schedule, topology);
    Profile *profile = g_hash_table_lookup(master->profiles, id);
    ProfileNews news = profile_absorb(profile, shape, picture);
    if (!news.is_to_tell)
        return;
    g_autoptr(json_object) components = profile_components(profile, shape);
    schedule_set_measured(master->schedule, topology, components, news.is_ripe);
    if (news.is_to_store)
        store_profile(master, topology, components);
    master->changed(master->listener);
}
