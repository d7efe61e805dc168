/* Simulates remote lanes: `remote MACHINES KEYS RESHUFFLES_A_MINUTE` prints a JSON object with each
 * scheduler's figures for one second. No machine, network or worker is real; the policy is. */
#include "sim/market.h"

#include <glib.h>
#include <stdio.h>

#define N_SEEDS 5
#define MINUTES 10

static Outcome average(Trial trial)
{
    Outcome mean = {0};
    for (trial.seed = 1; trial.seed <= N_SEEDS; trial.seed++) {
        Outcome outcome = market_simulate(&trial);
        mean.tuples += outcome.tuples / N_SEEDS;
        mean.ceiling_tuples += outcome.ceiling_tuples / N_SEEDS;
        mean.moved_bytes += outcome.moved_bytes / N_SEEDS;
        mean.remote_bytes += outcome.remote_bytes / N_SEEDS;
    }
    return mean;
}

static bool read_number(const char *text, uint32_t least, uint32_t most, uint32_t *number)
{
    guint64 value = 0;
    bool is_sound = g_ascii_string_to_unsigned(text, 10, least, most, &value, NULL);
    *number = (uint32_t)value;
    return is_sound;
}

int main(int argc, char **argv)
{
    static const char *const names[N_BROKERS] = {
        [BROKER_BORA] = "bora", [BROKER_BLIND] = "blind", [BROKER_NAIVE] = "naive", [BROKER_NONE] = "none"};
    Trial trial = {.minutes = MINUTES};
    if (argc != 4 || !read_number(argv[1], 4, MARKET_MOST_MACHINES, &trial.n_machines) ||
        MARKET_EXECUTORS % trial.n_machines != 0 || !read_number(argv[2], 1, 10000000, &trial.n_keys) ||
        !read_number(argv[3], 0, 60, &trial.reshuffles_per_minute)) {
        fputs("Usage: remote MACHINES KEYS RESHUFFLES_A_MINUTE\n"
              "with 4, 8, 16 or 32 machines, up to 10000000 keys, and up to 60 reshuffles\n",
              stderr);
        return 2;
    }
    for (trial.broker = 0; trial.broker < N_BROKERS; trial.broker++) {
        Outcome mean = average(trial);
        printf("%s\"%s\": {\"tuples\": %.0f, \"ceiling_tuples\": %.0f, \"moved_bytes\": %.0f, "
               "\"remote_bytes\": %.0f}",
               trial.broker == 0 ? "{" : ",\n ", names[trial.broker], mean.tuples, mean.ceiling_tuples,
               mean.moved_bytes, mean.remote_bytes);
    }
    puts("}");
    return 0;
}
