#include "web/expose_worker.h"

#include "insight/tally.h"

/* ---- Components ---- */

typedef enum {
    OF_SPOUTS = 1,
    OF_BOLTS = 2,
    OF_BOTH = OF_SPOUTS | OF_BOLTS,
} Owners;

/* The members of a component that are exposed as they are. Those whose key ends in _ns become seconds. */
static const struct {
    const char *key;
    Metric metric;
    Owners owners;
} members[] = {
    {"tasks", METRIC_TASKS, OF_BOTH},
    {"moves", METRIC_MOVES, OF_BOLTS},
    {"held", METRIC_HELD, OF_BOTH},
    {"emitted", METRIC_EMITTED, OF_BOTH},
    {"transferred", METRIC_TRANSFERRED, OF_BOTH},
    {"errors", METRIC_ERRORS, OF_BOTH},
    {"restarts", METRIC_RESTARTS, OF_BOTH},
    {"acked", METRIC_SPOUT_ACKED, OF_SPOUTS},
    {"failed", METRIC_SPOUT_FAILED, OF_SPOUTS},
    {"pending", METRIC_SPOUT_PENDING, OF_SPOUTS},
    {"pressed_ns", METRIC_SPOUT_PRESSED, OF_SPOUTS},
    {"capped_ns", METRIC_SPOUT_CAPPED, OF_SPOUTS},
    {"executed", METRIC_BOLT_EXECUTED, OF_BOLTS},
    {"acked", METRIC_BOLT_ACKED, OF_BOLTS},
    {"failed", METRIC_BOLT_FAILED, OF_BOLTS},
    {"shed", METRIC_BOLT_SHED, OF_BOLTS},
    {"queued", METRIC_BOLT_QUEUED, OF_BOLTS},
    {"capacity", METRIC_BOLT_CAPACITY, OF_BOLTS},
};

static void expose_member(Exposition *page, Metric metric, const char *labels, json_object *object,
                          const char *key)
{
    json_object *value = json_object_object_get(object, key);
    if (value != NULL)
        expose(page, metric, labels,
               json_object_get_double(value) / (g_str_has_suffix(key, "_ns") ? (double)SECOND : 1));
}

static void expose_component(Exposition *page, const char *workers_labels, json_object *component)
{
    g_autofree char *labels = labels_with(workers_labels, "component", conf_string(component, "id", ""));
    bool is_spout = conf_bool(component, "spout", false);
    for (size_t i = 0; i < G_N_ELEMENTS(members); i++) {
        if (members[i].owners & (is_spout ? OF_SPOUTS : OF_BOLTS))
            expose_member(page, members[i].metric, labels, component, members[i].key);
    }
    expose(page, METRIC_LANES, labels, (double)tally_servers(component));
    expose_member(page, METRIC_BUSY, labels, component, tally_busy_key(component));

    Latencies latencies = {0};
    latencies_add_text(&latencies, conf_string(component, "latencies", ""));
    expose_latencies(page, is_spout ? METRIC_SPOUT_LATENCY : METRIC_BOLT_LATENCY, labels, &latencies,
                     conf_count(component, "latency_ns"));
}

/* ---- Users' metrics ---- */

static void expose_summary(Exposition *page, Metric metric, const char *labels, json_object *own)
{
    json_object *quantiles = json_object_object_get(own, "quantiles");
    json_object_iter quantile;
    if (json_object_is_type(quantiles, json_type_object))
        json_object_object_foreachC (quantiles, quantile) {
            g_autofree char *placed = labels_with(labels, "quantile", quantile.key);
            expose(page, metric, placed, json_object_get_double(quantile.val));
        }
    expose_part(page, metric, "_count", labels, (double)conf_count(own, "value"));
}

/* The user's name is a label, so it needs no mangling. Two can still become one, if they are cut short or are
 * not Unicode: the later is then left out, and the result is false. */
static bool expose_own(Exposition *page, const char *workers_labels, json_object *own, GHashTable *seen)
{
    g_autofree char *by_component =
        labels_with(workers_labels, "component", conf_string(own, "component", ""));
    g_autofree char *by_task = labels_with_number(by_component, "task", conf_count(own, "task"));
    g_autofree char *labels = labels_with(by_task, "name", conf_string(own, "name", ""));
    if (!g_hash_table_add(seen, g_strdup(labels)))
        return false;
    const char *kind = conf_string(own, "kind", "");
    if (g_str_equal(kind, "value"))
        expose_member(page, METRIC_USER_VALUE, labels, own, "value");
    else if (g_str_equal(kind, "events"))
        expose_member(page, METRIC_USER_EVENTS, labels, own, "value");
    else if (g_str_equal(kind, "duration"))
        expose_summary(page, METRIC_USER_DURATION, labels, own);
    else if (g_str_equal(kind, "distribution"))
        expose_summary(page, METRIC_USER_DISTRIBUTION, labels, own);
    return true;
}

