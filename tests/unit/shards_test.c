/* bora.elastic.components: the tasks that it adds, and where it is refused. */
#include "base/settings.h"
#include "nimbus/renumbering.h"
#include "topology/shards.h"
#include "unit/scratch.h"
#include "unit/suite.h"

#include <wire_storm_types.h>

#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})
#define NAMED(entries) "'" SHARDS_KEY "': " entries
#define REDIS "'topology.state.provider': 'Redis', "

static json_object *parse(const char *entries)
{
    g_autofree char *text = g_strdup_printf("{%s}", entries);
    return json_tokener_parse(text);
}

static void add_bolt(Topology *topology, const char *id, Grouping grouping, const char *json_conf)
{
    Component *bolt = topology_add_component(
        topology, &(ComponentSpec){.id = id, .parallelism_hint = 2, .json_conf = json_conf});
    topology_add_stream(bolt, "default", NAMES("word"), false);
    topology_add_input(bolt, "words", "default", grouping, NAMES("word"));
}

/* In task order, with two executors each but for the spout. `tally` takes from `count` too. */
static Topology *describe(void)
{
    Topology *topology = topology_new();
    add_bolt(topology, "all", GROUPING_ALL, NULL);
    add_bolt(topology, "count", GROUPING_FIELDS, NULL);
    add_bolt(topology, "global", GROUPING_GLOBAL, NULL);
    add_bolt(topology, "tally", GROUPING_ALL, "{\"topology.tasks\": 6}");
    topology_add_input(topology->components->pdata[3], "count", "default", GROUPING_SHUFFLE, NULL);
    ComponentSpec spout = {.id = "words", .is_spout = true, .parallelism_hint = 1};
    topology_add_stream(topology_add_component(topology, &spout), "default", NAMES("word"), false);
    return topology;
}

static const struct {
    const char *conf;
    const char *id;
    uint32_t n_tasks;
    const char *warning;
} grants[] = {
    {NAMED("{'count': 64}"), "count", 64, NULL},
    {NAMED("{'count': '64'}"), "count", 64, NULL},
    {NAMED("{'tally': 6}"), "tally", 6, NULL},
    {NAMED("{'tally': 3}"), "tally", 6, "keeps its 6 tasks"},
    {NAMED("{'tally': 7}"), "tally", 7, "has an all grouping"},
    {NAMED("{'count': 2}"), "count", 2, "ask for more than 2"},
    {NAMED("{'global': 8}"), "global", 8, "one shard does all its work"},
    {"'topology.max.task.parallelism': 9, " NAMED("{'count': 64}"), "count", 9, "gets 9 shards, not 64"},
};

START_TEST(a_named_bolt_gets_tasks_and_keeps_its_executors)
{
    g_autoptr(json_object) conf = parse(grants[_i].conf);
    g_autoptr(Topology) topology = describe();
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    ck_assert(topology_seal(topology, conf, NULL) && shards_review(topology, conf, warnings, NULL));
    const Component *bolt = topology_component(topology, grants[_i].id);
    ck_assert(bolt->is_named_elastic && !topology_component(topology, "all")->is_named_elastic);
    ck_assert_uint_eq(bolt->n_tasks, grants[_i].n_tasks);
    ck_assert_uint_eq(bolt->n_executors, 2);
    ck_assert_uint_eq(topology_component(topology, "words")->first_task, 14 + bolt->n_added_tasks);
    ck_assert_uint_eq(warnings->len, grants[_i].warning != NULL);
    if (grants[_i].warning != NULL)
        ck_assert_contains((const char *)warnings->pdata[0], grants[_i].warning);
}
END_TEST

static const struct {
    const char *conf;
    const char *complaint;
} faults[] = {
    {NAMED("{'cuont': 8}"), "did you mean 'count'?"},
    {NAMED("{'nobody': 8}"), "its bolts [all, count, global, tally]"},
    {NAMED("{'words': 8}"), "only bolts can be elastic"},
    {NAMED("{'__acker': 8}"), "Storm's own components"},
    {NAMED("{'count': 0}"), "gives 'count' 0 shards"},
    {NAMED("{'count': 2.5}"), "2.5 shards"},
    {NAMED("{'count': null}"), "null shards"},
    {NAMED("{'count': true}"), "true shards"},
    {NAMED("{'count': 32768}"), "from 1 to 32767"},
    {NAMED("{'count': 32767}"), "or the numbers in " SHARDS_KEY},
    {NAMED("{'all': 8}"), "would repeat the work"},
};

START_TEST(a_fault_is_refused_with_its_remedy)
{
    g_autoptr(json_object) conf = parse(faults[_i].conf);
    g_autoptr(Topology) topology = describe();
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GError) error = NULL;
    ck_assert(!topology_seal(topology, conf, &error) || !shards_review(topology, conf, warnings, &error));
    ck_assert_contains(error->message, faults[_i].complaint);
}
END_TEST

