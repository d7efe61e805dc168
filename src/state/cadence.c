#include "state/cadence.h"

#include <math.h>

#define SHORTEST (100 * MILLISECOND)
/* Logs, and the acks that spouts wait for, grow with it. */
#define LONGEST (10 * SECOND)
#define WITHOUT_STATE SECOND
#define NEWS_WEIGHT 0.25

static bool has_state(const Protection *protection, bool is_spout)
{
    return !is_spout && protection_takes_snapshots(protection);
}

/* Young's interval balances the time spent on checkpoints against the work that failures lose. A replay may
 * take as long as the work did, and is given half of a deadline. A twin replays nothing. */
Nanos cadence_interval(const Protection *protection, bool is_spout, double risk)
{
    if (protection->interval_ms > 0)
        return protection->interval_ms * MILLISECOND;
    bool has_deadline =
        protection->deadline_ms > 0 && protection->mode > MODE_AMNESIA && protection->mode < MODE_ACTIVE;
    Nanos longest =
        has_deadline ? CLAMP(protection->deadline_ms * MILLISECOND / 2, SHORTEST, LONGEST) : LONGEST;
    if (!has_state(protection, is_spout))
        return has_deadline ? longest : NEVER;
    double best = sqrt(2 * risk) * SECOND;
    return best < (double)longest ? MAX((Nanos)best, SHORTEST) : longest;
}

void cadence_learn(Rhythm *rhythm, double risk)
{
    if (isfinite(risk) && risk > 0)
        rhythm->risk = rhythm->risk > 0 ? rhythm->risk + NEWS_WEIGHT * (risk - rhythm->risk) : risk;
}

static Nanos interval_at(const Topology *topology, const Rhythm *rhythms, unsigned index)
{
    const Component *component = topology->components->pdata[index];
    return cadence_interval(&component->protection, component->is_spout, rhythms[index].risk);
}

static Nanos shortest_interval(const Topology *topology, const Rhythm *rhythms)
{
    Nanos shortest = NEVER;
    for (unsigned i = 0; i < topology->components->len; i++)
        shortest = MIN(shortest, interval_at(topology, rhythms, i));
    return shortest != NEVER ? shortest : WITHOUT_STATE;
}

static bool goes_along(const Topology *topology, unsigned index)
{
    const Component *component = topology->components->pdata[index];
    return !has_state(&component->protection, component->is_spout);
}

Nanos cadence_period(const Topology *topology, const Rhythm *rhythms, const Component *component)
{
    return goes_along(topology, component->index) ? shortest_interval(topology, rhythms)
                                                  : interval_at(topology, rhythms, component->index);
}

Nanos cadence_next(const Topology *topology, const Rhythm *rhythms)
{
    Nanos next = NEVER;
    for (unsigned i = 0; i < topology->components->len; i++)
        next =
            MIN(next, rhythms[i].last_at + cadence_period(topology, rhythms, topology->components->pdata[i]));
    return next;
}

bool cadence_choose(const Topology *topology, Rhythm *rhythms, bool is_forced, Nanos now, bool *is_due)
{
    unsigned count = topology->components->len;
    Nanos longest = 0;
    bool is_longest_due = true;
    for (unsigned i = 0; i < count; i++) {
        Nanos interval = goes_along(topology, i) ? 0 : interval_at(topology, rhythms, i);
        is_due[i] = now >= rhythms[i].last_at + interval;
        is_longest_due = interval > longest ? is_due[i] : is_longest_due;
        longest = MAX(longest, interval);
    }
    bool is_global = is_forced || is_longest_due || topology->is_timed;
    for (unsigned i = 0; i < count; i++) {
        is_due[i] |= is_global;
        rhythms[i].last_at = is_due[i] ? now : rhythms[i].last_at;
    }
    return is_global;
}
