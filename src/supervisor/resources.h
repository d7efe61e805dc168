/* Unpacks the resources/ folder of a topology's jar, and blobs that are zips or jars. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint64_t bytes;
    unsigned entries;
} ResourceLimits;

#define RESOURCE_LIMITS ((ResourceLimits){.bytes = (uint64_t)4 << 30, .entries = 200000})

/* Creates `dir`, which must be new, even if the jar has no resources. Nothing is written outside it, and no
 * links are made. Scripts and ELF files become executable, since jars keep no permissions. On failure the
 * caller removes what was written. */
bool resources_unpack(const char *jar, const char *dir, ResourceLimits limits, GError **error);

bool resources_is_zip(const char *path);

/* The same for all of a zip's entries. */
bool resources_unpack_zip(const char *path, const char *dir, ResourceLimits limits, GError **error);

/* Takes entries and bytes from what is `left` of `limits`, or refuses. */
bool resources_spend(ResourceLimits *left, ResourceLimits limits, unsigned entries, uint64_t bytes,
                     GError **error);
