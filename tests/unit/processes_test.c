#include "supervisor/processes.h"
#include "unit/scratch.h"
#include "unit/suite.h"

#include <poll.h>
#include <sys/wait.h>

/* A stand-in for a worker. All its processes hold the pipe `output`, and end when `input` closes, as it does
 * with the test. */
typedef struct {
    GPid pid;
    int input, output;
} Family;

static void lead_session(G_GNUC_UNUSED void *nothing)
{
    setsid();
}

/* It ignores SIGTERM, and has a child in another process group that lacks the mark. */
static Family start_family(const char *workers_dir)
{
    char *arguments[] = {"bash", "-c",
                         "trap '' TERM; exec 3<&0; set -m; env -i sh -c 'echo; read x' <&3 & read x", NULL};
    g_autofree char *dir = g_build_filename(workers_dir, "w", NULL);
    g_auto(GStrv) environment = g_environ_setenv(g_get_environ(), PROCESSES_MARK, dir, true);
    Family family;
    ck_assert(g_spawn_async_with_pipes(NULL, arguments, environment,
                                       G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD, lead_session, NULL,
                                       &family.pid, &family.input, &family.output, NULL, NULL));
    ck_assert_int_eq(read(family.output, &(char){0}, 1), 1);
    return family;
}

static bool has_ended(const Family *family, int timeout_ms)
{
    return poll(&(struct pollfd){.fd = family->output}, 1, timeout_ms) == 1;
}

START_TEST(a_dead_workers_children_are_killed)
{
    Family family = start_family("/nowhere");
    kill(family.pid, SIGKILL);
    waitpid(family.pid, NULL, 0);
    ck_assert(!has_ended(&family, 0));
    ck_assert_uint_eq(processes_kill_session(family.pid), 1);
    ck_assert(has_ended(&family, -1));
}
END_TEST

START_TEST(leftovers_are_ended_and_another_daemons_workers_are_not)
{
    g_autofree char *ours = g_get_current_dir();
    g_autofree char *theirs = g_strconcat(ours, "2", NULL);
    Family leftover = start_family(ours);
    Family neighbour = start_family(theirs);

    unsigned n_found;
    g_auto(Spared) spared = spared_new();
    ck_assert(processes_end_leftovers(ours, spared, 20 * MILLISECOND, &n_found, NULL));
    ck_assert_uint_ge(n_found, 1);
    ck_assert(has_ended(&leftover, 0));
    ck_assert(!has_ended(&neighbour, 0));
    close(neighbour.input);
    ck_assert(has_ended(&neighbour, -1));
    waitpid(leftover.pid, NULL, 0);
    waitpid(neighbour.pid, NULL, 0);
}
END_TEST

START_TEST(a_worker_is_known_by_its_mark_and_spared_until_it_dies)
{
    g_autofree char *ours = g_get_current_dir();
    g_autofree char *dir = g_build_filename(ours, "w", NULL);
    Family family = start_family(ours);
    int pidfd = processes_open_worker(family.pid, dir);
    ck_assert_int_ge(pidfd, 0);
    ck_assert_int_eq(processes_open_worker(family.pid, ours), -1);
    ck_assert_int_eq(processes_open_worker(getpid(), dir), -1);

    g_auto(Spared) spared = spared_new();
    g_auto(Spared) nobody = spared_new();
    spared_add(spared, dir, family.pid);
    ck_assert_uint_eq(processes_kill_strays(ours, spared), 0);
    ck_assert_uint_eq(processes_kill_strays(ours, nobody), 2);
    ck_assert_int_eq(poll(&(struct pollfd){.fd = pidfd, .events = POLLIN}, 1, -1), 1);
    ck_assert(has_ended(&family, -1));
    waitpid(family.pid, NULL, 0);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, scratch_enter, scratch_leave);
    tcase_add_test(tests, a_dead_workers_children_are_killed);
    tcase_add_test(tests, a_worker_is_known_by_its_mark_and_spared_until_it_dies);
    tcase_add_test(tests, leftovers_are_ended_and_another_daemons_workers_are_not);
}
