/* A warden that passes everything straight on, and gives one task the orders that a test asks for. It keeps
 * no log, so what a reset withdraws is gone. Any thread may call. */
#pragma once

#include "engine/warden.h"

typedef struct {
    Warden warden;
    Task *task;
    uint32_t marks_every; /* so many tuples to the task, a signal asks for a whole snapshot; 0 for never */

    atomic_int n_done; /* orders, with a reset and its restores as one */
    atomic_int n_losses;
    atomic_bool has_failed; /* the latest */
    atomic_int kind_taken;
    _Atomic uint64_t n_consumed; /* as a restore would leave it */

    /* Private. */
    pthread_mutex_t lock;
    int wanted; /* a SnapshotKind, or -1 */
    bool resets;
    bool restores;
    uint32_t n_unmarked;
    Buffer taking;
    Buffer saved; /* the latest whole snapshot and its changes */
    uint64_t n_saved;
    Span unrestored;
} FakeWarden;

/* Before any host is made. */
void fake_warden_init(FakeWarden *fake, Task *task);
void fake_warden_clear(FakeWarden *fake);

void fake_warden_snapshot(FakeWarden *fake, SnapshotKind kind);

/* Then it starts again, from what has been saved. A loss does the same. */
void fake_warden_reset(FakeWarden *fake);
