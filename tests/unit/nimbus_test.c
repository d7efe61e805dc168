/* Submitting, asking and killing, and requests that no client would send. */
#include "base/random.h"
#include "nimbus/submission.h"
#include "rpc/protocol.h"
#include "unit/nimbus_rig.h"
#include "unit/suite.h"

#include <wire_storm_types.h>

START_TEST(a_topology_is_stored_whole_with_what_nimbus_adds)
{
    expect(SUBMIT("t", "{\"rate\":0.05,\"topology.kryo.register\":[{\"B\":\"S\"}]}", SOUND), RETURNED, "");
    g_autoptr(TopologyRecord) record = master_find(service.master, BY_NAME, "t", NULL);
    ck_assert(g_str_has_prefix(record->id, "t-1-"));
    ck_assert_int_eq(record->n_tasks, 4);
    ck_assert_contains(record->layout, "6700");

    g_autoptr(json_object) conf = master_conf(service.master, record->id, NULL);
    ck_assert_contains(conf_text(conf), "\"rate\":0.05,");
    ck_assert_contains(conf_text(conf), "\"topology.kryo.register\":{\"A\":null,\"B\":\"S\"}");
    ck_assert_str_eq(conf_string(conf, "storm.id", ""), record->id);
    ck_assert_int_eq(conf_int(conf, "topology.message.timeout.secs", 0), 30);
    ck_assert_ptr_null(conf_string(conf, "storm.local.hostname", NULL));

    g_autofree char *path = blobs_path("nimbus/blobs", record->id, BLOB_CODE);
    g_autoptr(GString) code = files_read_gzip(path, NULL);
    const char *const kept[] = {"the-hook", "the-shared-memory", "bytes", "\"topology.tasks\":2"};
    for (size_t i = 0; i < G_N_ELEMENTS(kept); i++)
        ck_assert_msg(holds(code->str, code->len, kept[i]), "%s was lost", kept[i]);
    g_autoptr(Topology) graph = code_load(path, conf, NULL);
    ck_assert_str_eq(topology_component(graph, "s")->command[1], "s.py");

    ck_assert_int_eq(truncate(path, 40), 0);
    ck_assert_ptr_null(code_load(path, conf, NULL));
}
END_TEST

START_TEST(a_topology_does_not_undo_the_daemons_choice_of_zookeeper_unawares)
{
    conf_set_bool(settings->conf, "bora.zookeeper.embedded", false);
    expect(SUBMIT("t", "{\"bora.zookeeper.embedded\":null}", SOUND), RETURNED, "");
    g_autofree char *id = oldest_id();
    g_autoptr(json_object) conf = master_conf(service.master, id, NULL);
    ck_assert(!conf_bool(conf, "bora.zookeeper.embedded", true));
}
END_TEST

START_TEST(a_topology_is_told_that_the_zookeepers_directory_is_the_daemons)
{
    g_autoptr(GByteArray) bytes = encode(SOUND);
    g_autoptr(ThriftProtocol) protocol = protocol_new(bytes->data, bytes->len, NULL);
    g_autoptr(WireTopology) wire = g_object_new(WIRE_TYPE_TOPOLOGY, NULL);
    ck_assert_int_ge(thrift_struct_read(THRIFT_STRUCT(wire), protocol, NULL), 0);
    conf_set_string(settings->conf, "bora.zookeeper.dir", "ours");

    g_autoptr(Submission) same =
        submission_prepare(settings->conf, "{\"bora.zookeeper.dir\":\"ours\"}", wire, NULL);
    ck_assert_uint_eq(same->warnings->len, 0);
    g_autoptr(Submission) other =
        submission_prepare(settings->conf, "{\"bora.zookeeper.dir\":\"mine\"}", wire, NULL);
    ck_assert_uint_eq(other->warnings->len, 1);
    ck_assert_contains((char *)other->warnings->pdata[0], "bora.zookeeper.dir counts only in `bora run`");
}
END_TEST

