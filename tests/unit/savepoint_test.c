/* What leaves a running topology: savepoints, and the exports of durable logs. */
#include "base/conf.h"
#include "package/archive.h"
#include "state/bundle.h"
#include "state/export.h"
#include "state/journal_format.h"
#include "supervisor/resources.h"
#include "tuple/json_read.h"
#include "unit/rig.h"
#include "unit/scratch.h"
#include "unit/suite.h"

#include <sys/stat.h>
#include <zlib.h>

/* ---- Savepoints ---- */

#define SNAPSHOTS "{\"bora.recovery.mode\": \"passive\", \"bora.recovery.state\": \"snapshot\"}"
#define FORGETS "{\"bora.recovery.mode\": \"amnesia\"}"
#define STATE_SIZE 100000

typedef struct {
    const char *id;
    int n_tasks;
    const char *conf;
    bool has_newcomer;
} Shape;

static const Shape original = {"count", 2, SNAPSHOTS, false};

static Topology *new_graph(Shape shape)
{
    Rig rig = {.topology = topology_new()};
    rig_add(&rig, "source", true, 1, FORGETS);
    rig_subscribe(rig_add(&rig, shape.id, false, shape.n_tasks, shape.conf), "source", GROUPING_FIELDS);
    if (shape.has_newcomer)
        rig_subscribe(rig_add(&rig, "added", false, 1, SNAPSHOTS), "source", GROUPING_FIELDS);
    g_autoptr(json_object) conf = json_object_new_object();
    ck_assert(topology_seal(rig.topology, conf, NULL));
    return rig.topology;
}

/* Only the second task of `count` has a file. Returns that one's path. */
static char *save(const char *dir, uint32_t in_flight)
{
    g_autoptr(Topology) graph = new_graph(original);
    g_autoptr(Savepoint) savepoint = savepoint_new(dir, "t", graph, 7);
    g_autofree char *state = g_strnfill(STATE_SIZE, 's');
    SavedFile *file = savepoint_add(savepoint, topology_component(graph, "count"), 1);
    file->size = STATE_SIZE;
    file->checksum = (uint32_t)crc32_z(0, (const uint8_t *)state, STATE_SIZE);
    file->in_flight = in_flight;
    char *path = savepoint_path(savepoint, file);
    scratch_write(path, state);
    g_autofree char *manifest = savepoint_manifest(savepoint);
    g_autofree char *manifest_path = g_build_filename(dir, SAVEPOINT_MANIFEST, NULL);
    scratch_write(manifest_path, manifest);
    return path;
}

START_TEST(state_goes_by_component_and_index)
{
    g_autofree char *path = save("saved", 0);
    g_autoptr(Topology) graph = new_graph((Shape){"count", 2, SNAPSHOTS, true});
    g_autoptr(Savepoint) savepoint = savepoint_open("saved", graph, NULL);
    ck_assert(savepoint_verify(savepoint, NULL));
    g_autofree char *found = savepoint_file(savepoint, topology_component(graph, "count"), 1);
    ck_assert_str_eq(found, path);
    ck_assert_ptr_null(savepoint_file(savepoint, topology_component(graph, "count"), 0));
    ck_assert_ptr_null(savepoint_file(savepoint, topology_component(graph, "added"), 0));
}
END_TEST

static const struct {
    Shape shape;
    uint32_t in_flight;
    const char *refusal;
} misfits[] = {
    {{"count", 3, SNAPSHOTS, false}, 0, "among 2 tasks, and it would now have 3"},
    {{"other", 2, SNAPSHOTS, false}, 0, "the bolt 'count' has state, but is not in the new topology"},
    {{"count", 2, FORGETS, false}, 0, "no longer takes snapshots"},
    {{"count", 2, SNAPSHOTS, true}, 1, "round a cycle"},
};

START_TEST(state_with_no_place_is_refused_unless_it_is_dropped)
{
    g_free(save("saved", misfits[_i].in_flight));
    g_autoptr(Topology) same = new_graph(original);
    g_autoptr(Savepoint) savepoint = savepoint_open("saved", same, NULL);
    g_autoptr(Topology) graph = new_graph(misfits[_i].shape);
    g_autoptr(GError) error = NULL;
    ck_assert_ptr_null(savepoint_open("saved", graph, &error));
    ck_assert_contains(error->message, misfits[_i].refusal);
    ck_assert_contains(error->message, "--drop-state count");
    ck_assert(!savepoint_drop(savepoint, (char *[]){"nobody", NULL}, NULL));
    ck_assert(savepoint_drop(savepoint, (char *[]){"count", NULL}, NULL));
    ck_assert(savepoint_check_fit(savepoint, graph, NULL));
}
END_TEST

