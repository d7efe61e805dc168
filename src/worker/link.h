/* The line between a supervisor and a worker: one JSON object per line, over a unix socket.
 *
 * The worker is the listening end, at link.sock in its directory, so that it can outlive one supervisor and
 * be reached by the next. Each line has a `version` and a `type`. Lines of another version or an unknown type
 * are skipped. No call blocks, and one thread at a time may use a link. */
#pragma once

#include "base/conf.h"

#define LINK_VERSION 1
#define LINK_SOCKET "link.sock"
#define LINK_LONGEST_TEXT 16384

/* The descriptor on which a worker inherits its listening socket. */
#define LINK_LISTENER_FD 3
/* In the foreground, those of a Terminal follow it. One that is not lent is /dev/null, for reading. */
#define LINK_TERMINAL_FD 4
#define LINK_TERMINAL_FDS 3

typedef enum {
    /* To the worker. It hands its activity and then its directives back to a supervisor that adopts it. */
    MESSAGE_ACTIVATE,
    MESSAGE_DEACTIVATE,
    MESSAGE_STOP,
    MESSAGE_DIRECTIVES, /* a worker starts once it has the first */
    MESSAGE_CONFIRM,    /* the errors up to `number` have been passed on */
    MESSAGE_GRANTS,     /* see petition.h */
    /* To the supervisor */
    MESSAGE_CLAIMS,
    MESSAGE_HEARTBEAT,
    MESSAGE_ERROR,
    MESSAGE_FATAL, /* why the worker is about to exit, in one line */
} MessageType;

typedef struct {
    MessageType type;
    const char *component; /* of an error; may be NULL */
    const char *text;      /* of an error; cut short if it is very long */
    int64_t number;        /* of an error, counted by its worker from 1 */
    /* As in an Assignment, except that "blobs" has the versions that are in place, by local name, and that
     * "layout" has its layout. */
    json_object *directives;
    json_object *body; /* of claims or grants */
} Message;

/* The message is borrowed. */
typedef void (*MessageHandler)(void *receiver, const Message *message);

/* Appends its line. */
void message_encode(const Message *message, GString *lines);

/* Hands the message over, if the line is one. */
void message_decode(const char *line, MessageHandler handle, void *receiver);

typedef struct Link Link;

/* Returns the listening socket, or -1. A supervisor can connect before the worker has started. */
int link_listen(const char *worker_dir, GError **error);
Link *link_connect(const char *worker_dir, GError **error);

/* NULL if nobody is calling. */
Link *link_accept(int listener);
void link_free(Link *link);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Link, link_free)

int link_socket(const Link *link);

/* What the socket will not take waits for the next call. Beyond 1 MiB of that, heartbeats, claims and errors
 * are dropped. */
void link_send(Link *link, const Message *message);

/* Returns whether nothing is left waiting. */
bool link_flush(Link *link);

/* Hands over each message that has arrived. Returns false once the peer has gone. */
bool link_receive(Link *link, MessageHandler handle, void *receiver);
