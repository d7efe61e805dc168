#include "web/guard.h"

/* HOST of HOST[:PORT] or [HOST][:PORT], for the caller to free. */
static char *name_in(const char *authority)
{
    if (*authority == '[')
        return g_strndup(authority + 1, strcspn(authority + 1, "]"));
    return g_strndup(authority, strcspn(authority, ":"));
}

static bool is_listed(const Guard *guard, const char *name)
{
    for (GStrv own = guard->names; *own != NULL; own++) {
        if (g_ascii_strcasecmp(*own, name) == 0)
            return true;
    }
    return false;
}

/* Whoever owns another name can point it at this machine, and so make this port part of their site. */
static bool is_ours(const Guard *guard, const char *authority)
{
    g_autofree char *name = name_in(authority);
    return g_ascii_strcasecmp(name, "localhost") == 0 || g_hostname_is_ip_address(name) ||
           is_listed(guard, name);
}

static bool is_own_page(const Guard *guard, const WebRequest *request)
{
    const char *separator = strstr(request->origin, "://");
    if (separator == NULL || request->host == NULL)
        return false;
    const char *authority = separator + strlen("://");
    if (g_ascii_strcasecmp(authority, request->host) == 0)
        return true;
    /* A proxy may have rewritten the Host. Another port of a listed name is another site, so the browser
     * must vouch for the page. */
    g_autofree char *name = name_in(authority);
    return is_listed(guard, name) && g_strcmp0(request->fetch_site, "same-origin") == 0;
}

char *guard_objection(const Guard *guard, const WebRequest *request)
{
    /* Beyond loopback, programs call by names that nobody has listed, and anyone may read. A browser gives
     * the origin of every request that could change something. */
    if (request->host != NULL && (guard->is_private || request->origin != NULL) &&
        !is_ours(guard, request->host)) {
        g_autofree char *name = name_in(request->host);
        g_autofree char *valid = g_utf8_make_valid(name, -1);
        return g_strdup_printf("'%s' is not known as a name of this server: add it to bora.ui.names", valid);
    }
    bool is_foreign = request->fetch_site != NULL && g_str_has_suffix(request->fetch_site, "-site");
    bool is_link = g_str_equal(request->method, "GET") && g_strcmp0(request->fetch_mode, "navigate") == 0;
    if ((is_foreign && !is_link) || (request->origin != NULL && !is_own_page(guard, request)))
        return g_strdup("the request comes from another site's page: use the dashboard, or a program; behind "
                        "a proxy, pass on the Host header and add its name to bora.ui.names");
    return NULL;
}
