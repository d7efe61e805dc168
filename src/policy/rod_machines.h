/* Which machines a topology that has fewer workers than there are machines should use. Private to policy/. */
#pragma once

#include "policy/rod.h"

/* For each machine, whether it is chosen: those with the most cores to spare, unless a few less are to be had
 * in fewer racks. The caller frees the result. */
bool *rod_choose_machines(const RodProblem *problem);
