/* Sensors, and a bolt that keeps their total. It knows nothing of outages: Bora rolls it back. */
#include <bora.h>

#include <stdlib.h>
#include <string.h>

/* A sensor has one reading in each epoch. With two arguments, those from the first epoch up to the second are
 * held up on the way, as if its line were cut. */

static void start_sensor(bora_task *task)
{
    *(int64_t *)bora_data(task) = bora_now_ms(task);
}

static int64_t argument(const bora_task *task, int index)
{
    return bora_argument(task, index) != NULL ? strtoll(bora_argument(task, index), NULL, 10) : 0;
}

static void next_reading(bora_task *task)
{
    int64_t epoch = (int64_t)bora_time_of(task).epoch;
    int64_t arrival = epoch >= argument(task, 0) && epoch < argument(task, 1) ? argument(task, 1) : epoch;
    int64_t due =
        *(int64_t *)bora_data(task) + arrival * bora_setting_int(task, "monitor.period.millis", 250);
    if (bora_now_ms(task) < due) {
        bora_wait(task, -1, due - bora_now_ms(task));
    } else if (epoch >= bora_setting_int(task, "monitor.epochs", INT64_MAX)) {
        bora_finish(task);
    } else {
        bora_put_int(task, (epoch + bora_component_id(task)[0]) % 10);
        bora_emit(task);
        bora_advance(task, (uint64_t)epoch + 1);
    }
}

typedef struct {
    int64_t n_heard; /* in this epoch */
    int64_t total;
} Totals;

static void add_reading(bora_task *task, bora_tuple *input)
{
    Totals *totals = bora_data(task);
    totals->n_heard++;
    totals->total += bora_get_int(input, "reading");
    bora_notify_at(task, bora_time_of(task));
}

static void report(bora_task *task, bora_time time)
{
    Totals *totals = bora_data(task);
    bora_put_int(task, (int64_t)time.epoch);
    bora_put_int(task, totals->n_heard);
    bora_put_int(task, totals->total);
    bora_put_bool(task, bora_is_tentative(task));
    bora_emit(task);
    totals->n_heard = 0;
}

static void save_totals(bora_task *task)
{
    bora_save(task, bora_data(task), sizeof(Totals));
}

static void restore_totals(bora_task *task, bora_span saved)
{
    memcpy(bora_data(task), saved.data, sizeof(Totals));
}

static const bora_component sensor = {
    .name = "sensor", .data_size = sizeof(int64_t), .open = start_sensor, .next = next_reading};
static const bora_component total = {
    .name = "total",
    .data_size = sizeof(Totals),
    .execute = add_reading,
    .notify = report,
    .snapshot = save_totals,
    .restore = restore_totals,
};

BORA_COMPONENTS(&sensor, &total)
