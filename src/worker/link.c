#include "worker/link.h"

#include "base/conf.h"
#include "base/sockets.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

#define SOCKET_NAME "link.sock"
#define MAX_BUFFERED (1 << 20)
#define MAX_TEXT 16384

static const char *const type_names[] = {
    [MESSAGE_ACTIVATE] = "activate",   [MESSAGE_DEACTIVATE] = "deactivate", [MESSAGE_STOP] = "stop",
    [MESSAGE_HEARTBEAT] = "heartbeat", [MESSAGE_ERROR] = "error",           [MESSAGE_FATAL] = "fatal",
};

struct Link {
    int socket;
    GString *incoming; /* the start of a line */
    GString *outgoing;
};

static Link *link_new(int socket)
{
    if (socket < 0)
        return NULL;
    Link *link = g_new(Link, 1);
    *link = (Link){.socket = socket, .incoming = g_string_new(NULL), .outgoing = g_string_new(NULL)};
    return link;
}

int link_listen(const char *worker_dir, GError **error)
{
    return sockets_listen(worker_dir, SOCKET_NAME, error);
}

Link *link_connect(const char *worker_dir, GError **error)
{
    return link_new(sockets_connect(worker_dir, SOCKET_NAME, error));
}

Link *link_accept(int listener)
{
    return link_new(accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK));
}

void link_free(Link *link)
{
    close(link->socket);
    g_string_free(link->incoming, true);
    g_string_free(link->outgoing, true);
    g_free(link);
}

int link_socket(const Link *link)
{
    return link->socket;
}

static void set_text(json_object *line, const char *key, const char *text)
{
    if (text == NULL)
        return;
    g_autofree char *valid = g_utf8_make_valid(text, (gssize)strnlen(text, MAX_TEXT));
    conf_set_string(line, key, valid);
}

void link_send(Link *link, const Message *message)
{
    if (link->outgoing->len < MAX_BUFFERED) {
        g_autoptr(json_object) line = json_object_new_object();
        conf_set_int(line, "version", LINK_VERSION);
        conf_set_string(line, "type", type_names[message->type]);
        set_text(line, "component", message->component);
        set_text(line, "text", message->text);
        g_string_append_printf(link->outgoing, "%s\n", conf_text(line));
    }
    link_flush(link);
}

bool link_flush(Link *link)
{
    ssize_t sent;
    while (link->outgoing->len > 0 &&
           (sent = send(link->socket, link->outgoing->str, link->outgoing->len, MSG_NOSIGNAL)) > 0)
        g_string_erase(link->outgoing, 0, sent);
    return link->outgoing->len == 0;
}

static void deliver(const char *text, void (*handle)(void *receiver, const Message *message), void *receiver)
{
    g_autoptr(json_object) line = conf_parse(text, NULL);
    if (conf_int(line, "version", 0) != LINK_VERSION)
        return;
    for (size_t type = 0; type < G_N_ELEMENTS(type_names); type++)
        if (g_str_equal(conf_string(line, "type", ""), type_names[type]))
            handle(receiver, &(Message){.type = (MessageType)type,
                                        .component = conf_string(line, "component", NULL),
                                        .text = conf_string(line, "text", "")});
}

bool link_receive(Link *link, void (*handle)(void *receiver, const Message *message), void *receiver)
{
    /* More than a socket holds, so that one call drains a peer that has exited, but a flood ends the turn. */
    for (size_t total = 0; total < MAX_BUFFERED;) {
        char chunk[16384];
        ssize_t count = recv(link->socket, chunk, sizeof chunk, 0);
        if (count <= 0)
            return count < 0 && errno == EAGAIN;
        total += (size_t)count;

        GString *incoming = g_string_append_len(link->incoming, chunk, count);
        for (char *end; (end = memchr(incoming->str, '\n', incoming->len)) != NULL;) {
            *end = '\0';
            deliver(incoming->str, handle, receiver);
            g_string_erase(incoming, 0, end - incoming->str + 1);
        }
        if (incoming->len > MAX_BUFFERED)
            return false;
    }
    return true;
}
