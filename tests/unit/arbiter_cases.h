#pragma once

#include <check.h>

void add_arbiter_tests(TCase *tests);
void add_relocation_tests(TCase *tests);
