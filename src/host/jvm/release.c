#include "host/jvm/release.h"

#include "base/error.h"

#define MAJOR 2
#define OLDEST_MINOR 4

const char *const release_map_key = "supervisor.worker.version.classpath.map";

typedef struct {
    int major; /* negative if unknown */
    int minor;
} Release;

/* Reads the start of "2.4", "2.8.3" or "2.6.0-SNAPSHOT". */
static Release parse(const char *version)
{
    g_auto(GStrv) parts = g_strsplit_set(version != NULL ? version : "", ".-_", 3);
    guint64 major, minor;
    if (g_strv_length(parts) < 2 || !g_ascii_string_to_unsigned(parts[0], 10, 0, SHRT_MAX, &major, NULL) ||
        !g_ascii_string_to_unsigned(parts[1], 10, 0, SHRT_MAX, &minor, NULL))
        return (Release){-1, -1};
    return (Release){(int)major, (int)minor};
}

bool release_is_supported(const char *version)
{
    Release release = parse(version);
    return release.major < 0 || (release.major == MAJOR && release.minor >= OLDEST_MINOR);
}

bool release_check_topology(const Topology *topology, GError **error)
{
    int major = parse(topology->storm_version).major;
    if (major < 0 || major == MAJOR)
        return true;
    for (unsigned i = 0; i < topology->components->len; i++) {
        const Component *component = topology->components->pdata[i];
        if (component->code == CODE_JAVA && !component->is_system)
            return error_set(error, ERROR_INVALID,
                             "this topology was built with Storm %s, and Bora runs Java components that were "
                             "built with Storm 2.0 to 2.8: compile and submit it with one of those",
                             topology->storm_version);
    }
    return true;
}

/* Less is better, and INT_MAX is of no use. */
static int distance(Release offered, Release wanted)
{
    if (offered.major != wanted.major)
        return INT_MAX;
    int ahead = offered.minor - wanted.minor;
    return ahead >= 0 ? ahead : SHRT_MAX - ahead;
}

const char *release_choose(json_object *settings, const char *installed, const char *wanted)
{
    json_object *map = json_object_object_get(settings, release_map_key);
    Release goal =
        parse(wanted != NULL ? wanted : conf_string(settings, "supervisor.worker.default.version", NULL));
    if (!json_object_is_type(map, json_type_object) || goal.major < 0)
        return NULL;
    const char *chosen = NULL;
    int least = distance(parse(installed), goal);
    json_object_iter entry;
    json_object_object_foreachC (map, entry) {
        if (distance(parse(entry.key), goal) < least) {
            least = distance(parse(entry.key), goal);
            chosen = entry.key;
        }
    }
    return chosen;
}
