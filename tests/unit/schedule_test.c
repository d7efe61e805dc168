#include "nimbus/schedule.h"
#include "unit/suite.h"

/* The decisions for up to four topologies on slots 1 and 2, as text. */
static const struct {
    TopologyRecord topologies[4];
    const char *decisions;
} cases[] = {
    /* Slots go to the oldest, active or not. */
    {{{"a", .status = STATUS_INACTIVE}, {"b", .status = STATUS_ACTIVE}, {"c", .status = STATUS_ACTIVE}},
     "a>1 b>2 "},
    /* Nobody is moved for an older one. */
    {{{"a", .status = STATUS_ACTIVE}, {"b", .status = STATUS_ACTIVE, .port = 1}}, "a>2 "},
    /* A killed topology keeps its slot while it waits, but gets no new one. */
    {{{"a", .status = STATUS_KILLED, .remove_ms = 1001, .port = 1},
      {"b", .status = STATUS_KILLED, .remove_ms = 1001}},
     ""},
    /* When the wait ends, the slot is free at once. */
    {{{"a", .status = STATUS_ACTIVE},
      {"b", .status = STATUS_KILLED, .remove_ms = 1000, .port = 2},
      {"c", .status = STATUS_ACTIVE, .port = 1}},
     "-b a>2 "},
    /* Slots 8 and 9 have left the settings. */
    {{{"a", .status = STATUS_ACTIVE, .port = 8},
      {"b", .status = STATUS_ACTIVE, .port = 9},
      {"c", .status = STATUS_ACTIVE, .port = 1}},
     "a>2 b>0 "},
};

START_TEST(slots_follow_the_rules)
{
    g_autoptr(GPtrArray) topologies = g_ptr_array_new();
    for (const TopologyRecord *topology = cases[_i].topologies; topology->id != NULL; topology++)
        g_ptr_array_add(topologies, (void *)topology);
    g_autoptr(GArray) ports = g_array_append_vals(g_array_new(false, false, sizeof(int)), (int[]){1, 2}, 2);

    g_autoptr(GArray) decisions = schedule_decide(topologies, ports, 1000);
    g_autoptr(GString) text = g_string_new(NULL);
    for (unsigned i = 0; i < decisions->len; i++) {
        const Decision *decision = &g_array_index(decisions, Decision, i);
        if (decision->kind == DECISION_REMOVE)
            g_string_append_printf(text, "-%s ", decision->topology->id);
        else
            g_string_append_printf(text, "%s>%d ", decision->topology->id, decision->port);
    }
    ck_assert_str_eq(text->str, cases[_i].decisions);
}
END_TEST

START_TEST(only_a_kill_sets_a_deadline)
{
    g_autoptr(GPtrArray) topologies = g_ptr_array_new();
    TopologyRecord active = {.status = STATUS_ACTIVE};
    TopologyRecord sooner = {.status = STATUS_KILLED, .remove_ms = 5};
    TopologyRecord later = {.status = STATUS_KILLED, .remove_ms = 9};
    g_ptr_array_add(topologies, &active);
    ck_assert_int_eq(schedule_deadline_ms(topologies), INT64_MAX);
    g_ptr_array_add(topologies, &sooner);
    g_ptr_array_add(topologies, &later);
    ck_assert_int_eq(schedule_deadline_ms(topologies), 5);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, slots_follow_the_rules, 0, G_N_ELEMENTS(cases));
    tcase_add_test(tests, only_a_kill_sets_a_deadline);
}
