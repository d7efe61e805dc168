#include "package/wiring.h"

#include "base/suggest.h"
#include "package/flux_build.h"

static int compare_names(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

static const char **sorted_keys(GHashTable *table)
{
    unsigned count;
    const char **keys = (const char **)g_hash_table_get_keys_as_array(table, &count);
    qsort(keys, count, sizeof *keys, compare_names);
    return keys;
}

static const char *place_in(const Package *package, json_object *part, const char *key)
{
    return part != NULL ? flux_place(part, key) : package->source;
}

static void add_vertices(GArray *vertices, const Package *package, bool are_spouts)
{
    GHashTable *components = are_spouts ? package->code->spouts : package->code->bolts;
    g_autofree const char **ids = sorted_keys(components);
    for (const char **id = ids; *id != NULL; id++) {
        json_object *part = flux_find(package->definition, are_spouts ? "spouts" : "bolts", *id);
        Vertex vertex = {*id, g_hash_table_lookup(components, *id), are_spouts,
                         place_in(package, part, NULL)};
        g_array_append_val(vertices, vertex);
    }
}

GArray *wiring_vertices(const Package *package)
{
    GArray *vertices = g_array_new(false, false, sizeof(Vertex));
    add_vertices(vertices, package, true);
    add_vertices(vertices, package, false);
    return vertices;
}

const char **wiring_fields(const WireStream *stream)
{
    const char **fields = g_new0(const char *, stream->fields->len + 1);
    for (unsigned i = 0; i < stream->fields->len; i++)
        fields[i] = stream->fields->pdata[i];
    return fields;
}

/* A near name, or else all of them, to end a message with. */
static char *choices(const char *wrong, const char *const *names)
{
    if (suggest_nearest(wrong, names) != NULL)
        return suggest_phrase(wrong, names);
    g_autofree char *all = g_strjoinv(", ", (GStrv)names);
    return names[0] != NULL ? g_strconcat(": choose from ", all, NULL) : g_strdup(": it has none");
}

typedef struct {
    const Package *package;
    const char *bolt;
    const WireStreamId *id;
    const WireGrouping *grouping;
    json_object *stream; /* of the Flux definition; may be NULL */
} Input;

static const char *grouping_place(const Input *input, const char *key)
{
    return place_in(input->package, json_object_object_get(input->stream, "grouping"), key);
}

static void refuse_source(const Input *input, const GArray *vertices, Problems *problems)
{
    const char *source = input->id->component;
    const char *place = place_in(input->package, input->stream, "from");
    if (flux_find(input->package->definition, "bolts", source) != NULL) {
        problems_error(problems, place,
                       "bolt '%s' subscribes to bolt '%s', which no stream leads to: give that one an input",
                       input->bolt, source);
        return;
    }
    g_autofree const char **ids = g_new0(const char *, vertices->len + 1);
    for (unsigned i = 0; i < vertices->len; i++)
        ids[i] = g_array_index(vertices, Vertex, i).id;
    g_autofree char *advice = choices(source, ids);
    problems_error(problems, place, "bolt '%s' subscribes to non-existent component '%s'%s", input->bolt,
                   source, advice);
}

static void check_fields(const Input *input, const WireStream *stream, Problems *problems)
{
    g_autofree const char **fields = wiring_fields(stream);
    for (unsigned i = 0; i < input->grouping->fields->len; i++) {
        const char *key = input->grouping->fields->pdata[i];
        if (g_strv_contains(fields, key))
            continue;
        g_autofree char *advice = choices(key, fields);
        problems_error(problems, grouping_place(input, "args"),
                       "bolt '%s' groups by field '%s', which stream '%s' of '%s' does not have%s",
                       input->bolt, key, input->id->stream, input->id->component, advice);
    }
}

/* The system's components and streams, which start with __, do not exist until sealing. */
static void check_input(const Input *input, const GArray *vertices, Problems *problems)
{
    const WireTopology *code = input->package->code;
    const WireComponent *source = g_hash_table_lookup(code->spouts, input->id->component);
    if (source == NULL)
        source = g_hash_table_lookup(code->bolts, input->id->component);
    if (source == NULL && !g_str_has_prefix(input->id->component, "__"))
        refuse_source(input, vertices, problems);
    if (source == NULL || flux_is_unbuilt(source) || g_str_has_prefix(input->id->stream, "__"))
        return;

    const WireStream *stream = g_hash_table_lookup(source->wiring->streams, input->id->stream);
    if (stream != NULL) {
        check_fields(input, stream, problems);
        return;
    }
    g_autofree const char **streams = sorted_keys(source->wiring->streams);
    g_autofree char *advice = choices(input->id->stream, streams);
    problems_error(problems, grouping_place(input, "streamId"),
                   "bolt '%s' subscribes to non-existent stream '%s' of '%s'%s", input->bolt,
                   input->id->stream, input->id->component, advice);
}

static int compare_stream_ids(const void *left, const void *right)
{
    const WireStreamId *one = left, *other = right;
    int by_component = strcmp(one->component, other->component);
    return by_component != 0 ? by_component : strcmp(one->stream, other->stream);
}

void wiring_check(const Package *package, Problems *problems)
{
    g_autoptr(GArray) vertices = wiring_vertices(package);
    for (unsigned i = 0; i < vertices->len; i++) {
        const Vertex *vertex = &g_array_index(vertices, Vertex, i);
        GHashTable *inputs = vertex->wire->wiring->inputs;
        g_autoptr(GList) ids = g_list_sort(g_hash_table_get_keys(inputs), compare_stream_ids);
        for (const GList *link = ids; link != NULL; link = link->next) {
            const WireStreamId *id = link->data;
            Input input = {package, vertex->id, id, g_hash_table_lookup(inputs, id),
                           flux_find_stream(package->definition, vertex->id, id->component, id->stream)};
            check_input(&input, vertices, problems);
        }
    }
}

static bool is_subscribed(const GArray *vertices, const char *component, const char *stream)
{
    for (unsigned i = 0; i < vertices->len; i++) {
        GHashTableIter inputs;
        void *key;
        g_hash_table_iter_init(&inputs, g_array_index(vertices, Vertex, i).wire->wiring->inputs);
        while (g_hash_table_iter_next(&inputs, &key, NULL)) {
            const WireStreamId *id = key;
            if (g_str_equal(id->component, component) && g_str_equal(id->stream, stream))
                return true;
        }
    }
    return false;
}

/* Storm's own machinery, such as checkpoints and Trident, declares streams that start with $ in case they are
 * wanted. A stream of no fields is how many a last bolt says that it emits nothing. */
void wiring_warn_of_unused(const Package *package, Problems *problems)
{
    g_autoptr(GArray) vertices = wiring_vertices(package);
    for (unsigned i = 0; i < vertices->len; i++) {
        const Vertex *vertex = &g_array_index(vertices, Vertex, i);
        g_autofree const char **ids = sorted_keys(vertex->wire->wiring->streams);
        for (const char **id = ids; *id != NULL; id++) {
            const WireStream *stream = g_hash_table_lookup(vertex->wire->wiring->streams, *id);
            if (**id != '$' && stream->fields->len > 0 && !is_subscribed(vertices, vertex->id, *id))
                problems_warn(problems, vertex->place,
                              "nothing subscribes to stream '%s' of '%s', so its tuples are dropped", *id,
                              vertex->id);
        }
    }
}
