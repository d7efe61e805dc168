#include "supervisor/inquest.h"

#include "base/error.h"
#include "base/gist.h"
#include "base/log.h"
#include "host/native/crash.h"
#include "worker/output.h"

#include <errno.h>

#define SOURCE "supervisor"

void inquest_clear(Inquest *inquest)
{
    g_clear_pointer(&inquest->cause, g_free);
    g_clear_pointer(&inquest->culprit, g_free);
}

void inquest_report(const Inquest *inquest, const char *component, const char *message)
{
    const Premises *premises = inquest->premises;
    premises->upstream.report_error(premises->upstream.master, inquest->topology_id, component, message,
                                    premises->node.hostname, inquest->port);
}

void inquest_blame(Inquest *inquest, const char *component, const char *cause)
{
    if (inquest->cause != NULL)
        return;
    inquest->cause = gist_of(cause);
    inquest->culprit = g_strdup(component);
}

/* Returns the message, for the caller to free. */
static char *complain(const Inquest *inquest, const char *what, const char *why)
{
    /* GLib's own errors name no remedy. */
    char *message = g_strdup_printf("%s: %s%s", what, why,
                                    g_str_has_suffix(why, g_strerror(ENOSPC)) ? ERROR_FULL_DISK_REMEDY : "");
    log_error(SOURCE, "%s: %s", inquest->topology_id, message);
    inquest_report(inquest, NULL, message);
    return message;
}

void inquest_complain(const Inquest *inquest, const char *what, const char *why)
{
    g_free(complain(inquest, what, why));
}

static void fail(Inquest *inquest, const char *what, const char *why)
{
    g_autofree char *message = complain(inquest, what, why);
    inquest_blame(inquest, NULL, message);
}

static void conclude(Inquest *inquest, bool is_failure)
{
    roster_worker_ended(inquest->premises->roster, inquest->topology_id, inquest->port, inquest->culprit,
                        is_failure ? inquest->cause : NULL);
    inquest_clear(inquest);
}

void inquest_attempt_failed(Inquest *inquest, const char *what, const char *why)
{
    fail(inquest, what, why);
    conclude(inquest, true);
}

char *inquest_describe_limit(const Slot *slot, SlotState state)
{
    if (state == SLOT_STARTING)
        return g_strdup_printf("it did not start within %d s (supervisor.worker.start.timeout.secs)",
                               (int)(slot->start_limit / SECOND));
    if (state == SLOT_RUNNING)
        return g_strdup_printf("it sent no heartbeat for %d s (supervisor.worker.timeout.secs)",
                               (int)(slot->silence_limit / SECOND));
    return g_strdup_printf("it did not stop within %d s (supervisor.worker.shutdown.sleep.secs)",
                           (int)(slot->stop_limit / SECOND));
}

static char *add_components(const Inquest *inquest, const char *text, const char *components)
{
    return components != NULL ? g_strdup_printf("%s; it ran %s on slot %d", text, components, inquest->port)
                              : g_strdup(text);
}

void inquest_overdue(Inquest *inquest, const Container *container, const char *components, const Slot *slot,
                     SlotState state)
{
    g_autofree char *what = g_strdup_printf("killing the worker, pid %d", container->pid);
    g_autofree char *limit = inquest_describe_limit(slot, state);
    g_autofree char *why = add_components(inquest, limit, components);
    fail(inquest, what, why);
}

/* In the foreground the worker's own words are on the screen already. */
static void log_death(const Inquest *inquest, const Container *container, const char *ending)
{
    if (inquest->premises->node.console >= 0)
        return;
    g_autoptr(GString) line = g_string_new(ending);
    if (inquest->culprit != NULL)
        g_string_append_printf(line, "; %s failed: %s", inquest->culprit, inquest->cause);
    else if (inquest->cause != NULL)
        g_string_append_printf(line, "; the cause: %s", inquest->cause);
    log_warn(SOURCE, "%s: %s. It will be restarted; its log is %s", inquest->topology_id, line->str,
             container->log_file);
}

/* The worker could leave only a file, so its log gets the report from here. */
static void hear_of_crash(Inquest *inquest, const Container *container)
{
    g_auto(Crash) crash = {0};
    if (!crash_read(container->dir, &crash))
        return;
    if (inquest->premises->node.console >= 0) {
        log_error(crash.source, "%s", crash.report);
    } else {
        g_autoptr(LogFile) log = log_file_new(container->log_file, container->log_limits);
        if (container->output >= 0)
            output_drain(container->output, log);
        g_autoptr(GString) entry = log_format(LOG_ERROR, crash.source, crash.report);
        log_file_append(log, entry->str, entry->len);
    }
    inquest_report(inquest, crash.component, crash.report);
    inquest_blame(inquest, crash.component, crash.headline);
}

void inquest_exited(Inquest *inquest, const Container *container, const char *components, const char *how,
                    bool was_asked_to)
{
    g_autofree char *ending = g_strdup_printf("the worker, pid %d, %s", container->pid, how);
    hear_of_crash(inquest, container);
    if (was_asked_to) {
        log_info(SOURCE, "%s: %s", inquest->topology_id, ending);
    } else if (inquest->cause != NULL) {
        /* A report would hide the cause, which is the latest error. */
        log_death(inquest, container, ending);
    } else {
        g_autofree char *message = add_components(inquest, ending, components);
        log_death(inquest, container, message);
        inquest_report(inquest, NULL, message);
        inquest_blame(inquest, NULL, message);
    }
    conclude(inquest, !was_asked_to);
}
