/* Searches one slot's log backwards, a bounded amount at a time. It reads only through its callback. */
#pragma once

#include "base/conf.h"
#include "insight/log_text.h"

#define LOG_SEARCH_MOST_ENTRIES 200
#define LOG_SEARCH_MOST_BYTES ((int64_t)16 << 20)
#define LOG_SEARCH_PIECE 262144

/* An entry must pass all that are set. */
typedef struct {
    const char *text;      /* found anywhere in it, in any case */
    const char *component; /* with `task`, only that task of it */
    int task;
    const char *level; /* the least */
} LogFilter;

/* One of the slot's files. The search widens [from, to), which is what has been searched. */
typedef struct {
    int64_t size;
    int64_t from;
    int64_t to;
    const void *handle; /* for `read` */
} LogStretch;

typedef struct {
    LogFilter filter;
    LogOrigin origin;
    /* Returns bytes for the caller to own: fewer if the file has gone, or NULL if it is out of reach. */
    GByteArray *(*read)(void *context, const void *handle, int64_t start, int size);
    void *context;
} LogSearch;

/* Both take the files oldest first, and append what they find to `entries`, newest first: objects as
 * `bora logs --json` prints them, with "time_ms". */

/* Looks before what has been searched. */
void log_search_older(const LogSearch *search, LogStretch *files, size_t n_files, json_object *entries);

/* Looks at what has been written since. If that is too much, it forgets the earlier searches, so that
 * log_search_older goes on from these entries, and returns false. */
bool log_search_newer(const LogSearch *search, LogStretch *files, size_t n_files, json_object *entries);
