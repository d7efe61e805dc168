/* How good a placement is, by a topology's costs. */
#pragma once

#include "policy/rod.h"

typedef struct {
    double peak;      /* the largest fraction of a machine's spare cores that the known rates take */
    double strain;    /* the same of the typical load and the worst burst; it only serves to compare */
    double in_worker; /* the fractions of its tuples that stay there */
    double in_machine;
    double in_rack;
} Merit;

Merit rod_merit(const RodProblem *problem, const RodPlan *plan);

/* Whether the one is enough better to be worth restarting workers for. */
bool merit_repays(const Merit *one, const Merit *other, const Costs *costs);
