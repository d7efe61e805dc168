/* Bolts that are loops of their own, for the timely suite. Each task emits one report at its end, and judges
 * nothing. peers/timely has the same three loops. */
#include "random_edges.h"

#include <bora.h>

#include <stdlib.h>
#include <string.h>
#include <time.h>

#define MOST_TASKS 8
#define PACK_ITEMS 4096 /* of 8 bytes */
#define REPORT_TIME ((bora_time){.epoch = 1})

typedef struct {
    int first_task;
    uint32_t n_tasks;
    uint32_t own;
    uint64_t sizes[2];
    int64_t began;
    uint64_t sum;
    uint32_t fills[MOST_TASKS];
    uint64_t packs[MOST_TASKS][PACK_ITEMS];

    /* For the components. A node's place is its number over that of the tasks. */
    uint32_t n_own_nodes;
    uint32_t *labels;
    bool *has_fallen;
    Edge *pairs;
    size_t n_pairs;
    uint32_t *starts;
    uint32_t *targets;
} Loop;

static int64_t read_nanos(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

static void *allocate(size_t count, size_t size)
{
    void *memory = calloc(count + 1, size);
    if (memory == NULL)
        abort();
    return memory;
}

static void open_loop(bora_task *task)
{
    Loop *loop = bora_data(task);
    loop->n_tasks = (uint32_t)bora_tasks_of(task, bora_component_id(task), &loop->first_task);
    loop->own = (uint32_t)bora_task_index(task);
    for (int i = 0; i < 2 && bora_argument(task, i) != NULL; i++)
        loop->sizes[i] = strtoull(bora_argument(task, i), NULL, 10);
    if (loop->n_tasks > MOST_TASKS || (loop->n_tasks & (loop->n_tasks - 1)) != 0)
        bora_raise(task, "it takes 1, 2, 4 or 8 tasks");
    bora_notify_at(task, (bora_time){0});
    bora_notify_at(task, REPORT_TIME);
}

/* Returns whether the notification is of a round. */
static bool keep_time(bora_task *task, bora_time time)
{
    Loop *loop = bora_data(task);
    if (time.epoch == 0 && time.loops[0] == 0)
        loop->began = read_nanos();
    if (time.epoch == 0)
        return true;
    bora_put_int(task, read_nanos() - loop->began);
    bora_put_int(task, (int64_t)loop->sum);
    bora_emit(task);
    return false;
}

static void await_next_round(bora_task *task, bora_time time)
{
    if (++time.loops[0] < ((Loop *)bora_data(task))->sizes[0])
        bora_notify_at(task, time);
}

/* ---- Packs: many items in one tuple, as the operator library sends its records ---- */

static void send_pack(bora_task *task, Loop *loop, uint32_t to)
{
    bora_put_bytes(task, loop->packs[to], loop->fills[to] * sizeof(uint64_t));
    bora_emit_direct(task, "next", loop->first_task + (int)to);
    loop->fills[to] = 0;
}

static inline void pack(bora_task *task, Loop *loop, uint64_t key, uint64_t item)
{
    uint32_t to = (uint32_t)key & (loop->n_tasks - 1);
    loop->packs[to][loop->fills[to]] = item;
    if (++loop->fills[to] == PACK_ITEMS)
        send_pack(task, loop, to);
}

static void send_packs(bora_task *task, Loop *loop)
{
    for (uint32_t to = 0; to < loop->n_tasks; to++)
        if (loop->fills[to] > 0)
            send_pack(task, loop, to);
}

static inline uint64_t unpack(bora_span items, size_t index)
{
    uint64_t item;
    memcpy(&item, items.data + index * sizeof item, sizeof item);
    return item;
}

/* ---- barrier ROUNDS ---- */

static void count_round(bora_task *task, bora_time time)
{
    if (!keep_time(task, time))
        return;
    ((Loop *)bora_data(task))->sum++;
    await_next_round(task, time);
}

/* ---- exchange ROUNDS NUMBERS, and the same with a tuple for each number ---- */

static void add_pack(bora_task *task, bora_tuple *input)
{
    bora_span items = bora_as_bytes(task, bora_get_at(input, 0));
    uint64_t sum = 0;
    for (size_t i = 0; i < items.size / sizeof sum; i++)
        sum += unpack(items, i);
    ((Loop *)bora_data(task))->sum += sum;
}

static void deal_packs(bora_task *task, bora_time time)
{
    Loop *loop = bora_data(task);
    if (!keep_time(task, time))
        return;
    for (uint64_t number = 0, end = loop->sizes[1]; number < end; number++)
        pack(task, loop, number, number);
    send_packs(task, loop);
    await_next_round(task, time);
}

static void add_number(bora_task *task, bora_tuple *input)
{
    ((Loop *)bora_data(task))->sum += (uint64_t)bora_as_int(task, bora_get_at(input, 0));
}

static void deal_numbers(bora_task *task, bora_time time)
{
    if (!keep_time(task, time))
        return;
    for (uint64_t number = 0, end = ((Loop *)bora_data(task))->sizes[1]; number < end; number++) {
        bora_put_int(task, (int64_t)number);
        bora_emit_on(task, "next");
    }
    await_next_round(task, time);
}

/* ---- components NODES EDGES: round 0 sends the edges, and later ones the labels that fell ---- */

static void open_graph(bora_task *task)
{
    open_loop(task);
    Loop *loop = bora_data(task);
    loop->n_own_nodes = (uint32_t)((loop->sizes[0] - loop->own + loop->n_tasks - 1) / loop->n_tasks);
    loop->labels = allocate(loop->n_own_nodes, sizeof *loop->labels);
    loop->has_fallen = allocate(loop->n_own_nodes, sizeof *loop->has_fallen);
    loop->starts = allocate(loop->n_own_nodes, sizeof *loop->starts);
    loop->pairs = allocate(2 * loop->sizes[1], sizeof *loop->pairs);
    for (uint32_t place = 0; place < loop->n_own_nodes; place++) {
        loop->labels[place] = place * loop->n_tasks + loop->own;
        loop->has_fallen[place] = true;
    }
}

static void close_graph(bora_task *task)
{
    Loop *loop = bora_data(task);
    free(loop->labels);
    free(loop->has_fallen);
    free(loop->starts);
    free(loop->pairs);
    free(loop->targets);
}

static void take_pairs(bora_task *task, bora_tuple *input)
{
    Loop *loop = bora_data(task);
    bora_time time = bora_time_of(task);
    bora_span items = bora_as_bytes(task, bora_get_at(input, 0));
    bora_notify_at(task, time);
    if (time.loops[0] == 1) {
        memcpy(loop->pairs + loop->n_pairs, items.data, items.size);
        loop->n_pairs += items.size / sizeof(Edge);
        return;
    }
    uint32_t *labels = loop->labels;
    uint32_t n_tasks = loop->n_tasks;
    for (size_t i = 0; i < items.size / sizeof(Edge); i++) {
        uint32_t place = (uint32_t)unpack(items, i) / n_tasks;
        uint32_t label = (uint32_t)(unpack(items, i) >> 32);
        if (label < labels[place]) {
            labels[place] = label;
            loop->has_fallen[place] = true;
        }
    }
}

static inline void send_pair(bora_task *task, Loop *loop, uint32_t node, uint32_t other)
{
    pack(task, loop, node, (uint64_t)other << 32 | node);
}

static void index_edges(Loop *loop)
{
    uint32_t n_tasks = loop->n_tasks;
    for (size_t i = 0; i < loop->n_pairs; i++)
        loop->starts[loop->pairs[i].from / n_tasks]++;
    for (uint32_t place = 1; place <= loop->n_own_nodes; place++)
        loop->starts[place] += loop->starts[place - 1];
    loop->targets = allocate(loop->n_pairs, sizeof *loop->targets);
    for (size_t i = 0; i < loop->n_pairs; i++)
        loop->targets[--loop->starts[loop->pairs[i].from / n_tasks]] = loop->pairs[i].to;
    free(loop->pairs);
    loop->pairs = NULL;
}

static void spread_labels(bora_task *task, Loop *loop)
{
    uint64_t sum = 0;
    for (uint32_t place = 0; place < loop->n_own_nodes; place++) {
        uint32_t label = loop->labels[place];
        sum += label;
        if (!loop->has_fallen[place])
            continue;
        loop->has_fallen[place] = false;
        for (uint32_t i = loop->starts[place], end = loop->starts[place + 1]; i < end; i++)
            if (label < loop->targets[i])
                send_pair(task, loop, loop->targets[i], label);
    }
    loop->sum = sum;
}

static void spread(bora_task *task, bora_time time)
{
    Loop *loop = bora_data(task);
    if (!keep_time(task, time))
        return;
    for (uint64_t index = loop->own; time.loops[0] == 0 && index < loop->sizes[1]; index += loop->n_tasks) {
        Edge edge = edge_at(index, loop->sizes[0]);
        send_pair(task, loop, edge.from, edge.to);
        send_pair(task, loop, edge.to, edge.from);
    }
    if (time.loops[0] == 1)
        index_edges(loop);
    if (time.loops[0] > 0)
        spread_labels(task, loop);
    send_packs(task, loop);
}

#define LOOP(word) .name = (word), .data_size = sizeof(Loop)

static const bora_component nothing = {.name = "nothing", .next = bora_finish};
static const bora_component barrier = {LOOP("barrier"), .open = open_loop, .execute = add_pack,
                                       .notify = count_round};
static const bora_component exchange = {LOOP("exchange"), .open = open_loop, .execute = add_pack,
                                        .notify = deal_packs};
static const bora_component singly = {LOOP("singly"), .open = open_loop, .execute = add_number,
                                      .notify = deal_numbers};
static const bora_component components = {LOOP("components"), .open = open_graph, .close = close_graph,
                                          .execute = take_pairs, .notify = spread};

BORA_COMPONENTS(&nothing, &barrier, &exchange, &singly, &components)
