/* What every store promises, tried on each, and what only SQLite's does. */
#include "store/sqlite.h"
#include "store/zookeeper_records.h"
#include "unit/scratch.h"
#include "unit/suite.h"
#include "unit/zookeeper_rig.h"

#include <sqlite3.h>

enum {
    SQLITE,
    ZOOKEEPER,
    N_STORES
};

static Zoo *zoo;
static Fence *fence;

/* Any earlier one must have been closed. */
static Store *open_store(int kind)
{
    if (kind == SQLITE)
        return sqlite_store_open("bora.db", NULL);
    if (zoo == NULL)
        zoo = zookeeper_connect();
    g_clear_pointer(&fence, fence_free);
    fence = zookeeper_lead(zoo);
    return zookeeper_store_open(fence, NULL);
}

static void disconnect(void)
{
    g_clear_pointer(&fence, fence_free);
    g_clear_pointer(&zoo, zoo_close);
}

static const TopologyRecord sample = {.id = "t-1-0",
                                      .name = "t",
                                      .owner = "me",
                                      .n_tasks = 5,
                                      .submitted_ms = 1LL << 41,
                                      .status = STATUS_ACTIVE};

/* The same topology, with every field that can change set. */
static const TopologyRecord changed = {
    .id = "t-1-0",
    .name = "t",
    .owner = "me",
    .n_tasks = 5,
    .n_executors = 4,
    .n_workers = 3,
    .shape = "{\"components\":[]}",
    .demand = "{\"gpu\":1}",
    .submitted_ms = 1LL << 41,
    .status = STATUS_KILLED,
    .remove_ms = 1LL << 42,
    .revision = 6,
    .rebalance = {1LL << 43, STATUS_INACTIVE, 7, 8, 9, "{}", "{\"gpu\":2}", "{\"b\":true}"},
    .layout = "{\"workers\":[{\"node\":\"n\",\"host\":\"h\",\"port\":1,\"since\":9,\"executors\":[[1,2]]}]}",
    .placed_secs = 10,
    .blob_uses = "{\"a\":false}",
    .credentials = "{\"key\":\"secret\"}",
    .log_levels = "{\"ROOT\":{\"level\":\"WARN\"}}",
    .whereabouts = "{\"draining\":[\"n\"],\"revision\":6}",
};

static char *describe(const TopologyRecord *record)
{
    g_autoptr(json_object) document = record_to_document(record);
    return g_strconcat(conf_text(document), record->id, record->layout, record->credentials,
                       record->log_levels, record->whereabouts, NULL);
}

START_TEST(state_outlasts_the_process)
{
    Store *store = open_store(_i);
    int64_t number;
    const TopologyRecord younger = {.id = "a-2-0", .name = "a", .owner = "", .status = STATUS_INACTIVE};
    const TopologyRecord gone = {.id = "b-3-0", .name = "b", .owner = "", .status = STATUS_ACTIVE};
    ck_assert(store->next_number(store, &number, NULL));
    ck_assert(store->put_topology(store, &sample, NULL) && store->put_topology(store, &younger, NULL));
    ck_assert(store->put_topology(store, &changed, NULL));
    ck_assert(store->put_topology(store, &gone, NULL) && store->remove_topology(store, gone.id, NULL));
    store_close(store);

    store = open_store(_i);
    ck_assert(store->next_number(store, &number, NULL));
    ck_assert_int_eq(number, 2);
    g_autoptr(GPtrArray) topologies = store->topologies(store, NULL);
    ck_assert_uint_eq(topologies->len, 2);
    g_autofree char *read = describe(topologies->pdata[0]);
    g_autofree char *written = describe(&changed);
    ck_assert_str_eq(read, written);
    g_autoptr(GPtrArray) history = store->history(store, NULL);
    ck_assert_uint_eq(history->len, 3);
    ck_assert_str_eq(history->pdata[2], gone.id);

    ck_assert(store->put_topology(store, &sample, NULL));
    store_close(store);
    g_autoptr(Store) last = open_store(_i);
    g_autoptr(GPtrArray) emptied = last->topologies(last, NULL);
    const TopologyRecord *record = emptied->pdata[0];
    ck_assert(record->layout == NULL && record->credentials == NULL && record->log_levels == NULL &&
              record->whereabouts == NULL);
}
END_TEST

START_TEST(a_node_stays_marked_as_draining_until_that_is_undone)
{
    Store *store = open_store(_i);
    ck_assert(store->set_draining(store, "a", true, NULL) && store->set_draining(store, "b", true, NULL));
    ck_assert(store->set_draining(store, "b", true, NULL) && store->set_draining(store, "a", false, NULL));
    store_close(store);

    g_autoptr(Store) again = open_store(_i);
    g_autoptr(GPtrArray) nodes = again->draining(again, NULL);
    ck_assert_uint_eq(nodes->len, 1);
    ck_assert_str_eq(nodes->pdata[0], "b");
}
END_TEST

static void expect_profile(Store *store, const char *name, const char *expected)
{
    g_autofree char *text = NULL;
    ck_assert(store->profile(store, name, &text, NULL));
    ck_assert_pstr_eq(text, expected);
}

