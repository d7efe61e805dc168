/* Fills a topology's code directory, on a thread of its own: a large jar or an absent master must not hold up
 * other slots. */
#pragma once

#include "base/conf.h"
#include "supervisor/assignment.h"
#include "topology/topology.h"

/* What a supervisor reads of a complete code directory. */
typedef struct {
    json_object *conf;
    Topology *graph; /* NULL if the code is unsound, which a worker will explain */
} Stock;

/* `settings` are the supervisor's. */
bool stock_open(Stock *stock, const char *code_dir, json_object *settings, GError **error);
void stock_close(Stock *stock);

/* It is copied. */
typedef struct {
    Upstream upstream;
    const char *topology_id;
    const char *code_dir;
    json_object *settings;
    json_object *conf;  /* the topology's, to update its blobs only; NULL to start afresh */
    json_object *blobs; /* {key: version}; may be NULL */

    /* Called on the main context, which ends the fetch. It gets the stock, to own, after a fresh start that
     * succeeded. */
    void (*done)(void *caller, Stock stock, const GError *error);
    void *caller;
} FetchOrder;

typedef struct Fetch Fetch;

Fetch *fetch_start(const FetchOrder *order);

/* Asks it to end soon. `done` is still called. */
void fetch_cancel(Fetch *fetch);

/* `done` will not be called, though the thread may go on using the upstream. */
void fetch_abandon(Fetch *fetch);
