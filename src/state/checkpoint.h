/* One task's checkpoint as a file, little-endian and unaligned:
 *
 *   header  "BCKP", u32 version (1), u64 the body's size, u32 its CRC-32, u32 the docket's size, u32 its
 *           CRC-32, u32 0
 *   body    the pieces of the state, each after its size as a u64; if the task has logical time, its
 *           timepiece.h; then the bundles that were in flight
 *   docket  as docket_write has it
 *
 * The docket alone says whether the checkpoint fits with those of other tasks. */
#pragma once

#include "base/error.h"
#include "state/trail.h"

#define CHECKPOINT_HEADER_BYTES 32

/* The epochs that matter, of those in which every task's checkpoint has been stored. Epoch 0 is the start. */
typedef struct {
    uint64_t committed;   /* the latest */
    int64_t committed_ms; /* when that began */
    uint64_t floor;       /* no recovery needs an earlier one: it is before every history that counts */
    uint64_t spare;       /* the floor before that, kept in case a file turns out damaged */
} Horizon;

/* Of two workers' horizons, the one that stands. */
Horizon horizon_merge(Horizon one, Horizon other);

typedef struct {
    uint64_t epoch;
    uint64_t life;
} CheckpointId;

static inline bool checkpoint_id_equal(CheckpointId one, CheckpointId other)
{
    return one.epoch == other.epoch && one.life == other.life;
}

typedef struct {
    uint32_t task;
    uint32_t n_in_flight;
    CheckpointId id;
    CheckpointId parent; /* whose state this changes; epoch 0 if it is whole */
    int64_t time_ms;
    uint64_t state_bytes;
    Horizon horizon; /* as it was known then */
} DocketHead;

_Static_assert(sizeof(DocketHead) == 88, "a stored docket has no padding");

typedef struct {
    DocketHead head;
    Trail trail;
    Buffer inputs; /* Position, for each channel that leads to it */
} Docket;

void docket_free(Docket *docket);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Docket, docket_free)

/* The head, the trail, u32 size of the inputs, the inputs */
void docket_write(const Docket *docket, Buffer *out);
Docket *docket_read(Scanner *in);

/* `file` has room for the header, and then the body. This fills the one and appends the docket. */
void checkpoint_seal(Buffer *file, const Docket *docket);

typedef struct {
    Span state;
    Span in_flight;
} CheckpointBody;

/* With no `body`, only the docket is read and checked. The error is ERROR_INVALID, and can follow "since". */
Docket *checkpoint_open(Span file, CheckpointBody *body, GError **error);

uint32_t checksum(Span bytes);

static inline Span bytes_span(GBytes *bytes)
{
    size_t size;
    const char *start = g_bytes_get_data(bytes, &size);
    return (Span){start != NULL ? start : "", size};
}
