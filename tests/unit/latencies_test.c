/* Latencies, from a tracker's acks to the percentiles of a topology and the buckets of /metrics. */
#include "engine/tracker.h"
#include "insight/tally.h"
#include "suite.h"
#include "web/exposition.h"

#include <math.h>

#define TOLERANCE 0.07

static double figure(json_object *object, const char *key)
{
    json_object *value = json_object_object_get(object, key);
    ck_assert_msg(value != NULL, "no %s in %s", key, conf_text(object));
    return json_object_get_double(value);
}

START_TEST(a_bucket_holds_its_upper_edge_and_not_its_lower)
{
    Histogram histogram = {0};
    for (unsigned i = 0; i < LATENCY_BUCKETS; i++) {
        ck_assert_int_lt(latency_edge(i), latency_edge(i + 1));
        histogram_add(&histogram, latency_edge(i) + 1, 1);
        histogram_add(&histogram, latency_edge(i + 1), 10);
    }
    for (unsigned i = LATENCY_BUCKETS; i-- > 0;) {
        histogram_add(&histogram, latency_edge(i + 1), 100);
        histogram_add(&histogram, latency_edge(i) + 1, 1000);
    }
    Latencies read = {0};
    histogram_read(&histogram, &read);
    for (unsigned i = 0; i < LATENCY_BUCKETS; i++)
        ck_assert_uint_eq(read.counts[i], 1111);
    histogram_clear(&histogram);
}
END_TEST

START_TEST(the_outer_buckets_take_what_is_beyond_them)
{
    Histogram histogram = {0};
    const Nanos latencies[] = {0, INT64_MAX, -1, 3600 * SECOND, INT64_MIN};
    for (size_t i = 0; i < G_N_ELEMENTS(latencies); i++)
        histogram_add(&histogram, latencies[i], 1);
    Latencies read = {0};
    histogram_read(&histogram, &read);
    ck_assert_uint_eq(read.counts[0], 3);
    ck_assert_uint_eq(read.counts[LATENCY_BUCKETS - 1], 2);
    histogram_clear(&histogram);
}
END_TEST

START_TEST(malformed_text_is_read_as_far_as_it_makes_sense)
{
    static const char *const texts[] = {"",         "x", "7", "7 ", "-1 5", "220 5", "99999999999999999999 5",
                                        "219 4 5 6"};
    Latencies read = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        latencies_add_text(&read, texts[i]);
    g_autofree char *text = latencies_text(&read);
    ck_assert_str_eq(text, "219 4");
}
END_TEST

START_TEST(a_tracker_meters_each_tree_by_its_own_stream_and_latency)
{
    Histogram histogram = {0};
    Meter meters[2] = {{.latencies = &histogram}, {.latencies = &histogram}};
    Tracker tracker = {0};
    tracker_init(&tracker, NEVER, meters);
    const struct {
        uint32_t stream;
        Nanos born;
    } trees[] = {{0, 1000}, {0, 1000}, {1, 1000}, {1, 4000}, {0, 4000}};
    Note notes[1 + G_N_ELEMENTS(trees)] = {{.kind = NOTE_POSTMARK, .edges = 5000}};
    for (uint32_t i = 0; i < G_N_ELEMENTS(trees); i++) {
        tracker_plant(&tracker, i + 1, 7, trees[i].stream, i, trees[i].born);
        notes[i + 1] = (Note){.root = i + 1, .edges = 7, .kind = NOTE_ACK};
    }
    Buffer outcomes = {0};
    tracker_advance(&tracker, notes, G_N_ELEMENTS(notes), 9000, &outcomes);

    ck_assert_uint_eq(meter_read(&meters[0], COUNT_ACKED), 3);
    ck_assert_uint_eq(meter_read(&meters[0], COUNT_LATENCY), 9000);
    ck_assert_uint_eq(meter_read(&meters[1], COUNT_ACKED), 2);
    ck_assert_uint_eq(meter_read(&meters[1], COUNT_LATENCY), 5000);
    Latencies read = {0};
    histogram_read(&histogram, &read);
    ck_assert_uint_eq(read.counts[latency_bucket(4000)], 3);
    ck_assert_uint_eq(read.counts[latency_bucket(1000)], 2);
    buffer_clear(&outcomes);
    tracker_clear(&tracker);
    histogram_clear(&histogram);
}
END_TEST

/* Three workers, which each have a task of the spouts "a" and "b". */

#define N_WORKERS 3
#define N_SPOUTS 2

static json_object *describe_topology(Histogram histograms[N_WORKERS][N_SPOUTS], int seconds)
{
    json_object *topology = json_tokener_parse(
        "{'components': [{'id': 'a', 'tasks': 3}, {'id': 'b', 'tasks': 3}], 'workers': []}");
    for (int i = 0; i < N_WORKERS; i++) {
        g_autoptr(GString) text = g_string_new(NULL);
        g_string_printf(text, "{'pid': %d, 'figures': {'uptime_ns': %d000000000, 'components': [", i + 1,
                        seconds);
        for (int j = 0; j < N_SPOUTS; j++) {
            Latencies read = {0};
            histogram_read(&histograms[i][j], &read);
            g_autofree char *buckets = latencies_text(&read);
            g_string_append_printf(text,
                                   "{'id': '%c', 'spout': true, 'tasks': 1, 'latencies': '%s', 'emitted': %d,"
                                   " 'acked': %d, 'failed': %d},",
                                   'a' + j, buckets, 10 * seconds, 7 * seconds, 3 * seconds);
        }
        g_string_append(text, "]}}");
        json_object_array_add(json_object_object_get(topology, "workers"), json_tokener_parse(text->str));
    }
    return topology;
}

