/* What components run with. Java is optional, so its absence is a warning, unless a variable asks for it. */
#include "config.h"

#include "doctor/checks.h"

#include "base/installation.h"
#include "host/jvm/locate.h"
#include "host/jvm/release.h"

#define OLDEST_JAVA 17
#define WITHOUT_JAVA ", so only C and multilang topologies run"

static Grade grade_by(const char *variable)
{
    const char *value = g_getenv(variable);
    return value != NULL && value[0] != '\0' ? GRADE_FAILURE : GRADE_WARNING;
}

static void check_worker(Checkup *checkup, const char *program_dir)
{
    g_autofree char *worker = g_build_filename(program_dir, "bora-worker", NULL);
    if (g_file_test(worker, G_FILE_TEST_IS_EXECUTABLE))
        checkup_pass(checkup, "worker", "%s", worker);
    else
        checkup_fault(checkup, GRADE_FAILURE, "worker", "keep it beside `bora`, or install Bora again",
                      "%s is missing", worker);
}

/* ---- Java ---- */

/* Such as "17.0.15", or "1.8.0" for Java 8. NULL if the home does not say. */
static char *java_version(const char *home)
{
    g_autofree char *path = g_build_filename(home, "release", NULL);
    g_autofree char *text = NULL;
    const char *key = "JAVA_VERSION=\"";
    const char *start = g_file_get_contents(path, &text, NULL, NULL) ? strstr(text, key) : NULL;
    return start != NULL ? g_strndup(start + strlen(key), strcspn(start + strlen(key), "\"\n")) : NULL;
}

static void check_jvm(Checkup *checkup)
{
    const char *remedy =
        "install Java 17 or later (on Debian, default-jre-headless), or set JAVA_HOME to one";
    Grade grade = grade_by("JAVA_HOME");
    g_autofree char *home = locate_java_home();
    if (home == NULL) {
        checkup_fault(checkup, grade, "java", remedy, "there is no `java` on the PATH" WITHOUT_JAVA);
        return;
    }
    g_autofree char *version = java_version(home);
    g_autofree char *library = locate_in_java_home("lib/server/libjvm.so", NULL);
    g_autofree char *launcher = locate_in_java_home("bin/java", NULL);
    if (version != NULL && g_ascii_strtoll(version, NULL, 10) < OLDEST_JAVA)
        checkup_fault(checkup, grade, "java", remedy, "%s is Java %s" WITHOUT_JAVA, home, version);
    else if (library == NULL || launcher == NULL)
        checkup_fault(checkup, grade, "java", remedy, "%s has no %s" WITHOUT_JAVA, home,
                      library == NULL ? "lib/server/libjvm.so" : "bin/java");
    else
        checkup_pass(checkup, "java", "%s, in %s", version != NULL ? version : "an unknown version", home);
}

static void check_bridge(Checkup *checkup, const char *program_dir)
{
    g_autofree char *bridge = locate_own_file(program_dir, BRIDGE_JAR, NULL);
    g_autofree char *tools = locate_own_file(program_dir, TOOLS_JAR, NULL);
    g_autofree char *api = locate_own_file(program_dir, API_JAR, NULL);
    if (bridge != NULL && tools != NULL && api != NULL)
        checkup_pass(checkup, "bridge", "%s", bridge);
    else
        checkup_fault(checkup, GRADE_FAILURE, "bridge", "build or install Bora again", "%s is missing",
                      bridge == NULL  ? BRIDGE_JAR
                      : tools == NULL ? TOOLS_JAR
                                      : API_JAR);
}

static void check_storm(Checkup *checkup, const char *program_dir)
{
    Grade grade = grade_by("STORM_HOME");
    const char *remedy = grade == GRADE_FAILURE
                             ? "set STORM_HOME to Storm " RELEASES_SUPPORTED
                               ", or unset it and run `bora fetch-storm`"
                             : "run `bora fetch-storm`, or set STORM_HOME to Storm " RELEASES_SUPPORTED;
    g_autofree char *home = locate_storm_home(program_dir);
    g_autofree char *version = locate_storm_version(home);
    g_autoptr(GPtrArray) jars = g_ptr_array_new_with_free_func(g_free);
    if (!release_is_supported(version))
        checkup_fault(checkup, grade, "storm", remedy, "%s holds Storm %s" WITHOUT_JAVA, home, version);
    else if (version == NULL || !locate_add_storm(jars, home, NULL))
        checkup_fault(checkup, grade, "storm", remedy, "Storm's jars are not in %s/lib-worker" WITHOUT_JAVA,
                      home);
    else
        checkup_pass(checkup, "storm", "%s, in %s", version, home);

    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    locate_review_map(checkup->settings->conf, warnings);
    for (unsigned i = 0; i < warnings->len; i++)
        checkup_fault(checkup, GRADE_FAILURE, "storm", "correct that setting", "%s",
                      (const char *)warnings->pdata[i]);
}

static void check_java(Checkup *checkup, const char *program_dir)
{
    if (!HAS_JAVA) {
        checkup_fault(checkup, GRADE_WARNING, "bridge", REBUILD_WITH_JAVA,
                      "this Bora was built without Java" WITHOUT_JAVA);
        return;
    }
    check_jvm(checkup);
    check_bridge(checkup, program_dir);
    check_storm(checkup, program_dir);
}

/* ---- Multilang ---- */

static void check_interpreters(Checkup *checkup)
{
    static const char *const interpreters[] = {"python3", "python", "node", "ruby"};
    g_autoptr(GString) present = g_string_new(NULL);
    g_autoptr(GString) absent = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(interpreters); i++) {
        g_autofree char *path = g_find_program_in_path(interpreters[i]);
        GString *list = path != NULL ? present : absent;
        g_string_append_printf(list, "%s%s", list->len > 0 ? ", " : "", interpreters[i]);
    }
    if (present->len == 0)
        checkup_fault(checkup, GRADE_WARNING, "interpreters",
                      "install those that your multilang components name", "none of %s is on the PATH",
                      absent->str);
    else
        checkup_pass(checkup, "interpreters", "%s%s%s", present->str, absent->len > 0 ? "; but not " : "",
                     absent->str);
}

void check_languages(Checkup *checkup)
{
    g_autofree char *program_dir = installation_program_dir();
    if (checkup->roles & ROLES_WITH_WORKERS) {
        check_worker(checkup, program_dir);
        check_interpreters(checkup);
    }
    if (checkup->roles & (ROLES_WITH_WORKERS | ROLE_CLIENT))
        check_java(checkup, program_dir);
}
