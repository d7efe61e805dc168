#include "package/flux_read.h"

#include "base/yaml_conf.h"
#include "package/archive.h"

#include <errno.h>
#include <stdio.h>

#define MAX_FILE_MIB 8
#define MAX_FILE_BYTES ((size_t)MAX_FILE_MIB << 20)
#define TOO_LARGE "it is over " G_STRINGIFY(MAX_FILE_MIB) " MiB"

typedef struct {
    const FluxFilter *filter;
    const char *const *jars;
    const char *dir; /* of the first file */
    Problems *problems;
} Reader;

GString *flux_read_text(const char *path, const char *place, Problems *problems)
{
    g_autoptr(GString) text = g_string_new(NULL);
    FILE *file = fopen(path, "re");
    char chunk[4096];
    while (file != NULL && text->len <= MAX_FILE_BYTES && !feof(file) && !ferror(file))
        g_string_append_len(text, chunk, (gssize)fread(chunk, 1, sizeof chunk, file));
    const char *failure = file == NULL || ferror(file) ? g_strerror(errno)
                          : text->len > MAX_FILE_BYTES ? TOO_LARGE
                                                       : NULL;
    if (file != NULL)
        fclose(file);
    if (failure == NULL)
        return g_steal_pointer(&text);
    problems_error(problems, place, "cannot read %s: %s", path, failure);
    return NULL;
}

/* Substitution works on UTF-8, and Windows' tools often save UTF-16. */
static void make_utf8(GString *text)
{
    if (!g_str_has_prefix(text->str, "\xff\xfe") && !g_str_has_prefix(text->str, "\xfe\xff"))
        return;
    g_autofree char *utf8 = g_convert(text->str, (gssize)text->len, "UTF-8", "UTF-16", NULL, NULL, NULL);
    if (utf8 != NULL)
        g_string_assign(text, utf8);
}

static json_object *parse(const Reader *reader, const char *name, GString *text)
{
    if (text == NULL)
        return NULL;
    make_utf8(text);
    g_autoptr(GString) filtered = flux_filter_apply(reader->filter, name, text, reader->problems);
    GError *error = NULL;
    g_autoptr(json_object) document = yaml_conf_parse(name, filtered->str, filtered->len, &error);
    if (document != NULL)
        return flux_schema_read(document, reader->problems);
    problems_take(reader->problems, name, error);
    return NULL;
}

/* Flux looks only in the jars for a resource, and only from the current folder for a file. Beside the
 * including file is the second choice for both. */
static json_object *read_include(const Reader *reader, json_object *include)
{
    const char *file = conf_string(include, "file", "");
    const char *place = flux_place(include, "file");
    bool is_resource = conf_bool(include, "resource", false);
    for (const char *const *jar = reader->jars; is_resource && *jar != NULL; jar++) {
        g_autoptr(GString) text = archive_read(*jar, file + (file[0] == '/'), MAX_FILE_BYTES);
        if (text != NULL && text->len > MAX_FILE_BYTES) {
            problems_error(reader->problems, place, "cannot read %s: " TOO_LARGE, file);
            return NULL;
        }
        if (text != NULL)
            return parse(reader, file, text);
    }
    bool is_as_given = !is_resource && (g_path_is_absolute(file) || g_file_test(file, G_FILE_TEST_EXISTS));
    g_autofree char *path = is_as_given ? g_strdup(file) : g_build_filename(reader->dir, file, NULL);
    if (is_resource && !g_file_test(path, G_FILE_TEST_EXISTS)) {
        problems_error(reader->problems, place,
                       "the resource %s is in no jar, and there is no %s: name its jar with --jar", file,
                       path);
        return NULL;
    }
    g_autoptr(GString) text = flux_read_text(path, place, reader->problems);
    return parse(reader, path, text);
}

/* ---- Merging ---- */

static void copy_key(json_object *whole, json_object *part, const char *key)
{
    g_autofree char *place_key = g_strconcat("@", key, NULL);
    json_object_object_add(whole, key, json_object_get(json_object_object_get(part, key)));
    conf_set_string(whole, place_key, flux_place(part, key));
}

