/* Listening TCP sockets. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Opens a non-blocking socket on each of the host's addresses that this machine has. "localhost" is both
 * 127.0.0.1 and ::1, whatever the resolver says. Returns descriptors, which the array closes. */
GArray *listen_on(const char *host, int port, GError **error);

/* The numeric address and the port of the near end of a socket. */
char *listen_local_address(int socket, int *port);
