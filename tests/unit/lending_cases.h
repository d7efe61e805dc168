#pragma once

#include <check.h>

void add_lending_tests(TCase *tests);
