/* A spout task's durable log: all that it sends, written before it leaves, in segments that journal_format.h
 * describes. Any thread may call, and most calls touch the disk. */
#pragma once

#include "base/error.h"
#include "state/trail.h"

typedef struct {
    uint64_t bytes;
    int64_t age_ms;
} JournalLimits;

typedef struct Journal Journal;

/* Finds the task's segments in `dir`, and cuts off a torn end. Adds what is wrong with them to `faults`. */
Journal *journal_open(const char *dir, uint32_t task, uint32_t n_channels, JournalLimits limits,
                      GPtrArray *faults);
void journal_free(Journal *journal);

/* Where it ends: a trail with no lives, if it is empty. */
void journal_end(Journal *journal, Trail *end);

/* The count from which it has every tuple of the channel. It must not be empty. */
uint64_t journal_base(Journal *journal, uint32_t channel);

/* What follows is of this trail's present life. */
void journal_begin(Journal *journal, const Trail *trail, int64_t now_ms);

/* What the disk refuses waits in memory for journal_sync. Returns whether there is room for more. */
bool journal_append(Journal *journal, Span bundle, int64_t now_ms);
bool journal_has_room(Journal *journal);

/* Returns once all that had been appended is on disk. */
bool journal_sync(Journal *journal, GError **error);

/* A number for all that it holds now. */
uint64_t journal_mark(Journal *journal);

/* No replay will need what it held at that mark. Removes as much of that as its limits ask. */
void journal_release(Journal *journal, uint64_t mark, int64_t now_ms);

/* Visits, in order, each bundle that has tuples from its channel's count in `from` on. The error says where
 * it found damage, which it passes over. */
bool journal_replay(Journal *journal, const uint64_t *from, void (*visit)(void *context, Span bundle),
                    void *context, GError **error);

/* The names of its files, oldest first, for the caller to free. */
GPtrArray *journal_names(Journal *journal);
