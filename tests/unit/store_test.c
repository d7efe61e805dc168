#include "store/sqlite.h"
#include "unit/scratch.h"
#include "unit/suite.h"

#include <sqlite3.h>

static const TopologyRecord sample = {.id = "t-1-0",
                                      .name = "t",
                                      .owner = "me",
                                      .n_tasks = 5,
                                      .submitted_ms = 1LL << 41,
                                      .status = STATUS_ACTIVE};

START_TEST(state_outlasts_the_process)
{
    Store *store = sqlite_store_open("bora.db", NULL);
    int64_t number;
    TopologyRecord killed = sample;
    killed.status = STATUS_KILLED;
    killed.layout = "{}";
    ck_assert(store->next_number(store, &number, NULL));
    ck_assert(store->put_topology(store, &sample, NULL));
    ck_assert(store->put_topology(store, &killed, NULL));
    store_close(store);

    g_autoptr(Store) again = sqlite_store_open("bora.db", NULL);
    ck_assert(again->next_number(again, &number, NULL));
    ck_assert_int_eq(number, 2);
    g_autoptr(GPtrArray) topologies = again->topologies(again, NULL);
    ck_assert_uint_eq(topologies->len, 1);
    const TopologyRecord *read = topologies->pdata[0];
    ck_assert_str_eq(read->name, "t");
    ck_assert_ptr_null(read->storm_version);
    ck_assert_int_eq(read->submitted_ms, sample.submitted_ms);
    ck_assert_int_eq(read->status, STATUS_KILLED);
    ck_assert_str_eq(read->layout, "{}");
}
END_TEST

START_TEST(each_component_keeps_its_latest_errors_until_the_topology_goes)
{
    g_autoptr(Store) store = sqlite_store_open("bora.db", NULL);
    ck_assert(store->put_topology(store, &sample, NULL));
    for (int i = 0; i < 25; i++) {
        const ErrorRecord record = {
            .component = i == 0 ? "quiet" : "loud", .message = "m", .host = "h", .time_ms = i};
        ck_assert(store->add_error(store, sample.id, &record, NULL));
    }
    ck_assert(store->put_topology(store, &sample, NULL));
    g_autoptr(GPtrArray) errors = store->errors(store, sample.id, NULL);
    ck_assert_uint_eq(errors->len, STORE_ERRORS_PER_COMPONENT + 1);
    ck_assert_int_eq(((ErrorRecord *)errors->pdata[0])->time_ms, 24);
    ck_assert_str_eq(((ErrorRecord *)errors->pdata[errors->len - 1])->component, "quiet");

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
    tcase_add_test(tests, state_outlasts_the_process);
    tcase_add_test(tests, each_component_keeps_its_latest_errors_until_the_topology_goes);
    tcase_add_test(tests, a_newer_format_is_refused_untouched);
    tcase_add_test(tests, a_damaged_file_is_named);
}