static const struct {
    const char *conf;
    const char *complaint;
} stored[] = {
    {NAMED("{'tally': 6}"), NULL},
    {NAMED("{'tally': 1}"), NULL},
    {NAMED("null"), NULL},
    {NAMED("{'tally': 64}"), "setNumTasks(64)"},
    {NAMED("{'cuont': 2}"), "did you mean"},
    {NAMED("'count'"), "must map bolts"},
};

/* Storm's Nimbus stores whatever it is given, and a master that takes over must still be able to read it. */
START_TEST(stored_code_keeps_the_tasks_that_its_master_gave_it)
{
    g_autoptr(json_object) conf = parse(stored[_i].conf);
    g_autoptr(Topology) topology = describe();
    topology->is_stored = true;
    ck_assert(topology_seal(topology, conf, NULL));
    ck_assert_uint_eq(topology->n_tasks, 14);
    g_autoptr(GError) error = NULL;
    ck_assert_int_eq(shards_check_stored(topology, conf, &error), stored[_i].complaint == NULL);
    if (stored[_i].complaint != NULL)
        ck_assert_contains(error->message, stored[_i].complaint);
}
END_TEST

#define STATEFUL "org.apache.storm.topology.StatefulBoltExecutor"
#define WINDOWED STATEFUL " org.apache.storm.topology.StatefulWindowedBoltExecutor"
#define TRIDENT "org.apache.storm.trident."
#define WINDOW TRIDENT "windowing.WindowTridentProcessor"

static const struct {
    const char *conf;
    const char *id;
    const char *classes; /* that its serialized form names */
    const char *complaint;
} states[] = {
    {NAMED("{'count': 8}"), "count", STATEFUL, NULL},
    {REDIS NAMED("{'count': 8}"), "count", STATEFUL, "setNumTasks(8)"},
    {REDIS NAMED("{'count': 8}"), "tally", STATEFUL, "'tally' keeps its state in Redis"},
    {REDIS NAMED("{'count': 8}"), "all", STATEFUL, NULL},
    {REDIS NAMED("{'count': 2}"), "count", STATEFUL, NULL},
    {REDIS NAMED("{'count': 8}"), "count", "Lorg/apache/storm/topology/StatefulBoltExecutor;", NULL},
    {REDIS NAMED("{'count': 8}"), "all", WINDOWED, "'all' keeps its state"},
    {NAMED("{'count': 8}"), "count", TRIDENT "planner.NodeStateInfo", "partitions of a Trident state"},
    {NAMED("{'count': 8}"), "tally", TRIDENT "planner.NodeStateInfo", NULL},
    {NAMED("{'count': 8}"), "count", TRIDENT "spout.TridentSpoutExecutor", "part of a Trident spout"},
    {NAMED("{'count': 8}"), "tally", WINDOW, "Trident window in 'tally'"},
    {NAMED("{'count': 8}"), "tally", WINDOW " " TRIDENT "windowing.InMemoryWindowsStoreFactory", NULL},
};

START_TEST(added_tasks_may_orphan_no_state)
{
    g_autoptr(json_object) conf = parse(states[_i].conf);
    g_autoptr(Topology) topology = describe();
    ck_assert(topology_seal(topology, conf, NULL));
    g_autoptr(WireTopology) wire = g_object_new(WIRE_TYPE_TOPOLOGY, NULL);
    WireComponent *bolt = g_object_new(WIRE_TYPE_COMPONENT, NULL);
    bolt->code->serialized_java = g_byte_array_append(g_byte_array_new(), (const guint8 *)states[_i].classes,
                                                      (guint)strlen(states[_i].classes));
    g_hash_table_insert(wire->bolts, g_strdup(states[_i].id), bolt);

    g_autoptr(GError) error = NULL;
    ck_assert_int_eq(renumbering_check(wire, topology, conf, &error), states[_i].complaint == NULL);
    if (states[_i].complaint != NULL)
        ck_assert_contains(error->message, states[_i].complaint);
}
END_TEST

START_TEST(a_settings_file_names_no_topologys_bolts)
{
    ck_assert(g_file_set_contents("storm.yaml", SHARDS_KEY ": {count: 8}\n", -1, NULL));
    g_autofree char *path = g_canonicalize_filename("storm.yaml", NULL);
    g_autoptr(Settings) settings = settings_load(path, NULL, NULL);
    ck_assert_ptr_null(json_object_object_get(settings->conf, SHARDS_KEY));
    ck_assert_contains((const char *)settings->warnings->pdata[0], "storm.yaml:1: " SHARDS_KEY " is ignored");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, scratch_enter, scratch_leave);
    tcase_add_loop_test(tests, a_named_bolt_gets_tasks_and_keeps_its_executors, 0, G_N_ELEMENTS(grants));
    tcase_add_loop_test(tests, a_fault_is_refused_with_its_remedy, 0, G_N_ELEMENTS(faults));
    tcase_add_loop_test(tests, stored_code_keeps_the_tasks_that_its_master_gave_it, 0, G_N_ELEMENTS(stored));
    tcase_add_loop_test(tests, added_tasks_may_orphan_no_state, 0, G_N_ELEMENTS(states));
    tcase_add_test(tests, a_settings_file_names_no_topologys_bolts);
}
