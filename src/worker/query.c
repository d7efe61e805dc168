#include "worker/query.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/sockets.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#define SOCKET_NAME "query.sock"
#define PATIENCE SECOND

typedef struct {
    int listener;
    json_object *(*answer)(void *context, json_object *question, GError **error);
    void *context;
} Desk;

static bool await(int socket, short events, Nanos deadline)
{
    Nanos left = deadline - clock_now();
    return left > 0 &&
           (poll(&(struct pollfd){.fd = socket, .events = events}, 1, (int)(left / MILLISECOND) + 1) > 0 ||
            errno == EINTR);
}

static bool send_line(int socket, json_object *object, Nanos deadline)
{
    conf_set_int(object, "version", QUERY_VERSION);
    g_autofree char *line = g_strconcat(conf_text(object), "\n", NULL);
    for (size_t done = 0, size = strlen(line); done < size;) {
        ssize_t sent = send(socket, line + done, size - done, MSG_NOSIGNAL);
        if (sent < 0 && (errno != EAGAIN || !await(socket, POLLOUT, deadline)))
            return false;
        done += (size_t)MAX(sent, 0);
    }
    return true;
}

/* NULL unless an object of this version arrives in time. */
static json_object *receive_line(int socket, Nanos deadline)
{
    g_autoptr(GString) line = g_string_new(NULL);
    while (line->len == 0 || line->str[line->len - 1] != '\n') {
        char chunk[16384];
        ssize_t count = recv(socket, chunk, sizeof chunk, 0);
        if (count == 0 || (count < 0 && (errno != EAGAIN || !await(socket, POLLIN, deadline))))
            return NULL;
        g_string_append_len(line, chunk, MAX(count, 0));
    }
    g_autoptr(json_object) object = conf_parse(line->str, NULL);
    return conf_int(object, "version", 0) == QUERY_VERSION ? g_steal_pointer(&object) : NULL;
}

Query query_send(const char *worker_dir, json_object *question)
{
    Query query = {sockets_connect(worker_dir, SOCKET_NAME, NULL), clock_now() + PATIENCE};
    g_autoptr(json_object) versioned = conf_copy(question);
    if (query.socket >= 0 && !send_line(query.socket, versioned, query.deadline)) {
        close(query.socket);
        query.socket = -1;
    }
    return query;
}

json_object *query_receive(Query query, GError **error)
{
    g_autoptr(json_object) answer = query.socket >= 0 ? receive_line(query.socket, query.deadline) : NULL;
    if (query.socket >= 0)
        close(query.socket);

    const char *refusal = conf_string(answer, "refusal", NULL);
    if (answer == NULL)
        error_set(error, ERROR_NOT_FOUND, "the worker is not answering: it may be starting or stopping");
    else if (refusal != NULL)
        error_set(error, ERROR_INVALID, "%s", refusal);
    else
        return g_steal_pointer(&answer);
    return NULL;
}

json_object *query_ask(const char *worker_dir, json_object *question, GError **error)
{
    return query_receive(query_send(worker_dir, question), error);
}

static void attend(const Desk *desk, int socket)
{
    g_autoptr(json_object) question = receive_line(socket, clock_now() + PATIENCE);
    if (question == NULL)
        return;
    g_autoptr(GError) error = NULL;
    g_autoptr(json_object) answer = desk->answer(desk->context, question, &error);
    if (answer == NULL) {
        answer = json_object_new_object();
        conf_set_string(answer, "refusal", error->message);
    }
    send_line(socket, answer, clock_now() + PATIENCE);
}

static void *run_desk(void *pointer)
{
    const Desk *desk = pointer;
    for (;;) {
        poll(&(struct pollfd){.fd = desk->listener, .events = POLLIN}, 1, -1);
        int socket = accept4(desk->listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
        if (socket >= 0) {
            attend(desk, socket);
            close(socket);
        } else if (errno != EAGAIN) {
            g_usleep(G_USEC_PER_SEC / 10); /* out of descriptors, with the caller still waiting */
        }
    }
    return NULL;
}

bool query_serve(const char *worker_dir,
                 json_object *(*answer)(void *context, json_object *question, GError **error), void *context,
                 GError **error)
{
    Desk desk = {sockets_listen(worker_dir, SOCKET_NAME, error), answer, context};
    GThread *thread = desk.listener >= 0
                          ? g_thread_try_new("queries", run_desk, g_memdup2(&desk, sizeof desk), error)
                          : NULL;
    if (thread != NULL)
        g_thread_unref(thread);
    return thread != NULL;
}
