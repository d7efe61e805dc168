#include "nimbus/reports.h"

#include "nimbus/masters.h"
#include "nimbus/reports_fields.h"
#include "store/demand.h"

static double memory_of(json_object *amounts)
{
    return demand_amount(amounts, DEMAND_ON_HEAP) + demand_amount(amounts, DEMAND_OFF_HEAP);
}

/* ---- Topologies ---- */

static void summarize(WireTopologySummary *summary, const Service *service, const Posting *posting,
                      json_object *workers)
{
    g_autofree char *trouble = survey_trouble(posting->record, workers);
    fields_describe(summary, service, posting, trouble);
    fields_describe_size(summary, posting, SENT(summary, requested_generic), SENT(summary, assigned_generic));
}

void reports_topology(WireTopologySummary *summary, const Service *service, const TopologyRecord *record)
{
    g_autoptr(Posting) posting = posting_new(record);
    g_autoptr(json_object) workers = canvass_topology(service, posting, &(Canvass){.is_quick = true});
    summarize(summary, service, posting, workers);
}

static void add_topologies(GPtrArray *summaries, const Service *service, const GPtrArray *nodes,
                           const GPtrArray *postings)
{
    g_autoptr(json_object) workers = canvass_workers(service->fleet, nodes, (Posting **)postings->pdata,
                                                     postings->len, &(Canvass){.is_quick = true});
    for (unsigned i = 0; i < postings->len; i++) {
        const Posting *posting = postings->pdata[i];
        WireTopologySummary *summary = g_object_new(WIRE_TYPE_TOPOLOGY_SUMMARY, NULL);
        summarize(summary, service, posting, json_object_object_get(workers, posting->record->id));
        g_ptr_array_add(summaries, summary);
    }
}

void reports_topologies(GPtrArray *summaries, const Service *service)
{
    g_autoptr(GPtrArray) nodes = master_nodes(service->master);
    g_autoptr(GPtrArray) postings = postings_new(master_topologies(service->master));
    add_topologies(summaries, service, nodes, postings);
}

/* ---- Supervisors ---- */

static WireSupervisorSummary *new_supervisor(const NodeRecord *node, const Usage *usage)
{
    WireSupervisorSummary *summary = g_object_new(
        WIRE_TYPE_SUPERVISOR_SUMMARY, "id", node->id, "host", node->host, "version",
        node->version != NULL ? node->version : STORM_VERSION, "used_memory", memory_of(usage->amounts),
        "used_cpu", demand_amount(usage->amounts, DEMAND_CPU), "blacklisted", node->is_draining, NULL);
    summary->uptime_secs = fields_secs_since(node->started_ms);
    summary->n_slots = (int)node->ports->len;
    summary->n_used_slots = usage->n_workers;
    /* Storm's UI needs these two, even of a node that offers none. */
    GHashTable *totals = SENT(summary, total_resources);
    fields_put_number(totals, g_strdup(DEMAND_MEMORY), 0);
    fields_put_number(totals, g_strdup(DEMAND_CPU), 0);
    g_autoptr(json_object) capacity = record_field_read(node->capacity);
    fields_put_amounts(totals, capacity);
    fields_put_generic_amounts(SENT(summary, used_generic), usage->amounts);
    return summary;
}

void reports_supervisors(GPtrArray *summaries, const GPtrArray *nodes, const GPtrArray *postings)
{
    g_autofree Usage *usages = g_new0(Usage, nodes->len);
    g_autoptr(GHashTable) by_node = g_hash_table_new(g_str_hash, g_str_equal);
    for (unsigned i = 0; i < nodes->len; i++)
        g_hash_table_insert(by_node, ((const NodeRecord *)nodes->pdata[i])->id, &usages[i]);
    for (unsigned i = 0; i < postings->len; i++) {
        const Posting *posting = postings->pdata[i];
        for (unsigned j = 0; j < posting->layout->sites->len; j++) {
            const Site *site = posting->layout->sites->pdata[j];
            Usage *usage = g_hash_table_lookup(by_node, site->node);
            if (usage != NULL)
                usage_add_site(usage, posting, site);
        }
    }
    for (unsigned i = 0; i < nodes->len; i++) {
        g_ptr_array_add(summaries, new_supervisor(nodes->pdata[i], &usages[i]));
        usage_clear(&usages[i]);
    }
}

void reports_cluster(WireClusterSummary *summary, const Service *service, const char *dialled)
{
    g_autoptr(GPtrArray) nodes = master_nodes(service->master);
    g_autoptr(GPtrArray) postings = postings_new(master_topologies(service->master));
    masters_list(summary->masters, service, dialled);
    add_topologies(summary->topologies, service, nodes, postings);
    reports_supervisors(summary->supervisors, nodes, postings);
}

/* ---- Owners ---- */

typedef struct {
    int n_topologies;
    json_object *requested;
    Usage assigned;
} Account;

static void account_free(Account *account)
{
    json_object_put(account->requested);
    usage_clear(&account->assigned);
    g_free(account);
}

static Account *account_of(GTree *accounts, const char *owner)
{
    Account *account = g_tree_lookup(accounts, owner);
    if (account == NULL) {
        account = g_new0(Account, 1);
        account->requested = json_object_new_object();
        g_tree_insert(accounts, g_strdup(owner), account);
    }
    return account;
}

static void charge(Account *account, const Posting *posting)
{
    g_autoptr(json_object) demand = record_field_read(posting->record->demand);
    account->n_topologies++;
    demand_add(account->requested, demand, 1);
    usage_add_topology(&account->assigned, posting);
}

static gboolean add_owner(void *owner, void *its_account, void *summaries)
{
    const Account *account = its_account;
    const Usage *usage = &account->assigned;
    WireOwnerSummary *summary = g_object_new(
        WIRE_TYPE_OWNER_SUMMARY, "owner", owner, "n_topologies", account->n_topologies, "n_workers",
        usage->n_workers, "n_executors", usage->n_executors, "n_tasks", usage->n_tasks, NULL);
    g_object_set(summary, "requested_on_heap", demand_amount(account->requested, DEMAND_ON_HEAP),
                 "requested_off_heap", demand_amount(account->requested, DEMAND_OFF_HEAP), "requested_memory",
                 memory_of(account->requested), "requested_cpu",
                 demand_amount(account->requested, DEMAND_CPU), NULL);
    g_object_set(summary, "assigned_on_heap", demand_amount(usage->amounts, DEMAND_ON_HEAP),
                 "assigned_off_heap", demand_amount(usage->amounts, DEMAND_OFF_HEAP), "memory",
                 memory_of(usage->amounts), "cpu", demand_amount(usage->amounts, DEMAND_CPU), NULL);
    g_ptr_array_add(summaries, summary);
    return false;
}

static int compare_owners(const void *first, const void *second, G_GNUC_UNUSED void *data)
{
    return strcmp(first, second);
}

void reports_owners(GPtrArray *summaries, const Service *service, const char *owner)
{
    g_autoptr(GPtrArray) postings = postings_new(master_topologies(service->master));
    g_autoptr(GTree) accounts = g_tree_new_full(compare_owners, NULL, g_free, (GDestroyNotify)account_free);
    if (owner != NULL)
        account_of(accounts, owner);
    for (unsigned i = 0; i < postings->len; i++) {
        const Posting *posting = postings->pdata[i];
        if (owner == NULL || g_str_equal(owner, posting->record->owner))
            charge(account_of(accounts, posting->record->owner), posting);
    }
    g_tree_foreach(accounts, add_owner, summaries);
}
