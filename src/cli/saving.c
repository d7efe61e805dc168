#include "cli/saving.h"

#include "base/files.h"
#include "cli/interruption.h"
#include "cli/recovery_client.h"
#include "state/checkpoint.h"

#include <errno.h>
#include <fcntl.h>
#include <gio/gio.h>
#include <stdio.h>
#include <zlib.h>

/* Well within the minute for which a worker keeps the files. */
#define RENEW_EVERY (10 * SECOND)

typedef struct {
    const Remote *remote;
    const Running *running;
    json_object *question;
    int64_t view; /* in which the question was first answered; -1 until then */
    Nanos asked_at;
} Session;

static json_object *savepoint_of(json_object *worker)
{
    return json_object_object_get(recovery_answer(worker), "savepoint");
}

static bool is_in_state(json_object *worker, const char *state)
{
    return conf_bool(recovery_answer(worker), "settled", false) &&
           g_str_equal(conf_string(savepoint_of(worker), "state", ""), state);
}

static json_object *ask(Session *session, GError **error)
{
    session->asked_at = clock_now();
    return recovery_ask(session->remote, session->running->summary->id, session->question, error);
}

/* ---- The checkpoint ---- */

static void begin_anew(Session *session)
{
    g_autofree char *text = g_uuid_string_random();
    conf_set_string(session->question, "savepoint", text);
    session->view = -1;
}

/* Whether the answers are all of one view and one epoch. After a failure, those who had finished would keep
 * their files while the others took theirs again. */
static bool are_of_a_piece(Session *session, json_object *workers)
{
    int64_t epoch = 0;
    for (size_t i = 0; i < conf_length(workers); i++) {
        json_object *worker = json_object_array_get_idx(workers, i), *answer = recovery_answer(worker);
        if (!conf_bool(answer, "settled", false))
            continue;
        session->view = session->view < 0 ? conf_count(answer, "view") : session->view;
        if (conf_count(answer, "view") != session->view)
            return false;
        if (!is_in_state(worker, "done"))
            continue;
        epoch = epoch == 0 ? conf_count(savepoint_of(worker), "epoch") : epoch;
        if (conf_count(savepoint_of(worker), "epoch") != epoch)
            return false;
    }
    return true;
}

/* Whether those who are done run every task between them. A worker that is down need not run any. */
static bool covers_every_task(const Topology *graph, json_object *workers)
{
    g_autoptr(GHashTable) covered = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < conf_length(workers); i++) {
        json_object *worker = json_object_array_get_idx(workers, i);
        json_object *tasks = json_object_object_get(recovery_answer(worker), "tasks");
        for (size_t j = 0; is_in_state(worker, "done") && j < conf_length(tasks); j++) {
            json_object *task = json_object_array_get_idx(tasks, j);
            if (g_str_equal(conf_string(task, "role", ""), "primary"))
                g_hash_table_add(covered, GINT_TO_POINTER(conf_int(task, "task", 0)));
        }
    }
    for (uint32_t task = 1; task <= graph->n_tasks; task++) {
        if (!topology_component_of_task(graph, task)->is_system &&
            !g_hash_table_contains(covered, GUINT_TO_POINTER(task)))
            return false;
    }
    return true;
}

static bool check_none_failed(json_object *workers, GError **error)
{
    for (size_t i = 0; i < conf_length(workers); i++) {
        json_object *worker = json_object_array_get_idx(workers, i);
        if (is_in_state(worker, "failed"))
            return error_set(error, ERROR_SYSTEM, "the savepoint failed at %s:%d: %s",
                             conf_string(worker, "host", ""), conf_int(worker, "port", 0),
                             conf_string(savepoint_of(worker), "trouble", "see `bora logs`"));
    }
    return true;
}

/* Returns the workers' last answers. */
static json_object *await_checkpoint(Session *session, int patience_secs, GError **error)
{
    Nanos deadline = clock_now() + patience_secs * SECOND;
    begin_anew(session);
    do {
        g_autoptr(json_object) workers = ask(session, error);
        if (workers == NULL)
            return NULL;
        if (!are_of_a_piece(session, workers))
            begin_anew(session);
        else if (!check_none_failed(workers, error))
            return NULL;
        else if (covers_every_task(session->running->graph, workers))
            return g_steal_pointer(&workers);
        if (clock_now() >= deadline) {
            g_autofree char *obstacle = recovery_obstacle(workers);
            error_set(error, ERROR_UNAVAILABLE,
                      "no savepoint was complete within %d s (%s): see `bora recovery`, or raise --timeout",
                      patience_secs, obstacle != NULL ? obstacle : "a task is slow to reach it");
            return NULL;
        }
    } while (interruption_pause(error));
    return NULL;
}

/* ---- The files ---- */

static bool renew(Session *session, GError **error)
{
    if (clock_now() - session->asked_at < RENEW_EVERY)
        return true;
    g_autoptr(json_object) workers = ask(session, error);
    return workers != NULL;
}

