/* The checkpoints on one worker's disk: its own tasks', and the copies that it keeps for other workers. */
#pragma once

#include "state/checkpoint.h"
#include "state/wiring.h"

/* ---- The files. These block, and any thread may call. ---- */

/* The caller frees it. */
char *cellar_name(uint32_t task, CheckpointId id);

typedef struct {
    char *name;
    GBytes *bytes;
    GError *error; /* of writing it */
} CellarFile;

/* Each appears whole or not at all, and is on disk unless it has an error. Several cost little more than one.
 */
void cellar_write(const char *dir, CellarFile *const *files, size_t count);

/* ---- What is known of them. One thread at a time. ---- */

typedef struct {
    const Wiring *wiring;
    char *dir;
    GPtrArray **dockets; /* by task: Docket, by epoch */
    Horizon horizon;     /* the latest that a docket had at the start */
} Cellar;

/* Reads the dockets. Sets aside each file that is damaged, and adds why to `faults`. */
void cellar_open(Cellar *cellar, const char *dir, const Wiring *wiring, GPtrArray *faults);
void cellar_close(Cellar *cellar);

/* Whether a docket from outside suits the topology. */
bool docket_fits(const Docket *docket, const Wiring *wiring);

/* Takes the docket of a file that has been written. */
void cellar_add(Cellar *cellar, Docket *docket);

/* Renames the file, so that it is kept for a look but never used. Returns what to tell the owner. */
char *cellar_set_aside(Cellar *cellar, uint32_t task, CheckpointId id, const char *reason);

/* The dockets that restore this checkpoint, the whole one first; or NULL if any is missing. They are
 * borrowed.
 */
GPtrArray *cellar_chain(const Cellar *cellar, uint32_t task, CheckpointId id);
bool cellar_can_restore(const Cellar *cellar, uint32_t task, CheckpointId id);

typedef struct {
    Horizon horizon;
    uint64_t failed;      /* an epoch whose files are of no use; or 0 */
    const GArray *pinned; /* uint64_t: epochs whose files must stay */
} Keeping;

/* Forgets the checkpoints that no recovery needs. Returns their files' names, for the caller to remove and
 * free. */
GPtrArray *cellar_prune(Cellar *cellar, const Keeping *keeping);
