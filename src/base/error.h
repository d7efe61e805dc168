/* Operating failures travel as a GError whose message names the cause and the remedy. Bugs are asserted. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define BORA_ERROR (error_domain())

typedef enum {
    ERROR_INVALID,   /* bad input: a setting, a topology, a frame */
    ERROR_NOT_FOUND, /* the named thing does not exist */
    ERROR_EXISTS,    /* the name is taken */
    ERROR_SYSTEM,    /* the operating system or a library refused */
} ErrorCode;

GQuark error_domain(void);

/* Sets *error and returns false, so that a caller can write `return error_set(...)`. */
bool error_set(GError **error, ErrorCode code, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* The same for a failed system call: errno's text follows the message. */
bool error_from_errno(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
