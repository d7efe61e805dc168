/* Evenly spread combinations of rates, for measuring how many of them a placement sustains. */
#pragma once

#include <glib.h>
#include <math.h>

/* The digits of `index` in `base`, mirrored behind the point. Each digit is multiplied by `scramble`, without
 * which the axes of large bases would move in step. */
static inline double halton_coordinate(unsigned index, unsigned base, unsigned scramble)
{
    double coordinate = 0;
    for (unsigned scale = base; index > 0; index /= base, scale *= base)
        coordinate += (double)(index % base * scramble % base) / scale;
    return coordinate;
}

static inline unsigned halton_next_prime(unsigned number)
{
    for (unsigned divisor = 2, candidate = number + 1;; divisor++) {
        if (divisor * divisor > candidate)
            return candidate;
        if (candidate % divisor == 0) {
            candidate++;
            divisor = 1;
        }
    }
}

/* Point number `index`, from 1, of a sequence that is uniform among those whose coordinates sum to less
 * than 1. */
static inline void halton_in_simplex(unsigned index, unsigned n_axes, double *point)
{
    double sum = 0;
    for (unsigned k = 0, base = 2; k <= n_axes; k++, base = halton_next_prime(base)) {
        double spacing = -log(halton_coordinate(index, base, MAX((unsigned)(base * 0.618), 1)));
        sum += spacing;
        if (k < n_axes)
            point[k] = spacing;
    }
    for (unsigned k = 0; k < n_axes; k++)
        point[k] /= sum;
}