/* Sets the file's checksum from what arrives, so that verifying it checks the disk. */
static bool copy_file(Session *session, json_object *worker, const char *name, SavedFile *file,
                      GOutputStream *sink, GError **error)
{
    for (uint64_t done = 0; done < file->size;) {
        g_autoptr(GBytes) piece = interruption_check(error) && renew(session, error)
                                      ? recovery_read(session->remote, session->running->summary->id, worker,
                                                      name, (int64_t)done, error)
                                      : NULL;
        if (piece == NULL)
            return false;
        size_t size;
        const void *bytes = g_bytes_get_data(piece, &size);
        if (size == 0)
            return error_set(error, ERROR_UNAVAILABLE, "a worker no longer has the state of '%s': try again",
                             file->component);
        if (!g_output_stream_write_all(sink, bytes, size, NULL, NULL, error))
            return false;
        file->checksum = (uint32_t)crc32_z(file->checksum, bytes, size);
        done += size;
    }
    return g_output_stream_close(sink, NULL, error);
}

/* By its own checksums, which cover the worker's disk and the way here. */
static bool check_is_sound(const char *path, const char *component, GError **error)
{
    g_autoptr(GBytes) bytes = files_map(path);
    if (bytes == NULL)
        return error_from_errno(error, "cannot read %s", path);
    g_autoptr(GError) cause = NULL;
    g_autoptr(Docket) docket = checkpoint_open(bytes_span(bytes), &(CheckpointBody){0}, &cause);
    return docket != NULL ||
           error_set(error, ERROR_SYSTEM, "the state of '%s' cannot be saved, since %s: try again", component,
                     cause->message);
}

static bool fetch_file(Session *session, json_object *worker, json_object *listed, Savepoint *savepoint,
                       GError **error)
{
    const char *id = conf_string(listed, "component", "");
    const Component *component = topology_component(session->running->graph, id);
    if (component == NULL)
        return error_set(error, ERROR_CONFLICT, "a worker has state of '%s', which the topology lacks", id);
    SavedFile *file = savepoint_add(savepoint, component, (uint32_t)conf_int(listed, "index", 0));
    file->size = (uint64_t)conf_count(listed, "size");
    file->in_flight = (uint32_t)conf_int(listed, "in_flight", 0);
    g_autofree char *path = savepoint_path(savepoint, file);
    g_autoptr(GFile) target = g_file_new_for_path(path);
    g_autoptr(GFileOutputStream) sink = g_file_create(target, G_FILE_CREATE_NONE, NULL, error);
    return sink != NULL &&
           copy_file(session, worker, conf_string(listed, "name", ""), file, G_OUTPUT_STREAM(sink), error) &&
           files_sync(path, error) && check_is_sound(path, id, error);
}

static bool fetch_files(Session *session, json_object *workers, Savepoint *savepoint, GError **error)
{
    for (size_t i = 0; i < conf_length(workers); i++) {
        json_object *worker = json_object_array_get_idx(workers, i);
        json_object *files = json_object_object_get(savepoint_of(worker), "files");
        for (size_t j = 0; is_in_state(worker, "done") && j < conf_length(files); j++) {
            if (!fetch_file(session, worker, json_object_array_get_idx(files, j), savepoint, error))
                return false;
        }
    }
    return true;
}

/* ---- The directory ---- */

static bool fill(Session *session, const char *dir, int patience_secs, GError **error)
{
    g_autoptr(json_object) workers = await_checkpoint(session, patience_secs, error);
    if (workers == NULL)
        return false;
    const Running *running = session->running;
    g_autoptr(Savepoint) savepoint =
        savepoint_new(dir, running->summary->name, running->graph, wall_clock_ms());
    if (!fetch_files(session, workers, savepoint, error))
        return false;
    g_autofree char *path = g_build_filename(dir, SAVEPOINT_MANIFEST, NULL);
    g_autofree char *manifest = savepoint_manifest(savepoint);
    if (!files_write_text(path, manifest, 0644, error) || !files_sync(path, error) || !files_sync(dir, error))
        return false;
    g_autoptr(Savepoint) written = savepoint_open(dir, running->graph, error);
    return (written != NULL && savepoint_verify(written, error)) || remote_blame_topology(error);
}

static bool check_is_new(const char *dir, GError **error)
{
    return faccessat(AT_FDCWD, dir, F_OK, AT_SYMLINK_NOFOLLOW) != 0 ||
           error_set(error, ERROR_EXISTS, "%s exists already, and is left as it is: name a new directory",
                     dir);
}

/* Some file systems lack the flag. Even there, a rename replaces only an empty directory. */
static bool publish(const char *partial, const char *dir, GError **error)
{
    return check_is_new(dir, error) && (renameat2(AT_FDCWD, partial, AT_FDCWD, dir, RENAME_NOREPLACE) == 0 ||
                                        (errno == EINVAL && rename(partial, dir) == 0) ||
                                        error_from_errno(error, "cannot create %s", dir));
}

Savepoint *saving_take(const Remote *remote, const Running *running, Saving saving, GError **error)
{
    g_autofree char *dir = g_canonicalize_filename(saving.dir, NULL);
    g_autofree char *parent = g_path_get_dirname(dir);
    g_autofree char *partial = g_build_filename(parent, ".bora-savepoint-XXXXXX", NULL);
    interruption_defer();
    if (!check_is_new(dir, error) || !files_make_lasting_dir(parent, error))
        return NULL;
    if (g_mkdtemp(partial) == NULL) {
        error_from_errno(error, "cannot write in %s", parent);
        return NULL;
    }
    g_autoptr(json_object) question = json_object_new_object();
    conf_set_bool(question, "quiet", saving.is_quiet);
    Session session = {remote, running, question, .view = -1};
    if (fill(&session, partial, saving.patience_secs, error) && publish(partial, dir, error))
        return files_sync(parent, error) ? savepoint_read(dir, error) : NULL;
    files_remove(partial);
    return NULL;
}
