#include "supervisor/recovery.h"

#include "base/files.h"
#include "base/log.h"
#include "worker/backlog.h"

#define SOURCE "supervisor"

typedef struct {
    const Premises *premises;
    const Manifest *manifest;
    GPtrArray *bereaved;
} Estate;

Spared recovery_spared(GHashTable *tenants)
{
    Spared spared = spared_new();
    GHashTableIter each;
    g_hash_table_iter_init(&each, tenants);
    for (void *tenant; g_hash_table_iter_next(&each, NULL, &tenant);) {
        const Container *container = tenant_container(tenant);
        if (container != NULL)
            spared_add(spared, container->dir, container->pid);
    }
    return spared;
}

static bool adopt(const Premises *premises, const char *dir, GHashTable *tenants)
{
    Manifest manifest;
    g_autoptr(GError) error = NULL;
    g_autoptr(json_object) document = manifest_read(dir, &manifest, &error);
    if (document == NULL && error->domain != G_FILE_ERROR)
        log_warn(SOURCE, "a worker of another version, or half launched, is not adopted: %s", dir);
    if (document == NULL || manifest.foreground || g_hash_table_contains(tenants, manifest.topology_id))
        return false;

    Container *container = container_adopt(dir, &manifest);
    Tenant *tenant = container != NULL ? tenant_adopt(premises, &manifest, container) : NULL;
    if (tenant != NULL)
        g_hash_table_insert(tenants, (char *)tenant_topology_id(tenant), tenant);
    else if (container != NULL)
        container_release(container);
    return tenant != NULL;
}

static void on_last_word(void *pointer, const Message *message)
{
    const Estate *estate = pointer;
    const Premises *premises = estate->premises;
    const char *id = estate->manifest->topology_id;
    if (message->type == MESSAGE_ERROR) {
        premises->upstream.report_error(premises->upstream.master, id, message->component, message->text,
                                        premises->node.hostname, estate->manifest->port);
    } else if (message->type == MESSAGE_FATAL) {
        log_warn(SOURCE, "%s: its worker failed while no supervisor ran: %s", id, message->text);
        roster_worker_ended(premises->roster, id, estate->manifest->port, message->component, message->text);
        g_ptr_array_add(estate->bereaved, g_strdup(id));
    }
}

static void settle(const Premises *premises, const char *dir, GPtrArray *bereaved)
{
    Manifest manifest;
    g_autoptr(json_object) document = manifest_read(dir, &manifest, NULL);
    if (document != NULL)
        backlog_read(dir, on_last_word, &(Estate){premises, &manifest, bereaved});
    files_remove(dir);
}

static void end_leftovers(const Node *node, GHashTable *tenants)
{
    g_auto(Spared) spared = recovery_spared(tenants);
    Nanos grace = manifest_stop_limit(node->settings->conf);
    unsigned n_found;
    g_autoptr(GError) error = NULL;
    if (!processes_end_leftovers(node->workers_dir, spared, grace, &n_found, &error))
        log_error(SOURCE, "%s", error->message);
    else if (n_found > 0)
        log_warn(SOURCE, "ended the processes that an earlier run left behind: %u in all", n_found);
}

static void remove_unused_code(const char *dist_dir, GHashTable *tenants)
{
    g_auto(GStrv) ids = files_list(dist_dir);
    for (GStrv id = ids; *id != NULL; id++) {
        g_autofree char *dir = g_build_filename(dist_dir, *id, NULL);
        if (!g_hash_table_contains(tenants, *id))
            files_remove(dir);
    }
}

void recovery_run(const Premises *premises, GHashTable *tenants, GPtrArray *bereaved)
{
    g_autoptr(GPtrArray) unclaimed = g_ptr_array_new_with_free_func(g_free);
    g_auto(GStrv) names = files_list(premises->node.workers_dir);
    for (GStrv name = names; *name != NULL; name++) {
        /* Only what is named as a worker, in case storm.local.dir is a directory with other uses. */
        g_autofree char *dir = g_build_filename(premises->node.workers_dir, *name, NULL);
        if (g_uuid_string_is_valid(*name) && !adopt(premises, dir, tenants))
            g_ptr_array_add(unclaimed, g_steal_pointer(&dir));
    }
    end_leftovers(&premises->node, tenants);
    for (unsigned i = 0; i < unclaimed->len; i++)
        settle(premises, unclaimed->pdata[i], bereaved);
    remove_unused_code(premises->dist_dir, tenants);
}
