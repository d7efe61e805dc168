/* How long a tuple would spend in an executor on other terms than it was measured on. A queueing model gives
 * only the change from the measurement, and never takes away more than was measured. */
#pragma once

#include "policy/scene.h"

typedef struct {
    double cores; /* of its machine */
    double others_load;
    uint32_t lanes;
} Terms;

/* Queueing and service together. `load` is its own. */
double forecast_secs(const SceneExecutor *executor, double load, Terms measured, Terms other);
