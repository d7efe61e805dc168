#include "drpc/http.h"

#include "base/conf.h"
#include "base/error.h"

#include <microhttpd.h>
#include <stdatomic.h>

#define PREFIX "/drpc/"
#define IDLE_SECS 200U
#define HEAD_BYTES \
    ((size_t)128 << 10) /* room for a request's line and headers, and so for a GET's arguments */

struct Http {
    HttpOptions options;
    GPtrArray *daemons; /* the library serves one socket with each */
    atomic_uint n_requests;
};

/* ---- Responses ---- */

static void unref_bytes(void *bytes)
{
    g_bytes_unref(bytes);
}

static struct MHD_Response *new_response(GBytes *body, const char *type)
{
    size_t size;
    const void *data = g_bytes_get_data(body, &size);
    struct MHD_Response *response =
        MHD_create_response_from_buffer_with_free_callback_cls(size, (void *)data, unref_bytes, body);
    if (response == NULL)
        return NULL;
    g_bytes_ref(body);
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, type);
    /* A result may repeat its arguments, and no browser must take that for a page. */
    MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
    return response;
}

/* Storm's form. */
static struct MHD_Response *new_failure(const char *type, const char *message)
{
    g_autoptr(json_object) object = json_object_new_object();
    conf_set_string(object, "error", type);
    conf_set_string(object, "errorMessage", message);
    const char *text = conf_text(object);
    g_autoptr(GBytes) body = g_bytes_new(text, strlen(text));
    return new_response(body, "application/json");
}

/* Takes the response. Without one, the library hangs up. */
static enum MHD_Result respond(struct MHD_Connection *connection, unsigned status,
                               struct MHD_Response *response)
{
    if (response == NULL)
        return MHD_NO;
    enum MHD_Result result = MHD_queue_response(connection, status, response);
    MHD_destroy_response(response);
    return result;
}

static enum MHD_Result refuse(struct MHD_Connection *connection, unsigned status, const char *message)
{
    return respond(connection, status, new_failure(MHD_get_reason_phrase_for(status), message));
}

static enum MHD_Result respond_with_reply(struct MHD_Connection *connection, const Reply *reply)
{
    static const struct {
        unsigned status;
        const char *type;
    } failures[] = {
        [VERDICT_INTERNAL_ERROR] = {500, "INTERNAL_ERROR"},
        [VERDICT_SERVER_SHUTDOWN] = {503, "SERVER_SHUTDOWN"},
        [VERDICT_SERVER_TIMEOUT] = {504, "SERVER_TIMEOUT"},
        [VERDICT_FAILED_REQUEST] = {400, "FAILED_REQUEST"},
        [VERDICT_UNTYPED] = {500, "Internal Error"},
        [VERDICT_QUEUE_FULL] = {503, "INTERNAL_ERROR"},
        [VERDICT_TOO_LARGE] = {413, "INTERNAL_ERROR"},
    };
    if (reply->verdict == VERDICT_RESULT)
        return respond(connection, MHD_HTTP_OK, new_response(reply->text, "text/plain; charset=utf-8"));
    g_autofree char *message = reply_printable(reply->text, SIZE_MAX);
    return respond(connection, failures[reply->verdict].status,
                   new_failure(failures[reply->verdict].type, message));
}

static enum MHD_Result tell_methods(struct MHD_Connection *connection, const char *method, bool may_post)
{
    bool is_asked = g_str_equal(method, MHD_HTTP_METHOD_OPTIONS);
    const char *methods = may_post ? "GET, HEAD, POST, OPTIONS" : "GET, HEAD, OPTIONS";
    g_autoptr(GBytes) list = g_bytes_new_static(methods, strlen(methods));
    struct MHD_Response *response =
        is_asked ? new_response(list, "text/plain")
                 : new_failure("Method Not Allowed", "use GET, or POST the arguments to " PREFIX "FUNCTION");
    if (response != NULL)
        MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, methods);
    return respond(connection, is_asked ? MHD_HTTP_OK : MHD_HTTP_METHOD_NOT_ALLOWED, response);
}

/* ---- Requests ---- */

/* The function and perhaps its arguments, still escaped. NULL for any other path. A last slash is ignored. */
static GStrv split_path(const char *path)
{
    if (!g_str_has_prefix(path, PREFIX))
        return NULL;
    path += strlen(PREFIX);
    g_autofree char *rest = g_strndup(path, strlen(path) - (g_str_has_suffix(path, "/") ? 1 : 0));
    g_auto(GStrv) segments = g_strsplit(rest, "/", 3);
    unsigned count = g_strv_length(segments);
    bool is_route = (count == 1 || count == 2) && segments[0][0] != '\0' && segments[count - 1][0] != '\0';
    return is_route ? g_steal_pointer(&segments) : NULL;
}

/* NULL if the type names none. */
static char *charset_of(const char *content_type)
{
    const char *key = "charset=";
    const char *value = content_type != NULL ? strcasestr(content_type, key) : NULL;
    if (value == NULL)
        return NULL;
    value += strlen(key);
    value += *value == '"';
    return g_strndup(value, strcspn(value, "\"; \t"));
}

/* As UTF-8, which is what a spout reads. NULL if it is not in the character set that it claims. */
static GBytes *decode_body(const Http *http, struct MHD_Connection *connection, const GString *body)
{
    g_autofree char *charset =
        charset_of(MHD_lookup_connection_value(connection, MHD_HEADER_KIND, MHD_HTTP_HEADER_CONTENT_TYPE));
    if (charset == NULL || g_ascii_strcasecmp(charset, "utf-8") == 0 ||
        body->len == http->options.max_body_size)
        return g_bytes_new(body->str, body->len);
    size_t size;
    char *text = g_convert(body->str, (gssize)body->len, "UTF-8", charset, NULL, &size, NULL);
    return text != NULL ? g_bytes_new_take(text, size) : NULL;
}

