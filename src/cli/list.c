/* `bora list`: a line for each topology. */
#include "cli/findings.h"
#include "cli/output.h"
#include "insight/table.h"

static void print_table(const Findings *findings)
{
    g_autoptr(Table) table = table_new(
        (const char *const[]){"NAME", "STATUS", ">TASKS", ">WORKERS", ">UPTIME", "ID", "OWNER", NULL});
    for (unsigned i = 0; i < findings->each->len; i++) {
        const WireTopologySummary *summary = ((const Finding *)findings->each->pdata[i])->summary;
        g_autofree char *status = finding_status(findings->each->pdata[i]);
        g_autofree char *uptime = present_duration(summary->uptime_secs);
        table_add(table, "%s", summary->name);
        table_add(table, "%s", status);
        table_add(table, "%d", summary->n_tasks);
        table_add(table, "%d", summary->n_workers);
        table_add(table, "%s", uptime);
        table_add(table, "%s", summary->id);
        table_add(table, "%s", summary->owner != NULL ? summary->owner : "-");
    }
    g_autofree char *text = table_text(table);
    g_autofree char *problems = findings_problems(findings);
    output_write(text);
    output_write(problems);
}

static void list(const Remote *remote, G_GNUC_UNUSED void *options, GError **error)
{
    g_autoptr(Findings) findings = findings_take(remote, NULL, false, error);
    if (findings == NULL)
        return;
    if (remote->json) {
        g_autoptr(json_object) topologies = json_object_new_array();
        for (unsigned i = 0; i < findings->each->len; i++)
            json_object_array_add(topologies, finding_json(findings->each->pdata[i]));
        output_json(topologies);
    } else if (findings->each->len == 0) {
        output_note("there are no topologies at %s", client_address(remote->client));
    } else {
        print_table(findings);
    }
}

int command_list(int argc, char **argv)
{
    const RemoteSpec spec = {
        .command = {.name = "list",
                    .summary = "Lists the topologies, and says which of them are not really running.",
                    .details = "Example:\n  bora list --json | jq -r '.[].name'\n"},
        .json_help = "Print a JSON list",
        .run = list,
    };
    return remote_run(&spec, NULL, argc, argv);
}
