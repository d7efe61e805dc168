/* The C components of the shares workload: a spout that never rests while a file is absent, and a bolt that
 * computes. */
#include <bora.h>

#include <stdlib.h>
#include <time.h>
#include <unistd.h>

/* Argument: the file whose presence silences it. */
static void next_number(bora_task *task)
{
    int64_t *n_emitted = bora_data(task);
    if (*n_emitted % 64 == 0 && access(bora_argument(task, 0), F_OK) == 0) {
        bora_wait(task, -1, 10);
        return;
    }
    bora_put_long(task, *n_emitted);
    bora_track(task, (uint64_t)(*n_emitted)++);
    bora_emit(task);
}

static int64_t used_micros(void)
{
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return used.tv_sec * 1000000 + used.tv_nsec / 1000;
}

/* Argument: the microseconds of CPU time that a tuple takes. */
static void burn(bora_task *task, bora_tuple *input)
{
    (void)input;
    for (int64_t end = used_micros() + strtol(bora_argument(task, 0), NULL, 10); used_micros() < end;) {
    }
}

static const bora_component numbers = {.name = "numbers", .data_size = sizeof(int64_t), .next = next_number};
static const bora_component burner = {.name = "burner", .execute = burn};
static const bora_component keyed_burner = {.name = "keyed-burner", .key = "number", .execute = burn};

BORA_COMPONENTS(&numbers, &burner, &keyed_burner)
