#include "supervisor/watch.h"

#include "worker/backlog.h"

#include <glib-unix.h>
#include <sys/wait.h>

struct Watch {
    const Container *container;
    const WatchEvents *events;
    void *owner;
    int64_t last_number; /* of the errors passed on */
    bool was_active;     /* as an adopted worker says, before its directives */
    guint waiter;
    guint reader;
    guint writer; /* only while something waits to be sent */
};

static void on_message(void *pointer, const Message *message)
{
    Watch *watch = pointer;
    if (message->type == MESSAGE_HEARTBEAT)
        watch->events->heartbeat(watch->owner);
    else if (message->type == MESSAGE_ACTIVATE)
        watch->was_active = true;
    else if (message->type == MESSAGE_DIRECTIVES)
        watch->events->orders(watch->owner, watch->was_active, message->directives);
    else if (message->type == MESSAGE_CLAIMS)
        watch->events->claims(watch->owner, message->body);
    if (message->number <= watch->last_number)
        return;
    watch->last_number = message->number;
    if (message->type == MESSAGE_ERROR)
        watch->events->error(watch->owner, message->component, message->text);
    else if (message->type == MESSAGE_FATAL)
        watch->events->fatal(watch->owner, message->component, message->text);
}

static gboolean on_readable(G_GNUC_UNUSED int socket, G_GNUC_UNUSED GIOCondition condition, void *pointer)
{
    Watch *watch = pointer;
    int64_t confirmed = watch->last_number;
    if (!link_receive(watch->container->link, on_message, watch)) {
        watch->reader = 0;
        return G_SOURCE_REMOVE;
    }
    if (watch->last_number > confirmed)
        watch_send(watch, &(Message){.type = MESSAGE_CONFIRM, .number = watch->last_number});
    return G_SOURCE_CONTINUE;
}

static gboolean on_writable(G_GNUC_UNUSED int socket, GIOCondition condition, void *pointer)
{
    Watch *watch = pointer;
    if (condition == G_IO_OUT && !link_flush(watch->container->link))
        return G_SOURCE_CONTINUE;
    watch->writer = 0;
    return G_SOURCE_REMOVE;
}

void watch_send(Watch *watch, const Message *message)
{
    Link *link = watch->container->link;
    link_send(link, message);
    if (watch->writer == 0 && !link_flush(link))
        watch->writer = g_unix_fd_add(link_socket(link), G_IO_OUT, on_writable, watch);
}

static void conclude(Watch *watch, const char *how)
{
    watch->waiter = 0;
    link_receive(watch->container->link, on_message, watch);
    backlog_read(watch->container->dir, on_message, watch);
    watch->events->exited(watch->owner, how);
}

static void on_child_exited(G_GNUC_UNUSED GPid pid, int status, void *watch)
{
    g_autofree char *how =
        WIFSIGNALED(status)
            ? g_strdup_printf("was ended by signal %d (%s)", WTERMSIG(status), g_strsignal(WTERMSIG(status)))
            : g_strdup_printf("exited with status %d", WEXITSTATUS(status));
    conclude(watch, how);
}

/* Only a parent learns the status. */
static gboolean on_adoptee_exited(G_GNUC_UNUSED int pidfd, G_GNUC_UNUSED GIOCondition condition, void *watch)
{
    conclude(watch, "has ended");
    return G_SOURCE_REMOVE;
}

Watch *watch_new(const Container *container, const WatchEvents *events, void *owner)
{
    Watch *watch = g_new(Watch, 1);
    *watch = (Watch){.container = container, .events = events, .owner = owner};
    if (container->pidfd >= 0)
        watch->waiter = g_unix_fd_add(container->pidfd, G_IO_IN, on_adoptee_exited, watch);
    else
        watch->waiter = g_child_watch_add(container->pid, on_child_exited, watch);
    /* Above timers: after the daemon has been held up, waiting heartbeats count before time-outs do. */
    watch->reader =
        g_unix_fd_add_full(G_PRIORITY_HIGH, link_socket(container->link), G_IO_IN, on_readable, watch, NULL);
    return watch;
}

void watch_free(Watch *watch)
{
    g_clear_handle_id(&watch->waiter, g_source_remove);
    g_clear_handle_id(&watch->reader, g_source_remove);
    g_clear_handle_id(&watch->writer, g_source_remove);
    g_free(watch);
}
