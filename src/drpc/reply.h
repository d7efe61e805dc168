/* How a DRPC call or a fetch ended. */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef enum {
    /* Storm's DRPCExceptionType, by number. */
    VERDICT_INTERNAL_ERROR,
    VERDICT_SERVER_SHUTDOWN,
    VERDICT_SERVER_TIMEOUT,
    VERDICT_FAILED_REQUEST,

    VERDICT_UNTYPED, /* a topology's failure that has none of those types */
    VERDICT_QUEUE_FULL,
    VERDICT_TOO_LARGE,
    VERDICT_RESULT,
} Verdict;

typedef struct {
    Verdict verdict; /* of a call */
    GBytes *text;    /* a result or a failure's message; for a fetch, the arguments, or NULL for no request */
    uint64_t id;     /* of the request; 0 if there is none */
} Reply;

void reply_clear(Reply *reply);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Reply, reply_clear)

/* The caller clears it. */
Reply reply_failure(Verdict verdict, const char *message);

/* The first `limit` of anyone's bytes as UTF-8, for the caller to free. */
char *reply_printable(GBytes *bytes, size_t limit);
