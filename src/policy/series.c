#include "policy/series.h"

#include <math.h>

/* In cores: far less than a clock can show, and far more than rounding leaves of a subtraction. */
#define LEAST_DEVIATION 1e-9

double series_mean(const double *values, uint32_t count)
{
    double sum = 0;
    for (uint32_t i = 0; i < count; i++)
        sum += values[i];
    return count > 0 ? sum / count : 0;
}

bool series_is_constant(const double *values, uint32_t count)
{
    for (uint32_t i = 1; i < count; i++) {
        if (fabs(values[i] - values[0]) > LEAST_DEVIATION)
            return false;
    }
    return true;
}

double series_correlation(const double *part, const double *whole, bool is_within, uint32_t count)
{
    double part_mean = series_mean(part, count), whole_mean = series_mean(whole, count);
    double own = 0, other = 0, joint = 0;
    for (uint32_t i = 0; i < count; i++) {
        double x = part[i] - part_mean, y = whole[i] - whole_mean - (is_within ? x : 0);
        own += x * x;
        other += y * y;
        joint += x * y;
    }
    double least = count * LEAST_DEVIATION * LEAST_DEVIATION;
    return own > least && other > least ? joint / sqrt(own * other) : 0;
}
