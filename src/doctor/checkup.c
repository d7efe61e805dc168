#include "doctor/checks.h"

#define SERVICES_SETTINGS "/etc/bora/storm.yaml"

static void add(Checkup *checkup, Observation observation, const char *format, va_list args)
{
    observation.finding = g_strdup_vprintf(format, args);
    g_array_append_val(checkup->observations, observation);
}

void checkup_pass(Checkup *checkup, const char *check, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    add(checkup, (Observation){.grade = GRADE_OK, .check = check}, format, args);
    va_end(args);
}

void checkup_fault(Checkup *checkup, Grade grade, const char *check, const char *remedy, const char *format,
                   ...)
{
    va_list args;
    va_start(args, format);
    add(checkup, (Observation){.grade = grade, .check = check, .remedy = g_strdup(remedy)}, format, args);
    va_end(args);
}

static bool is_set(const Settings *settings, const char *key)
{
    return !g_str_equal(settings_origin(settings, key), "default");
}

bool checkup_is_set(const Checkup *checkup, const char *key)
{
    return is_set(checkup->settings, key);
}

Roles checkup_likely_roles(const Settings *settings)
{
    if (is_set(settings, "storm.zookeeper.servers"))
        return ROLE_SUPERVISOR;
    g_auto(GStrv) seeds = conf_strings(settings->conf, "nimbus.seeds");
    bool is_only_here = g_strv_equal((const char *const *)seeds, (const char *const[]){"localhost", NULL});
    return is_only_here ? ROLE_UP : ROLE_CLIENT;
}

static void check_settings(Checkup *checkup)
{
    const Settings *settings = checkup->settings;
    if (settings->file != NULL)
        checkup_pass(checkup, "settings", "read from %s", settings->file);
    else
        checkup_pass(checkup, "settings", "the defaults, since %s has no storm.yaml%s", settings->conf_dir,
                     g_file_test(SERVICES_SETTINGS, G_FILE_TEST_EXISTS)
                         ? "; for those of the services, add --config " SERVICES_SETTINGS
                         : "");
    for (unsigned i = 0; i < settings->warnings->len; i++)
        checkup_fault(checkup, GRADE_WARNING, "settings", "correct or remove that setting", "%s",
                      (const char *)settings->warnings->pdata[i]);
}

static void clear_observation(void *pointer)
{
    Observation *observation = pointer;
    g_free(observation->finding);
    g_free(observation->remedy);
}

Checkup *checkup_run(const Settings *settings, Roles roles)
{
    Checkup *checkup = g_new(Checkup, 1);
    *checkup = (Checkup){settings, roles, g_array_new(false, false, sizeof(Observation))};
    g_array_set_clear_func(checkup->observations, clear_observation);
    check_settings(checkup);
    check_machine(checkup);
    check_directories(checkup);
    check_ports(checkup);
    check_languages(checkup);
    check_peers(checkup);
    return checkup;
}

unsigned checkup_count(const Checkup *checkup, Grade grade)
{
    unsigned count = 0;
    for (unsigned i = 0; i < checkup->observations->len; i++)
        count += g_array_index(checkup->observations, Observation, i).grade == grade;
    return count;
}

void checkup_free(Checkup *checkup)
{
    g_array_unref(checkup->observations);
    g_free(checkup);
}
