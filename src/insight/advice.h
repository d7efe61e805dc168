/* A diagnosis in words, with the setting that would relieve it. The caller owns the results. */
#pragma once

#include "insight/diagnosis.h"

/* The "bottleneck" of `bora status --json`. `topology` is its name, or NULL if it cannot be rebalanced. */
json_object *advice_json(const Diagnosis *diagnosis, const char *topology);

/* The same as lines that are safe to print. */
char *advice_text(const Diagnosis *diagnosis, const char *topology);
