/* `bora run`: watches a topology in the foreground until it is told to stop, its time is up, its input
 * ends or it fails. */
#include "cli/commands.h"

#include "base/clock.h"
#include "cli/command_line.h"
#include "cli/foreground.h"
#include "cli/output.h"
#include "cli/screen.h"
#include "insight/advice.h"
#include "insight/tally.h"

#include <poll.h>

#define LOOK_EVERY_MS 100
#define SHOW_EVERY SECOND
#define LONGEST_DRAIN (3 * SECOND)
#define LONGEST_RUN_SECS 1e9

typedef struct {
    Nanos length; /* NEVER for no limit */
    gboolean keep_going;
    gboolean json;
    gboolean ui;
} RunOptions;

typedef struct {
    RunOptions options;
    Foreground *foreground;
    Lookout *lookout;
    Screen *screen;  /* NULL with --json, or if the topology has standard output */
    int data_output; /* that, or -1 */
    unsigned n_signals;

    json_object *latest; /* the worker's figures; NULL until it has given some */
    json_object *shown;
    Nanos show_at;
    Nanos end_at;   /* NEVER until the worker is up, or has failed to come up */
    Nanos drain_by; /* NEVER until the spouts are stopped */
    char *failure;  /* the first */
} Run;

static int64_t total_of(json_object *figures, const char *key)
{
    json_object *components = json_object_object_get(figures, "components");
    int64_t total = 0;
    for (size_t i = 0; components != NULL && i < json_object_array_length(components); i++)
        total += conf_count(json_object_array_get_idx(components, i), key);
    return total;
}

static char *describe_failure(const char *component, const char *cause)
{
    return component != NULL ? g_strdup_printf("the component '%s' failed: %s", component, cause)
                             : g_strdup_printf("the worker failed: %s", cause);
}

static char *find_failure(const Run *run)
{
    g_autoptr(WorkerReport) worker = foreground_worker(run->foreground);
    if (worker->failures > 0)
        return describe_failure(worker->failed_component, worker->failure);
    json_object *components = json_object_object_get(run->latest, "components");
    for (size_t i = 0; components != NULL && i < json_object_array_length(components); i++) {
        json_object *component = json_object_array_get_idx(components, i);
        if (conf_count(component, "restarts") > 0)
            return describe_failure(conf_string(component, "id", NULL),
                                    conf_string(component, "failure", ""));
    }
    return NULL;
}

/* Returns whether nothing is in flight, and nothing has moved since the last look. */
static bool look(Run *run, Nanos now)
{
    g_autoptr(json_object) before = json_object_get(run->latest);
    json_object *figures = foreground_figures(run->foreground);
    if (figures != NULL) {
        json_object_put(run->latest);
        run->latest = figures;
    }
    if (figures != NULL && before == NULL)
        run->show_at = now;
    if (run->failure == NULL)
        run->failure = find_failure(run);
    if (run->end_at == NEVER && run->options.length != NEVER && (figures != NULL || run->failure != NULL))
        run->end_at = now + run->options.length;
    return figures == NULL || (total_of(figures, "pending") + total_of(figures, "queued") == 0 &&
                               total_of(figures, "emitted") == total_of(before, "emitted"));
}

/* To follow the table: nothing, unless a bolt is the bottleneck. The caller frees it. */
static char *describe_bottleneck(const Run *run)
{
    const Diagnosis *diagnosis = lookout_diagnosis(run->lookout);
    if (diagnosis_bolt(diagnosis) == NULL)
        return g_strdup("");
    g_autofree char *advice = advice_text(diagnosis, NULL);
    return g_strconcat("\n", advice, NULL);
}

/* Returns false if nobody is reading. */
static bool show(Run *run, Nanos now)
{
    if (run->data_output >= 0)
        return poll(&(struct pollfd){.fd = run->data_output}, 1, 0) <= 0;
    if (run->screen == NULL || now < run->show_at)
        return output_linger(0);
    run->show_at = now + SHOW_EVERY;
    bool same_worker = conf_count(run->shown, "uptime_ns") < conf_count(run->latest, "uptime_ns");
    g_autofree char *table = tally_text(run->latest, same_worker ? run->shown : NULL);
    /* What held while the spouts ran stays, for the totals. */
    if (run->drain_by == NEVER)
        foreground_look_out(run->foreground, run->lookout, run->latest, same_worker ? run->shown : NULL);
    json_object_put(run->shown);
    run->shown = json_object_get(run->latest);
    g_autofree char *bottleneck = describe_bottleneck(run);
    g_autofree char *text = g_strconcat(table, bottleneck, NULL);
    return screen_show(run->screen, text);
}

/* Returns false when the run is over. */
static bool advance(Run *run)
{
    Nanos now = clock_now();
    bool is_still = look(run, now);
    if (!show(run, now) || (run->failure != NULL && !run->options.keep_going) || run->n_signals > 1)
        return false;
    if (conf_bool(run->latest, "drained", false) || foreground_is_killed(run->foreground))
        return false;
    if (run->drain_by != NEVER)
        return !is_still && now < run->drain_by;
    if (run->n_signals > 0 || now >= run->end_at) {
        foreground_deactivate(run->foreground);
        run->drain_by = now + LONGEST_DRAIN;
    }
    return true;
}

