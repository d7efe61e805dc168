/* Which function answers a request, and what it is given. Any thread may call. */
#pragma once

#include "rpc/client.h"
#include "web/http.h"

/* All borrowed, and all text is unescaped UTF-8 without NUL. */
typedef struct {
    json_object *conf; /* the daemon's */
    Client *client;    /* of the master, for this visit alone; NULL on a supervisor */
    void *context;     /* the chapter's */
    char **arguments;  /* what each * of the pattern stood for */
    GHashTable *query;
    const char *body;
} Visit;

typedef enum {
    ROUTE_GET,
    ROUTE_POST,   /* changes nothing that lasts */
    ROUTE_ACTION, /* a POST that ui.actions.enabled governs */
} RouteKind;

/* An answer fills in the reply, or else sets the error, which becomes a reply in Storm's form. Its status is
 * 404 for a CALL_NOT_FOUND or ERROR_NOT_FOUND, 400 for a CALL_REFUSED or ERROR_INVALID, 503 while there is no
 * leader, and else 500; unless the answer has set one of its own. */
typedef struct {
    RouteKind kind;
    const char *pattern; /* a path, any of whose segments may be a lone star. NULL ends a list */
    bool (*answer)(const Visit *visit, WebReply *reply, GError **error);
} Route;

typedef struct {
    const Route *routes;
    void *context;
} Chapter;

/* Answers with the first route that fits. `chapters` ends with NULL routes. Of `visit`, it uses the conf and
 * the client. */
void route_answer(const Chapter *chapters, Visit visit, const WebRequest *request, WebReply *reply);

/* The query's value, or `fallback`. */
const char *visit_parameter(const Visit *visit, const char *name, const char *fallback);

/* These take the body, and return true, so that an answer can end with one. `type` is static. */
bool respond_json(WebReply *reply, json_object *body);
bool respond_text(WebReply *reply, const char *type, GString *body);

/* {"error": "404 Not Found", "errorMessage": message} */
void respond_failure(WebReply *reply, unsigned status, const char *message);
