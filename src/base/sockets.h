/* Unix sockets in a directory whose path may be longer than a socket's address allows. Both ends are
 * non-blocking, and -1 means failure. */
#pragma once

#include <glib.h>

int sockets_listen(const char *dir, const char *name, GError **error);
int sockets_connect(const char *dir, const char *name, GError **error);
