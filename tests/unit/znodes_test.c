#include "base/gzip.h"
#include "store/demand.h"
#include "store/znodes.h"
#include "unit/recorded.h"
#include "unit/scratch.h"
#include "unit/suite.h"

static const struct {
    const char *path;
    GType (*type)(void);
} structs[] = {
    {"/assignments/" RECORDED_ID, wire_assignment_get_type},
    {"/credentials/" RECORDED_ID, wire_credentials_get_type},
    {"/logconfigs/" RECORDED_ID, wire_log_config_get_type},
    {"/storms/" RECORDED_ID, wire_topology_base_get_type},
    {"/supervisors/" RECORDED_NODE, wire_registration_get_type},
    {"/split-last-error", wire_reported_error_get_type},
    {"-6700", wire_worker_stats_get_type},
    {"-6701", wire_worker_stats_get_type},
};

static GBytes *unzip(GBytes *packed)
{
    return gzip_unpack(g_bytes_get_data(packed, NULL), g_bytes_get_size(packed), SIZE_MAX);
}

static void *unpack(const char *path, GType type)
{
    g_autoptr(GBytes) contents = recorded(path);
    void *object = g_object_new(type, NULL);
    ck_assert(znode_unpack(contents, object, NULL));
    return object;
}

static void tally_bytes(GBytes *packed, int weight, int counts[256])
{
    g_autoptr(GBytes) plain = unzip(packed);
    const guint8 *bytes = g_bytes_get_data(plain, NULL);
    for (size_t i = 0; i < g_bytes_get_size(plain); i++)
        counts[bytes[i]] += weight;
}

/* Maps have no order, so the bytes are compared without theirs. */
START_TEST(storms_znodes_are_written_back_whole)
{
    g_autoptr(GBytes) original = recorded(structs[_i].path);
    g_autoptr(GObject) object = unpack(structs[_i].path, structs[_i].type());
    g_autoptr(GBytes) rewritten = znode_pack(object);
    int counts[256] = {0};
    tally_bytes(original, 1, counts);
    tally_bytes(rewritten, -1, counts);
    ck_assert_mem_eq(counts, (int[256]){0}, sizeof counts);
}
END_TEST

START_TEST(a_znode_that_is_cut_short_is_refused)
{
    g_autoptr(GBytes) original = recorded(structs[_i].path);
    g_autoptr(GBytes) plain = unzip(original);
    for (size_t size = 0; size < g_bytes_get_size(plain); size += 1 + size / 100) {
        g_autoptr(GBytes) short_struct = gzip_pack(g_bytes_get_data(plain, NULL), size);
        g_autoptr(GBytes) short_gzip = g_bytes_new_from_bytes(original, 0, size % g_bytes_get_size(original));
        g_autoptr(GObject) object = g_object_new(structs[_i].type(), NULL);
        ck_assert(!znode_unpack(short_gzip, object, NULL));
        ck_assert(!znode_unpack(short_struct, object, NULL));
    }
    ck_assert_ptr_null(gzip_unpack(g_bytes_get_data(original, NULL), g_bytes_get_size(original), 10));
}
END_TEST

#define SITE(port, executors)                                                                        \
    "{\"node\":\"" RECORDED_NODE "\",\"host\":\"localhost\",\"port\":" port ",\"since\":1798178805," \
    "\"executors\":" executors "}"

START_TEST(an_assignment_is_a_layout_and_back)
{
    g_autoptr(WireAssignment) storms = unpack("/assignments/" RECORDED_ID, WIRE_TYPE_ASSIGNMENT);
    g_autoptr(Layout) layout = znode_assignment_to_layout(storms, NULL);
    g_autofree char *text = layout_to_text(layout);
    ck_assert_str_eq(text, "{\"workers\":[" SITE("6700", "[[1,1],[3,3],[5,6]]") "," SITE(
                               "6701", "[[2,2],[4,4],[7,7]]") "]}");

    g_autoptr(WireAssignment) written = znode_assignment_from_layout(layout, "owner");
    g_autoptr(GBytes) contents = znode_pack(written);
    g_autoptr(WireAssignment) boras = g_object_new(WIRE_TYPE_ASSIGNMENT, NULL);
    ck_assert(znode_unpack(contents, boras, NULL));
    g_autoptr(Layout) again = znode_assignment_to_layout(boras, NULL);
    g_autofree char *text_again = layout_to_text(again);
    ck_assert_str_eq(text_again, text);
    ck_assert(znode_assignment_is_boras(boras) && !znode_assignment_is_boras(storms));
}
END_TEST

