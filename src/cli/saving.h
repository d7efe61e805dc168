/* Has a topology's workers take a savepoint, and fetches it. */
#pragma once

#include "cli/running.h"
#include "state/savepoint.h"

#define SAVING_DEFAULT_PATIENCE_SECS 120

typedef struct {
    const char *dir;   /* must not exist; it appears whole and verified, or not at all */
    bool is_quiet;     /* the spouts have been told to stop, and it waits until they have */
    int patience_secs; /* for the checkpoint; fetching takes as long as it takes */
} Saving;

/* Interruptions are deferred from here on. */
Savepoint *saving_take(const Remote *remote, const Running *running, Saving saving, GError **error);
