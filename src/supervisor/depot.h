/* A topology's code directory at one revision, with its blobs, which all its workers on this node share. It
 * is fetched once, so a worker can restart with no master. It lives on the main context. */
#pragma once

#include "supervisor/fetch.h"
#include "supervisor/premises.h"

/* Neither call may add or remove a customer. */
typedef struct {
    void (*fetched)(void *owner, const GError *error);
    /* If a blob has failed, one customer is given the error. Its last version stays, and it is tried again.
     */
    void (*blobs_updated)(void *owner, const GError *error);
    void *owner;
} Customer;

/* Others may read the first four. */
typedef struct {
    char *topology_id;
    int64_t revision;
    char *dir;
    Stock stock; /* zero until it is fetched */

    const Premises *premises;
    GPtrArray *customers;
    Fetch *fetch;             /* NULL unless one is under way */
    json_object *wanted;      /* {key: version}; may be NULL */
    json_object *last_sought; /* the same, as of the latest fetch */
    guint blob_retry;
    bool is_closing;
} Depot;

/* It is empty until depot_fetch. */
Depot *depot_new(const Premises *premises, const char *topology_id, int64_t revision);

/* Takes up the directory that a running worker uses. NULL if it has gone. */
Depot *depot_adopt(const Premises *premises, const char *topology_id, int64_t revision);

/* The customer is borrowed until it leaves. */
void depot_join(Depot *depot, Customer *customer);
void depot_leave(Depot *depot, Customer *customer);

/* Of a depot with no stock. All customers hear how it ends. */
void depot_fetch(Depot *depot);

/* Keeps the blobs at these versions, which are copied. */
void depot_want_blobs(Depot *depot, json_object *versions);

/* Cancels any fetch, and starts no more. While this returns false the directory is still being written, and
 * on_depot_idle will follow. */
bool depot_close(Depot *depot);

/* Leaves the directory as it is, and abandons any fetch. */
void depot_free(Depot *depot);
