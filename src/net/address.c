#include "net/address.h"

#include <netdb.h>
#include <pthread.h>

char *address_resolve(const char *host, int port, GError **error)
{
    struct addrinfo *addresses;
    int problem = getaddrinfo(host, NULL, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &addresses);
    if (problem != 0) {
        error_set(error, ERROR_NOT_FOUND, "cannot resolve '%s': %s", host, gai_strerror(problem));
        return NULL;
    }
    const struct addrinfo *chosen = addresses;
    while (chosen->ai_family != AF_INET && chosen->ai_next != NULL)
        chosen = chosen->ai_next;
    if (chosen->ai_family != AF_INET)
        chosen = addresses;
    char number[NI_MAXHOST] = "";
    getnameinfo(chosen->ai_addr, chosen->ai_addrlen, number, sizeof number, NULL, 0, NI_NUMERICHOST);
    char *endpoint =
        g_strdup_printf(chosen->ai_family == AF_INET ? "tcp://%s:%d" : "tcp://[%s]:%d", number, port);
    freeaddrinfo(addresses);
    return endpoint;
}

/* Whichever thread is the last to be done with it frees it. */
struct NameLookup {
    char *host;
    int port;
    char *endpoint;
    GError *error;

    pthread_mutex_t lock; /* for these two */
    bool is_done;
    Waker *waker; /* NULL once the caller has freed it */
};

static void destroy(NameLookup *lookup)
{
    pthread_mutex_destroy(&lookup->lock);
    g_clear_error(&lookup->error);
    g_free(lookup->endpoint);
    g_free(lookup->host);
    g_free(lookup);
}

static void finish(NameLookup *lookup)
{
    pthread_mutex_lock(&lookup->lock);
    lookup->is_done = true;
    bool is_wanted = lookup->waker != NULL;
    if (is_wanted)
        waker_wake(lookup->waker);
    pthread_mutex_unlock(&lookup->lock);
    if (!is_wanted)
        destroy(lookup);
}

static void *resolve(void *pointer)
{
    NameLookup *lookup = pointer;
    lookup->endpoint = address_resolve(lookup->host, lookup->port, &lookup->error);
    finish(lookup);
    return NULL;
}

NameLookup *name_lookup_start(const char *host, int port, Waker *waker)
{
    NameLookup *lookup = g_new(NameLookup, 1);
    *lookup =
        (NameLookup){.host = g_strdup(host), .port = port, .lock = PTHREAD_MUTEX_INITIALIZER, .waker = waker};
    pthread_t thread;
    int problem = pthread_create(&thread, NULL, resolve, lookup);
    if (problem == 0) {
        pthread_detach(thread);
    } else {
        error_set(&lookup->error, ERROR_SYSTEM, "cannot start a thread to resolve '%s': %s", host,
                  g_strerror(problem));
        lookup->is_done = true;
    }
    return lookup;
}

bool name_lookup_is_done(NameLookup *lookup)
{
    pthread_mutex_lock(&lookup->lock);
    bool is_done = lookup->is_done;
    pthread_mutex_unlock(&lookup->lock);
    return is_done;
}

const char *name_lookup_endpoint(const NameLookup *lookup, GError **error)
{
    if (lookup->error != NULL)
        g_propagate_error(error, g_error_copy(lookup->error));
    return lookup->endpoint;
}

void name_lookup_free(NameLookup *lookup)
{
    pthread_mutex_lock(&lookup->lock);
    lookup->waker = NULL;
    bool is_done = lookup->is_done;
    pthread_mutex_unlock(&lookup->lock);
    if (is_done)
        destroy(lookup);
}
