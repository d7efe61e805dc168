/* Whether a topology is really running, which its status does not say. */
#pragma once

#include "base/conf.h"

typedef enum {
    HEALTH_UNKNOWN, /* a stock Nimbus cannot tell */
    HEALTH_HEALTHY,
    HEALTH_WAITING, /* for a slot */
    HEALTH_STARTING,
    HEALTH_UNRESPONSIVE,
    HEALTH_CRASH_LOOP,
} Health;

/* `worker` is the topology's entry in the answer of boraWorkers, or NULL if it has none. *remark is one line
 * for the caller to free: the problem, or a healthy topology's last failure. It may be NULL. */
Health health_judge(json_object *worker, char **remark);

const char *health_name(Health health);

static inline bool health_is_bad(Health health)
{
    return health != HEALTH_UNKNOWN && health != HEALTH_HEALTHY;
}
