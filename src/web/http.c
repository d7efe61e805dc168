#include "web/http.h"

#include "base/error.h"

#include <microhttpd.h>

#define MAX_CONNECTIONS 256U
#define IDLE_SECS 20U

struct WebServer {
    WebHandler *handler;
    void *context;
    GArray *listeners;
    GPtrArray *daemons; /* the library serves one socket with each */
};

/* A page may load nothing from elsewhere, run no inline script, and sit in no other site's frame. */
static const char *const standing_headers[][2] = {
    {"Content-Security-Policy",
     "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"},
    {"Cross-Origin-Resource-Policy", "same-origin"},
    {"X-Content-Type-Options", "nosniff"},
    {"Referrer-Policy", "same-origin"},
    {MHD_HTTP_HEADER_CACHE_CONTROL, "no-store"},
};

const char *web_status_name(unsigned status)
{
    return MHD_get_reason_phrase_for(status);
}

static void unref_bytes(void *bytes)
{
    g_bytes_unref(bytes);
}

static enum MHD_Result send_reply(struct MHD_Connection *connection, const WebReply *reply)
{
    size_t size;
    void *data = (void *)g_bytes_get_data(reply->body, &size);
    struct MHD_Response *response =
        MHD_create_response_from_buffer_with_free_callback_cls(size, data, unref_bytes, reply->body);
    if (response == NULL) {
        g_bytes_unref(reply->body);
        return MHD_NO;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(standing_headers); i++)
        MHD_add_response_header(response, standing_headers[i][0], standing_headers[i][1]);
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, reply->type);
    if (reply->allowed != NULL)
        MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, reply->allowed);
    enum MHD_Result result = MHD_queue_response(connection, reply->status, response);
    MHD_destroy_response(response);
    return result;
}

static enum MHD_Result add_parameter(void *query, G_GNUC_UNUSED enum MHD_ValueKind kind, const char *name,
                                     const char *value)
{
    g_hash_table_insert(query, (char *)name, (char *)(value != NULL ? value : ""));
    return MHD_YES;
}

static enum MHD_Result answer(const WebServer *server, struct MHD_Connection *connection, const char *method,
                              const char *path, const GString *body)
{
    g_autoptr(GHashTable) query = g_hash_table_new(g_str_hash, g_str_equal);
    MHD_get_connection_values(connection, MHD_GET_ARGUMENT_KIND, add_parameter, query);
    const WebRequest request = {
        .method = g_str_equal(method, MHD_HTTP_METHOD_HEAD) ? MHD_HTTP_METHOD_GET : method,
        .path = path,
        .query = query,
        .body = body->len <= WEB_LARGEST_BODY ? body : NULL,
        .host = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, MHD_HTTP_HEADER_HOST),
        .origin = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, MHD_HTTP_HEADER_ORIGIN),
        .fetch_site = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Sec-Fetch-Site"),
        .fetch_mode = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Sec-Fetch-Mode"),
    };
    WebReply reply = {.status = MHD_HTTP_OK};
    /* A client that waits is not idle. */
    MHD_set_connection_option(connection, MHD_CONNECTION_OPTION_TIMEOUT, 0U);
    server->handler(server->context, &request, &reply);
    MHD_set_connection_option(connection, MHD_CONNECTION_OPTION_TIMEOUT, IDLE_SECS);
    return send_reply(connection, &reply);
}

/* Called once for the head, once for each part of the body, and once more. */
static enum MHD_Result on_request(void *server, struct MHD_Connection *connection, const char *path,
                                  const char *method, G_GNUC_UNUSED const char *version, const char *part,
                                  size_t *part_size, void **state)
{
    GString *body = *state;
    if (body != NULL && *part_size == 0)
        return answer(server, connection, method, path, body);
    if (body == NULL)
        *state = g_string_new(NULL);
    else if (body->len <= WEB_LARGEST_BODY)
        g_string_append_len(body, part, (gssize)*part_size);
    *part_size = 0;
    return MHD_YES;
}

static void on_completed(G_GNUC_UNUSED void *nothing, G_GNUC_UNUSED struct MHD_Connection *connection,
                         void **state, G_GNUC_UNUSED enum MHD_RequestTerminationCode code)
{
    if (*state != NULL)
        g_string_free(g_steal_pointer(state), true);
}

/* The library's own unescaping would turn %2F into a separator, and end the path at %00. */
static size_t leave_escaped(G_GNUC_UNUSED void *nothing, G_GNUC_UNUSED struct MHD_Connection *connection,
                            char *text)
{
    return strlen(text);
}

static void stop_daemon(void *daemon)
{
    MHD_quiesce_daemon(daemon); /* or it would close the listener */
    MHD_stop_daemon(daemon);
}

WebServer *web_server_start(GArray *listeners, WebHandler *handler, void *context, GError **error)
{
    WebServer *server = g_new(WebServer, 1);
    *server =
        (WebServer){handler, context, g_array_ref(listeners), g_ptr_array_new_with_free_func(stop_daemon)};
    for (unsigned i = 0; i < listeners->len; i++) {
        struct MHD_OptionItem options[] = {
            {MHD_OPTION_LISTEN_SOCKET, g_array_index(listeners, int, i), NULL},
            {MHD_OPTION_CONNECTION_LIMIT, MAX_CONNECTIONS, NULL},
            {MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECS, NULL},
            {MHD_OPTION_END, 0, NULL},
        };
        struct MHD_Daemon *daemon = MHD_start_daemon(
            MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_THREAD_PER_CONNECTION | MHD_USE_ITC, 0, NULL, NULL,
            on_request, server, MHD_OPTION_ARRAY, options, MHD_OPTION_NOTIFY_COMPLETED, on_completed, NULL,
            MHD_OPTION_UNESCAPE_CALLBACK, leave_escaped, NULL, MHD_OPTION_END);
        if (daemon == NULL) {
            error_from_errno(error, "cannot start an HTTP server");
            web_server_stop(server);
            return NULL;
        }
        g_ptr_array_add(server->daemons, daemon);
    }
    return server;
}

void web_server_stop(WebServer *server)
{
    g_ptr_array_unref(server->daemons);
    g_array_unref(server->listeners);
    g_free(server);
}
