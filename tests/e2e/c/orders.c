/* Components for a topology that is worth watching: a steady spout, and bolts that wait, log and fail. */
#include <bora.h>

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct {
    int64_t began_ms;
    int64_t n_emitted;
} Source;

static int64_t number(bora_task *task, int index)
{
    return strtoll(bora_argument(task, index), NULL, 10);
}

static void begin(bora_task *task)
{
    *(Source *)bora_data(task) = (Source){.began_ms = bora_now_ms(task)};
}

/* Arguments: tuples a second, and the customer of a quarter of them. Another has an eighth. */
static void next_order(bora_task *task)
{
    Source *source = bora_data(task);
    int64_t n = source->n_emitted, due = (bora_now_ms(task) - source->began_ms) * number(task, 0) / 1000;
    if (n >= due)
        return;
    char other[32];
    snprintf(other, sizeof other, "customer-%d", n % 8 == 1 ? 0 : (int)(n % 997) + 1);
    bora_put_text(task, n % 4 == 0 ? bora_argument(task, 1) : other);
    bora_put_long(task, INT64_MAX - n);
    bora_track(task, (uint64_t)source->n_emitted++);
    bora_emit(task);
}

/* Argument: how many microseconds to wait. */
static void pass_on(bora_task *task, bora_tuple *input)
{
    if (number(task, 0) > 0)
        usleep((unsigned)number(task, 0));
    bora_put(task, bora_get(input, "customer"));
    bora_put(task, bora_get(input, "order"));
    bora_emit(task);
}

/* Arguments: it speaks of one tuple in so many, and refuses a tenth of those in these words; and a customer
 * to name. */
static void audit(bora_task *task, bora_tuple *input)
{
    (void)input;
    int64_t n = ++*(int64_t *)bora_data(task), period = number(task, 0);
    bora_metric_add(task, "audited", 1);
    if (n % period != 0)
        return;
    bora_log(task, BORA_LOG_DEBUG, "looking closely");
    bora_log(task, BORA_LOG_INFO, "audit %lld passed, like %s", (long long)(n / period),
             bora_argument(task, 2));
    if (n / period % 10 == 0)
        bora_raise(task, "%s", bora_argument(task, 1));
}

static void sink(bora_task *task, bora_tuple *input)
{
    (void)task;
    (void)input;
}

static const bora_component orders = {
    .name = "orders", .data_size = sizeof(Source), .activate = begin, .next = next_order};
static const bora_component step = {.name = "step", .execute = pass_on};
static const bora_component auditor = {.name = "audit", .data_size = sizeof(int64_t), .execute = audit};
static const bora_component end = {.name = "sink", .execute = sink};

BORA_COMPONENTS(&orders, &step, &auditor, &end)
