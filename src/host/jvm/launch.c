#include "host/jvm/launch.h"

#include "base/conf.h"
#include "base/error.h"
#include "base/files.h"

#include <langinfo.h>
#include <locale.h>
#include <math.h>

#define BRIDGE_JAR "bora-bridge.jar"
#define DEFAULT_HEAP_MB 768
#define ONHEAP_KEY "topology.component.resources.onheap.memory.mb"

static const char *from_environment(const char *name)
{
    const char *value = g_getenv(name);
    return value != NULL && value[0] != '\0' ? value : NULL;
}

/* ---- The JVM ---- */

static char *find_java_home(void)
{
    if (from_environment("JAVA_HOME") != NULL)
        return g_strdup(from_environment("JAVA_HOME"));
    g_autofree char *on_path = g_find_program_in_path("java");
    g_autofree char *java = on_path != NULL ? realpath(on_path, NULL) : NULL;
    return java != NULL ? g_canonicalize_filename("../..", java) : NULL;
}

static char *find_library(GError **error)
{
    g_autofree char *home = find_java_home();
    if (home == NULL) {
        error_set(error, ERROR_NOT_FOUND,
                  "this topology has Java components, and there is no `java` on the PATH: install Java 17 or "
                  "later, or set JAVA_HOME for `bora up`");
        return NULL;
    }
    g_autofree char *library = g_build_filename(home, "lib", "server", "libjvm.so", NULL);
    if (g_file_test(library, G_FILE_TEST_EXISTS))
        return g_steal_pointer(&library);
    error_set(error, ERROR_NOT_FOUND,
              "this topology has Java components, and there is no JVM at %s: set JAVA_HOME for `bora up` to "
              "Java 17 or later",
              library);
    return NULL;
}

/* ---- The class path ---- */

static void add_jars(GPtrArray *entries, const char *dir)
{
    g_auto(GStrv) names = files_list(dir);
    for (GStrv name = names; *name != NULL; name++)
        if (g_str_has_suffix(*name, ".jar") || g_str_has_suffix(*name, ".JAR"))
            g_ptr_array_add(entries, g_build_filename(dir, *name, NULL));
}

/* Expanding `*` is the work of the `java` launcher, which JNI bypasses. */
static void add_path(GPtrArray *entries, const char *path)
{
    g_auto(GStrv) parts = g_strsplit(path, ":", -1);
    for (GStrv part = parts; *part != NULL; part++) {
        g_autofree char *dir = g_path_get_dirname(*part);
        if (g_str_equal(*part, "*") || g_str_has_suffix(*part, "/*"))
            add_jars(entries, dir);
        else if (**part != '\0')
            g_ptr_array_add(entries, g_strdup(*part));
    }
}

static void add_setting(GPtrArray *entries, json_object *conf, const char *key)
{
    g_auto(GStrv) paths = conf_strings(conf, key);
    for (GStrv path = paths; *path != NULL; path++)
        add_path(entries, *path);
}

/* A build tree has its files beside the program. */
static char *beside_program_or(const LaunchRequest *request, const char *name, const char *installed)
{
    g_autofree char *beside = g_build_filename(request->program_dir, name, NULL);
    return g_file_test(beside, G_FILE_TEST_EXISTS) ? g_steal_pointer(&beside) : g_strdup(installed);
}

static char *find_storm_home(const LaunchRequest *request)
{
    const char *home = from_environment("STORM_HOME");
    return home != NULL ? g_strdup(home) : beside_program_or(request, "storm", STORM_DIR);
}

static bool add_storm(GPtrArray *entries, const char *storm_home, GError **error)
{
    g_autofree char *lib_worker = g_build_filename(storm_home, "lib-worker", NULL);
    g_autofree char *extlib = g_build_filename(storm_home, "extlib", NULL);
    unsigned n_before = entries->len;
    add_jars(entries, lib_worker);
    if (entries->len == n_before)
        return error_set(
            error, ERROR_NOT_FOUND,
            "this topology has Java components, and Storm's jars are not in %s: set STORM_HOME for `bora up` "
            "to a Storm installation, or unset it and run scripts/setup",
            lib_worker);
    add_jars(entries, extlib);
    if (from_environment("STORM_EXT_CLASSPATH") != NULL)
        add_path(entries, from_environment("STORM_EXT_CLASSPATH"));
    return true;
}

