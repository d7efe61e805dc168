/* Places 10,000 executors on 100 simulated machines in several ways: placement CLUSTER PERCENT SEED
 *
 * PERCENT is the part of all cores that the usual rates take. Prints one JSON object with each side's
 * figures. */
#include "estate/estate.h"

#include "base/cores.h"

#include <stdio.h>

#define N_MIXES 1000

static const struct {
    const char *name;
    Terrain terrain;
} clusters[] = {
    {"even", {.n_topologies = 1, .n_workers = 100}},
    {"tuned", {.n_topologies = 1, .n_workers = 375, .has_slots_by_cores = true}},
    {"shared", {.n_topologies = 20, .n_workers = 18, .has_slots_by_cores = true}},
};

static int compare_numbers(const void *one, const void *other)
{
    return (*(const double *)one > *(const double *)other) - (*(const double *)one < *(const double *)other);
}

static void judge(const Estate *estate, const char *name, const Seating *seating, bool moves)
{
    double limits[N_MIXES];
    seating_find_limits(estate, seating, N_MIXES, limits);
    qsort(limits, N_MIXES, sizeof *limits, compare_numbers);
    unsigned n_sustained = 0;
    for (unsigned i = 0; i < N_MIXES; i++)
        n_sustained += limits[i] >= estate->terrain.level;

    Queues *queues = queues_new(estate, seating);
    Mover *mover = moves ? mover_new(queues) : NULL;
    double by_sec[ESTATE_SECS];
    double sum = 0;
    double n_tuples = 0;
    for (unsigned sec = 0; sec < ESTATE_SECS; sec++) {
        double n_new = 0;
        double latencies = queues_step(queues, sec, &n_new);
        by_sec[sec] = latencies / n_new;
        sum += latencies;
        n_tuples += n_new;
        if (moves)
            mover_follow(mover, sec);
    }
    MoverTotals totals = moves ? mover_free(mover) : (MoverTotals){0};
    queues_free(queues);
    qsort(by_sec, ESTATE_SECS, sizeof *by_sec, compare_numbers);
    printf("\"%s\": {\"sustained\": %.3f, \"limit\": %.3f, \"mean_ms\": %.3f, \"median_ms\": %.3f, "
           "\"moves\": %u, \"round_ms\": %.1f},\n",
           name, (double)n_sustained / N_MIXES, limits[N_MIXES / 2], 1e3 * sum / n_tuples,
           1e3 * by_sec[ESTATE_SECS / 2], totals.n_moves, (double)totals.longest_round / MILLISECOND);
}

static double find_floor_ms(const Estate *estate, const Seating *seating)
{
    Queues *queues = queues_new(estate, seating);
    queues->is_ideal = true;
    double sum = 0;
    double n_tuples = 0;
    for (unsigned sec = 0; sec < ESTATE_SECS; sec++)
        sum += queues_step(queues, sec, &n_tuples);
    queues_free(queues);
    return 1e3 * sum / n_tuples;
}

static void compare(Terrain terrain)
{
    Estate *estate = estate_new(terrain);
    g_autofree Seating *seating = g_new0(Seating, 1);
    printf("{");
    seating_by_master(estate, false, seating);
    judge(estate, "round_robin", seating, false);
    judge(estate, "round_robin_moving", seating, true);
    seating_by_largest_load(estate, seating);
    judge(estate, "largest_load", seating, false);
    Nanos began = cores_time_used(CLOCK_THREAD_CPUTIME_ID);
    seating_by_master(estate, true, seating);
    Nanos taken = cores_time_used(CLOCK_THREAD_CPUTIME_ID) - began;
    judge(estate, "rod", seating, false);
    judge(estate, "bora", seating, true);
    printf("\"floor\": {\"mean_ms\": %.3f},\n", find_floor_ms(estate, seating));
    printf("\"planning\": {\"place_ms\": %.1f}}\n", (double)taken / MILLISECOND);
    estate_free(estate);
}

int main(int argc, char **argv)
{
    guint64 percent;
    guint64 seed;
    bool has_numbers = argc == 4 && g_ascii_string_to_unsigned(argv[2], 10, 1, 100, &percent, NULL) &&
                       g_ascii_string_to_unsigned(argv[3], 10, 0, UINT32_MAX, &seed, NULL);
    for (size_t i = 0; has_numbers && i < G_N_ELEMENTS(clusters); i++) {
        if (g_str_equal(argv[1], clusters[i].name)) {
            Terrain terrain = clusters[i].terrain;
            terrain.level = (double)percent / 100;
            terrain.seed = (uint32_t)seed;
            compare(terrain);
            return EXIT_SUCCESS;
        }
    }
    g_printerr("usage: placement even|tuned|shared PERCENT SEED, with a percentage from 1 to 100\n");
    return EXIT_FAILURE;
}
