/* Feeds the connected components of examples/time, and times each epoch. Both must be in one worker. */
#include "random_edges.h"

#include <bora.h>

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static _Atomic uint64_t n_complete;
static _Atomic int64_t began;

static int64_t read_nanos(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

static uint64_t argument(const bora_task *task, int index)
{
    return strtoull(bora_argument(task, index), NULL, 10);
}

static void emit_edge(bora_task *task, char sign, uint64_t index)
{
    Edge edge = edge_at(index, argument(task, 0));
    char line[32];
    snprintf(line, sizeof line, "%c %u %u", sign, edge.from, edge.to);
    bora_put_text(task, line);
    bora_emit(task);
}

/* NODES EDGES SWAPS EPOCHS: first all the edges. Each later epoch swaps so many of the oldest for new ones,
 * once the last is complete. */
static void next_change(bora_task *task)
{
    uint64_t *n_added = bora_data(task);
    uint64_t epoch = bora_time_of(task).epoch;
    uint64_t n_edges = argument(task, 1);
    uint64_t n_swaps = argument(task, 2);
    if (epoch > n_complete) {
        bora_wait(task, -1, 5);
        return;
    }
    if (epoch == argument(task, 3)) {
        bora_finish(task);
        return;
    }
    if (*n_added == (epoch > 0 ? n_edges + (epoch - 1) * n_swaps : 0))
        began = read_nanos();
    if (epoch > 0)
        emit_edge(task, '-', *n_added - n_edges);
    emit_edge(task, '+', (*n_added)++);
    if (*n_added == n_edges + epoch * n_swaps)
        bora_advance(task, epoch + 1);
}

static void await_first_epoch(bora_task *task)
{
    bora_notify_at(task, (bora_time){0});
}

/* How far each node's label is below its own number. */
static void add_change(bora_task *task, bora_tuple *input)
{
    *(int64_t *)bora_data(task) +=
        (bora_get_int(input, "node") - bora_get_int(input, "component")) * bora_get_int(input, "change");
}

/* EPOCHS */
static void report_epoch(bora_task *task, bora_time time)
{
    bora_put_int(task, read_nanos() - began);
    bora_put_int(task, *(int64_t *)bora_data(task));
    bora_emit(task);
    n_complete = ++time.epoch;
    if (time.epoch < argument(task, 0))
        bora_notify_at(task, time);
}

static const bora_component changes = {.name = "changes", .data_size = sizeof(uint64_t), .next = next_change};
static const bora_component timer = {.name = "timer",
                                     .data_size = sizeof(int64_t),
                                     .open = await_first_epoch,
                                     .execute = add_change,
                                     .notify = report_epoch};

BORA_COMPONENTS(&changes, &timer)
