#include "web/route.h"

/* ---- Replies ---- */

bool respond_text(WebReply *reply, const char *type, GString *body)
{
    reply->type = type;
    reply->body = g_string_free_to_bytes(body);
    return true;
}

bool respond_json(WebReply *reply, json_object *body)
{
    char *text = g_utf8_make_valid(conf_text(body), -1);
    json_object_put(body);
    reply->type = "application/json;charset=utf-8";
    reply->body = g_bytes_new_take(text, strlen(text));
    return true;
}

void respond_failure(WebReply *reply, unsigned status, const char *message)
{
    g_autofree char *name = g_strdup_printf("%u %s", status, web_status_name(status));
    json_object *failure = json_object_new_object();
    conf_set_string(failure, "error", name);
    conf_set_string(failure, "errorMessage", message);
    reply->status = status;
    respond_json(reply, failure);
}

static unsigned status_of(const GError *error)
{
    if (error->domain == CALL_ERROR)
        return error->code == CALL_NOT_FOUND                                    ? 404
               : error->code == CALL_UNREACHABLE || error->code == CALL_STANDBY ? 503
                                                                                : 400;
    return g_error_matches(error, BORA_ERROR, ERROR_NOT_FOUND) ? 404
           : g_error_matches(error, BORA_ERROR, ERROR_INVALID) ? 400
                                                               : 500;
}

/* ---- Reading a request ---- */

const char *visit_parameter(const Visit *visit, const char *name, const char *fallback)
{
    const char *value = g_hash_table_lookup(visit->query, name);
    return value != NULL ? value : fallback;
}

static char *unescape(const char *text)
{
    g_autofree char *plain = g_uri_unescape_string(text, NULL);
    return plain != NULL && g_utf8_validate(plain, -1, NULL) ? g_steal_pointer(&plain) : NULL;
}

/* A last slash is ignored. NULL if a segment is malformed. */
static GStrv read_path(const char *path)
{
    g_autofree char *trimmed = g_strndup(path, strlen(path) - (g_str_has_suffix(path, "/") ? 1 : 0));
    g_auto(GStrv) segments = g_strsplit(trimmed, "/", -1);
    for (GStrv segment = segments; *segment != NULL; segment++) {
        char *plain = unescape(*segment);
        if (plain == NULL)
            return NULL;
        g_free(*segment);
        *segment = plain;
    }
    return g_steal_pointer(&segments);
}

static GHashTable *read_query(GHashTable *escaped)
{
    g_autoptr(GHashTable) query = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    GHashTableIter parameters;
    void *name, *value;
    for (g_hash_table_iter_init(&parameters, escaped); g_hash_table_iter_next(&parameters, &name, &value);) {
        char *plain = unescape(value);
        if (plain == NULL)
            return NULL;
        g_hash_table_insert(query, name, plain);
    }
    return g_steal_pointer(&query);
}

/* ---- Choosing ---- */

/* Leaves in `arguments` the segments that the stars stand for, and a NULL. */
static bool fits(const char *pattern, GStrv segments, GPtrArray *arguments)
{
    g_auto(GStrv) parts = read_path(pattern);
    g_ptr_array_set_size(arguments, 0);
    GStrv part = parts;
    for (; *part != NULL && *segments != NULL; part++, segments++) {
        if (g_str_equal(*part, "*") && **segments != '\0')
            g_ptr_array_add(arguments, *segments);
        else if (!g_str_equal(*part, *segments))
            return false;
    }
    g_ptr_array_add(arguments, NULL);
    return *part == NULL && *segments == NULL;
}

static void follow(const Route *route, const Visit *visit, WebReply *reply)
{
    g_autoptr(GError) error = NULL;
    if (route->kind == ROUTE_ACTION && !conf_bool(visit->conf, "ui.actions.enabled", true))
        respond_failure(reply, 403, "ui.actions.enabled is false: use the `bora` or `storm` command");
    else if (!route->answer(visit, reply, &error))
        respond_failure(reply, reply->status != 200 ? reply->status : status_of(error), error->message);
}

static void choose(const Chapter *chapter, Visit visit, const char *method, GStrv segments, WebReply *reply)
{
    g_autoptr(GPtrArray) arguments = g_ptr_array_new();
    bool has_get = false, has_post = false;
    for (; chapter->routes != NULL; chapter++) {
        for (const Route *route = chapter->routes; route->pattern != NULL; route++) {
            if (!fits(route->pattern, segments, arguments))
                continue;
            *(route->kind == ROUTE_GET ? &has_get : &has_post) = true;
            if (!g_str_equal(method, route->kind == ROUTE_GET ? "GET" : "POST"))
                continue;
            visit.context = chapter->context;
            visit.arguments = (char **)arguments->pdata;
            follow(route, &visit, reply);
            return;
        }
    }
    if (has_get || has_post) {
        reply->allowed = !has_post ? "GET, HEAD" : has_get ? "GET, HEAD, POST" : "POST";
        g_autofree char *message = g_strconcat("this path takes ", reply->allowed, NULL);
        respond_failure(reply, 405, message);
    } else {
        respond_failure(reply, 404, "there is nothing at this path");
    }
}

void route_answer(const Chapter *chapters, Visit visit, const WebRequest *request, WebReply *reply)
{
    g_auto(GStrv) segments = read_path(request->path);
    g_autoptr(GHashTable) query = visit.query = read_query(request->query);
    if (segments == NULL || query == NULL) {
        respond_failure(reply, 400, "the address is not escaped UTF-8 without NUL: write a lone % as %25");
    } else if (request->body == NULL) {
        respond_failure(reply, 413, "the body is over 1 MiB");
    } else if (!g_utf8_validate_len(request->body->str, request->body->len, NULL)) {
        respond_failure(reply, 400, "the body is not UTF-8 text");
    } else {
        visit.body = request->body->str;
        choose(chapters, visit, request->method, segments, reply);
    }
}
