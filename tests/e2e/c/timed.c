/* Components with logical time. They write down what happens, in files beside `e2e.journal`, and judge
 * nothing. */
#include <bora.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MOST_EPOCHS 4096 /* at once: the spouts run ahead while a recovery holds the frontier */
#define MOST_ROUNDS 10

static int64_t argument(const bora_task *task, int index)
{
    return strtoll(bora_argument(task, index), NULL, 10);
}

static void write_line(bora_task *task, const char *kind, bora_time time, int64_t figure)
{
    FILE *file = fopen(bora_setting_text(task, "e2e.journal", ""), "ae");
    if (file == NULL)
        abort();
    fprintf(file, "%s %s %d %" PRId64 " %u %" PRId64 "\n", kind, bora_component_id(task),
            bora_task_index(task), (int64_t)time.epoch, time.loops[0], figure);
    fclose(file);
}

/* EPOCHS COUNT: in each epoch, the numbers from 1 to COUNT. Until the file `e2e.end` exists, it has no last
 * epoch, and rests for a while in each. */
static void next_number(bora_task *task)
{
    int64_t *n_emitted = bora_data(task);
    int64_t count = argument(task, 1);
    bool may_end = access(bora_setting_text(task, "e2e.end", "/"), F_OK) == 0;
    if (may_end && *n_emitted >= argument(task, 0) * count && *n_emitted % count == 0) {
        bora_finish(task);
        return;
    }
    if (!may_end && *n_emitted % count == count / 2)
        bora_wait(task, -1, bora_setting_int(task, "e2e.rest.millis", 10));
    bora_put_int(task, *n_emitted % count + 1);
    bora_track(task, (uint64_t)*n_emitted);
    bora_emit(task);
    if (++*n_emitted % count == 0)
        bora_advance(task, (uint64_t)(*n_emitted / count));
}

static void save_position(bora_task *task)
{
    bora_save(task, bora_data(task), sizeof(int64_t));
}

static void restore_data(bora_task *task, bora_span saved)
{
    memcpy(bora_data(task), saved.data, saved.size);
}

static void hoard(bora_task *task, bora_tuple *input)
{
    (void)task;
    bora_hold(input);
}

/* It knows nothing of time. A number goes round until it is 1. */
static void halve(bora_task *task, bora_tuple *input)
{
    int64_t number = bora_get_int(input, "n");
    bora_put_int(task, number / 2 + (number == 1));
    bora_emit_on(task, number > 1 ? "again" : "default");
}

/* Counts each time's tuples, and writes that down when the time is complete. */
typedef struct {
    int32_t counts[MOST_EPOCHS][MOST_ROUNDS];
    int64_t total; /* of the times that are complete */
} Tally;

static void save_tally(bora_task *task)
{
    bora_save(task, bora_data(task), sizeof(Tally));
}

static int32_t *count_at(bora_task *task, bora_time time)
{
    return &((Tally *)bora_data(task))->counts[time.epoch % MOST_EPOCHS][time.loops[0] % MOST_ROUNDS];
}

static void count_and_pass_on(bora_task *task, bora_tuple *input)
{
    bora_time time = bora_time_of(task);
    if (time.epoch == BORA_NO_EPOCH) {
        write_line(task, "untimed", time, bora_get_int(input, "n"));
        return;
    }
    ++*count_at(task, time);
    bora_notify_at(task, time);
    if (bora_argument(task, 0) != NULL) {
        bora_put(task, bora_get_at(input, 0));
        bora_emit(task);
    }
}

static void write_count(bora_task *task, bora_time time)
{
    write_line(task, "complete", time, *count_at(task, time));
    write_line(task, "total", time, ((Tally *)bora_data(task))->total += *count_at(task, time));
    *count_at(task, time) = 0;
}

/* Sends each input two epochs on, or with an argument one back. */
static void shift(bora_task *task, bora_tuple *input)
{
    bora_time time = bora_time_of(task);
    time.epoch += bora_argument(task, 0) != NULL ? -(uint64_t)(time.epoch > 0) : 2;
    bora_send_at(task, time);
    bora_put(task, bora_get_at(input, 0));
    bora_emit(task);
}

static void ignore(bora_task *task, bora_time time)
{
    (void)task;
    (void)time;
}

/* ROUNDS: goes through that many with no tuples. */
static void await_first_round(bora_task *task)
{
    bora_notify_at(task, (bora_time){0});
}

static void await_next_round(bora_task *task, bora_time time)
{
    if (++time.loops[0] < argument(task, 0))
        bora_notify_at(task, time);
    else
        write_line(task, "complete", time, 0);
}

static const bora_component numbers = {.name = "numbers",
                                       .data_size = sizeof(int64_t),
                                       .next = next_number,
                                       .snapshot = save_position,
                                       .restore = restore_data};
static const bora_component hoarder = {.name = "hoard", .execute = hoard};
static const bora_component halver = {.name = "halve", .execute = halve};
static const bora_component tally = {.name = "tally",
                                     .data_size = sizeof(Tally),
                                     .execute = count_and_pass_on,
                                     .notify = write_count,
                                     .snapshot = save_tally,
                                     .restore = restore_data};
static const bora_component shifter = {.name = "shift", .execute = shift, .notify = ignore};
static const bora_component rounds = {
    .name = "rounds", .open = await_first_round, .execute = halve, .notify = await_next_round};

BORA_COMPONENTS(&numbers, &hoarder, &halver, &tally, &shifter, &rounds)
