/* A spout with endless keys, and a bolt that takes its time over them. */
#include <bora.h>

#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

/* Arguments: the percentage of tuples that have the hot key, and that key. The rest are all different. */
static void next_key(bora_task *task)
{
    uint64_t *n_emitted = bora_data(task);
    char cold[32];
    snprintf(cold, sizeof cold, "k%llu", (unsigned long long)*n_emitted);
    bool is_hot = *n_emitted * 37 % 100 < strtoull(bora_argument(task, 0), NULL, 10);
    bora_put_text(task, is_hot ? bora_argument(task, 1) : cold);
    bora_track(task, (*n_emitted)++);
    bora_emit(task);
}

/* Argument: how many microseconds to wait. It passes its input on. */
static void dawdle(bora_task *task, bora_tuple *input)
{
    unsigned wait = (unsigned)strtoul(bora_argument(task, 0), NULL, 10);
    if (wait > 0)
        usleep(wait);
    bora_put(task, bora_get_at(input, 0));
    bora_emit(task);
}

static int64_t read_cpu_micros(void)
{
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return used.tv_sec * 1000000 + used.tv_nsec / 1000;
}

/* Argument: how many microseconds of CPU time to use. */
static void spend_cpu(bora_task *task, bora_tuple *input)
{
    (void)input;
    int64_t end = read_cpu_micros() + strtoll(bora_argument(task, 0), NULL, 10);
    while (read_cpu_micros() < end)
        continue;
}

static void ponder_ack(bora_task *task, uint64_t id)
{
    (void)task;
    (void)id;
    usleep(2000);
}

static const bora_component keys = {.name = "keys", .data_size = sizeof(uint64_t), .next = next_key};
static const bora_component step = {.name = "step", .execute = dawdle};
static const bora_component keyed_step = {.name = "keyed-step", .key = "word", .execute = dawdle};
static const bora_component toil = {.name = "toil", .execute = spend_cpu};
static const bora_component slow_keys = {
    .name = "slow-keys", .data_size = sizeof(uint64_t), .next = next_key, .acked = ponder_ack};

BORA_COMPONENTS(&keys, &step, &keyed_step, &toil, &slow_keys)
