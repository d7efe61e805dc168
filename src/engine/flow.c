#include "engine/flow.h"

#include <glib.h>

#define BYTES_PER_UNIT 512
#define LEAST_CAPACITY 16
#define LEAST_CREDIT 256
/* More would only let tuples grow cold in the cache, and old in Java's heap. */
#define MOST_CREDIT 8192
#define OVERDRAFT_PER_SENDER 131072
/* A channel is busy when it holds this many of its consumer's turns, but short queues are never busy. */
#define BUSY_TURNS 128
#define LEAST_BUSY 256
/* A held-up sender resumes once its consumer has made this much room, so that it wakes for a useful while. */
#define RESUME_TURNS 4
/* Also how much of a streak fades in FLOW_LATENCY. */
#define LONG_STREAK 32
#define LEAST_TURN_FOR_STINTS 256
/* Route.java repeats this. */
#define STINT_TOLERANCE 4
/* Each poll that emits wakes every lane downstream. Polling more often costs CPU and gains little latency. */
#define SHORTEST_SPOUT_WAIT (500 * MICROSECOND)
/* Polling is nearly all that an idle topology costs. A tuple that ends a silence pays this part of it. */
#define SILENCE_PER_WAIT 500
/* An empty poll this long has waited for input, as at a DRPC server. A pause would only make it miss some. */
#define BLOCKING_POLL (5 * MILLISECOND)

uint32_t flow_capacity(uint32_t buffer_size, uint32_t n_tasks)
{
    return MAX(buffer_size / n_tasks, MIN(buffer_size, LEAST_CAPACITY));
}

Allowance flow_allowance(uint32_t capacity, uint32_t fan_in, uint32_t fan_out)
{
    uint32_t credit = CLAMP(capacity / fan_in, MIN(capacity, LEAST_CREDIT), MOST_CREDIT);
    return (Allowance){.credit = credit, .overdraft = MAX(credit, OVERDRAFT_PER_SENDER / fan_out)};
}

uint32_t flow_bulk(const Batch *batch)
{
    uint32_t units = (uint32_t)((batch->values.length + batch->anchors.length) / BYTES_PER_UNIT);
    return units - MIN(units, batch_count(batch));
}

Pressure flow_pressure(Pressure before, uint64_t queued, Allowance allowance, uint32_t turn)
{
    uint64_t slack = MIN(allowance.credit / 2, RESUME_TURNS * turn);
    uint64_t reach = (uint64_t)allowance.credit + allowance.overdraft;
    if (queued + (before >= PRESSURE_SWAMPED ? slack : 0) > reach)
        return PRESSURE_SWAMPED;
    if (queued + (before >= PRESSURE_OVERDRAWN ? slack : 0) > allowance.credit)
        return PRESSURE_OVERDRAWN;
    if (queued >= allowance.credit - allowance.credit / 8)
        return PRESSURE_FULL;
    return queued >= MAX(LEAST_BUSY, BUSY_TURNS * turn) ? PRESSURE_BUSY : PRESSURE_OPEN;
}

uint32_t flow_next_pace(uint32_t pace, uint32_t count, Nanos interval, bool aged)
{
    if (interval < FLOW_LATENCY)
        return count >= pace ? MIN(pace * 2, FLOW_MAX_BATCH) : pace;
    return aged ? MAX(pace / 2, 1) : pace;
}

uint32_t flow_next_streak(uint32_t streak, uint32_t count, Nanos gap)
{
    if (gap >= FLOW_LATENCY)
        return 0;
    uint32_t faded = (uint32_t)(MAX(gap, 0) * LONG_STREAK / FLOW_LATENCY);
    return MIN(streak - MIN(streak, faded) + count, 2 * LONG_STREAK);
}

Nanos flow_interval(Nanos interval, uint32_t streak)
{
    return streak >= LONG_STREAK ? 0 : interval;
}

uint32_t flow_stint(uint32_t turn)
{
    return turn >= LEAST_TURN_FOR_STINTS ? turn * turn / FLOW_MAX_BATCH : 1;
}

uint32_t flow_fit_stint(uint32_t usual, uint32_t own)
{
    return own * STINT_TOLERANCE >= usual ? usual : own;
}

uint32_t flow_batch_limit(uint32_t pace, uint64_t queued, Allowance allowance, uint32_t turn)
{
    uint32_t room = queued < allowance.credit ? allowance.credit - (uint32_t)queued : 0;
    return MIN(MIN(pace, MAX(allowance.credit / 4, 1)), MAX(room, turn));
}

uint32_t flow_next_turn(uint32_t turn, uint32_t used, Nanos elapsed)
{
    if (elapsed > FLOW_LATENCY)
        return (uint32_t)MAX(used * FLOW_LATENCY / elapsed, 1);
    /* Even a short turn shows the rate, but growth is by steps, lest one cheap tuple mislead. */
    Nanos possible = used * FLOW_LATENCY / MAX(elapsed, 1);
    return (uint32_t)CLAMP(possible, turn, MIN(turn * 2, FLOW_MAX_BATCH));
}

Nanos flow_spout_wait(Nanos idle, SpoutWaits waits)
{
    Nanos wait = MIN(MAX(idle / 4, SHORTEST_SPOUT_WAIT), waits.usual);
    return wait > 0 ? MAX(wait, MIN(idle / SILENCE_PER_WAIT, waits.dormant)) : 0;
}

Nanos flow_spout_pause(Nanos wait, Nanos took)
{
    return took >= MAX(wait, BLOCKING_POLL) ? 0 : wait;
}
