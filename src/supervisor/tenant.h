/* A topology on a slot at one revision, until its last worker there has gone. It does what Slot decides, on
 * the main context. */
#pragma once

#include "supervisor/depot.h"

/* It does nothing until it is given an assignment to follow. The depot must outlast it. */
Tenant *tenant_new(const Premises *premises, Depot *depot, int port);

/* Takes over an earlier supervisor's worker. Until there is an assignment, the orders that the worker hands
 * back stand: a successor is launched with them. */
Tenant *tenant_adopt(const Premises *premises, Depot *depot, const Manifest *manifest, Container *container);

/* A worker that it still has is left running. */
void tenant_free(Tenant *tenant);

int tenant_port(const Tenant *tenant);

/* NULL between workers. */
const Container *tenant_container(const Tenant *tenant);

/* `assignment` is the slot's. If that is NULL, or has another topology or revision, the tenant winds up, and
 * may finish before this returns. */
void tenant_follow(Tenant *tenant, const Assignment *assignment);
