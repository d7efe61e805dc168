/* Finds a topology's bottleneck through its master. */
#pragma once

#include "cli/findings.h"
#include "insight/diagnosis.h"

/* From the finding's figures alone. It is NULL if they do not suffice, or the topology is not healthy. */
Diagnosis *probe_glance(const Finding *finding);

/* The same, but if that blames a bolt it watches for longer, and samples the bolt's keys. */
Diagnosis *probe_topology(const Remote *remote, const Finding *finding);
