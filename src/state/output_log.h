/* What one task has sent on all its channels, in order, for as long as a receiver may need it again. One
 * thread at a time uses a log. */
#pragma once

#include "state/bundle.h"

#include <pthread.h>
#include <stdatomic.h>

typedef struct LogPage LogPage;

/* The memory of all a worker's logs. Any thread may use it. */
typedef struct {
    size_t limit;
    atomic_size_t used;
    pthread_mutex_t lock;
    LogPage *spares; /* fresh memory would cost a page fault for every few dozen tuples */
    size_t n_spares;
} LogPool;

void log_pool_init(LogPool *pool, size_t limit);
void log_pool_clear(LogPool *pool);

/* Frees those of the spare pages that are beyond half of them, so that an idle worker soon has none. */
void log_pool_shrink(LogPool *pool);

typedef struct {
    LogPool *pool;
    LogPage *oldest;
    LogPage *newest;
    size_t start;     /* of the oldest bundle, in its page */
    size_t size;      /* of its pages */
    uint64_t n_added; /* bundles, ever */
    uint64_t n_dropped;
    uint64_t *bases; /* by channel: it has every tuple from this count on. Borrowed */
} OutputLog;

/* The result lasts until the bundle is dropped. */
Span output_log_add(OutputLog *log, Excerpt excerpt);

/* Drops the bundles that were added before `n_added` had this value. */
void output_log_trim(OutputLog *log, uint64_t n_added);

/* Drops its oldest page, unless that is its only one. Returns whether it did. */
bool output_log_shed(OutputLog *log);

void output_log_walk(const OutputLog *log, void (*visit)(void *context, Span bundle), void *context);