static const struct {
    const char *before, *after; /* in the manifest */
    const char *refusal;
} damages[] = {
    {"\"version\":1", "\"version\":2", "has version 2"},
    {"\"files\"", "\"flies\"", "cannot be understood"},
    {"{", "[", "cannot be understood"},
    {"\"index\":1", "\"index\":2", "cannot be understood"},
    {"task-", "../saved/task-", "cannot be understood"},
    {"task-", "tusk-", "is missing"},
    {"\"size\":1", "\"size\":2", "has the wrong size"},
    {"\"crc32\":", "\"crc32\":1", "fails its checksum"},
};

START_TEST(damage_is_found)
{
    g_free(save("saved", 0));
    g_autofree char *text = NULL;
    ck_assert(g_file_get_contents("saved/" SAVEPOINT_MANIFEST, &text, NULL, NULL));
    g_autoptr(GString) manifest = g_string_new(text);
    ck_assert_uint_eq(g_string_replace(manifest, damages[_i].before, damages[_i].after, 1), 1);
    scratch_write("saved/" SAVEPOINT_MANIFEST, manifest->str);
    g_autoptr(GError) error = NULL;
    g_autoptr(Savepoint) savepoint = savepoint_read("saved", &error);
    ck_assert(savepoint == NULL || !savepoint_verify(savepoint, &error));
    ck_assert_contains(error->message, damages[_i].refusal);
}
END_TEST

START_TEST(a_jar_carries_one_savepoint_uncompressed)
{
    g_free(save("app/saved", 0));
    scratch_write("app/script", "x");
    g_autoptr(Savepoint) savepoint = savepoint_read("app/saved", NULL);
    ck_assert(archive_write("a.jar", NULL, "app", NULL));
    ck_assert(archive_add_savepoint("a.jar", ARCHIVE_SAVEPOINT "-first", savepoint, NULL));
    ck_assert(archive_add_savepoint("a.jar", ARCHIVE_SAVEPOINT, savepoint, NULL));
    struct stat jar;
    ck_assert(stat("a.jar", &jar) == 0 && jar.st_size > STATE_SIZE);

    ck_assert(resources_unpack("a.jar", "out", RESOURCE_LIMITS, NULL));
    ck_assert_uint_eq(scratch_count("out"), 2);
    g_autoptr(Savepoint) carried = savepoint_read("out/" ARCHIVE_SAVEPOINT, NULL);
    ck_assert(carried != NULL && carried->files->len == 1 && savepoint_verify(carried, NULL));
}
END_TEST

/* ---- Exports ---- */

#define START_MS 1900000000000
#define N_TUPLES 30

static Rig rig;
static Buffer segment;
static size_t starts[N_TUPLES]; /* of each tuple's records */

static Task *spout_task(void)
{
    return rig.engine->tasks[topology_component(rig.topology, "source")->first_task];
}

/* Its streams share channels, and each reaches its bolts in another way. */
static void build_spout(void)
{
    rig_init(&rig, "{}");
    Component *spout = rig_add(&rig, "source", true, 1, NULL);
    topology_add_stream(spout, "keyed", LIST("key", "value"), false);
    topology_add_stream(spout, "named", LIST("key", "value"), true);
    Component *first = rig_add(&rig, "a", false, 3, NULL), *second = rig_add(&rig, "b", false, 2, NULL);
    rig_subscribe(second, "source", GROUPING_ALL);
    topology_add_input(first, "source", "keyed", GROUPING_FIELDS, LIST("key"));
    topology_add_input(second, "source", "keyed", GROUPING_SHUFFLE, LIST(NULL));
    topology_add_input(first, "source", "named", GROUPING_DIRECT, LIST(NULL));
    topology_add_input(second, "source", "named", GROUPING_DIRECT, LIST(NULL));
    rig_start(&rig, 1);
    journal_put_header(&segment);
}

static void clear_spout(void)
{
    rig_clear(&rig);
    buffer_clear(&segment);
}

/* The engine's own routing says which channels get it. */
static void log_tuple(const char *stream_id, const char *json, int64_t direct_task, int64_t time_ms)
{
    const Stream *stream = component_stream(spout_task()->component, stream_id);
    Buffer values = {0}, channels = {0};
    ck_assert_uint_gt(json_read(span_of(json), &values), 0);
    ck_assert(route_tuple(spout_task(), stream, value_at(&values, 0), direct_task, NULL, &channels, NULL));
    for (size_t i = 0; i < BUFFER_COUNT(&channels, uint32_t); i++) {
        Batch *batch = batch_new();
        batch->source = spout_task()->id;
        batch->channel = BUFFER_ITEMS(&channels, uint32_t)[i];
        batch_add(batch, stream->index, value_at(&values, 0), NULL, 0);
        size_t start = journal_begin_record(&segment, JOURNAL_BATCH);
        buffer_append(&segment, &time_ms, sizeof time_ms);
        bundle_append(excerpt_all(batch), &segment);
        journal_end_record(&segment, start);
        batch_free(batch);
    }
    buffer_clear(&values);
    buffer_clear(&channels);
}

