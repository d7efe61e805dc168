#include "web/dashboard_logs.h"

#include "rpc/extras.h"
#include "web/log_search.h"

#include <wire_extras_types.h>

typedef struct {
    Client *client;
    const char *id;
    json_object *question;
    json_object *answer;
} Reading;

static GByteArray *read_piece(void *pointer, const void *handle, int64_t start, int size)
{
    const Reading *reading = pointer;
    const WireLogFile *file = handle;
    g_autoptr(GObject) range =
        g_object_new(WIRE_TYPE_LOG_RANGE, "topology_id", reading->id, "node", file->node, "key", file->key,
                     "offset", start, "size", size, NULL);
    g_autoptr(GObject) object = g_object_new(WIRE_TYPE_LOG_PIECE, NULL);
    WireLogPiece *piece = WIRE_LOG_PIECE(object);
    g_autoptr(GError) error = NULL;
    const Call call = {"boraReadLog", {[1] = {.object = range}}, .result.object = piece};
    const char *trouble = extras_call(reading->client, call, &error) ? piece->trouble : error->message;
    if (trouble == NULL)
        return g_steal_pointer(&piece->bytes);
    g_autofree char *line = g_strdup_printf("%s:%d: %s", file->host, file->port, trouble);
    json_object_array_add(json_object_object_get(reading->answer, "troubles"), json_object_new_string(line));
    return NULL;
}

static char *name_of(const WireLogFile *file)
{
    return g_strconcat(file->node, " ", file->key, NULL);
}

/* At the first request nothing is new. Later, a file that was not listed before is all new, as is one that
 * has been cut short. */
static LogStretch recall(const WireLogFile *file, json_object *seen)
{
    if (seen == NULL)
        return (LogStretch){file->size, file->size, file->size, file};
    g_autofree char *name = name_of(file);
    json_object *stretch = json_object_object_get(seen, name);
    int64_t to = conf_count(stretch, "to");
    to = to >= 0 && to <= file->size ? to : 0;
    return (LogStretch){file->size, CLAMP(conf_count(stretch, "from"), 0, to), to, file};
}

static void remember(json_object *answer, const LogStretch *stretch)
{
    g_autofree char *name = name_of(stretch->handle);
    json_object *object = json_object_new_object();
    conf_set_int(object, "from", stretch->from);
    conf_set_int(object, "to", stretch->to);
    json_object_object_add(json_object_object_get(answer, "seen"), name, object);
    conf_set_int(answer, "searched_bytes",
                 conf_count(answer, "searched_bytes") + stretch->to - stretch->from);
    conf_set_int(answer, "total_bytes", conf_count(answer, "total_bytes") + stretch->to);
}

static void search_slot(Reading *reading, WireLogFile *const *files, size_t count)
{
    json_object *question = reading->question, *seen = json_object_object_get(question, "seen");
    const LogSearch search = {
        .filter = {conf_string(question, "text", NULL), conf_string(question, "component", NULL),
                   conf_int(question, "task", 0), conf_string(question, "level", NULL)},
        .origin = {files[0]->host, files[0]->port, files[0]->utc_offset_secs},
        .read = read_piece,
        .context = reading,
    };
    g_autofree LogStretch *stretches = g_new(LogStretch, count);
    for (size_t i = 0; i < count; i++)
        stretches[i] = recall(files[i], seen);
    json_object *entries = json_object_object_get(reading->answer, "entries");
    if (seen == NULL || conf_bool(question, "older", false))
        log_search_older(&search, stretches, count, entries);
    else if (!log_search_newer(&search, stretches, count, entries))
        conf_set_bool(reading->answer, "skipped", true);
    for (size_t i = 0; i < count; i++)
        remember(reading->answer, &stretches[i]);
}

/* What was seen on a node that is away stays seen, or it would come again when the node is back. */
static json_object *new_answer(const WireLogListing *listing, json_object *seen)
{
    json_object *answer = conf_parse("{\"entries\": [], \"seen\": {}, \"troubles\": [], \"searched_bytes\": "
                                     "0, \"total_bytes\": 0, \"skipped\": false}",
                                     NULL);
    for (unsigned i = 0; i < listing->troubles->len; i++)
        json_object_array_add(json_object_object_get(answer, "troubles"),
                              json_object_new_string(listing->troubles->pdata[i]));
    if (listing->troubles->len > 0 && json_object_is_type(seen, json_type_object))
        conf_overlay(json_object_object_get(answer, "seen"), seen);
    return answer;
}

json_object *dashboard_logs(Client *client, const char *id, json_object *question, GError **error)
{
    g_autoptr(GObject) search = g_object_new(WIRE_TYPE_LOG_SEARCH, "topology", id, "everywhere", true, NULL);
    g_autoptr(GObject) object = g_object_new(WIRE_TYPE_LOG_LISTING, NULL);
    if (!extras_call(client, (Call){"boraListLogs", {[1] = {.object = search}}, .result.object = object},
                     error))
        return NULL;
    const WireLogListing *listing = WIRE_LOG_LISTING(object);
    Reading reading = {client, listing->topology_id, question,
                       new_answer(listing, json_object_object_get(question, "seen"))};
    WireLogFile **files = (WireLogFile **)listing->files->pdata;
    for (unsigned start = 0, end = 0; start < listing->files->len; start = end) {
        while (end < listing->files->len && files[end]->port == files[start]->port &&
               g_str_equal(files[end]->node, files[start]->node))
            end++;
        search_slot(&reading, files + start, end - start);
    }
    return reading.answer;
}
