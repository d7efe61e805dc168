/* Statistics of loads that were sampled at the same times. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

double series_mean(const double *values, uint32_t count);

/* No real load is, unless it is nil: figures that never vary are not being measured. */
bool series_is_constant(const double *values, uint32_t count);

/* Pearson's coefficient between `part` and `whole`, or with `is_within` between `part` and the rest of
 * `whole`. It is 0 if either is constant. */
double series_correlation(const double *part, const double *whole, bool is_within, uint32_t count);