static void log_numbers(void)
{
    static const char *const streams[] = {"default", "keyed", "named"};
    for (int i = 0; i < N_TUPLES; i++) {
        g_autofree char *json = g_strdup_printf("[%d, null]", i);
        starts[i] = segment.length;
        log_tuple(streams[i % 3], json,
                  i % 3 == 2 ? topology_component(rig.topology, "a")->first_task + i % 5 : 0, START_MS + i);
    }
}

/* The caller frees the lines, and *damage. */
static char *export_segment(size_t piece, int64_t since_ms, char **damage)
{
    g_autoptr(Export) reader = export_new(spout_task()->component, 0, segment.length, since_ms);
    GString *all = g_string_new(NULL);
    for (size_t at = 0; at < segment.length; at += piece) {
        export_feed(reader, (Span){(const char *)segment.data + at, MIN(piece, segment.length - at)});
        for (const char *lines; (lines = export_next(reader)) != NULL;)
            g_string_append(all, lines);
    }
    *damage = g_strdup(export_damage(reader));
    return g_string_free(all, false);
}

/* That the export has the numbers from `first` on, once each and in order, but for `missing`. */
static void expect_numbers(size_t piece, int first, int missing, bool is_damaged)
{
    g_autofree char *damage = NULL;
    g_autofree char *text = export_segment(piece, START_MS + first, &damage);
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    GStrv line = lines;
    for (int i = first; i < N_TUPLES; i++) {
        g_autoptr(json_object) tuple = i != missing ? conf_parse(*line++, NULL) : NULL;
        ck_assert(i == missing || conf_int(json_object_object_get(tuple, "values"), "key", -1) == i);
    }
    ck_assert_str_eq(*line, "");
    ck_assert_int_eq(damage != NULL, is_damaged);
}

START_TEST(each_tuple_is_exported_once_however_the_log_is_cut)
{
    build_spout();
    log_numbers();
    for (size_t piece = 1; piece < 2 * segment.length; piece *= 3)
        expect_numbers(piece, 0, -1, false);
    expect_numbers(64, 11, -1, false);
    clear_spout();
}
END_TEST

/* The tuples with a named task have one record each. */
START_TEST(damage_to_any_byte_costs_one_record_and_a_torn_end_is_no_damage)
{
    build_spout();
    log_numbers();
    for (size_t at = starts[5]; at < starts[6]; at++) {
        segment.data[at] ^= 4;
        expect_numbers(100, 0, 5, true);
        segment.data[at] ^= 4;
    }
    while (--segment.length >= starts[N_TUPLES - 1])
        expect_numbers(100, 0, N_TUPLES - 1, false);
    clear_spout();
}
END_TEST

START_TEST(a_line_is_strict_json_and_a_later_version_is_refused)
{
    build_spout();
    log_tuple("keyed", "[\"NaN\", [NaN, \"\\\"N\", 123456789012345678901]]", 0, START_MS);
    g_autofree char *damage = NULL;
    g_autofree char *line = export_segment(50, 0, &damage);
    g_autofree char *expected = g_strdup_printf(
        "{\"time_ms\":1900000000000,\"task\":%u,\"stream\":\"keyed\",\"values\":{\"key\":\"NaN\","
        "\"value\":[\"NaN\",\"\\\"N\",123456789012345678901]}}\n",
        spout_task()->id);
    ck_assert_str_eq(line, expected);
    segment.data[strlen(JOURNAL_MAGIC)]++;
    g_autofree char *nothing = export_segment(5, 0, &damage);
    ck_assert_str_eq(nothing, "");
    ck_assert_contains(damage, "later version");
    clear_spout();
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, scratch_enter, scratch_leave);
    tcase_add_test(tests, state_goes_by_component_and_index);
    tcase_add_loop_test(tests, state_with_no_place_is_refused_unless_it_is_dropped, 0, G_N_ELEMENTS(misfits));
    tcase_add_loop_test(tests, damage_is_found, 0, G_N_ELEMENTS(damages));
    tcase_add_test(tests, a_jar_carries_one_savepoint_uncompressed);
    tcase_add_test(tests, each_tuple_is_exported_once_however_the_log_is_cut);
    tcase_add_test(tests, damage_to_any_byte_costs_one_record_and_a_torn_end_is_no_damage);
    tcase_add_test(tests, a_line_is_strict_json_and_a_later_version_is_refused);
}
