#include "engine/pacer.h"

#include "engine/lane.h"

/* The rate that went unused for this long can be made up, as after a wait for a core. */
#define SLACK (20 * MILLISECOND)
/* Reading a CPU clock is a system call. */
#define LEAST_BETWEEN_LOOKS (PACER_QUANTUM / 4)

void pacer_set(Pacer *pacer, double cores)
{
    if (cores > 0)
        atomic_store(&pacer->cores, cores);
    if (cores > 0 && !atomic_load(&pacer->is_on)) {
        atomic_fetch_add(&pacer->spell, 1);
        atomic_store(&pacer->queue_ends, 0);
    }
    atomic_store(&pacer->is_on, cores > 0);
}

/* Returns when the cost will have been paid. */
static Nanos join_queue(Pacer *pacer, Nanos cost, Nanos now)
{
    Nanos time = (Nanos)((double)cost / atomic_load(&pacer->cores));
    Nanos before = atomic_load(&pacer->queue_ends);
    Nanos after;
    do
        after = CLAMP(before + time, now - SLACK, now + PACER_LONGEST_HOLD);
    while (!atomic_compare_exchange_weak(&pacer->queue_ends, &before, after));
    return after;
}

static void look(Pacer *pacer, Tab *tab, Nanos clock, Nanos now)
{
    /* A clock that has gone back is that of a new thread or child. */
    tab->paid = MIN(tab->paid, clock);
    Nanos cost = clock - tab->paid;
    if (cost < PACER_QUANTUM) {
        tab->look_at = now + MAX(PACER_QUANTUM - cost, LEAST_BETWEEN_LOOKS);
        return;
    }
    Nanos paid_at = join_queue(pacer, cost, now);
    tab->paid = clock;
    tab->look_at = now + LEAST_BETWEEN_LOOKS;
    if (paid_at <= now)
        return;
    tab->held_to = paid_at;
    atomic_fetch_add(&tab->held, tab->held_to - now);
    atomic_fetch_add(&pacer->held, tab->held_to - now);
}

bool pacer_settle(Pacer *pacer, Task *task, Nanos now, Nanos *deadline)
{
    Tab *tab = task->runs_apart ? &task->tab : &atomic_load(&task->shard.claimant)->tab;
    uint32_t spell = atomic_load(&pacer->spell);
    if (tab->spell != spell) {
        tab->spell = spell;
        tab->paid = pacer->read_clock(task);
        tab->held_to = tab->look_at = 0;
    }
    /* One that has waited its turn gets it, however late it wakes, and whatever its child did meanwhile. */
    if (tab->held_to != 0 && now >= tab->held_to) {
        tab->held_to = 0;
        tab->look_at = now + LEAST_BETWEEN_LOOKS;
    }
    if (tab->held_to == 0 && now >= tab->look_at)
        look(pacer, tab, pacer->read_clock(task), now);
    if (now >= tab->held_to)
        return false;
    *deadline = MIN(*deadline, tab->held_to);
    return true;
}
