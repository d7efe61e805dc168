/* The line between a supervisor and a worker: one JSON object per line, over a unix socket.
 *
 * The worker is the listening end, at link.sock in its directory, so that it can outlive one supervisor and
 * be reached by the next. Each line has a `version` and a `type`. Lines of another version or an unknown type
 * are skipped. No call blocks, and one thread at a time may use a link. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define LINK_VERSION 1

/* The descriptor on which a worker inherits its listening socket. */
#define LINK_LISTENER_FD 3

typedef enum {
    /* To the worker */
    MESSAGE_ACTIVATE,
    MESSAGE_DEACTIVATE,
    MESSAGE_STOP,
    /* To the supervisor */
    MESSAGE_HEARTBEAT,
    MESSAGE_ERROR,
    MESSAGE_FATAL, /* why the worker is about to exit, in one line */
} MessageType;

typedef struct {
    MessageType type;
    const char *component; /* of an error; may be NULL */
    const char *text;      /* of an error; cut short if it is very long */
} Message;

typedef struct Link Link;

/* Returns the listening socket, or -1. A supervisor can connect before the worker has started. */
int link_listen(const char *worker_dir, GError **error);
Link *link_connect(const char *worker_dir, GError **error);

/* NULL if nobody is calling. */
Link *link_accept(int listener);
void link_free(Link *link);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Link, link_free)

int link_socket(const Link *link);

/* What the socket will not take waits for the next call. Beyond 1 MiB of that, messages are dropped. */
void link_send(Link *link, const Message *message);

/* Returns whether nothing is left waiting. */
bool link_flush(Link *link);

/* Hands over each message that has arrived. Returns false once the peer has gone. */
bool link_receive(Link *link, void (*handle)(void *receiver, const Message *message), void *receiver);