START_TEST(a_topology_lives_from_submission_to_the_end_of_its_kill)
{
    expect(SUBMIT("t", "{}", SOUND), RETURNED, "");
    expect(SUBMIT("t", "{}", SOUND), THREW_FIRST, "already alive");
    expect(CALL("submitTopologyWithOpts") "@11:1 'next @11:2 JAR @11:3 '{} @12:4 " SOUND "@12:5 @8:1 #2 0 0",
           RETURNED, "");
    expect(BY_NAME_CALL("getTopologySummaryByName", "next"), RETURNED, "INACTIVE");
    expect(CALL("getClusterInfo") "0", RETURNED, "Waiting for a free slot");
    expect(BY_NAME_CALL("deactivate", "t"), RETURNED, "");
    expect(BY_NAME_CALL("getTopologySummaryByName", "t"), RETURNED, "INACTIVE");

    expect(BY_NAME_CALL("killTopology", "t"), RETURNED, "");
    expect(BY_NAME_CALL("activate", "t"), THREW_FIRST, "has been killed");
    close_master();
    scratch_write("nimbus/blobs/half-written-stormjar.jar", "");
    open_master();
    expect(CALL("getTopologySummaries") "0", RETURNED, "KILLED");
    ck_assert_int_gt(master_advance(service.master), SECOND);
    ck_assert_int_le(master_advance(service.master), 30 * SECOND);

    expect(CALL("killTopologyWithOpts") "@11:1 't @12:2 @8:1 #0 0 0", RETURNED, "");
    expect(BY_NAME_CALL("getTopologyInfoByName", "t"), THREW_FIRST, "t is not alive");
    g_autoptr(TopologyRecord) next = master_find(service.master, BY_NAME, "next", NULL);
    ck_assert_contains(next->layout, "6700");
    ck_assert_uint_eq(scratch_count("nimbus/blobs"), 3);
}
END_TEST

START_TEST(errors_are_served_newest_first)
{
    expect(SUBMIT("t", "{}", SOUND), RETURNED, "");
    g_autoptr(TopologyRecord) record = master_find(service.master, BY_NAME, "t", NULL);
    master_report_error(service.master, record->id, "b", "older", "host", 6700);
    master_report_error(service.master, record->id, "b", "newer", "host", 6700);
    expect(BY_NAME_CALL("getTopologyInfoByName", "t"), RETURNED, "older");

    g_autoptr(GByteArray) just_one =
        encode(CALL("getTopologyInfoByNameWithOpts") "@11:1 't @12:2 @8:1 #2 0 0");
    g_autoptr(GByteArray) reply = g_byte_array_new();
    ck_assert_int_eq(exchange(just_one, "::1", reply), RETURNED);
    ck_assert(holds(reply->data, reply->len, "newer") && !holds(reply->data, reply->len, "older"));
}
END_TEST

static void expect_of_t(const char *method, const char *arguments, Outcome outcome, const char *text)
{
    g_autoptr(TopologyRecord) record = master_find(service.master, BY_NAME, "t", NULL);
    g_autofree char *script = g_strdup_printf(CALL("%s") "@11:1 '%s %s 0", method, record->id, arguments);
    expect(script, outcome, text);
}

START_TEST(pages_take_what_storms_ui_sends)
{
    expect(SUBMIT("t", "{}", SOUND), RETURNED, "");
    expect(SUBMIT("waiting", "{}", SOUND), RETURNED, "");
    expect_of_t("getTopologyPageInfo", "", RETURNED, ":all-time");
    expect_of_t("getTopologyPageInfo", "@11:2 '5", FAILED, "there is no window '5'");
    expect_of_t("getComponentPageInfo", "@11:2 '%62 @11:3 '600 @2:4 1", RETURNED, "onheap.memory.mb");
    expect_of_t("getComponentPageInfo", "@11:2 '%", THREW_FIRST, "has no component '%'");
    expect(BY_NAME_CALL("getTopologyPageInfo", "gone"), THREW_FIRST, "gone is not alive");

    expect(CALL("getSupervisorPageInfo") "@11:2 'host @2:3 1 0", RETURNED, "__acker");
    expect(BY_NAME_CALL("getSupervisorPageInfo", "node"), RETURNED, "memory.mb");
    expect(BY_NAME_CALL("getSupervisorPageInfo", "other"), THREW_FIRST, "`bora nodes` lists them");
    expect(CALL("getOwnerResourceSummaries") "0", RETURNED, g_get_user_name());
    expect(BY_NAME_CALL("getOwnerResourceSummaries", "carol"), RETURNED, "carol");
}
END_TEST

START_TEST(the_leader_is_a_host_that_the_client_can_reach)
{
    expect_at("127.0.0.1", CALL("getLeader") "0", RETURNED, "localhost");
    expect_at("::1", CALL("getLeader") "0", RETURNED, "::1");
    expect_at("192.0.2.1", CALL("getLeader") "0", RETURNED, "far-away");
}
END_TEST

