#include "policy/queueing.h"

#include <math.h>

Queue queue_of(double load)
{
    return queue_grown((Queue){.load = load, .blocking = 1});
}

Queue queue_grown(Queue queue)
{
    double lost = queue.load * queue.blocking;
    return (Queue){queue.load, queue.servers + 1, lost / (queue.servers + 1 + lost)};
}

double queue_occupancy(Queue queue)
{
    double spare = queue.servers - queue.load;
    if (spare <= 0)
        return QUEUE_ENDLESS;
    double chance_to_wait = queue.servers * queue.blocking / (spare + queue.load * queue.blocking);
    return fmin(queue.load + chance_to_wait * queue.load / spare, QUEUE_ENDLESS);
}
