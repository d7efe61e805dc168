/* `bora export`: prints a spout's durable log. */
#include "state/export.h"
#include "cli/output.h"
#include "cli/recovery_client.h"
#include "cli/running.h"
#include "insight/health.h"

typedef struct {
    const Remote *remote;
    const char *id;
    const Component *spout;
    int64_t since_ms;
    unsigned n_gaps;
} Job;

/* A time as in ISO 8601, which is local unless it has a zone, or milliseconds since 1970. */
static bool read_since(const char *text, int64_t *since_ms, GError **error)
{
    if (text == NULL || g_ascii_string_to_signed(text, 10, 0, INT64_MAX, since_ms, NULL))
        return true;
    g_autofree char *whole = g_strconcat(text, strpbrk(text, "T ") == NULL ? "T00:00:00" : "", NULL);
    g_autoptr(GTimeZone) local = g_time_zone_new_local();
    g_autoptr(GDateTime) time = g_date_time_new_from_iso8601(whole, local);
    if (time == NULL)
        return error_set(
            error, ERROR_INVALID,
            "--since takes a time such as 2031-01-31, 2031-01-31T12:00:00Z or a line's time_ms, not '%s'",
            text);
    *since_ms = g_date_time_to_unix(time) * 1000 + g_date_time_get_microsecond(time) / 1000;
    return true;
}

static const Component *find_spout(const Running *running, const char *id, GError **error)
{
    const Component *spout = topology_component(running->graph, id);
    if (spout == NULL || !spout->is_spout)
        call_fail(error, CALL_NOT_FOUND, "%s has no spout '%s': see `bora recovery`", running->summary->name,
                  id);
    else if (!spout->protection.is_durable)
        call_fail(error, CALL_REFUSED,
                  "'%s' has no durable log: submit it with its " PROTECTION_PREFIX "durable set", id);
    return *error == NULL ? spout : NULL;
}

static void warn_of_inexact_streams(const Component *spout)
{
    for (unsigned i = 0; i < spout->streams->len; i++) {
        const Stream *stream = spout->streams->pdata[i];
        if (export_is_inexact(stream))
            output_note(
                "warning: only custom groupings take the stream '%s', so a tuple is printed once for each "
                "task that it went to",
                stream->id);
    }
}

/* Takes the text. */
static void report_gap(Job *job, json_object *worker, char *text)
{
    g_autofree char *line = health_attribute(worker, text);
    output_note("%s", line);
    g_free(text);
    job->n_gaps++;
}

static void print_lines(Export *reader)
{
    for (const char *lines; (lines = export_next(reader)) != NULL;)
        output_write(lines);
}

/* It stops at the size that was listed, since the log may grow faster than it is read. */
static bool print_segment(Job *job, json_object *worker, json_object *segment, GError **error)
{
    const char *name = conf_string(segment, "name", "");
    int64_t size = conf_count(segment, "size");
    g_autoptr(Export) reader =
        export_new(job->spout, (uint32_t)conf_int(segment, "index", 0), (uint64_t)size, job->since_ms);
    for (int64_t offset = 0; offset < size && output_linger(0);) {
        g_autoptr(GError) cause = NULL;
        g_autoptr(GBytes) piece = recovery_read(job->remote, job->id, worker, name, offset, &cause);
        if (piece == NULL && !g_error_matches(cause, CALL_ERROR, CALL_REFUSED)) {
            g_propagate_error(error, g_steal_pointer(&cause));
            return false;
        }
        if (piece == NULL || g_bytes_get_size(piece) == 0) {
            report_gap(job, worker,
                       g_strdup_printf("%s has gone from byte %" G_GINT64_FORMAT " on: %s", name, offset,
                                       cause != NULL ? cause->message : "it was trimmed meanwhile"));
            break;
        }
        export_feed(reader, (Span){g_bytes_get_data(piece, NULL), g_bytes_get_size(piece)});
        offset += (int64_t)g_bytes_get_size(piece);
        print_lines(reader);
    }
    if (export_damage(reader) != NULL)
        report_gap(job, worker, g_strdup_printf("%s is damaged: %s", name, export_damage(reader)));
    return true;
}

static bool print_worker(Job *job, json_object *worker, GError **error)
{
    if (recovery_answer(worker) == NULL)
        report_gap(job, worker,
                   g_strconcat("any log there is left out: ",
                               conf_string(worker, "unreachable", "it is not answering"), NULL));
    json_object *segments = json_object_object_get(recovery_answer(worker), "segments");
    for (size_t i = 0; i < conf_length(segments); i++) {
        json_object *segment = json_object_array_get_idx(segments, i);
        if (g_str_equal(conf_string(segment, "component", ""), job->spout->id) &&
            !print_segment(job, worker, segment, error))
            return false;
    }
    return true;
}

static void print_log(const Remote *remote, void *since, GError **error)
{
    Job job = {.remote = remote};
    g_autoptr(Running) running = read_since(*(char **)since, &job.since_ms, error)
                                     ? running_fetch(remote, remote->operands[0], error)
                                     : NULL;
    job.spout = running != NULL ? find_spout(running, remote->operands[1], error) : NULL;
    if (job.spout == NULL)
        return;
    job.id = running->summary->id;
    warn_of_inexact_streams(job.spout);
    g_autoptr(json_object) question = conf_parse("{\"durable\": true}", NULL);
    g_autoptr(json_object) workers = recovery_ask(remote, job.id, question, error);
    for (size_t i = 0; i < conf_length(workers) && *error == NULL; i++)
        print_worker(&job, json_object_array_get_idx(workers, i), error);
    if (*error == NULL && (job.n_gaps > 0 || conf_length(workers) == 0))
        error_set(error, ERROR_SYSTEM, "the export is incomplete: %s",
                  job.n_gaps > 0 ? "all that could be read was printed" : "the topology has no worker");
}

int command_export(int argc, char **argv)
{
    g_autofree char *since = NULL;
    const GOptionEntry entries[] = {
        {"since", 0, 0, G_OPTION_ARG_FILENAME, &since, "Leave out what was logged before this", "TIME"},
        {0},
    };
    const RemoteSpec spec = {
        .command =
            {.name = "export",
             .operands = "NAME SPOUT",
             .summary =
                 "Prints a spout's durable log as JSON Lines: each tuple's time, task, stream and values.",
             .details = "TIME is as in 2031-01-31 or 2031-01-31T12:00:00Z, or a line's time_ms.\n"
                        "It exits with 1 if a part of the log is damaged or out of reach.\n\n"
                        "Example:\n  bora export clicks source --since 2031-01-31 >clicks.jsonl\n",
             .entries = entries},
        .min_operands = 2,
        .max_operands = 2,
        .run = print_log,
    };
    return remote_run(&spec, &since, argc, argv);
}
