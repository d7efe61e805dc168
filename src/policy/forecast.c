#include "policy/forecast.h"

#include "policy/queueing.h"

#include <math.h>

/* Nearer to full than this, a model's answer depends only on the noise in its input. */
#define FULLEST 0.95
#define MOST_SERVERS 64

/* The mean wait in an M/M/k queue, in service times. */
static double wait_at(double use, double servers)
{
    uint32_t count = (uint32_t)fmin(fmax(round(servers), 1), MOST_SERVERS);
    Queue queue = queue_of(fmin(use, FULLEST) * count);
    if (queue.load <= 0)
        return 0;
    while (queue.servers < count)
        queue = queue_grown(queue);
    return fmax(queue_occupancy(queue) / queue.load - 1, 0);
}

/* A delay that the model cannot explain may be another program's doing, and would be no less elsewhere. */
static double forecast_service(const SceneExecutor *executor, double load, Terms measured, Terms other)
{
    double cpu = load / executor->rate, delay = executor->delay / executor->rate;
    double before = cpu * wait_at(measured.others_load / measured.cores, measured.cores);
    double after = cpu * wait_at(other.others_load / other.cores, other.cores);
    double change = after < before ? (after - before) * fmin(delay / before, 1) : after - before;
    return fmax(executor->service_secs + change, fmin(executor->service_secs, cpu));
}

static double model_queue(const SceneExecutor *executor, double service_secs, uint32_t lanes)
{
    return service_secs * wait_at(executor->rate * service_secs / MAX(lanes, 1), lanes);
}

double forecast_secs(const SceneExecutor *executor, double load, Terms measured, Terms other)
{
    if (executor->rate <= 0 || executor->service_secs <= 0)
        return executor->queue_secs;
    double service = forecast_service(executor, load, measured, other);
    double before = model_queue(executor, executor->service_secs, measured.lanes);
    double after = model_queue(executor, service, other.lanes);
    if (after >= before)
        return service + executor->queue_secs + after - before;
    /* What queues beyond the model, as bursts do, shrinks only as the work is done faster. */
    double explained = fmin(executor->queue_secs, before);
    double pace = service / executor->service_secs * MAX(measured.lanes, 1) / MAX(other.lanes, 1);
    return service + explained * after / before + (executor->queue_secs - explained) * pace;
}
