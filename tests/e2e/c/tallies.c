/* The C twins of e2e.recovery.Numbers and Tally. A first argument is the microseconds that each tuple takes.
 */
#include <bora.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* So that the slice of a key is more than one record. */
#define LARGE_VALUE (1536 * 1024)

static void take_time(const bora_task *task)
{
    if (bora_argument(task, 0) != NULL)
        usleep((useconds_t)strtol(bora_argument(task, 0), NULL, 10));
}

static void next_number(bora_task *task)
{
    int64_t *next = bora_data(task);
    struct stat gate;
    if (stat(bora_setting_text(task, "e2e.gate", ""), &gate) != 0 || *next >= gate.st_size) {
        bora_wait(task, -1, 10);
        return;
    }
    take_time(task);
    bora_put_int(task, *next % 10);
    bora_put_int(task, *next);
    bora_track(task, (uint64_t)(*next)++);
    bora_emit(task);
}

static void save_position(bora_task *task)
{
    bora_save(task, bora_data(task), sizeof(int64_t));
}

static void restore_position(bora_task *task, bora_span saved)
{
    memcpy(bora_data(task), saved.data, sizeof(int64_t));
    bora_log(task, BORA_LOG_INFO, "restored the position %d", (int)*(int64_t *)bora_data(task));
}

static void count(bora_task *task, bora_tuple *input)
{
    size_t size = bora_get_int(input, "key") == 0 ? LARGE_VALUE : sizeof(int64_t);
    int64_t *seen = (int64_t *)bora_state(task, size) + size / sizeof *seen - 1;
    take_time(task);
    bora_put(task, bora_get(input, "number"));
    bora_put_int(task, ++*seen);
    bora_emit(task);
}

static const bora_component numbers = {.name = "numbers",
                                       .data_size = sizeof(int64_t),
                                       .next = next_number,
                                       .snapshot = save_position,
                                       .restore = restore_position};
static const bora_component tally = {.name = "tally", .key = "key", .execute = count};
static const bora_component hoarder = {.name = "hoarder", .data_size = 1, .key = "key", .execute = count};

BORA_COMPONENTS(&numbers, &tally, &hoarder)
