/* Names to ZeroMQ's endpoints. It would resolve them itself, but on the thread that moves every link's bytes.
 */
#pragma once

#include "base/error.h"
#include "engine/waker.h"

/* "tcp://ADDRESS:PORT", for the caller to free. Like Java, it prefers IPv4. It blocks. */
char *address_resolve(const char *host, int port, GError **error);

/* The same on a thread of its own. One thread makes these calls. */
typedef struct NameLookup NameLookup;

/* `waker` is woken when it is done, unless it has been freed. */
NameLookup *name_lookup_start(const char *host, int port, Waker *waker);
bool name_lookup_is_done(NameLookup *lookup);

/* Of one that is done. The endpoint is borrowed. */
const char *name_lookup_endpoint(const NameLookup *lookup, GError **error);

/* It need not be done. */
void name_lookup_free(NameLookup *lookup);
