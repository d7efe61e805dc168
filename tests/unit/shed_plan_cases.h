#pragma once

#include <check.h>

void add_shed_plan_tests(TCase *tests);
