/* Keeps passwords and their like out of printed settings. It goes by names, so it is a courtesy and no guard.
 */
#pragma once

#include "base/conf.h"

#define SECRETS_MASK "********"

/* A copy of the setting's value, for the caller to own. Masked are the value of a secret key, at any depth,
 * and within text what follows `SECRET_KEY=`, and the password of a URL. That a secret is unset stays
 * visible. */
json_object *secrets_masked(const char *key, json_object *value);
