/* What a running topology costs, averaged over its pictures, and when that is worth telling or storing. It
 * does no I/O and reads no clock.
 *
 * As stored: {"version": 1, "components": {id: {"spout", "rate", "cpu.micros", "inputs": {source:
 * {"selectivity"}}}}}. The components are what policy/costs.h takes as measured. */
#pragma once

#include "policy/picture.h"

typedef struct Profile Profile;

/* For one topology, from its submission to its kill. `has_forerunner`: an earlier run's profile is in use,
 * and is better than this one until this is ripe. */
Profile *profile_new(bool has_forerunner);
void profile_free(Profile *profile);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Profile, profile_free)

typedef struct {
    bool is_ripe;     /* tuples have flowed for the shape's profile_secs */
    bool is_to_tell;  /* it differs much from what the scheduler was last told */
    bool is_to_store; /* likewise from what was stored, which happens ever more seldom, down to hourly */
} ProfileNews;

/* Takes in the picture's seconds that are new, and assumes that the caller acts on the news. */
ProfileNews profile_absorb(Profile *profile, const Shape *shape, const Picture *picture);

/* The caller owns these results. The last is NULL for text that is damaged, or of a later version. */
json_object *profile_components(const Profile *profile, const Shape *shape);
char *profile_to_text(json_object *components);
json_object *profile_from_text(const char *text);
