/* `bora check`: everything that can be known of a topology without running it. */
#include "cli/command_line.h"
#include "cli/commands.h"
#include "cli/table.h"
#include "nimbus/submission.h"
#include "package/flux_schema.h"
#include "package/inspect.h"

#include <stdio.h>

typedef struct {
    Problems *problems;
    Package *package;       /* NULL if none could be made */
    Submission *submission; /* NULL if the master would refuse it, or was not asked */
} Findings;

static void findings_clear(Findings *findings)
{
    problems_free(findings->problems);
    package_free(findings->package);
    g_clear_pointer(&findings->submission, submission_free);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Findings, findings_clear)

static bool is_known(const Problems *problems, const char *text)
{
    for (unsigned i = 0; i < problems->list->len; i++)
        if (g_str_has_suffix(text, ((const Problem *)problems->list->pdata[i])->message))
            return true;
    return false;
}

/* The master's own checks have the last word, but would only repeat an error that is known already. */
static void ask_master(Findings *findings, const Settings *settings)
{
    const Package *package = findings->package;
    Problems *problems = findings->problems;
    bool has_errors = problems->n_errors > 0;
    GError *error = NULL;
    if (!submission_check_name(package->name, &error))
        problems_take(problems,
                      package->definition != NULL ? flux_place(package->definition, "name") : package->source,
                      g_steal_pointer(&error));
    if (has_errors)
        return;
    findings->submission =
        submission_prepare(settings->conf, conf_text(package->conf), package->code, &error);
    if (findings->submission == NULL) {
        problems_take(problems, package->source, error);
        return;
    }
    const GPtrArray *warnings = findings->submission->warnings;
    for (unsigned i = 0; i < warnings->len; i++)
        if (!is_known(problems, warnings->pdata[i]))
            problems_warn(problems, package->source, "%s", (const char *)warnings->pdata[i]);
}

static void examine(Findings *findings, const PackageRequest *request, const Settings *settings)
{
    GError *error = NULL;
    findings->package = package_read(request, settings, findings->problems, &error);
    if (findings->package != NULL)
        inspect_package(findings->package, settings, findings->problems, &error);
    if (error != NULL)
        problems_take(findings->problems, request->words[0], error);
    if (findings->package != NULL)
        ask_master(findings, settings);
    problems_sort(findings->problems);
}

static void print_json(const Findings *findings)
{
    g_autoptr(json_object) report = json_object_new_object();
    json_object *list = json_object_new_array();
    const char *name = findings->package != NULL ? findings->package->name : NULL;
    json_object_object_add(report, "name", name != NULL ? json_object_new_string(name) : NULL);
    json_object_object_add(report, "valid", json_object_new_boolean(findings->problems->n_errors == 0));
    json_object_object_add(report, "problems", list);
    for (unsigned i = 0; i < findings->problems->list->len; i++) {
        const Problem *problem = findings->problems->list->pdata[i];
        json_object *item = json_object_new_object();
        conf_set_string(item, "severity", problem->is_error ? "error" : "warning");
        conf_set_string(item, "place", problem->place);
        conf_set_string(item, "message", problem->message);
        json_object_array_add(list, item);
    }
    puts(conf_text(report));
}

static void print_count(unsigned count, const char *noun, const char *end)
{
    printf("%u %s%s%s", count, noun, count == 1 ? "" : "s", end);
}

static void print_text(const Findings *findings)
{
    const Problems *problems = findings->problems;
    for (unsigned i = 0; i < problems->list->len; i++) {
        g_autofree char *text = problem_text(problems->list->pdata[i]);
        puts(text);
    }
    if (problems->n_errors > 0 || findings->submission == NULL) {
        print_count(problems->n_errors, "error", ", ");
    } else {
        const Topology *graph = findings->submission->graph;
        unsigned n_components = 0, n_tasks = 0;
        for (unsigned i = 0; i < graph->components->len; i++) {
            const Component *component = graph->components->pdata[i];
            n_components += component->code != CODE_SYSTEM;
            n_tasks += component->code != CODE_SYSTEM ? component->n_tasks : 0;
        }
        g_autofree char *name = table_printable(findings->package->name);
        printf("%s is valid: ", name);
        print_count(n_components, "component", ", ");
        print_count(n_tasks, "task", ", ");
    }
    print_count(problems->list->len - problems->n_errors, "warning", "\n");
}

int command_check(int argc, char **argv)
{
    gboolean as_json = false;
    const GOptionEntry entries[] = {{"json", 0, 0, G_OPTION_ARG_NONE, &as_json, "Print JSON", NULL}, {0}};
    __attribute__((cleanup(package_request_clear))) PackageRequest request = {0};
    CommandSpec spec = {
        .name = "check",
        .operands = "FILE.yaml | FILE.jar MAIN [ARGUMENT]...",
        .summary =
            "Checks a topology without running it: its settings, streams, fields, scripts and classes.",
        .details =
            "A jar's main class and a Flux file's constructors do run. Programs are looked for on this\n"
            "machine. Options go before a jar.\n\n"
            "Exit status: 0 if there are only warnings, 1 for errors, 2 for a wrong command line.",
        .entries = entries,
        .group = package_options(&request),
        .takes_jar = true,
    };
    g_auto(GStrv) operands = NULL;
    g_autoptr(Settings) settings = command_line_read(&spec, argc, argv, &operands);
    if (settings == NULL)
        return EXIT_USAGE;
    request.words = operands;
    g_autoptr(GError) error = NULL;
    if (!package_request_check(&request, &error))
        return command_line_refuse("%s", error->message);

    g_auto(Findings) findings = {.problems = problems_new()};
    examine(&findings, &request, settings);
    (as_json ? print_json : print_text)(&findings);
    return findings.problems->n_errors == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
