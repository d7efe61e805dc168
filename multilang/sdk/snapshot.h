/* One slice of a task's state as bytes, little-endian and unaligned:
 *
 *   "BSLC", u16 version (1), u16 slice, u64 size of it all, u64 generation, u64 the generation that it
 *   changes or 0 if it is whole; the body; u32 CRC-32 of what precedes it
 *
 * The body of STATE_OWN is what the component saved. Any other is a run of entries:
 *
 *   i64 timer, i64 expiry, u32 size of the key, u32 size of the value or 0xFFFFFFFF for none, key, value
 *
 * Times are milliseconds since 1970, or INT64_MAX. A key is its fields' packed values in a row. */
#pragma once

#include "sdk/state.h"

typedef struct {
    uint32_t slice;
    uint64_t generation;
    uint64_t base;
    Span body;
} Snapshot;

/* Appends the slice, and starts its next generation. One that has had no snapshot is written whole. Appends
 * nothing if only changes are wanted and there are none. */
void snapshot_write_slice(State *state, uint32_t index, bool only_changes, Buffer *out);
void snapshot_write_own(Span saved, Buffer *out);

/* Of the snapshot that starts `bytes`, or all of them if they do not tell. */
size_t snapshot_size(Span bytes);

/* These return NULL, or else what is wrong, having changed nothing. The result borrows `bytes`. */
const char *snapshot_read(Span bytes, Snapshot *snapshot);
const char *snapshot_apply(State *state, const Snapshot *snapshot);
