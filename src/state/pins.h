/* The savepoints that this worker knows of. Each is an epoch whose files stay for as long as someone asks
 * about it. The ward's lock guards them. */
#pragma once

#include "state/agenda.h"

typedef struct {
    char *name;
    bool is_quiet;
    enum {
        PIN_PENDING,
        PIN_DONE,
        PIN_FAILED,
    } state;
    bool is_requested; /* in the view in force */
    uint64_t epoch;    /* 0 until one has begun for it */
    char *trouble;
    Buffer heads; /* DocketHead, of this worker's primaries, once it is done */
    Nanos expires;
} Pin;

/* Of Pin. */
GPtrArray *pins_new(void);

/* Makes it if need be, and renews it. */
Pin *pins_touch(GPtrArray *pins, const char *name, Nanos now);
void pins_renew_all(GPtrArray *pins, Nanos now);

/* Drops those that nobody has asked about for long. Returns the others' epochs, as uint64_t, unless they
 * failed. */
GArray *pins_review(GPtrArray *pins, Nanos now);
