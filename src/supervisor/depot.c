#include "supervisor/depot.h"

#include "base/files.h"
#include "store/blobs.h"
#include "supervisor/localizer.h"
#include "supervisor/resources.h"

#include <gio/gio.h>

static json_object *fetch_code(const Fetch *fetch, GError **error)
{
    const Upstream *upstream = fetch->upstream;
    g_autofree char *jar = g_build_filename(fetch->code_dir, BLOB_JAR, NULL);
    g_autofree char *conf = g_build_filename(fetch->code_dir, BLOB_CONF, NULL);
    g_autofree char *resources = g_build_filename(fetch->code_dir, "resources", NULL);
    files_remove(fetch->code_dir);
    if (!files_make_dir(fetch->code_dir, error) ||
        !upstream->fetch(upstream->master, fetch->topology_id, fetch->code_dir, error) ||
        (!g_file_test(resources, G_FILE_TEST_EXISTS) &&
         !resources_unpack(jar, resources, RESOURCE_LIMITS, error)))
        return NULL;
    return blobs_read_conf(conf, error);
}

static void run(GTask *task, G_GNUC_UNUSED void *source, void *pointer,
                G_GNUC_UNUSED GCancellable *cancellable)
{
    const Fetch *fetch = pointer;
    GError *error = NULL;
    json_object *fresh = fetch->conf == NULL ? fetch_code(fetch, &error) : NULL;
    if (error == NULL && localizer_sync(fetch->code_dir, fresh != NULL ? fresh : fetch->conf, fetch->blobs,
                                        fetch->upstream, &error)) {
        g_task_return_pointer(task, fresh, NULL);
        return;
    }
    /* On a full disk, half a topology is space that others need. */
    if (fetch->conf == NULL)
        files_remove(fetch->code_dir);
    json_object_put(fresh);
    g_task_return_error(task, error);
}

static void on_done(G_GNUC_UNUSED GObject *source, GAsyncResult *result, void *pointer)
{
    const Fetch *fetch = pointer;
    g_autoptr(GError) error = NULL;
    json_object *conf = g_task_propagate_pointer(G_TASK(result), &error);
    fetch->done(fetch->caller, conf, error);
}

void depot_fetch(const Fetch *fetch)
{
    Fetch *copy = g_memdup2(fetch, sizeof *fetch);
    g_autoptr(GTask) task = g_task_new(NULL, NULL, on_done, copy);
    g_task_set_task_data(task, copy, g_free);
    g_task_run_in_thread(task, run);
}
