#include "base/settings.h"

#include "base/error.h"
#include "base/settings_table.h"
#include "base/yaml_conf.h"

static const char *from_environment(const char *name)
{
    const char *value = g_getenv(name);
    return value != NULL && value[0] != '\0' ? value : NULL;
}

static char *storm_home(void)
{
    const char *home = from_environment("STORM_HOME");
    return g_canonicalize_filename(home != NULL ? home : ".", NULL);
}

static char *find_conf_dir(void)
{
    const char *dir = from_environment("STORM_CONF_DIR");
    if (dir != NULL)
        return g_canonicalize_filename(dir, NULL);
    if (from_environment("STORM_HOME") == NULL)
        return g_build_filename(g_get_home_dir(), ".storm", NULL);
    g_autofree char *home = storm_home();
    return g_build_filename(home, "conf", NULL);
}

/* Storm looks for a named file in the configuration directory first. Only storm.yaml may be missing. */
static char *find_file(const char *conf_dir, const char *named)
{
    g_autofree char *in_conf_dir = g_canonicalize_filename(named != NULL ? named : "storm.yaml", conf_dir);
    if (g_file_test(in_conf_dir, G_FILE_TEST_EXISTS))
        return g_steal_pointer(&in_conf_dir);
    return named != NULL ? g_canonicalize_filename(named, NULL) : NULL;
}

static json_object *read_file(Settings *settings, GError **error)
{
    json_object *given =
        settings->file != NULL ? yaml_conf_load(settings->file, error) : json_object_new_object();
    if (given == NULL)
        return NULL;
    json_object_iter entry;
    json_object_object_foreachC (given, entry)
        conf_set_string(settings->origins, entry.key, yaml_conf_place(given, entry.key));
    return given;
}

/* JSON where it is JSON, and otherwise the text itself. Storm's parser also lets the strings in a list or
 * map go without quotes, which makes it YAML. */
static json_object *option_value(const char *text)
{
    json_tokener *tokener = json_tokener_new();
    json_tokener_set_flags(tokener, JSON_TOKENER_STRICT);
    json_object *value = json_tokener_parse_ex(tokener, text, -1);
    bool is_json = json_tokener_get_error(tokener) == json_tokener_success;
    json_tokener_free(tokener);
    if (is_json)
        return value;

    if (text[0] == '[' || text[0] == '{' || text[0] == '\'') {
        g_autofree char *line = g_strconcat("value: ", text, NULL);
        g_autoptr(json_object) parsed = yaml_conf_parse("", line, strlen(line), NULL);
        if (parsed != NULL)
            return json_object_get(json_object_object_get(parsed, "value"));
    }
    return json_object_new_string(text);
}

static bool read_option(Settings *settings, json_object *given, const char *option, GError **error)
{
    const char *equals = strchr(option, '=');
    if (equals == NULL || equals == option || !g_utf8_validate(option, -1, NULL))
        return error_set(error, ERROR_INVALID, "-c %s: expected key=value, in UTF-8", option);
    g_autofree char *key = g_strndup(option, (size_t)(equals - option));
    json_object_object_add(given, key, option_value(equals + 1));
    conf_set_string(settings->origins, key, "-c");
    return true;
}

static void resolve_dirs(Settings *settings)
{
    g_autofree char *home = storm_home();
    settings->local_dir = g_canonicalize_filename(conf_string(settings->conf, "storm.local.dir", NULL), home);

    const char *log_dir = conf_string(settings->conf, "storm.log.dir", from_environment("STORM_LOG_DIR"));
    if (log_dir != NULL)
        settings->log_dir = g_canonicalize_filename(log_dir, NULL);
    else
        settings->log_dir = g_build_filename(
            from_environment("STORM_HOME") != NULL ? home : settings->local_dir, "logs", NULL);
    settings->artifacts_dir = g_canonicalize_filename(
        conf_string(settings->conf, "storm.workers.artifacts.dir", NULL), settings->log_dir);
}

void settings_drop_misplaced(Settings *settings, json_object *given)
{
    static const char key[] = "bora.elastic.components";
    if (json_object_object_get(given, key) == NULL)
        return;
    g_ptr_array_add(
        settings->warnings,
        g_strdup_printf("%s: %s is ignored here, since it names one topology's bolts: give it to that "
                        "topology, as with -c when you submit it",
                        settings_origin(settings, key), key));
    json_object_object_del(given, key);
    json_object_object_del(settings->origins, key);
}

Settings *settings_load(const char *file, const char *const *options, GError **error)
{
    g_autoptr(Settings) settings = g_new0(Settings, 1);
    settings->conf = settings_table_defaults();
    settings->origins = json_object_new_object();
    settings->warnings = g_ptr_array_new_with_free_func(g_free);
    settings->conf_dir = find_conf_dir();
    settings->file = find_file(settings->conf_dir, file);
    settings->options = options != NULL ? g_strdupv((GStrv)options) : g_new0(char *, 1);

    g_autoptr(json_object) given = read_file(settings, error);
    if (given == NULL)
        return NULL;
    settings_drop_misplaced(settings, given);
    for (GStrv option = settings->options; *option != NULL; option++)
        if (!read_option(settings, given, *option, error))
            return NULL;
    Review review = {.base = settings->conf,
                     .origins = settings->origins,
                     .is_daemons = true,
                     .warnings = settings->warnings};
    if (!settings_review(given, &review, error))
        return NULL;
    conf_overlay(settings->conf, given);
    resolve_dirs(settings);
    return g_steal_pointer(&settings);
}

const char *settings_origin(const Settings *settings, const char *key)
{
    return conf_string(settings->origins, key, "default");
}

void settings_free(Settings *settings)
{
    if (settings == NULL)
        return;
    json_object_put(settings->conf);
    json_object_put(settings->origins);
    g_ptr_array_unref(settings->warnings);
    g_free(settings->conf_dir);
    g_free(settings->file);
    g_strfreev(settings->options);
    g_free(settings->local_dir);
    g_free(settings->log_dir);
    g_free(settings->artifacts_dir);
    g_free(settings);
}