static enum MHD_Result call(const Http *http, struct MHD_Connection *connection, GBytes *name,
                            GBytes *arguments)
{
    int socket = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    /* A caller that waits is not idle. */
    MHD_set_connection_option(connection, MHD_CONNECTION_OPTION_TIMEOUT, 0U);
    g_auto(Reply) reply = switchboard_call(http->options.board, name, arguments, socket);
    MHD_set_connection_option(connection, MHD_CONNECTION_OPTION_TIMEOUT, IDLE_SECS);
    return respond_with_reply(connection, &reply);
}

static enum MHD_Result route(const Http *http, struct MHD_Connection *connection, const char *method,
                             const char *path, const GString *body)
{
    g_auto(GStrv) segments = split_path(path);
    if (segments == NULL)
        return refuse(connection, MHD_HTTP_NOT_FOUND,
                      "the paths are " PREFIX "FUNCTION and " PREFIX "FUNCTION/ARGUMENTS");
    bool is_post = segments[1] == NULL && g_str_equal(method, MHD_HTTP_METHOD_POST);
    if (!is_post && !g_str_equal(method, MHD_HTTP_METHOD_GET) && !g_str_equal(method, MHD_HTTP_METHOD_HEAD))
        return tell_methods(connection, method, segments[1] == NULL);

    g_autoptr(GBytes) name = g_uri_unescape_bytes(segments[0], -1, NULL, NULL);
    g_autoptr(GBytes) arguments =
        is_post ? decode_body(http, connection, body)
                : g_uri_unescape_bytes(segments[1] != NULL ? segments[1] : "", -1, NULL, NULL);
    if (name != NULL && arguments != NULL)
        return call(http, connection, name, arguments);
    if (name != NULL && is_post)
        return refuse(connection, MHD_HTTP_UNSUPPORTED_MEDIA_TYPE,
                      "the body cannot be read in the charset of its Content-Type: send UTF-8");
    return refuse(connection, MHD_HTTP_BAD_REQUEST,
                  "the path has a % that starts no escape: write it as %25");
}

/* Called once for the head, once for each part of the body, and once more. */
static enum MHD_Result on_request(void *pointer, struct MHD_Connection *connection, const char *path,
                                  const char *method, G_GNUC_UNUSED const char *version, const char *part,
                                  size_t *part_size, void **state)
{
    Http *http = pointer;
    GString *body = *state;
    if (body == NULL) {
        *state = g_string_new(NULL);
        http->n_requests++;
    } else if (*part_size > 0) {
        g_string_append_len(body, part, (gssize)MIN(*part_size, http->options.max_body_size - body->len));
        *part_size = 0;
    } else {
        return route(http, connection, method, path, body);
    }
    return MHD_YES;
}

static void on_completed(void *http, G_GNUC_UNUSED struct MHD_Connection *connection, void **state,
                         G_GNUC_UNUSED enum MHD_RequestTerminationCode code)
{
    if (*state == NULL)
        return;
    g_string_free(g_steal_pointer(state), true);
    ((Http *)http)->n_requests--;
}

/* The library's own unescaping would turn %2F into a separator, and end the path at %00. */
static size_t leave_escaped(G_GNUC_UNUSED void *nothing, G_GNUC_UNUSED struct MHD_Connection *connection,
                            char *text)
{
    return strlen(text);
}

/* ---- Starting and stopping ---- */

static void stop_daemon(void *daemon)
{
    MHD_quiesce_daemon(daemon); /* or it would close the listener */
    MHD_stop_daemon(daemon);
}

static struct MHD_Daemon *start_daemon(Http *http, int listener)
{
    struct MHD_OptionItem options[] = {
        {MHD_OPTION_LISTEN_SOCKET, listener, NULL},
        {MHD_OPTION_CONNECTION_LIMIT, http->options.max_connections, NULL},
        {MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECS, NULL},
        {MHD_OPTION_CONNECTION_MEMORY_LIMIT, HEAD_BYTES, NULL},
        {MHD_OPTION_END, 0, NULL},
    };
    return MHD_start_daemon(MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_THREAD_PER_CONNECTION | MHD_USE_ITC, 0,
                            NULL, NULL, on_request, http, MHD_OPTION_ARRAY, options,
                            MHD_OPTION_NOTIFY_COMPLETED, on_completed, http, MHD_OPTION_UNESCAPE_CALLBACK,
                            leave_escaped, NULL, MHD_OPTION_END);
}

Http *http_start(GArray *listeners, const HttpOptions *options, GError **error)
{
    Http *http = g_new(Http, 1);
    *http = (Http){.options = *options, .daemons = g_ptr_array_new_with_free_func(stop_daemon)};
    for (unsigned i = 0; i < listeners->len; i++) {
        struct MHD_Daemon *daemon = start_daemon(http, g_array_index(listeners, int, i));
        if (daemon == NULL) {
            error_from_errno(error, "cannot start DRPC's HTTP server");
            switchboard_close(options->board);
            http_stop(http);
            return NULL;
        }
        g_ptr_array_add(http->daemons, daemon);
    }
    return http;
}

void http_stop(Http *http)
{
    for (Nanos end = clock_now() + http->options.farewell; http->n_requests > 0 && clock_now() < end;)
        g_usleep(MILLISECOND / MICROSECOND);
    g_ptr_array_unref(http->daemons);
    g_free(http);
}
