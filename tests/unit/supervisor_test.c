/* The real supervisor, with this program for its workers and a master that counts and can stall. */
#include "store/blobs.h"
#include "supervisor/supervisor.h"
#include "topology/layout.h"
#include "unit/scratch.h"
#include "unit/suite.h"
#include "worker/uplink.h"

#include <gio/gio.h>
#include <signal.h>
#include <stdatomic.h>

#define ORDERS_FILE "orders"

#define AWAIT(condition)                                                             \
    for (Nanos deadline = clock_now() + 60 * SECOND; !(condition); g_usleep(1000)) { \
        if (clock_now() > deadline)                                                  \
            ck_abort_msg("gave up on %s", #condition);                               \
        g_main_context_iteration(NULL, false);                                       \
    }

/* This program is its own worker, which only writes down its orders. It goes when its directory does. */
__attribute__((constructor)) static void be_a_worker(int argc, char **argv)
{
    if (argc != 2 || !g_str_has_suffix(argv[0], "-worker")) {
        g_autofree char *own = g_file_read_link("/proc/self/exe", NULL);
        g_autofree char *worker = g_strconcat(own, "-worker", NULL);
        g_assert_true(symlink(own, worker) == 0 || errno == EEXIST);
        return;
    }
    Uplink *uplink = uplink_new(argv[1], LINK_LISTENER_FD);
    for (Orders orders = {0}; !orders.stop && g_file_test(argv[1], G_FILE_TEST_EXISTS);) {
        uplink_wait(uplink, -1, SECOND, &orders);
        g_autofree char *text = g_strdup_printf("active=%d %s", orders.active, conf_text(orders.directives));
        g_file_set_contents_full(ORDERS_FILE, text, -1, G_FILE_SET_CONTENTS_CONSISTENT, 0600, NULL);
        uplink_heartbeat(uplink);
    }
    _exit(0);
}

/* ---- The master ---- */

static atomic_int n_fetches, n_blob_fetches, blob_version;
static atomic_bool is_stalled, heeds_cancellation;
static GString *errors;

static bool fetch(G_GNUC_UNUSED void *master, G_GNUC_UNUSED const char *id, const char *dir, GError **error)
{
    n_fetches++;
    for (; is_stalled; g_usleep(1000))
        if (heeds_cancellation && g_cancellable_set_error_if_cancelled(g_cancellable_get_current(), error))
            return false;
    static const char conf[] = "{\"topology.blobstore.map\": {\"model\": {\"workerRestart\": true}}}";
    g_autofree char *conf_file = g_build_filename(dir, BLOB_CONF, NULL);
    g_autofree char *resources = g_build_filename(dir, "resources", NULL);
    return files_make_dir(resources, error) && files_write_gzip(conf_file, conf, strlen(conf), error);
}

static bool fetch_blob(G_GNUC_UNUSED void *master, G_GNUC_UNUSED const char *key, const char *path,
                       int64_t *version, GError **error)
{
    n_blob_fetches++;
    *version = blob_version;
    return g_file_set_contents(path, "", 0, error);
}

static void report_error(G_GNUC_UNUSED void *master, G_GNUC_UNUSED const char *id,
                         G_GNUC_UNUSED const char *component, const char *message,
                         G_GNUC_UNUSED const char *host, int port)
{
    g_string_append_printf(errors, "%d: %s\n", port, message);
}

/* ---- The rig ---- */

static Settings *settings;
static Supervisor *supervisor;

static void open_supervisor(void)
{
    supervisor = supervisor_open(settings, &(Upstream){fetch, fetch_blob, report_error, NULL, false}, NULL);
    ck_assert_ptr_nonnull(supervisor);
}

static void set_up(void)
{
    scratch_enter();
    scratch_write("storm.yaml", "");
    g_autofree char *dir = g_get_current_dir();
    g_autofree char *local_dir = g_strconcat("storm.local.dir=", dir, NULL);
    g_autofree char *log_dir = g_strconcat("storm.log.dir=", dir, NULL);
    settings = settings_load("storm.yaml", (const char *[]){local_dir, log_dir, NULL}, NULL);
    errors = g_string_new(NULL);
    open_supervisor();
}

static void tear_down(void)
{
    g_clear_pointer(&supervisor, supervisor_close);
    settings_free(settings);
    g_string_free(errors, true);
    scratch_leave();
}

/* Task N of the topology "t" goes to the port that is digit N of `ports`. Port 9 is on another node. */
static void assign(int revision, const char *ports)
{
    const char *node = supervisor_node(supervisor)->id;
    g_autoptr(Layout) layout = layout_new();
    for (uint32_t i = 0; ports[i] != '\0'; i++) {
        int port = ports[i] - '0';
        const char *owner = port == 9 ? "other" : node;
        Site *site = layout_find(layout, owner, port);
        site = site != NULL ? site : layout_add(layout, owner, "host", port, 1);
        g_array_append_vals(site->executors, &(TaskRange){i + 1, 1}, 1);
    }
    g_autofree char *text = layout_to_text(layout);
    g_autofree char *directives =
        g_strdup_printf("{\"credentials\":{\"key\":\"secret\"},\"blobs\":{\"model\":%d}}", blob_version);
    Assignment assignments[8];
    size_t count = 0;
    for (int port = 1; port < 9; port++)
        if (layout_find(layout, node, port) != NULL)
            assignments[count++] = (Assignment){"t", port, true, revision, text, directives};
    supervisor_assign(supervisor, assignments, count);
}

static WorkerReport *report_on(int port)
{
    g_autoptr(GPtrArray) reports = roster_list(supervisor_roster(supervisor), NULL);
    for (unsigned i = 0; i < reports->len; i++)
        if (((const WorkerReport *)reports->pdata[i])->port == port)
            return g_ptr_array_steal_index(reports, i);
    return g_new0(WorkerReport, 1);
}

/* 0 until it has sent a heartbeat. */
static pid_t worker_on(int port)
{
    g_autoptr(WorkerReport) report = report_on(port);
    return report->heartbeat_ms > 0 ? report->pid : 0;
}

static pid_t await_worker(int port, pid_t other_than)
{
    AWAIT(worker_on(port) != 0 && worker_on(port) != other_than);
    return worker_on(port);
}

static bool was_told(int port, const char *part)
{
    g_autoptr(WorkerReport) report = report_on(port);
    g_autofree char *path = g_build_filename(report->dir != NULL ? report->dir : "", ORDERS_FILE, NULL);
    g_autofree char *text = NULL;
    return g_file_get_contents(path, &text, NULL, NULL) && strstr(text, part) != NULL;
}

/* ---- Tests ---- */

START_TEST(workers_share_one_fetch_and_restart_only_for_their_own_executors)
{
    assign(0, "122");
    pid_t first = await_worker(1, 0), second = await_worker(2, 0);

    assign(0, "129");
    await_worker(2, second);
    AWAIT(was_told(1, "\"other\""));
    ck_assert_int_eq(worker_on(1), first);
    g_autoptr(WorkerReport) report = report_on(2);
    ck_assert(report->failures == 0 && report->executors->len == 1);
    ck_assert_uint_eq(g_array_index(report->executors, TaskRange, 0).first, 2);

    assign(0, "339");
    await_worker(3, 0);
    AWAIT(scratch_count("workers") == 1);
    ck_assert(n_fetches == 1 && n_blob_fetches == 1 && errors->len == 0);

    assign(0, "999");
    AWAIT(scratch_count("workers") == 0 && scratch_count("supervisor/stormdist") == 0);
}
END_TEST

START_TEST(a_blob_or_a_revision_is_fetched_once_for_all)
{
    assign(0, "12");
    pid_t first = await_worker(1, 0), second = await_worker(2, 0);
    blob_version = 5;
    assign(0, "12");
    first = await_worker(1, first);
    second = await_worker(2, second);
    ck_assert(n_fetches == 1 && n_blob_fetches == 2);

    /* The directory is not rewritten under a worker that is slow to stop. */
    kill(second, SIGSTOP);
    assign(1, "12");
    AWAIT(scratch_count("workers") == 1);
    ck_assert_int_eq(n_fetches, 1);
    kill(second, SIGCONT);
    await_worker(1, first);
    await_worker(2, second);
    ck_assert_int_eq(n_fetches, 2);
}
END_TEST

START_TEST(adopted_workers_are_replaced_with_no_master)
{
    assign(3, "122");
    pid_t first = await_worker(1, 0), second = await_worker(2, 0);
    AWAIT(was_told(1, "secret") && was_told(2, "secret"));
    ck_assert(supervisor_detach(supervisor));
    is_stalled = true;
    open_supervisor();
    ck_assert(await_worker(1, 0) == first && await_worker(2, 0) == second);

    kill(first, SIGKILL);
    first = await_worker(1, first);
    AWAIT(was_told(1, "active=1") && was_told(1, "secret") && was_told(1, "\"layout\""));
    ck_assert_contains(errors->str, "1: the worker, pid");

    assign(3, "129");
    await_worker(2, second);
    AWAIT(was_told(1, "\"other\""));
    ck_assert(worker_on(1) == first && n_fetches == 1 && n_blob_fetches == 1);
}
END_TEST

START_TEST(a_stalled_fetch_holds_up_neither_its_slot_nor_closing)
{
    is_stalled = heeds_cancellation = true;
    assign(0, "1");
    AWAIT(n_fetches == 1);
    supervisor_assign(supervisor, &(Assignment){.topology_id = "u", .port = 1}, 1);
    AWAIT(n_fetches == 2);
    g_clear_pointer(&supervisor, supervisor_close);
    ck_assert(scratch_count("supervisor/stormdist") == 0 && errors->len == 0);
}
END_TEST

START_TEST(detaching_abandons_a_fetch_that_will_not_be_cancelled)
{
    is_stalled = true;
    assign(0, "1");
    AWAIT(n_fetches == 1);
    ck_assert(!supervisor_detach(g_steal_pointer(&supervisor)));
    is_stalled = false;
    g_main_context_iteration(NULL, true);
}
END_TEST

START_TEST(a_layout_without_the_slot_starts_nothing)
{
    const Assignment stray = {.topology_id = "t", .port = 1, .layout = "{\"workers\": []}"};
    supervisor_assign(supervisor, &stray, 1);
    supervisor_assign(supervisor, &stray, 1);
    ck_assert_str_eq(errors->str,
                     "1: cannot follow the master's assignment: its layout has no executors for this slot\n");
    assign(0, "1");
    await_worker(1, 0);
    ck_assert_int_eq(n_fetches, 1);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, workers_share_one_fetch_and_restart_only_for_their_own_executors);
    tcase_add_test(tests, a_blob_or_a_revision_is_fetched_once_for_all);
    tcase_add_test(tests, adopted_workers_are_replaced_with_no_master);
    tcase_add_test(tests, a_stalled_fetch_holds_up_neither_its_slot_nor_closing);
    tcase_add_test(tests, detaching_abandons_a_fetch_that_will_not_be_cancelled);
    tcase_add_test(tests, a_layout_without_the_slot_starts_nothing);
}
