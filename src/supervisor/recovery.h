/* Deals with what an earlier supervisor left in the local directory. */
#pragma once

#include "supervisor/processes.h"
#include "supervisor/tenant.h"

/* Adopts the workers that it can, into `tenants` (by topology id). Ends the other workers and what dead ones
 * left running, reports the errors that they saved, and removes their files. Those that died of a known cause
 * are put in the roster, and their topologies' ids in `bereaved`. */
void recovery_run(const Premises *premises, GHashTable *tenants, GPtrArray *bereaved);

/* The directories and sessions of the tenants' workers. */
Spared recovery_spared(GHashTable *tenants);
