#include "worker/link.h"

#include "base/conf.h"
#include "base/sockets.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

#define MAX_BUFFERED (1 << 20)
#define LONGEST_LINE (64 << 20)

static const char *const type_names[] = {
    [MESSAGE_ACTIVATE] = "activate",     [MESSAGE_DEACTIVATE] = "deactivate", [MESSAGE_STOP] = "stop",
    [MESSAGE_HEARTBEAT] = "heartbeat",   [MESSAGE_ERROR] = "error",           [MESSAGE_FATAL] = "fatal",
    [MESSAGE_DIRECTIVES] = "directives", [MESSAGE_CONFIRM] = "confirm",       [MESSAGE_CLAIMS] = "claims",
    [MESSAGE_GRANTS] = "grants",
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
    return sockets_listen(worker_dir, LINK_SOCKET, error);
}

Link *link_connect(const char *worker_dir, GError **error)
{
    return link_new(sockets_connect(worker_dir, LINK_SOCKET, error));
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
    g_autofree char *valid = g_utf8_make_valid(text, (gssize)strnlen(text, LINK_LONGEST_TEXT));
    conf_set_string(line, key, valid);
}

void message_encode(const Message *message, GString *lines)
{
    g_autoptr(json_object) line = json_object_new_object();
    conf_set_int(line, "version", LINK_VERSION);
    conf_set_string(line, "type", type_names[message->type]);
    set_text(line, "component", message->component);
    set_text(line, "text", message->text);
    if (message->number != 0)
        conf_set_int(line, "number", message->number);
    if (message->directives != NULL)
        json_object_object_add(line, "directives", json_object_get(message->directives));
    if (message->body != NULL)
        json_object_object_add(line, "body", json_object_get(message->body));
    g_string_append_printf(lines, "%s\n", conf_text(line));
}

void link_send(Link *link, const Message *message)
{
    bool is_expendable = message->type == MESSAGE_HEARTBEAT || message->type == MESSAGE_ERROR ||
                         message->type == MESSAGE_CLAIMS;
    if (!is_expendable || link->outgoing->len < MAX_BUFFERED)
        message_encode(message, link->outgoing);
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

void message_decode(const char *line, MessageHandler handle, void *receiver)
{
    g_autoptr(json_object) object = conf_parse(line, NULL);
    if (conf_int(object, "version", 0) != LINK_VERSION)
        return;
    Message message = {.component = conf_string(object, "component", NULL),
                       .text = conf_string(object, "text", ""),
                       .number = json_object_get_int64(json_object_object_get(object, "number")),
                       .directives = json_object_object_get(object, "directives"),
                       .body = json_object_object_get(object, "body")};
    for (; message.type < G_N_ELEMENTS(type_names); message.type++)
        if (g_str_equal(conf_string(object, "type", ""), type_names[message.type]))
            handle(receiver, &message);
}

bool link_receive(Link *link, MessageHandler handle, void *receiver)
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
            message_decode(incoming->str, handle, receiver);
            g_string_erase(incoming, 0, end - incoming->str + 1);
        }
        if (incoming->len > LONGEST_LINE)
            return false;
    }
    return true;
}
