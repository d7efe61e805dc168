/* Keeps other sites' pages from using a visitor's browser against this port. It does no I/O.
 *
 * It is no authentication: a program can send whatever headers it likes. */
#pragma once

#include "web/http.h"

typedef struct {
    bool is_private; /* only this machine can reach the port */
    GStrv names;     /* the host names that are this server's, beside localhost and any numeric address */
} Guard;

/* NULL if the request may go on, and otherwise why not, for the caller to free. */
char *guard_objection(const Guard *guard, const WebRequest *request);
