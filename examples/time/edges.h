/* A changing graph, from lines such as "+ 1 2" and "- 1 2". */
#pragma once

#include <bora_flow.h>

#include <stdlib.h>

/* An edge, or a node with a value. */
typedef struct {
    uint32_t key;
    uint32_t value;
} Pair;

#define PAIR BORA_SHAPE(Pair, key)

static void read_edge(bora_tuple *input, bora_out *out)
{
    char *rest = bora_get_text(input, "line");
    char sign = *rest++;
    if (sign != '+' && sign != '-')
        return;
    Pair edge;
    edge.key = (uint32_t)strtoul(rest, &rest, 10);
    edge.value = (uint32_t)strtoul(rest, &rest, 10);
    bora_give_n(out, &edge, sign == '+' ? 1 : -1);
}

/* For a node's new value, and for one that it has no more. */
static void print_change(bora_task *task, uint64_t epoch, const void *record, int64_t change)
{
    const Pair *node = record;
    bora_put_int(task, (int64_t)epoch);
    bora_put_int(task, node->key);
    bora_put_int(task, node->value);
    bora_put_int(task, change);
    bora_emit(task);
}