START_TEST(an_impossible_assignment_is_refused)
{
    static const struct {
        int port;
        TaskRange second;
        const char *message;
    } cases[] = {{6700, {2, 1}, "task 2 twice"}, {6700, {0, 1}, "no range"}, {70000, {3, 1}, "host or port"}};
    g_autoptr(Layout) layout = layout_new();
    g_array_append_vals(layout_add(layout, "node", "host", cases[_i].port, 1)->executors,
                        (TaskRange[]){{1, 2}, cases[_i].second}, 2);
    g_autoptr(WireAssignment) assignment = znode_assignment_from_layout(layout, NULL);
    g_autoptr(GError) error = NULL;
    ck_assert_ptr_null(znode_assignment_to_layout(assignment, &error));
    ck_assert_contains(error->message, cases[_i].message);
}
END_TEST

START_TEST(a_registration_is_a_node_and_always_lists_its_ports)
{
    g_autoptr(WireRegistration) storms = unpack("/supervisors/" RECORDED_NODE, WIRE_TYPE_REGISTRATION);
    g_autoptr(NodeRecord) node = znode_registration_to_node(storms, RECORDED_NODE);
    ck_assert(!znode_is_bora(storms));
    ck_assert_str_eq(node->host, "localhost");
    ck_assert_str_eq(node->capacity, "{\"cpu.pcore.percent\":400.0,\"memory.mb\":4096.0}");
    ck_assert(node->server_port == 6628 && node->ports->len == 4 &&
              g_array_index(node->ports, int, 3) == 6703);
    ck_assert_int_eq(node->started_ms, (1798178906 - 119) * 1000LL);

    ck_assert(node->cores == 0 && demand_cores(node) == 4 && node->rack == NULL);

    g_array_set_size(node->ports, 0);
    node->cores = 1.5;
    node->rack = g_strdup("r1");
    g_autoptr(WireRegistration) written = znode_registration_from_node(node, node->started_ms + 5000);
    g_autoptr(GBytes) contents = znode_pack(written);
    g_autoptr(WireRegistration) boras = g_object_new(WIRE_TYPE_REGISTRATION, NULL);
    ck_assert(znode_unpack(contents, boras, NULL));
    ck_assert(znode_is_bora(boras) && boras->__isset_ports && boras->uptime_secs == 5);
    ck_assert_uint_eq(g_hash_table_size(boras->capacity), 2);
    g_autoptr(NodeRecord) read = znode_registration_to_node(boras, RECORDED_NODE);
    ck_assert(demand_cores(read) == 1.5);
    ck_assert_str_eq(read->rack, "r1");
}
END_TEST

static void assert_means(const char *path, json_object *(*read)(GBytes *, GError **),
                         GBytes *(*write)(json_object *), const char *expected)
{
    g_autoptr(GBytes) storms = recorded(path);
    g_autoptr(json_object) object = read(storms, NULL);
    ck_assert_str_eq(conf_text(object), expected);
    g_autoptr(GBytes) boras = write(object);
    g_autoptr(json_object) again = read(boras, NULL);
    ck_assert_str_eq(conf_text(again), expected);
}

START_TEST(credentials_log_levels_and_errors_are_understood)
{
    assert_means("/credentials/" RECORDED_ID, znode_unpack_credentials, znode_pack_credentials,
                 "{\"colour\":\"blue\"}");
    assert_means("/logconfigs/" RECORDED_ID, znode_unpack_log_levels, znode_pack_log_levels,
                 "{\"ROOT\":{\"level\":\"WARN\",\"timeout_secs\":600,\"expiry_ms\":1798179465786}}");

    g_autoptr(GBytes) storms = recorded("/split-last-error");
    ErrorRecord *record = znode_unpack_error(storms, "split", NULL);
    ck_assert_contains(record->message, "bad word");
    g_autoptr(GBytes) boras = znode_pack_error(record);
    g_autoptr(GBytes) plain = unzip(boras);
    g_autoptr(GBytes) expected = unzip(storms);
    ck_assert(g_bytes_equal(plain, expected));
    error_record_free(record);
}
END_TEST

START_TEST(a_components_name_stays_one_step_of_a_path)
{
    static const char *const names[][2] = {
        {"total count", "total+count"}, {"a/b+c%~*", "a%2Fb%2Bc%25%7E*"}, {"..", "%2E%2E"}, {"é", "%C3%A9"}};
    g_autofree char *path = znode_errors_path("t-1", names[_i][0]);
    ck_assert_str_eq(path + strlen("/errors/t-1/"), names[_i][1]);
    g_autofree char *decoded = znode_decode_name(names[_i][1]);
    ck_assert_str_eq(decoded, names[_i][0]);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, storms_znodes_are_written_back_whole, 0, G_N_ELEMENTS(structs));
    tcase_add_loop_test(tests, a_znode_that_is_cut_short_is_refused, 0, G_N_ELEMENTS(structs));
    tcase_add_test(tests, an_assignment_is_a_layout_and_back);
    tcase_add_loop_test(tests, an_impossible_assignment_is_refused, 0, 3);
    tcase_add_test(tests, a_registration_is_a_node_and_always_lists_its_ports);
    tcase_add_test(tests, credentials_log_levels_and_errors_are_understood);
    tcase_add_loop_test(tests, a_components_name_stays_one_step_of_a_path, 0, 4);
}
