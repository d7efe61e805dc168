#include "supervisor/desk.h"

#include "base/error.h"
#include "supervisor/desk_logs.h"
#include "supervisor/scheduler.h"
#include "worker/query.h"

static int64_t secs_since(int64_t then_ms)
{
    return MAX((wall_clock_ms() - then_ms) / 1000, 0);
}

/* ---- Workers ---- */

static json_object *describe_worker(const WorkerReport *report)
{
    json_object *worker = json_object_new_object();
    conf_set_string(worker, "topology", report->topology_id);
    conf_set_int(worker, "port", report->port);
    if (report->pid != 0) {
        conf_set_int(worker, "pid", report->pid);
        conf_set_int(worker, "uptime_secs", secs_since(report->started_ms));
    }
    conf_set_int(worker, "failures", report->failures);
    conf_set_int(worker, "failures_in_a_row", report->failures_in_a_row);
    conf_set_bool(worker, "looping", worker_report_is_looping(report));
    if (report->failure != NULL) {
        g_autofree char *failure = g_utf8_make_valid(report->failure, -1);
        conf_set_string(worker, "failure", failure);
        conf_set_int(worker, "failed_secs_ago", secs_since(report->failed_ms));
    }
    if (report->failed_component != NULL)
        conf_set_string(worker, "failed_component", report->failed_component);
    return worker;
}

/* A query that is under way. The rest is borrowed, and says where its answer goes. */
typedef struct {
    Query query;
    json_object *worker;
    const char *name;
} Inquiry;

static void send_queries(GArray *inquiries, const WorkerReport *report, json_object *worker,
                         json_object *question)
{
    json_object *queries = json_object_object_get(question, "queries");
    if (report->dir == NULL || !json_object_is_type(queries, json_type_object) ||
        conf_int(question, "port", report->port) != report->port)
        return;
    g_autofree char *port = g_strdup_printf("%d", report->port);
    int tap = conf_int(json_object_object_get(question, "taps"), port, 0);
    json_object_iter each;
    json_object_object_foreachC (queries, each) {
        if (!json_object_is_type(each.val, json_type_object))
            continue;
        g_autoptr(json_object) query = conf_copy(each.val);
        if (tap != 0)
            conf_set_int(query, "tap", tap);
        g_array_append_vals(inquiries, &(Inquiry){query_send(report->dir, query), worker, each.key}, 1);
    }
}

static void receive_answer(const Inquiry *inquiry)
{
    g_autoptr(GError) error = NULL;
    json_object *answer = query_receive(inquiry->query, &error);
    if (answer != NULL)
        json_object_object_add(inquiry->worker, inquiry->name, answer);
    else if (g_error_matches(error, BORA_ERROR, ERROR_INVALID))
        conf_set_string(inquiry->worker, "refusal", error->message);
}

/* All are asked before any is waited for. */
static void answer_workers(const Desk *desk, json_object *question, json_object *answer)
{
    g_autoptr(GPtrArray) reports = roster_list(desk->roster, conf_string(question, "topology", NULL));
    g_autoptr(GArray) inquiries = g_array_new(false, false, sizeof(Inquiry));
    json_object *workers = json_object_new_array();
    for (unsigned i = 0; i < reports->len; i++) {
        json_object *worker = describe_worker(reports->pdata[i]);
        json_object_array_add(workers, worker);
        send_queries(inquiries, reports->pdata[i], worker, question);
    }
    for (unsigned i = 0; i < inquiries->len; i++)
        receive_answer(&g_array_index(inquiries, Inquiry, i));
    json_object_object_add(answer, "workers", workers);
}

/* ---- Logs ---- */

static bool is_running(const Desk *desk, const char *id)
{
    g_autoptr(GPtrArray) reports = roster_list(desk->roster, id);
    for (unsigned i = 0; i < reports->len; i++) {
        if (((const WorkerReport *)reports->pdata[i])->pid != 0)
            return true;
    }
    return false;
}

static void answer_logs(const Desk *desk, json_object *question, json_object *answer)
{
    g_autofree char *id = desk_logs_find(desk->artifacts_dir, conf_string(question, "topology", ""));
    if (id == NULL)
        return;
    conf_set_string(answer, "topology", id);
    /* Known before the sizes are, so that those of a log that cannot grow are final. */
    conf_set_bool(answer, "running", is_running(desk, id));
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    conf_set_int(answer, "utc_offset_secs", g_date_time_get_utc_offset(now) / G_TIME_SPAN_SECOND);
    json_object *list = json_object_new_array();
    g_autoptr(GPtrArray) files = desk_logs_list(desk->artifacts_dir, id);
    for (unsigned i = 0; i < files->len; i++) {
        const FoundLog *file = files->pdata[i];
        json_object *entry = json_object_new_object();
        conf_set_int(entry, "port", file->port);
        conf_set_string(entry, "key", file->key);
        conf_set_int(entry, "size", file->size);
        json_object_array_add(list, entry);
    }
    json_object_object_add(answer, "files", list);
}

static bool answer_log(const Desk *desk, json_object *question, json_object *answer, GError **error)
{
    int size = conf_int(question, "size", 0);
    g_autoptr(GByteArray) bytes =
        g_byte_array_set_size(g_byte_array_new(), CLAMP(size, 0, DESK_LARGEST_PIECE));
    if (!desk_logs_read(desk->artifacts_dir, conf_string(question, "topology", ""),
                        conf_string(question, "key", ""), conf_count(question, "offset"), bytes, error))
        return false;
    g_autofree char *text = g_base64_encode(bytes->data, bytes->len);
    conf_set_string(answer, "bytes", text);
    return true;
}

json_object *desk_answer(const Desk *desk, json_object *question, GError **error)
{
    const char *subject = conf_string(question, "ask", "");
    if (g_str_equal(subject, "cores"))
        return scheduler_describe(desk->scheduler);
    g_autoptr(json_object) answer = json_object_new_object();
    bool ok = true;
    if (g_str_equal(subject, "workers"))
        answer_workers(desk, question, answer);
    else if (g_str_equal(subject, "logs"))
        answer_logs(desk, question, answer);
    else if (g_str_equal(subject, "log"))
        ok = answer_log(desk, question, answer, error);
    else
        ok = error_set(error, ERROR_INVALID, "there is no question '%s': ask for workers, cores, logs or log",
                       subject);
    return ok ? g_steal_pointer(&answer) : NULL;
}