static char *class_path(const LaunchRequest *request, const char *storm_home, GError **error)
{
    g_autofree char *bridge = beside_program_or(request, BRIDGE_JAR, PKGDATADIR "/" BRIDGE_JAR);
    if (!g_file_test(bridge, G_FILE_TEST_EXISTS)) {
        error_set(error, ERROR_NOT_FOUND,
                  "%s is missing, and is not in %s either: build or install Bora again", bridge,
                  request->program_dir);
        return NULL;
    }
    g_autoptr(GPtrArray) entries = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(entries, g_steal_pointer(&bridge));
    add_setting(entries, request->context->conf, "topology.classpath.beginning");
    if (!add_storm(entries, storm_home, error))
        return NULL;
    g_ptr_array_add(entries, g_strdup(request->conf_dir));
    g_ptr_array_add(entries, g_strdup(request->jar));
    add_setting(entries, request->context->conf, "topology.classpath");
    g_ptr_array_add(entries, NULL);
    return g_strjoinv(":", (GStrv)entries->pdata);
}

/* ---- The options ---- */

static double number_or(json_object *conf, const char *key, double fallback)
{
    json_object *value = json_object_object_get(conf, key);
    return value != NULL ? json_object_get_double(value) : fallback;
}

/* Storm's scheduler gives a worker the sum of what its executors ask for. A topology that relies on that
 * gets no less here, unless someone has chosen the worker's heap outright. */
static int heap_mb(const HostContext *context)
{
    int chosen = conf_int(context->conf, "worker.heap.memory.mb", DEFAULT_HEAP_MB);
    if (chosen != DEFAULT_HEAP_MB)
        return chosen;
    double requested = 0;
    for (unsigned i = 0; i < context->topology->components->len; i++) {
        const Component *component = context->topology->components->pdata[i];
        g_autoptr(json_object) own = component_own_conf(component, NULL);
        requested +=
            component->n_executors * number_or(own, ONHEAP_KEY, number_or(context->conf, ONHEAP_KEY, 0));
    }
    return (int)fmin(fmax(ceil(requested), DEFAULT_HEAP_MB), INT_MAX);
}

static char *substitute(const char *text, const LaunchRequest *request)
{
    g_autofree char *port = g_strdup_printf("%d", request->context->port);
    g_autofree char *heap = g_strdup_printf("%d", heap_mb(request->context));
    GString *result = g_string_new(text);
    g_string_replace(result, "%ID%", port, 0);
    g_string_replace(result, "%WORKER-PORT%", port, 0);
    g_string_replace(result, "%WORKER-ID%", request->worker_id, 0);
    g_string_replace(result, "%TOPOLOGY-ID%", request->context->topology_id, 0);
    g_string_replace(result, "%HEAP-MEM%", heap, 0);
    g_string_replace(result, "%LIMIT-MEM%", heap, 0);
    return g_string_free(result, false);
}

/* A string is split at white space. A list's items are whole words. */
static void add_childopts(GPtrArray *words, json_object *conf, const char *key, const LaunchRequest *request)
{
    const char *line = conf_string(conf, key, NULL);
    g_auto(GStrv) given = line != NULL ? g_strsplit_set(line, " \t\r\n", -1) : conf_strings(conf, key);
    for (GStrv word = given; *word != NULL; word++)
        if (*g_strstrip(*word) != '\0')
            g_ptr_array_add(words, strchr(*word, '%') != NULL ? substitute(*word, request) : g_strdup(*word));
}

