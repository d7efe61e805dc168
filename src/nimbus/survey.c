#include "nimbus/survey.h"

#include <wire_storm_types.h>

static json_object *ask(const Service *service, const char *id, const char *subject)
{
    g_autoptr(json_object) question = json_object_new_object();
    conf_set_string(question, "ask", subject);
    return roster_ask(service->roster, id, question, NULL);
}

static bool consult_master(Survey *survey, Master *master, GError **error)
{
    const char *id = survey->record->id;
    g_autoptr(WireTopology) wire = g_object_new(WIRE_TYPE_TOPOLOGY, NULL);
    survey->conf = master_code(master, id, wire, error);
    survey->graph = survey->conf != NULL ? code_seal(wire, survey->conf, error) : NULL;
    survey->errors = survey->graph != NULL ? master_errors(master, id, error) : NULL;
    return survey->errors != NULL;
}

Survey *survey_take(const Service *service, Lookup lookup, const char *key, GError **error)
{
    g_autoptr(Survey) survey = g_new0(Survey, 1);
    survey->record = master_find(service->master, lookup, key, error);
    if (survey->record == NULL || !consult_master(survey, service->master, error))
        return NULL;
    g_autoptr(json_object) answer = ask(service, survey->record->id, "streams");
    survey->worker = roster_find(service->roster, survey->record->id);
    survey->answered = answer != NULL;
    survey->statistics = statistics_new(survey->graph, answer);
    return g_steal_pointer(&survey);
}

void survey_free(Survey *survey)
{
    g_clear_pointer(&survey->statistics, statistics_free);
    g_clear_pointer(&survey->worker, worker_report_free);
    g_clear_pointer(&survey->errors, g_ptr_array_unref);
    g_clear_pointer(&survey->graph, topology_free);
    g_clear_pointer(&survey->record, topology_record_free);
    json_object_put(survey->conf);
    g_free(survey);
}

static char *describe_loop(const char *component, const char *cause)
{
    return component != NULL ? g_strdup_printf("Crash loop in %s: %s", component, cause)
                             : g_strdup_printf("Crash loop: %s", cause);
}

char *survey_trouble(const TopologyRecord *record, const WorkerReport *worker)
{
    if (record->port == 0)
        return g_strdup("Waiting for a free slot");
    if (worker_report_is_looping(worker))
        return describe_loop(worker->failed_component, worker->failure);
    return NULL;
}

char *survey_child_trouble(const Service *service, const char *id)
{
    g_autoptr(json_object) answer = ask(service, id, "components");
    json_object *components = json_object_object_get(answer, "components");
    for (size_t i = 0; components != NULL && i < json_object_array_length(components); i++) {
        json_object *component = json_object_array_get_idx(components, i);
        if (conf_bool(component, "looping", false))
            return describe_loop(conf_string(component, "id", NULL), conf_string(component, "failure", ""));
    }
    return NULL;
}
