#include "base/error.h"

#include <errno.h>

GQuark error_domain(void)
{
    return g_quark_from_static_string("bora-error");
}

void error_store(GError **error, ErrorCode code, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_propagate_error(error, g_error_new_valist(BORA_ERROR, (int)code, format, args));
    va_end(args);
}

void error_store_errno(GError **error, const char *format, ...)
{
    int cause = errno;
    va_list args;
    va_start(args, format);
    g_autofree char *message = g_strdup_vprintf(format, args);
    va_end(args);
    error_store(error, ERROR_SYSTEM, "%s: %s%s", message, g_strerror(cause),
                cause == ENOSPC || cause == EDQUOT ? ERROR_FULL_DISK_REMEDY : "");
}
