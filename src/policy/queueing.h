/* An M/M/k queue, grown one server at a time. Its load is the arrival rate times the service time: the number
 * of servers that it keeps busy. */
#pragma once

#include <stdint.h>

/* What a queue that cannot keep up is taken to hold. It is finite so that sums and differences stay numbers.
 */
#define QUEUE_ENDLESS 1e6

typedef struct {
    double load;
    uint32_t servers;
    double blocking; /* Erlang's B, from which the next is one step */
} Queue;

/* With one server. */
Queue queue_of(double load);
Queue queue_grown(Queue queue);

/* The mean number of tuples in it, waiting or in service. Divided by the arrival rate, that is the mean time
 * that one spends there. */
double queue_occupancy(Queue queue);
