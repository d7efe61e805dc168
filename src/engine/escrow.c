#include "engine/escrow.h"

#include "engine/flow.h"
#include "engine/tracker.h"

#include <glib.h>

/* So that a long release leaves room for polls. */
#define MOST_AT_ONCE (4 * FLOW_MAX_BATCH)

static void deposit(Escrow *escrow, Buffer *outcomes)
{
    Outcome *all = BUFFER_ITEMS(outcomes, Outcome);
    size_t count = BUFFER_COUNT(outcomes, Outcome), n_others = 0;
    for (size_t i = 0; i < count; i++) {
        if (all[i].kind == OUTCOME_ACKED)
            *BUFFER_PUSH(&escrow->held, Outcome) = all[i];
        else
            all[n_others++] = all[i];
    }
    outcomes->length = n_others * sizeof(Outcome);
    if (count > n_others)
        atomic_fetch_add(&escrow->n_deposited, count - n_others);
}

void escrow_exchange(Escrow *escrow, Buffer *outcomes)
{
    deposit(escrow, outcomes);
    uint64_t n_safe = atomic_load(&escrow->n_safe), n_released = atomic_load(&escrow->n_released);
    if (n_safe <= n_released)
        return;
    size_t count = MIN(n_safe - n_released, (size_t)MOST_AT_ONCE);
    buffer_append(outcomes, BUFFER_ITEMS(&escrow->held, Outcome) + escrow->first, count * sizeof(Outcome));
    escrow->first += count;
    atomic_store(&escrow->n_released, n_released + count);
    if (2 * escrow->first >= BUFFER_COUNT(&escrow->held, Outcome)) {
        buffer_discard(&escrow->held, escrow->first * sizeof(Outcome));
        escrow->first = 0;
    }
}

void escrow_forfeit(Escrow *escrow)
{
    buffer_clear(&escrow->held);
    escrow->first = 0;
    atomic_store(&escrow->n_released, atomic_load(&escrow->n_deposited));
}
