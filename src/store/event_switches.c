#include "store/event_switches.h"

#include "store/store.h"

#include <math.h>
#include <wire_storm_types.h>

static double percent_of(json_object *entry)
{
    return json_object_get_double(json_object_object_get(entry, "percent"));
}

/* A stock Nimbus adds each new percentage to the last, and so stores more than 100. */
static void put(json_object *switches, const char *subject, bool on, double percent)
{
    json_object *entry = json_object_new_object();
    conf_set_bool(entry, "on", on);
    json_object_object_add(entry, "percent", json_object_new_double(fmin(fmax(percent, 0), 100)));
    json_object_object_add(switches, subject, entry);
}

json_object *event_switches_set(const char *stored, const char *subject, bool on, double percent)
{
    json_object *switches = record_field_read(stored);
    put(switches, subject, on, on ? percent : percent_of(json_object_object_get(switches, subject)));
    return switches;
}

json_object *event_switches_directive(const char *stored)
{
    g_autoptr(json_object) switches = record_field_read(stored);
    json_object *directive = json_object_new_object();
    json_object_iter each;
    json_object_object_foreachC (switches, each)
        json_object_object_add(
            directive, each.key,
            json_object_new_double(conf_bool(each.val, "on", false) ? percent_of(each.val) : 0));
    return directive;
}

static void report(json_object *entry, WireDebugOptions *options)
{
    g_object_set(options, "enable", (gboolean)conf_bool(entry, "on", false), "sampling_percent",
                 percent_of(entry), NULL);
}

bool event_switches_report_one(const char *stored, const char *subject, WireDebugOptions *options)
{
    g_autoptr(json_object) switches = record_field_read(stored);
    json_object *entry = json_object_object_get(switches, subject);
    if (entry != NULL)
        report(entry, options);
    return entry != NULL;
}

void event_switches_report(const char *stored, GHashTable *by_subject)
{
    g_autoptr(json_object) switches = record_field_read(stored);
    json_object_iter each;
    json_object_object_foreachC (switches, each) {
        WireDebugOptions *options = g_object_new(WIRE_TYPE_DEBUG_OPTIONS, NULL);
        report(each.val, options);
        g_hash_table_insert(by_subject, g_strdup(each.key), options);
    }
}

/* In order, so that equal switches have equal text. */
void event_switches_read(char **stored, GHashTable *by_subject)
{
    g_autoptr(json_object) switches = json_object_new_object();
    g_autoptr(GList) subjects = g_list_sort(g_hash_table_get_keys(by_subject), (GCompareFunc)strcmp);
    for (const GList *subject = subjects; subject != NULL; subject = subject->next) {
        const WireDebugOptions *options = g_hash_table_lookup(by_subject, subject->data);
        put(switches, subject->data, options->enable, options->sampling_percent);
    }
    record_field_write(stored, switches);
}
