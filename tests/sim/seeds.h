/* Which seeds a simulation runs. SIM_FIRST_SEED and SIM_SEEDS choose others. */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct {
    uint64_t first;
    uint64_t count;
} Seeds;

static inline Seeds seeds_choose(uint64_t usual_count)
{
    const char *first = g_getenv("SIM_FIRST_SEED");
    const char *count = g_getenv("SIM_SEEDS");
    return (Seeds){first != NULL ? g_ascii_strtoull(first, NULL, 10) : 1,
                   count != NULL ? g_ascii_strtoull(count, NULL, 10) : usual_count};
}
