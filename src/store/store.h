/* The cluster's state, behind the few operations that a master needs. A write is atomic, and durable once it
 * returns. One thread at a time may use a store. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define STORE_ERRORS_PER_COMPONENT 10

/* The numbers are Storm's, and are stored. */
typedef enum {
    STATUS_ACTIVE = 1,
    STATUS_INACTIVE = 2,
    STATUS_REBALANCING = 3,
    STATUS_KILLED = 4,
} TopologyStatus;

/* Times are milliseconds since the epoch, so that they outlast a restart. */
typedef struct {
    char *id;
    char *name;
    char *owner;
    char *storm_version;    /* that it was built with; may be NULL */
    char *topology_version; /* may be NULL */
    int n_tasks;
    int n_executors;
    char *demand; /* demand_of_topology as JSON text, so that a listing needs no graph */
    int64_t submitted_ms;

    TopologyStatus status;
    int64_t remove_ms; /* for STATUS_KILLED: when the wait ends */
    int port;          /* of its slot; 0 while it has none */
} TopologyRecord;

typedef struct {
    char *component;
    char *message;
    char *host;
    int port;
    int64_t time_ms;
} ErrorRecord;

TopologyRecord *topology_record_copy(const TopologyRecord *record);
void topology_record_free(TopologyRecord *record);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TopologyRecord, topology_record_free)

void error_record_free(ErrorRecord *record);

typedef struct Store Store;

/* Arguments are borrowed, and the caller owns the arrays returned. */
struct Store {
    /* Counts a submission, and says which one it is. */
    bool (*next_number)(Store *store, int64_t *number, GError **error);

    /* TopologyRecord, oldest first. */
    GPtrArray *(*topologies)(Store *store, GError **error);
    /* Adds the record, or updates the status and slot of the one with its id. */
    bool (*put_topology)(Store *store, const TopologyRecord *record, GError **error);
    /* Its errors go with it. */
    bool (*remove_topology)(Store *store, const char *id, GError **error);

    /* ErrorRecord, newest first. */
    GPtrArray *(*errors)(Store *store, const char *id, GError **error);
    /* Forgets the component's oldest beyond STORE_ERRORS_PER_COMPONENT. */
    bool (*add_error)(Store *store, const char *id, const ErrorRecord *record, GError **error);

    void (*close)(Store *store);
};

void store_close(Store *store);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Store, store_close)
