/* Operating failures travel as a GError whose message names the cause and the remedy. Bugs are asserted. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define BORA_ERROR (error_domain())

/* Ends the message of every failure that a full disk causes. */
#define ERROR_FULL_DISK_REMEDY ": free some space on that disk, and try again"

typedef enum {
    ERROR_INVALID,     /* bad input: a setting, a topology, a frame */
    ERROR_NOT_FOUND,   /* the named thing does not exist */
    ERROR_EXISTS,      /* the name is taken */
    ERROR_SYSTEM,      /* the operating system or a library refused */
    ERROR_CONFLICT,    /* someone else changed it first */
    ERROR_UNAVAILABLE, /* a service cannot be reached, and nothing was changed */
    ERROR_IN_DOUBT,    /* contact was lost during a change, which may have been made */
} ErrorCode;

GQuark error_domain(void);

/* Sets *error and is false, so that a caller can write `return error_set(...)`. These two are macros so that
 * static analysis sees the false. */
#define error_set(error, code, ...) (error_store(error, code, __VA_ARGS__), error_false())

/* The same for a failed system call: errno's text follows the message. */
#define error_from_errno(error, ...) (error_store_errno(error, __VA_ARGS__), error_false())

void error_store(GError **error, ErrorCode code, const char *format, ...) G_GNUC_PRINTF(3, 4);
void error_store_errno(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

static inline bool error_false(void)
{
    return false;
}
