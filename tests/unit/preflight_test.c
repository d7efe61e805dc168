#include "unit/scratch.h"
#include "unit/suite.h"
#include "worker/preflight.h"

#include <sys/stat.h>

static const struct {
    const char *command;
    const char *first_line; /* of ./run */
    const char *complaint;  /* NULL if the command may run */
} cases[] = {
    {"./run absent.py", "#!/bin/sh -e", NULL},
    {"./run", "#!/usr/bin/env sh", NULL},
    {"./run", "#!/usr/bin/env -S sh -e", NULL},
    {"python3 present.py", "", NULL},
    {"python3 -m absent.py", "", NULL},
    {"python3 absent.py", "", "the script 'absent.py' is missing"},
    {"no-such-python present.py", "", "'no-such-python' is not on the PATH"},
    {"./absent", "", "'./absent' is missing or not executable"},
    {"./present.py", "", "'./present.py' is missing or not executable"},
    {"./run", "#!/no/such/python", "the interpreter '/no/such/python' of './run' is missing"},
    {"./run", "#!/usr/bin/env no-such-python", "the interpreter 'no-such-python' of './run' is missing"},
};

START_TEST(only_what_cannot_run_is_refused)
{
    scratch_write("resources/present.py", "");
    scratch_write("resources/run", cases[_i].first_line);
    ck_assert_int_eq(chmod("resources/run", 0755), 0);
    g_auto(GStrv) argv = g_strsplit(cases[_i].command, " ", -1);
    g_autoptr(GError) error = NULL;
    bool passed = preflight_command(&(ShellCommand){.argv = argv, .in_resources = true}, "resources", &error);
    ck_assert_int_eq(passed, cases[_i].complaint == NULL);
    if (!passed)
        ck_assert_contains(error->message, cases[_i].complaint);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, scratch_enter, scratch_leave);
    tcase_add_loop_test(tests, only_what_cannot_run_is_refused, 0, G_N_ELEMENTS(cases));
}