/* Each task gets latencies around a scale of its own, between 1 us and minutes. */
static GArray *add_latencies(Histogram histograms[N_WORKERS][N_SPOUTS], GRand *random)
{
    GArray *exact = g_array_new(false, false, sizeof(Nanos));
    for (int i = 0; i < N_WORKERS * N_SPOUTS; i++) {
        double least = g_rand_double_range(random, 3, 9), spread = g_rand_double_range(random, 0, 2.5);
        for (int runs = g_rand_int_range(random, 1, 100); runs > 0; runs--) {
            Nanos latency = (Nanos)pow(10, least + spread * g_rand_double(random));
            int count = g_rand_int_range(random, 1, 10);
            histogram_add(&histograms[i / N_SPOUTS][i % N_SPOUTS], latency, (uint64_t)count);
            while (count-- > 0)
                g_array_append_val(exact, latency);
        }
    }
    return exact;
}

static int compare_nanos(const void *a, const void *b)
{
    return (*(const Nanos *)a > *(const Nanos *)b) - (*(const Nanos *)a < *(const Nanos *)b);
}

static void check_percentile(json_object *spouts, const char *key, GArray *sorted, double share,
                             uint32_t seed)
{
    double exact = (double)g_array_index(sorted, Nanos, (size_t)ceil(share * sorted->len) - 1) / MILLISECOND;
    ck_assert_msg(fabs(figure(spouts, key) / exact - 1) <= TOLERANCE, "seed %u: %s is %g, not %g", seed, key,
                  figure(spouts, key), exact);
}

START_TEST(percentiles_are_near_the_exact_ones_of_the_interval)
{
    for (uint32_t seed = 1; seed <= 200; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        Histogram histograms[N_WORKERS][N_SPOUTS] = {0};
        g_array_unref(add_latencies(histograms, random));
        g_autoptr(json_object) earlier = describe_topology(histograms, 1);
        g_autoptr(GArray) exact = add_latencies(histograms, random);
        g_autoptr(json_object) later = describe_topology(histograms, 3);

        g_autoptr(json_object) components = tally_sum(later, earlier);
        g_autoptr(json_object) spouts = tally_spouts(components);
        g_array_sort(exact, compare_nanos);
        check_percentile(spouts, "latency_p50_ms", exact, 0.5, seed);
        check_percentile(spouts, "latency_p95_ms", exact, 0.95, seed);
        check_percentile(spouts, "latency_p99_ms", exact, 0.99, seed);
        for (int i = 0; i < N_WORKERS * N_SPOUTS; i++)
            histogram_clear(&histograms[i / N_SPOUTS][i % N_SPOUTS]);
    }
}
END_TEST

START_TEST(an_interval_without_samples_has_rates_and_no_percentiles)
{
    Histogram histograms[N_WORKERS][N_SPOUTS] = {0};
    histogram_add(&histograms[0][0], MILLISECOND, 5);
    g_autoptr(json_object) earlier = describe_topology(histograms, 1);
    g_autoptr(json_object) later = describe_topology(histograms, 3);
    histogram_clear(&histograms[0][0]);

    g_autoptr(json_object) components = tally_sum(later, earlier);
    g_autoptr(json_object) spouts = tally_spouts(components);
    ck_assert_ptr_null(json_object_object_get(spouts, "latency_p50_ms"));
    ck_assert_double_eq(figure(json_object_array_get_idx(components, 0), "acked_per_second"), 21);
    ck_assert_double_eq(figure(spouts, "emitted_per_second"), 60);
    ck_assert_double_eq(figure(spouts, "acked_per_second"), 42);
    ck_assert_double_eq(figure(spouts, "failed_per_second"), 18);
    ck_assert_double_eq(figure(spouts, "acked"), 126);
}
END_TEST

static GString *expose_one(Nanos latency)
{
    Latencies latencies = {0};
    latencies.counts[latency_bucket(latency)] = 1;
    Exposition page = {0};
    expose_latencies(&page, METRIC_BOLT_LATENCY, "", &latencies, latency);
    return exposition_finish(&page);
}

START_TEST(every_exposed_bound_is_exact)
{
    g_autoptr(GString) page = expose_one(0);
    unsigned n_bounds = 0;
    for (char *at = strstr(page->str, "le=\""); at[4] != '+'; at = strstr(at + 1, "le=\""), n_bounds++) {
        Nanos bound = llround(g_ascii_strtod(at + 4, NULL) * SECOND);
        for (int beyond = 0; beyond <= 1; beyond++) {
            g_autoptr(GString) other = expose_one(bound + beyond);
            g_autofree char *line = g_strdup_printf("%.*s %d\n", (int)strcspn(at, " "), at, !beyond);
            ck_assert_msg(strstr(other->str, line) != NULL, "no %s", line);
        }
    }
    ck_assert_uint_eq(n_bounds, 19);
}
END_TEST

START_TEST(a_label_is_text_whatever_its_bytes)
{
    g_autofree char *labels = labels_with("a=\"1\"", "b", "\"\\\n\xff");
    ck_assert_str_eq(labels, "a=\"1\",b=\"\\\"\\\\\\n\uFFFD\"");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_bucket_holds_its_upper_edge_and_not_its_lower);
    tcase_add_test(tests, the_outer_buckets_take_what_is_beyond_them);
    tcase_add_test(tests, malformed_text_is_read_as_far_as_it_makes_sense);
    tcase_add_test(tests, a_tracker_meters_each_tree_by_its_own_stream_and_latency);
    tcase_add_test(tests, percentiles_are_near_the_exact_ones_of_the_interval);
    tcase_add_test(tests, an_interval_without_samples_has_rates_and_no_percentiles);
    tcase_add_test(tests, every_exposed_bound_is_exact);
    tcase_add_test(tests, a_label_is_text_whatever_its_bytes);
}
