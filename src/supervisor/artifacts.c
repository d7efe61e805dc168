#include "supervisor/artifacts.h"

#include "base/files.h"
#include "base/log.h"

/* JSON's values are YAML's too. Takes `value`. */
static void put(GString *yaml, const char *key, json_object *value)
{
    g_string_append_printf(yaml, "%s: %s\n", key, conf_text(value));
    json_object_put(value);
}

/* Those who may read the logs: the names under either key. */
static void put_readers(GString *yaml, json_object *conf, const char *key, const char *topology_key)
{
    json_object *readers = json_object_new_array();
    const char *const keys[] = {key, topology_key};
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        g_auto(GStrv) names = conf_strings(conf, keys[i]);
        for (GStrv name = names; *name != NULL; name++)
            json_object_array_add(readers, json_object_new_string(*name));
    }
    put(yaml, key, readers);
}

static char *metadata(const char *worker_dir, json_object *conf)
{
    g_autofree char *worker_id = g_path_get_basename(worker_dir);
    GString *yaml = g_string_new(NULL);
    put(yaml, "worker-id", json_object_new_string(worker_id));
    put(yaml, "topology.submitter.user",
        json_object_new_string(conf_string(conf, "topology.submitter.user", "")));
    put_readers(yaml, conf, "logs.users", "topology.users");
    put_readers(yaml, conf, "logs.groups", "topology.groups");
    return g_string_free(yaml, false);
}

static bool write_text(const char *worker_dir, const char *folder, const char *name, const char *text,
                       GError **error)
{
    g_autofree char *path = g_build_filename(worker_dir, folder, name, NULL);
    return files_write_text(path, text, 0644, error);
}

void artifacts_describe_worker(const char *worker_dir, pid_t pid, json_object *conf)
{
    g_autofree char *number = g_strdup_printf("%d", pid);
    g_autofree char *yaml = metadata(worker_dir, conf);
    g_autoptr(GError) error = NULL;
    if (!write_text(worker_dir, "pids", number, "", &error) ||
        !write_text(worker_dir, "artifacts", "worker.pid", number, &error) ||
        !write_text(worker_dir, "artifacts", "worker.yaml", yaml, &error))
        log_warn("supervisor", "%s", error->message);
}
