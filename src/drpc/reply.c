#include "drpc/reply.h"

#include <string.h>

void reply_clear(Reply *reply)
{
    g_clear_pointer(&reply->text, g_bytes_unref);
}

Reply reply_failure(Verdict verdict, const char *message)
{
    return (Reply){.verdict = verdict, .text = g_bytes_new(message, strlen(message))};
}

char *reply_printable(GBytes *bytes, size_t limit)
{
    size_t size;
    const char *data = g_bytes_get_data(bytes, &size);
    return g_utf8_make_valid(size > 0 ? data : "", (gssize)MIN(size, limit));
}
