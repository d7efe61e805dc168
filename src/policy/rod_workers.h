/* Divides each machine's executors among workers. Private to policy/. */
#pragma once

#include "policy/rod.h"

/* Fills in the plan's `worker_of` from its `machine_of`. A machine's workers share its cores, so they get
 * equal numbers of executors, and those that exchange the most tuples go together. */
void rod_form_workers(const RodProblem *problem, RodPlan *plan);
