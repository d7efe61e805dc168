#include "unit/rig.h"

#include "base/conf.h"
#include "tuple/json_read.h"
#include "tuple/json_write.h"

#include <check.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

void rig_init(Rig *rig, const char *conf)
{
    *rig = (Rig){.topology = topology_new(), .conf = conf_parse(conf, NULL), .reports = g_string_new("")};
    ck_assert_ptr_nonnull(rig->conf);
}

Component *rig_add(Rig *rig, const char *id, bool is_spout, int executors, const char *conf)
{
    ComponentSpec spec = {.id = id, .is_spout = is_spout, .parallelism_hint = executors, .json_conf = conf};
    Component *component = topology_add_component(rig->topology, &spec);
    topology_add_stream(component, "default", LIST("key", "value"), false);
    return component;
}

void rig_subscribe(Component *bolt, const char *source, Grouping grouping)
{
    topology_add_input(bolt, source, "default", grouping,
                       grouping == GROUPING_FIELDS ? LIST("key") : LIST(NULL));
}

static void on_report(void *rig, const char *component, const char *message)
{
    g_string_append_printf(((Rig *)rig)->reports, "%s: %s\n", component, message);
}

static void on_abort(void *rig, G_GNUC_UNUSED const char *component, const char *cause)
{
    char *copy = g_strdup(cause);
    if (!atomic_compare_exchange_strong(&((Rig *)rig)->abort_cause, &(char *){NULL}, copy))
        g_free(copy);
}

static void on_failure(void *rig, const Component *component, const char *message)
{
    on_report(rig, component->id, message);
}

Engine *rig_new_engine(Rig *rig, uint64_t seed, const GArray *executors)
{
    GError *error = NULL;
    const EngineOptions options = {
        .seed = seed, .executors = executors, .on_failure = on_failure, .context = rig};
    Engine *engine = engine_new(rig->topology, rig->conf, options, &error);
    ck_assert_msg(engine != NULL, "%s", error->message);
    engine_set_active(engine, true);
    return engine;
}

void rig_start(Rig *rig, uint64_t seed)
{
    GError *error = NULL;
    ck_assert_msg(topology_seal(rig->topology, rig->conf, &error), "%s", error->message);
    rig->engine = rig_new_engine(rig, seed, NULL);
    rig->context = (HostContext){.topology = rig->topology,
                                 .conf = rig->conf,
                                 .pid_dir = "/pids",
                                 .resources_dir = "/",
                                 .report_error = on_report,
                                 .abort_worker = on_abort,
                                 .worker = rig};
}

void rig_protect(const Rig *rig, const char *component, Mode mode, Memory memory)
{
    Component *found = rig->topology->components->pdata[topology_component(rig->topology, component)->index];
    found->protection = (Protection){.mode = mode, .memory = memory};
}

void rig_clear(Rig *rig)
{
    g_free(rig->abort_cause);
    g_clear_pointer(&rig->engine, engine_free);
    topology_free(rig->topology);
    json_object_put(rig->conf);
    g_string_free(rig->reports, true);
}

Task *rig_task(const Rig *rig, const char *component, uint32_t place)
{
    return rig->engine->tasks[topology_component(rig->topology, component)->first_task + place];
}

const Value *rig_pack(Buffer *buffer, const char *json)
{
    buffer->length = 0;
    if (json_read((Span){json, strlen(json)}, buffer) != strlen(json))
        ck_abort_msg("not JSON: %s", json);
    return value_at(buffer, 0);
}

char *rig_json(const Value *value)
{
    Buffer json = {0};
    json_write(value, &json);
    buffer_append_byte(&json, '\0');
    return (char *)json.data;
}

static int real_stderr;

void rig_capture_log(void)
{
    int file = memfd_create("log", 0);
    /* Threads that write to a memfd at once can get the same offset, as they cannot with other files. */
    ck_assert_int_eq(fcntl(file, F_SETFL, O_APPEND), 0);
    real_stderr = dup(STDERR_FILENO);
    dup2(file, STDERR_FILENO);
    close(file);
}

char *rig_take_log(void)
{
    size_t size = (size_t)lseek(STDERR_FILENO, 0, SEEK_END);
    char *text = g_malloc0(size + 1);
    ck_assert_int_eq(pread(STDERR_FILENO, text, size, 0), size);
    dup2(real_stderr, STDERR_FILENO);
    close(real_stderr);
    return text;
}
