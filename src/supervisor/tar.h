/* Unpacks a tar archive, gzipped or not, in the POSIX or the GNU format. */
#pragma once

#include "supervisor/resources.h"

bool tar_recognize(const char *path);

/* Creates `dir`, which must be new. Links are made as the archive has them but never followed, so nothing is
 * written outside `dir`. Devices and pipes are skipped. An entry that would pass the limits is refused before
 * any of it is written. On failure the caller removes `dir`. */
bool tar_unpack(const char *path, const char *dir, ResourceLimits limits, GError **error);