START_TEST(the_latest_profiles_outlast_their_topologies)
{
    Store *store = open_store(_i);
    ck_assert(store->put_topology(store, &sample, NULL) &&
              store->put_profile(store, sample.name, "old", NULL));
    for (int i = 1; i < STORE_MOST_PROFILES; i++) {
        g_autofree char *name = g_strdup_printf("é %d", i);
        ck_assert(store->put_profile(store, name, "other", NULL));
    }
    ck_assert(store->put_profile(store, sample.name, "new", NULL) &&
              store->remove_topology(store, sample.id, NULL));
    expect_profile(store, "é 1", "other");
    ck_assert(store->put_profile(store, "one more", "other", NULL));
    store_close(store);

    g_autoptr(Store) again = open_store(_i);
    expect_profile(again, sample.name, "new");
    expect_profile(again, "é 1", NULL);
    expect_profile(again, "é 2", "other");
}
END_TEST

START_TEST(blobs_are_added_replaced_and_removed)
{
    Store *store = open_store(_i);
    ck_assert(store->put_blob(store, &(BlobRecord){"é\tkey", 1, "[]"}, NULL));
    ck_assert(store->put_blob(store, &(BlobRecord){"é\tkey", 1LL << 41, "[1]"}, NULL));
    ck_assert(store->put_blob(store, &(BlobRecord){"gone", 2, "[]"}, NULL) &&
              store->remove_blob(store, "gone", NULL));
    store_close(store);

    g_autoptr(Store) again = open_store(_i);
    g_autoptr(GPtrArray) blobs = again->blobs(again, NULL);
    ck_assert_uint_eq(blobs->len, 1);
    const BlobRecord *blob = blobs->pdata[0];
    ck_assert_str_eq(blob->key, "é\tkey");
    ck_assert_int_eq(blob->version, 1LL << 41);
    ck_assert_str_eq(blob->acl, "[1]");
}
END_TEST

START_TEST(each_component_keeps_its_latest_errors_until_the_topology_goes)
{
    g_autoptr(Store) store = open_store(_i);
    ck_assert(store->put_topology(store, &sample, NULL));
    for (int i = 0; i < 25; i++) {
        const ErrorRecord record = {
            .component = i == 0 ? "a/quiet one" : "loud", .message = "m", .host = "h", .time_ms = i * 1000L};
        ck_assert(store->add_error(store, sample.id, &record, NULL));
    }
    ck_assert(store->put_topology(store, &sample, NULL));
    g_autoptr(GPtrArray) errors = store->errors(store, sample.id, NULL);
    ck_assert_uint_eq(errors->len, STORE_ERRORS_PER_COMPONENT + 1);
    ck_assert_int_eq(((ErrorRecord *)errors->pdata[0])->time_ms, 24000);
    ck_assert_str_eq(((ErrorRecord *)errors->pdata[errors->len - 1])->component, "a/quiet one");

    ck_assert(store->remove_topology(store, sample.id, NULL));
    g_autoptr(GPtrArray) none = store->errors(store, sample.id, NULL);
    ck_assert_uint_eq(none->len, 0);
}
END_TEST

static GBytes *contents(const char *path)
{
    char *bytes;
    size_t size;
    ck_assert(g_file_get_contents(path, &bytes, &size, NULL));
    return g_bytes_new_take(bytes, size);
}

START_TEST(a_newer_format_is_refused_untouched)
{
    sqlite3 *db;
    ck_assert_int_eq(sqlite3_open("bora.db", &db), SQLITE_OK);
    ck_assert_int_eq(sqlite3_exec(db, "CREATE TABLE future (x); PRAGMA user_version = 99", NULL, NULL, NULL),
                     SQLITE_OK);
    sqlite3_close(db);
    g_autoptr(GBytes) before = contents("bora.db");

    g_autoptr(GError) error = NULL;
    ck_assert_ptr_null(sqlite_store_open("bora.db", &error));
    ck_assert_contains(error->message, "format 99");
    g_autoptr(GBytes) after = contents("bora.db");
    ck_assert(g_bytes_equal(before, after));
}
END_TEST

START_TEST(a_damaged_file_is_named)
{
    scratch_write("bora.db", "This is no database, though it is long enough for a header.");
    g_autoptr(GError) error = NULL;
    ck_assert_ptr_null(sqlite_store_open("bora.db", &error));
    ck_assert_contains(error->message, "bora.db: file is not a database");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, scratch_enter, scratch_leave);
    tcase_add_unchecked_fixture(tests, zookeeper_start, zookeeper_stop);
    tcase_add_checked_fixture(tests, NULL, disconnect);
    tcase_add_loop_test(tests, state_outlasts_the_process, 0, N_STORES);
    tcase_add_loop_test(tests, a_node_stays_marked_as_draining_until_that_is_undone, 0, N_STORES);
    tcase_add_loop_test(tests, the_latest_profiles_outlast_their_topologies, 0, N_STORES);
    tcase_add_loop_test(tests, blobs_are_added_replaced_and_removed, 0, N_STORES);
    tcase_add_loop_test(tests, each_component_keeps_its_latest_errors_until_the_topology_goes, 0, N_STORES);
    tcase_add_test(tests, a_newer_format_is_refused_untouched);
    tcase_add_test(tests, a_damaged_file_is_named);
}