static void expose_users(Exposition *page, const char *labels, json_object *figures)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    json_object *list = json_object_object_get(figures, "own");
    int64_t n_dropped = conf_count(figures, "own_dropped");
    for (size_t i = 0; i < conf_length(list); i++)
        n_dropped += !expose_own(page, labels, json_object_array_get_idx(list, i), seen);
    expose(page, METRIC_USER_DROPPED, labels, (double)n_dropped);
    expose_member(page, METRIC_USER_AGE, labels, figures, "own_age_ns");
}

/* ---- The worker ---- */

/* Peers get no label, or the series would grow as the square of the workers. */
static void expose_links(Exposition *page, const char *labels, json_object *links)
{
    int64_t n_down = 0, n_losses = 0;
    for (size_t i = 0; i < conf_length(links); i++) {
        json_object *link = json_object_array_get_idx(links, i);
        n_down += !conf_bool(link, "up", true);
        n_losses += conf_count(link, "losses");
    }
    expose(page, METRIC_WORKER_LINKS_DOWN, labels, (double)n_down);
    expose(page, METRIC_WORKER_LINK_LOSSES, labels, (double)n_losses);
}

static void expose_fairness(Exposition *page, const char *labels, json_object *fairness)
{
    expose_member(page, METRIC_WORKER_WEIGHT, labels, fairness, "weight");
    expose_member(page, METRIC_WORKER_SHARE, labels, fairness, "share");
    expose_member(page, METRIC_WORKER_WANTED, labels, fairness, "wanted");
    expose_member(page, METRIC_WORKER_USED, labels, fairness, "used");
    if (fairness != NULL)
        expose(page, METRIC_WORKER_LIMIT, labels,
               json_object_get_double(json_object_object_get(fairness, "own_limit")));
    expose_member(page, METRIC_WORKER_PACED, labels, fairness, "paced_ns");
}

static void expose_figures(Exposition *page, const char *labels, json_object *figures)
{
    expose_member(page, METRIC_WORKER_HEAP_USED, labels, figures, "heap_used");
    expose_member(page, METRIC_WORKER_HEAP_MAX, labels, figures, "heap_max");
    expose_fairness(page, labels, json_object_object_get(figures, "fairness"));
    expose_links(page, labels, json_object_object_get(figures, "links"));
    json_object *components = json_object_object_get(figures, "components");
    for (size_t i = 0; i < conf_length(components); i++)
        expose_component(page, labels, json_object_array_get_idx(components, i));
    expose_users(page, labels, figures);
}

/* An id is NAME-COUNT-SECONDS. Series go by the name, so that they outlast a new submission. */
static char *name_in(const char *id)
{
    const char *last = strrchr(id, '-');
    const char *end = last != NULL ? memrchr(id, '-', (size_t)(last - id)) : NULL;
    return end != NULL ? g_strndup(id, (size_t)(end - id)) : g_strdup(id);
}

void expose_worker(Exposition *page, json_object *worker, const Footprint *footprint)
{
    g_autofree char *name = name_in(conf_string(worker, "topology", ""));
    g_autofree char *by_topology = labels_with("", "topology", name);
    g_autofree char *labels = labels_with_number(by_topology, "port", conf_count(worker, "port"));
    json_object *figures = json_object_object_get(worker, "figures");
    expose(page, METRIC_WORKER_UP, labels, figures != NULL);
    expose(page, METRIC_WORKER_LOOPING, labels, conf_bool(worker, "looping", false));
    expose_member(page, METRIC_WORKER_FAILURES, labels, worker, "failures");
    if (footprint != NULL) {
        expose(page, METRIC_WORKER_STARTED, labels, footprint->started_secs);
        expose(page, METRIC_WORKER_CPU, labels, footprint->cpu_secs);
        expose(page, METRIC_WORKER_MEMORY, labels, footprint->resident_bytes);
        expose(page, METRIC_WORKER_THREADS, labels, footprint->n_threads);
    }
    if (figures != NULL)
        expose_figures(page, labels, figures);
}
