/* A blob's access list, as it travels and as it is stored: {"grants": [{"user", "name", "access"}]}.
 *
 * It is kept for clients to read back. Nothing enforces it, since no client is authenticated. */
#pragma once

#include <glib.h>

/* Anyone may do anything. */
#define ACL_OPEN "{\"grants\":[{\"user\":false,\"access\":7}]}"

/* From a list of WireGrant, tidied as Storm tidies an anonymous client's. The error is ERROR_INVALID. */
char *acl_pack(const GPtrArray *grants, GError **error);

/* Appends to a list of WireGrant. */
void acl_unpack(const char *acl, GPtrArray *grants);