static gboolean count_event(void *count)
{
    ++*(unsigned *)count;
    return G_SOURCE_CONTINUE;
}

static void watch(Run *run)
{
    unsigned n_ticks = 0;
    guint timer = g_timeout_add(LOOK_EVERY_MS, count_event, &n_ticks);
    do {
        for (n_ticks = 0; n_ticks == 0;)
            g_main_context_iteration(NULL, true);
    } while (advance(run));
    g_source_remove(timer);
}

/* ---- Before and after ---- */

static void print_totals(const Run *run)
{
    if (run->options.json) {
        g_autoptr(json_object) components = tally_components(run->latest, NULL);
        g_autoptr(json_object) totals = json_object_new_object();
        conf_set_int(totals, "uptime_secs", conf_count(run->latest, "uptime_ns") / SECOND);
        json_object_object_add(totals, "components", tally_json(components));
        present_set_text(totals, "failure", run->failure);
        output_json(totals);
    } else if (run->latest != NULL) {
        g_autofree char *table = tally_text(run->latest, NULL);
        g_autofree char *bottleneck = describe_bottleneck(run);
        output_write(table);
        output_write(bottleneck);
    }
    if (run->failure != NULL)
        output_note("%s", run->failure);
}

static int run_package(const RunOptions *options, Settings *settings, Package *package)
{
    Run run = {.options = *options, .show_at = NEVER, .end_at = NEVER, .drain_by = NEVER};
    command_catch_signals(count_event, &run.n_signals);
    run.data_output = foreground_reserve_output(package);
    run.screen = options->json || run.data_output >= 0 ? NULL : screen_open();
    g_autoptr(GError) error = NULL;
    run.foreground = foreground_start(settings, package, run.data_output, &error);
    g_autoptr(Lookout) lookout = run.lookout = lookout_new();
    if (run.foreground != NULL)
        watch(&run);
    g_clear_pointer(&run.foreground, foreground_stop);
    g_clear_pointer(&run.screen, screen_close);
    if (error != NULL)
        return command_fail(EXIT_FAILURE, error);

    print_totals(&run);
    int status = run.failure != NULL ? EXIT_FAILURE : EXIT_SUCCESS;
    json_object_put(run.latest);
    json_object_put(run.shown);
    g_free(run.failure);
    return status;
}

static bool read_duration(const char *text, Nanos *duration)
{
    static const struct {
        const char *name;
        double seconds;
    } units[] = {{"", 1}, {"ms", 0.001}, {"s", 1}, {"m", 60}, {"h", 3600}};
    char *unit;
    double number = g_ascii_strtod(text, &unit);
    for (size_t i = 0; i < G_N_ELEMENTS(units); i++) {
        double seconds = number * units[i].seconds;
        if (g_str_equal(unit, units[i].name) && seconds > 0 && seconds < LONGEST_RUN_SECS) {
            *duration = (Nanos)(seconds * SECOND);
            return true;
        }
    }
    return false;
}

int command_run(int argc, char **argv)
{
    RunOptions options = {.length = NEVER};
    g_autofree char *length = NULL;
    const GOptionEntry entries[] = {
        {"for", 0, 0, G_OPTION_ARG_FILENAME, &length, "Stop after this long, as in 500ms, 10s, 5m or 1h",
         "TIME"},
        {"keep-going", 'k', 0, G_OPTION_ARG_NONE, &options.keep_going,
         "Restart what fails, as a cluster does", NULL},
        {"json", 0, 0, G_OPTION_ARG_NONE, &options.json, "Print only the totals at the end, as JSON", NULL},
        {"ui", 0, 0, G_OPTION_ARG_NONE, &options.ui, "Serve the dashboard on ui.port", NULL},
        {0},
    };
    g_auto(PackageRequest) request = {0};
    const CommandSpec spec = {
        .name = "run",
        .operands = "FILE.yaml | FILE.jar MAIN [ARGUMENT]...",
        .summary =
            "Runs one topology in the foreground, with no daemon, until Ctrl-C or the end of its input.",
        .details = "What follows a main class is for that class, so put options first.\n"
                   "The log goes to standard error. The exit status is 1 if a component failed.\n\n"
                   "Example: bora run --for 10s wordcount.jar org.example.WordCount",
        .entries = entries,
        .topology = &request,
    };
    g_auto(GStrv) operands = NULL;
    g_autoptr(Settings) settings = command_line_read(&spec, argc, argv, &operands);
    if (settings == NULL)
        return EXIT_USAGE;
    if (length != NULL && !read_duration(length, &options.length))
        return command_line_refuse("--for takes a time such as 500ms, 10s, 5m or 1h, not '%s'", length);
    conf_set_bool(settings->conf, "bora.ui.enabled", options.ui);

    g_autoptr(GError) error = NULL;
    g_autoptr(Package) package = package_load(&request, settings, &error);
    return package != NULL ? run_package(&options, settings, package) : command_fail(EXIT_FAILURE, error);
}
