/* A topology on a slot at one revision, from the first fetch until its last worker has gone. It does what
 * Slot decides, on the main context. */
#pragma once

#include "supervisor/assignment.h"
#include "supervisor/container.h"
#include "supervisor/roster.h"

typedef struct Tenant Tenant;

/* What a supervisor's tenants share. It outlasts them. */
typedef struct {
    Node node;
    Upstream upstream;
    Roster *roster;
    char *dist_dir; /* holds each topology's code directory */

    void (*on_worker_ended)(void *owner);
    /* Nothing is left of the tenant but its memory: this frees it. */
    void (*on_finished)(void *owner, Tenant *tenant);
    void *owner;
} Premises;

/* It does nothing until it is given an assignment to follow. */
Tenant *tenant_new(const Premises *premises, const Assignment *assignment);

/* Takes over an earlier supervisor's worker, which carries on as it is until there is an assignment. NULL if
 * the topology's code has gone, and the container is then still the caller's. */
Tenant *tenant_adopt(const Premises *premises, const Manifest *manifest, Container *container);

void tenant_free(Tenant *tenant);

const char *tenant_topology_id(const Tenant *tenant);
int tenant_port(const Tenant *tenant);

/* NULL between workers. */
const Container *tenant_container(const Tenant *tenant);

/* `assignment` is the topology's. If that is NULL, or has another slot or revision, the tenant winds up, and
 * may finish before this returns. */
void tenant_follow(Tenant *tenant, const Assignment *assignment);
