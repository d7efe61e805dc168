#include "base/backoff.h"

#include <glib.h>

#define FIRST_WAIT (100 * MILLISECOND)
#define LONGEST_WAIT (10 * SECOND)

Nanos backoff_after_death(Backoff *backoff, Nanos lifetime)
{
    if (lifetime >= BACKOFF_HEALTHY_LIFE)
        backoff->deaths = 0;
    unsigned earlier = backoff->deaths++;
    if (earlier == 0)
        return 0;
    return MIN(FIRST_WAIT << MIN(earlier - 1, 16), LONGEST_WAIT);
}