START_TEST(uploads_are_bounded_and_expire)
{
    Inbox *inbox = master_inbox(service.master);
    g_autofree char *stalest = inbox_begin(inbox, NULL, 0, NULL);
    ck_assert(inbox_append(inbox, stalest, "x", 1, 0, NULL));
    for (int i = 0; i < INBOX_MAX_UNFINISHED; i++)
        g_free(inbox_begin(inbox, NULL, 1, NULL));
    ck_assert(!inbox_append(inbox, stalest, "x", 1, 2, NULL));

    g_autofree char *huge = inbox_begin(inbox, NULL, 2, NULL);
    ck_assert(!inbox_append(inbox, huge, "", INBOX_MAX_JAR_BYTES + 1, 2, NULL));
    ck_assert(!inbox_finish(inbox, huge, NULL));

    inbox_expire(inbox, clock_now() + 3600 * SECOND);
    ck_assert_uint_eq(scratch_count("nimbus/inbox"), 0);
}
END_TEST

static const struct {
    const char *script;
    Outcome outcome;
    const char *text;
} refusals[] = {
    {SUBMIT("a/b", "{}", SOUND), THREW_SECOND, "name 'a/b' is not valid"},
    {SUBMIT("t", "[]", SOUND), THREW_SECOND, "JSON object"},
    {SUBMIT("t", "{\"topology.workers\":true}", SOUND), THREW_SECOND, "topology.workers must be"},
    {SUBMIT("t", "{\"topology.blobstore.map\":{\"k\":{}}}", SOUND), THREW_SECOND, "no blob 'k'"},
    {SUBMIT("t", "{}", TOPOLOGY(BOLT("", "@12:2 0"))), THREW_SECOND, "'b' has malformed code"},
    {SUBMIT("t", "{}", TOPOLOGY(BOLT("@12:3 @11:1 'C @15:2 12 #1 0 0", "@12:2 0"))), THREW_SECOND,
     "'b' has malformed code"},
    {SUBMIT("t", "{}", TOPOLOGY(BOLT("@12:2 0", "@12:2 0"))), THREW_SECOND, "'b' has an empty shell command"},
    {SUBMIT("t", "{}", TOPOLOGY(BOLT("@11:1 'x", ""))), THREW_SECOND, "'b' has a malformed grouping"},
    {SUBMIT("t", "{}", TOPOLOGY(BOLT("@11:1 'x", "@12:2 0 @12:3 0"))), THREW_SECOND,
     "'b' has a malformed grouping"},
    {SUBMIT("t", "{}", TOPOLOGY(BOLT("@11:1 'x", "@15:1 8 #1 #0"))), FAILED,
     "Thrift type 8 where 11 belongs"},
    {SUBMIT("t", "{}", TOPOLOGY(BOLT("@11:1 'x @11:1 'y", "@12:2 0"))), FAILED, "repeats field 1"},
    {SUBMIT("t", "{}", "@13:1 11 11 #1 's 'hidden 0 "), FAILED, "Thrift type 11 where 12 belongs"},
    {SUBMIT("t", "{}", "0 "), FAILED, "missing field"},
    {CALL("submitTopology") "@11:1 't @11:2 'test.yaml @11:3 '{} @12:4 " SOUND "0", THREW_SECOND,
     "not a finished upload"},
    {CALL("uploadChunk") "@11:1 'test.yaml @11:2 'x 0", FAILED, "no upload is in progress"},
    {CALL("uploadChunk") "@11:1 JAR @11:2 'x 0", FAILED, "no upload is in progress"},
    {CALL("killTopology") "0", FAILED, "missing field"},
    {CALL("killTopology") "@11:1 #2 116 0 0", FAILED, "NUL"},
    {CALL("killTopology") "@11:1 #1 255 0", FAILED, "UTF-8"},
    {CALL("killTopology") "@11:1 #0x7fffffff", FAILED, "beyond its end"},
    {CALL("getLeader") "@15:9 1 #1 0 0", FAILED, "malformed"},
    {CALL("getLeader"), FAILED, "ends too soon"},
    {CALL("downloadChunk") "0", FAILED, "Bora does not serve the method 'downloadChunk'"},
    {"'killTopology 1 #7 @11:1 'unversioned 0", THREW_FIRST, "unversioned is not alive"},
    {"#0x80010002 'getLeader #7 0", HUNG_UP, NULL},
    {"128 1", HUNG_UP, NULL},
};

