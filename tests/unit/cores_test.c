/* How many cores a process may use. */
#include "base/cores.h"
#include "unit/scratch.h"
#include "unit/suite.h"

#include <math.h>
#include <sched.h>

START_TEST(the_tightest_group_counts)
{
    scratch_write("pod/cpu.max", "150000 100000\n");
    scratch_write("pod/box/cpu.max", "400000 100000\n");
    scratch_write("free/cpu.max", "max 100000\n");
    ck_assert_double_eq(cores_of_groups("0::/pod/box\n", "."), 1.5);
    ck_assert(isinf(cores_of_groups("0::/free\n", ".")) && isinf(cores_of_groups("0::/\nnonsense", ".")));
    scratch_write("cpu.max", "25000 50000\n");
    ck_assert_double_eq(cores_of_groups("0::/\n", "."), 0.5);
}
END_TEST

START_TEST(an_old_hierarchy_counts_even_under_the_hosts_path)
{
    const char *membership = "5:cpuset:/docker/1f\n4:cpu,cpuacct:/docker/1f\n0::/\n";
    scratch_write("cpu,cpuacct/cpu.cfs_period_us", "100000\n");
    scratch_write("cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
    ck_assert(isinf(cores_of_groups(membership, ".")));
    scratch_write("cpu,cpuacct/cpu.cfs_quota_us", "250000\n");
    ck_assert_double_eq(cores_of_groups(membership, "."), 2.5);
}
END_TEST

START_TEST(affinity_counts_unless_a_number_is_set)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET((size_t)sched_getcpu(), &one);
    ck_assert_int_eq(sched_setaffinity(0, sizeof one, &one), 0);
    ck_assert(cores_available(NULL) > 0 && cores_available(NULL) <= 1);
    g_autoptr(json_object) settings = conf_parse("{\"bora.supervisor.cores\": 6.5}", NULL);
    ck_assert_double_eq(cores_available(settings), 6.5);
}
END_TEST

START_TEST(only_the_allowed_cores_count_as_idle)
{
    cpu_set_t allowed;
    CPU_ZERO(&allowed);
    CPU_SET(0, &allowed);
    CPU_SET(12, &allowed);
    const char *text =
        "cpu  9 9 9 999 99 0\ncpu0 1 2 3 100 10 6\ncpu1 1 2 3 400 40 6\ncpu12 1 2 3 200 20 6\nintr 5\n";
    ck_assert_int_eq(cores_time_in(text, &allowed, false), 330 * SECOND / sysconf(_SC_CLK_TCK));
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, scratch_enter, scratch_leave);
    tcase_add_test(tests, the_tightest_group_counts);
    tcase_add_test(tests, an_old_hierarchy_counts_even_under_the_hosts_path);
    tcase_add_test(tests, only_the_allowed_cores_count_as_idle);
    tcase_add_test(tests, affinity_counts_unless_a_number_is_set);
}