static void merge_config(json_object *whole, json_object *part, bool overrides)
{
    json_object *config = json_object_object_get(whole, "config");
    json_object *added = json_object_object_get(part, "config");
    if (added == NULL)
        return;
    json_object_iter entry;
    json_object_object_foreachC (added, entry) {
        if (!overrides && json_object_object_get_ex(config, entry.key, NULL))
            continue;
        g_autofree char *place_key = g_strconcat("@config.", entry.key, NULL);
        json_object_object_add(config, entry.key, conf_copy(entry.val));
        conf_set_string(whole, place_key, yaml_conf_place(added, entry.key));
    }
}

static size_t index_of(json_object *map, const char *key, const char *id)
{
    size_t index = 0;
    while (index < flux_count(map, key) &&
           (id == NULL || g_strcmp0(conf_string(flux_item(map, key, index), "id", NULL), id) != 0))
        index++;
    return index;
}

/* A member that replaces another takes its position, which decides what it may refer to. */
static void merge_list(json_object *whole, json_object *part, const char *key, bool overrides,
                       Problems *problems)
{
    size_t n_before = flux_count(whole, key);
    if (json_object_object_get(whole, key) == NULL)
        json_object_object_add(whole, key, json_object_new_array());
    FLUX_EACH (item, part, key) {
        const char *id = conf_string(item, "id", NULL);
        json_object *first = id != NULL ? flux_find(part, key, id) : item;
        if (first != item)
            problems_warn(problems, flux_place(item, "id"),
                          "the id '%s' is taken at %s, and only the last one counts: rename one", id,
                          flux_place(first, "id"));
        size_t index = index_of(whole, key, id);
        if (overrides || index >= n_before)
            json_object_array_put_idx(json_object_object_get(whole, key), index, json_object_get(item));
    }
}

static void merge(json_object *whole, json_object *part, bool overrides, Problems *problems)
{
    static const char *const lists[] = {"components", "spouts", "bolts", "streams"};
    if (json_object_object_get(part, "name") != NULL &&
        (overrides || json_object_object_get(whole, "name") == NULL))
        copy_key(whole, part, "name");
    if (flux_is_broken(part))
        copy_key(whole, part, "broken");
    merge_config(whole, part, overrides);
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        merge_list(whole, part, lists[i], overrides, problems);
}

static void warn_of_ignored_keys(json_object *included, Problems *problems)
{
    static const char *const ignored[] = {"includes", "workerHooks", "topologySource"};
    for (size_t i = 0; i < G_N_ELEMENTS(ignored); i++)
        if (json_object_object_get(included, ignored[i]) != NULL)
            problems_warn(problems, flux_place(included, ignored[i]),
                          "Flux ignores '%s' in an included file: move it to the main file", ignored[i]);
}

json_object *flux_read(const char *path, const FluxFilter *filter, const char *const *jars,
                       Problems *problems)
{
    g_autofree char *dir = g_path_get_dirname(path);
    Reader reader = {filter, jars, dir, problems};
    g_autoptr(GString) text = flux_read_text(path, "", problems);
    g_autoptr(json_object) first = parse(&reader, path, text);
    if (first == NULL)
        return NULL;

    g_autoptr(json_object) whole = json_object_new_object();
    conf_set_string(whole, "@", path);
    json_object_object_add(whole, "config", json_object_new_object());
    merge(whole, first, true, problems);
    merge_list(whole, first, "workerHooks", true, problems);
    copy_key(whole, first, "topologySource");

    bool is_complete = true;
    FLUX_EACH (include, first, "includes") {
        g_autoptr(json_object) included = flux_is_broken(include) ? NULL : read_include(&reader, include);
        is_complete = is_complete && included != NULL;
        if (included != NULL) {
            warn_of_ignored_keys(included, problems);
            merge(whole, included, conf_bool(include, "override", false), problems);
        }
    }
    return is_complete ? g_steal_pointer(&whole) : NULL;
}
