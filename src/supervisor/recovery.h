/* Deals with what an earlier supervisor left in the local directory. */
#pragma once

#include "supervisor/processes.h"
#include "supervisor/tenant.h"

/* Adopts the workers that it can, into `tenants` (by port) and `depots` (by topology id). Ends the other
 * workers and what dead ones left running, reports the errors that they saved, and removes their files. Those
 * that died of a known cause are put in the roster. */
void recovery_run(const Premises *premises, GHashTable *tenants, GHashTable *depots);

/* The directories and sessions of the tenants' workers. */
Spared recovery_spared(GHashTable *tenants);