START_TEST(a_bad_request_is_refused_and_stores_nothing)
{
    expect(refusals[_i].script, refusals[_i].outcome, refusals[_i].text);
    ck_assert_uint_eq(scratch_count("nimbus/blobs"), 0);
}
END_TEST

START_TEST(deep_nesting_is_refused)
{
    g_autoptr(GString) script = g_string_new(CALL("getLeader"));
    for (int i = 0; i < 1000; i++)
        g_string_append(script, "@12:9 ");
    expect(script->str, FAILED, "nest more than 64 deep");
}
END_TEST

static void mutate(GByteArray *request, Random *random)
{
    static const uint8_t telling[] = {T_STOP,   1,     T_BOOL, T_DOUBLE, T_I32, T_I64, T_STRING,
                                      T_STRUCT, T_MAP, T_SET,  T_LIST,   0x7f,  0xff};
    uint32_t at = random_below(random, request->len);
    switch (random_below(random, 8)) {
    case 0:
        g_byte_array_set_size(request, at + 1);
        break;
    case 1:
        if (request->len > 1)
            g_byte_array_remove_index(request, at);
        break;
    case 2:
    case 3:
        request->data[at] = (uint8_t)random_next(random);
        break;
    default:
        request->data[at] = telling[random_below(random, sizeof telling)];
    }
}

/* The sanitizers make this strict: nothing may crash, spin or leak. The loop index is the seed. */
START_TEST(mutated_requests_do_no_harm)
{
    const char *const scripts[] = {
        SUBMIT("t", "{\"topology.workers\":1,\"topology.metrics.consumer.register\":[{\"class\":\"M\"}]}",
               SOUND),
        SUBMIT("u", "{}", TOPOLOGY(BOLT("@11:1 'serialized", "@12:6 " JAVA_OBJECT))),
        CALL("getTopologyInfoByNameWithOpts") "@11:1 't @12:2 @8:1 #2 0 0",
        CALL("killTopologyWithOpts") "@11:1 'u @12:2 @8:1 #0 0 0",
        CALL("rebalance") "@11:1 't @12:2 @8:1 #0 @13:3 11 8 #1 'b #1 @13:4 11 13 #1 'b 11 4 #1 'gpu "
                          "#0x3ff00000 #0 @11:5 '{\"a\":1} 0 0",
        CALL("beginCreateBlob") "@11:1 'key @12:2 @15:1 12 #1 @8:1 #2 @11:2 'ada @8:3 #7 0 0 0",
        CALL("uploadNewCredentials") "@11:1 't @12:2 @13:1 11 11 #1 'name 'secret 0 0",
        CALL("uploadChunk") "@11:1 JAR @11:2 'chunk @13:9 11 15 #1 'unknown 10 #1 #0 #0 0",
    };
    Random random = {(uint64_t)_i};
    unsigned outcomes[HUNG_UP + 1] = {0};
    for (int round = 0; round < 4000; round++) {
        g_autoptr(GByteArray) request = encode(scripts[random_below(&random, G_N_ELEMENTS(scripts))]);
        for (uint32_t n = 1 + random_below(&random, 2); n > 0; n--)
            mutate(request, &random);
        g_autoptr(GByteArray) reply = g_byte_array_new();
        outcomes[exchange(request, "127.0.0.1", reply)]++;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(outcomes); i++)
        ck_assert_msg(outcomes[i] > 0 || i == THREW_THIRD, "no mutation led to outcome %zu", i);
    expect(SUBMIT("afterwards", "{}", SOUND), RETURNED, "");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, a_topology_is_stored_whole_with_what_nimbus_adds);
    tcase_add_test(tests, a_topology_does_not_undo_the_daemons_choice_of_zookeeper_unawares);
    tcase_add_test(tests, a_topology_is_told_that_the_zookeepers_directory_is_the_daemons);
    tcase_add_test(tests, a_topology_lives_from_submission_to_the_end_of_its_kill);
    tcase_add_test(tests, errors_are_served_newest_first);
    tcase_add_test(tests, pages_take_what_storms_ui_sends);
    tcase_add_test(tests, the_leader_is_a_host_that_the_client_can_reach);
    tcase_add_test(tests, uploads_are_bounded_and_expire);
    tcase_add_loop_test(tests, a_bad_request_is_refused_and_stores_nothing, 0, G_N_ELEMENTS(refusals));
    tcase_add_test(tests, deep_nesting_is_refused);
    tcase_add_loop_test(tests, mutated_requests_do_no_harm, 0, 3);
}
