/* What a bolt does when an input stalls, in a topology that has a delay bound. docs/availability.md has the
 * rules. Sealing a topology settles all of this, or refuses it with the reason. */
#pragma once

#include <stdint.h>

#define AVAILABILITY_DELAY_KEY "bora.availability.delay.millis"
#define AVAILABILITY_BOLTS_KEY "bora.availability.bolts"
#define AVAILABILITY_BUFFER_KEY "bora.availability.buffer.mb"
#define AVAILABILITY_STREAM "corrections"
#define AVAILABILITY_MOST_REPLICAS 4

typedef enum {
    STANCE_WAITS,    /* for stable tuples */
    STANCE_CORRECTS, /* it goes on tentatively, and later does that again from a checkpoint */
    STANCE_WATCHES,  /* a sink that takes tentative tuples, and is told when to undo them */
} Stance;

typedef struct {
    Stance stance;
    uint32_t n_replicas;                /* of each task, if there are so many workers; 0 counts as 1 */
    const struct Subscription *notices; /* that tell one that watches; or NULL */
} Availability;