/* Turns the `java` launcher's words into the JVM's own options. */
static void add_translated(GPtrArray *options, const GPtrArray *words)
{
    static const char *const launcher_only[] = {"-server",        "-client", "-d64", "-showversion",
                                                "--show-version", "-Xdiag",  NULL};
    static const char *const class_path_flags[] = {"-cp", "-classpath", "--class-path", NULL};
    static const char *const two_word_flags[] = {"--add-opens",
                                                 "--add-exports",
                                                 "--add-reads",
                                                 "--add-modules",
                                                 "--limit-modules",
                                                 "--patch-module",
                                                 "--module-path",
                                                 "--upgrade-module-path",
                                                 "--enable-native-access",
                                                 NULL};
    for (unsigned i = 0; i < words->len; i++) {
        const char *word = g_str_equal(words->pdata[i], "-p") ? "--module-path" : words->pdata[i];
        if (g_strv_contains(class_path_flags, word))
            i++; /* Storm's own class path overrides it there too */
        else if (g_strv_contains(two_word_flags, word) && i + 1 < words->len)
            g_ptr_array_add(options, g_strconcat(word, "=", words->pdata[++i], NULL));
        else if (word[0] == '@')
            g_ptr_array_add(options, g_strconcat("-XX:VMOptionsFile=", word + 1, NULL));
        else if (!g_strv_contains(launcher_only, word) && !g_str_has_prefix(word, "-XshowSettings"))
            g_ptr_array_add(options, g_strdup(word));
    }
}

static void add_property(GPtrArray *options, const char *name, const char *value)
{
    g_ptr_array_add(options, g_strdup_printf("-D%s=%s", name, value));
}

/* In Storm's order, since the last of two that conflict wins. */
static GStrv list_options(const LaunchRequest *request, const char *storm_home, const char *classes)
{
    const HostContext *context = request->context;
    GPtrArray *options = g_ptr_array_new();
    g_ptr_array_add(options, g_strdup_printf("-Dsun.java.command=bora-worker %s", context->topology_id));
    g_ptr_array_add(options, g_strdup_printf("-Dworker.port=%d", context->port));
    add_property(options, "worker.id", request->worker_id);
    add_property(options, "storm.id", context->topology_id);
    add_property(options, "storm.home", storm_home);
    add_property(options, "logfile.name", "worker.log");
    add_property(options, "logging.sensitivity",
                 conf_string(context->conf, "topology.logging.sensitivity", "S3"));

    g_autoptr(GPtrArray) words = g_ptr_array_new_with_free_func(g_free);
    add_childopts(words, request->settings, "worker.childopts", request);
    add_childopts(words, context->conf, "topology.worker.childopts", request);
    if (json_object_object_get(context->conf, "topology.worker.gc.childopts") != NULL)
        add_childopts(words, context->conf, "topology.worker.gc.childopts", request);
    else
        add_childopts(words, request->settings, "worker.gc.childopts", request);
    add_translated(options, words);

    for (const char *const *property = request->properties; *property != NULL; property += 2)
        add_property(options, property[0], property[1]);
    add_property(options, "java.class.path", classes);
    g_ptr_array_add(options, NULL);
    return (GStrv)g_ptr_array_free(options, false);
}

/* ---- The locale ---- */

/* If any part of the environment's locale is not installed, the JVM gets the C locale. */
static bool locale_is_ascii(void)
{
    locale_t locale = newlocale(LC_ALL_MASK, "", (locale_t)0);
    if (locale == (locale_t)0)
        return true;
    bool is_ascii = g_str_equal(nl_langinfo_l(CODESET, locale), "ANSI_X3.4-1968");
    freelocale(locale);
    return is_ascii;
}

/* Java names files in the locale's encoding, and no option overrides that. */
static void fit_locale(const char *library, const char *classes)
{
    if ((!g_str_is_ascii(library) || !g_str_is_ascii(classes)) && locale_is_ascii())
        g_setenv("LC_ALL", "C.UTF-8", true);
}

JvmLaunch *launch_prepare(const LaunchRequest *request, GError **error)
{
    g_autofree char *storm_home = find_storm_home(request);
    g_autofree char *library = find_library(error);
    g_autofree char *classes = library != NULL ? class_path(request, storm_home, error) : NULL;
    if (classes == NULL)
        return NULL;
    fit_locale(library, classes);
    JvmLaunch *launch = g_new(JvmLaunch, 1);
    *launch = (JvmLaunch){.library = g_steal_pointer(&library),
                          .options = list_options(request, storm_home, classes)};
    return launch;
}

void launch_free(JvmLaunch *launch)
{
    g_free(launch->library);
    g_strfreev(launch->options);
    g_free(launch);
}
