#include "state/output_log.h"

#include <glib.h>

#define USUAL_PAGE ((size_t)256 * 1024)
/* A log's pages grow with it, so that a thousand quiet tasks need little. */
#define LEAST_PAGE ((size_t)4096)

/* Each bundle follows its size, as a uint32_t. */
struct LogPage {
    LogPage *next;
    size_t capacity;
    size_t used;
    uint8_t bytes[];
};

void log_pool_init(LogPool *pool, size_t limit)
{
    *pool = (LogPool){.limit = limit, .lock = PTHREAD_MUTEX_INITIALIZER};
}

static LogPage *take_spare(LogPool *pool)
{
    pthread_mutex_lock(&pool->lock);
    LogPage *page = pool->spares;
    if (page != NULL) {
        pool->spares = page->next;
        pool->n_spares--;
    }
    pthread_mutex_unlock(&pool->lock);
    return page;
}

void log_pool_clear(LogPool *pool)
{
    for (LogPage *page; (page = take_spare(pool)) != NULL;)
        g_free(page);
    pthread_mutex_destroy(&pool->lock);
}

void log_pool_shrink(LogPool *pool)
{
    pthread_mutex_lock(&pool->lock);
    size_t surplus = (pool->n_spares + 1) / 2;
    pthread_mutex_unlock(&pool->lock);
    while (surplus-- > 0)
        g_free(take_spare(pool));
}

static void add_page(OutputLog *log, size_t least)
{
    size_t capacity = MAX(CLAMP(log->size, LEAST_PAGE, USUAL_PAGE), least);
    LogPage *page = capacity == USUAL_PAGE ? take_spare(log->pool) : NULL;
    page = page != NULL ? page : g_malloc(sizeof *page + capacity);
    *page = (LogPage){.capacity = capacity};
    *(log->oldest == NULL ? &log->oldest : &log->newest->next) = page;
    log->newest = page;
    log->size += capacity;
    atomic_fetch_add(&log->pool->used, capacity);
}

static void drop_page(OutputLog *log)
{
    LogPool *pool = log->pool;
    LogPage *page = log->oldest;
    log->oldest = page->next;
    log->start = 0;
    log->size -= page->capacity;
    atomic_fetch_sub(&pool->used, page->capacity);
    if (page->capacity != USUAL_PAGE) {
        g_free(page);
        return;
    }
    pthread_mutex_lock(&pool->lock);
    page->next = pool->spares;
    pool->spares = page;
    pool->n_spares++;
    pthread_mutex_unlock(&pool->lock);
}

static uint8_t *make_room(OutputLog *log, size_t size)
{
    size_t needed = sizeof(uint32_t) + size;
    if (log->oldest == NULL || log->newest->capacity - log->newest->used < needed)
        add_page(log, needed);
    uint8_t *place = log->newest->bytes + log->newest->used;
    log->newest->used += needed;
    log->n_added++;
    memcpy(place, &(uint32_t){(uint32_t)size}, sizeof(uint32_t));
    return place + sizeof(uint32_t);
}

Span output_log_add(OutputLog *log, Excerpt excerpt)
{
    size_t size = bundle_size(excerpt);
    uint8_t *place = make_room(log, size);
    bundle_write(excerpt, place);
    return (Span){(const char *)place, size};
}

static Scanner scan_page(const LogPage *page, size_t start)
{
    return (Scanner){.rest = {(const char *)page->bytes + start, page->used - start}};
}

static void drop_bundle(OutputLog *log)
{
    Scanner in = scan_page(log->oldest, log->start);
    BundleLabel label = bundle_peek(scan_span(&in));
    log->bases[label.channel] = MAX(log->bases[label.channel], label.position + label.n_rows);
    log->n_dropped++;
    log->start = log->oldest->used - in.rest.length;
    if (in.rest.length == 0)
        drop_page(log);
}

void output_log_trim(OutputLog *log, uint64_t n_added)
{
    while (log->n_dropped < n_added)
        drop_bundle(log);
}

bool output_log_shed(OutputLog *log)
{
    const LogPage *page = log->oldest;
    if (page == NULL || page->next == NULL)
        return false;
    for (const LogPage *next = page->next; log->oldest != next;)
        drop_bundle(log);
    return true;
}

void output_log_walk(const OutputLog *log, void (*visit)(void *context, Span bundle), void *context)
{
    for (const LogPage *page = log->oldest; page != NULL; page = page->next) {
        for (Scanner in = scan_page(page, page == log->oldest ? log->start : 0); scan_has_more(&in);)
            visit(context, scan_span(&in));
    }
}
