/* Reading workers' logs through the service. */
#include "nimbus/service.h"
#include "rpc/call.h"
#include "supervisor/desk_logs.h"
#include "unit/scratch.h"
#include "unit/suite.h"

#include <stdio.h>
#include <utime.h>
#include <wire_extras_types.h>

#define ROOT "artifacts"
#define ID "word-count-2-100"
#define SLOT ROOT "/" ID "/6700/"

static char *key_of(unsigned index)
{
    g_autoptr(GPtrArray) files = desk_logs_list(ROOT, ID);
    return g_strdup(((const FoundLog *)files->pdata[index])->key);
}

static GByteArray *read_log(int32_t version, const char *id, const char *key, int64_t offset, int size,
                            GError **error)
{
    g_autoptr(GObject) range = g_object_new(WIRE_TYPE_LOG_RANGE, "topology_id", id, "key", key, "offset",
                                            offset, "size", size, NULL);
    g_autoptr(GObject) piece = g_object_new(WIRE_TYPE_LOG_PIECE, NULL);
    const Call call = {"boraReadLog", {{.integer = &version}, {.object = range}}, .result.object = piece};
    g_autoptr(GByteArray) request = g_byte_array_new();
    g_autoptr(GByteArray) reply = g_byte_array_new();
    ck_assert(call_write(&call, request, NULL));
    ck_assert(service_answer(&(Service){.artifacts_dir = ROOT}, &(Request){request->data, request->len, ""},
                             reply));
    return call_read(&call, reply->data, reply->len, error) ? g_steal_pointer(&WIRE_LOG_PIECE(piece)->bytes)
                                                            : NULL;
}

static void assert_reads(const char *id, const char *key, int64_t offset, const char *expected)
{
    g_autoptr(GByteArray) bytes = read_log(WIRE_EXTRAS_VERSION, id, key, offset, 100, NULL);
    ck_assert_str_eq((const char *)g_byte_array_append(bytes, (const guint8 *)"", 1)->data, expected);
}

START_TEST(a_name_means_its_latest_run)
{
    scratch_write(ROOT "/word-9-100/x", "");
    scratch_write(ROOT "/word-10-100/x", "");
    scratch_write(ROOT "/word-11-99/x", "");
    scratch_write(ROOT "/word-1-12-200/x", "");
    static const char *const cases[][2] = {{"word", "word-10-100"},
                                           {"word-1", "word-1-12-200"},
                                           {"word-9-100", "word-9-100"},
                                           {"wor", NULL},
                                           {"..", NULL},
                                           {"", NULL}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *id = desk_logs_find(ROOT, cases[i][0]);
        ck_assert_pstr_eq(id, cases[i][1]);
    }
}
END_TEST

START_TEST(only_logs_are_listed_oldest_first)
{
    static const char *const paths[] = {ROOT "/" ID "/6701/worker.log", SLOT "worker.log.10",
                                        SLOT "worker.log.2", SLOT "worker.log"};
    for (size_t i = 0; i < G_N_ELEMENTS(paths); i++)
        scratch_write(paths[i], "text");
    ck_assert_int_eq(utime(paths[0], &(struct utimbuf){1, 1}), 0);
    scratch_write(SLOT "worker.pid", "1");
    ck_assert_int_eq(symlink("worker.pid", SLOT "worker.log.1"), 0);

    g_autoptr(GPtrArray) files = desk_logs_list(ROOT, ID);
    ck_assert_uint_eq(files->len, G_N_ELEMENTS(paths));
    for (unsigned i = 0; i < files->len; i++)
        ck_assert_str_eq(((const FoundLog *)files->pdata[i])->path, paths[i]);
}
END_TEST

START_TEST(a_key_follows_its_file_and_is_no_path)
{
    scratch_write(SLOT "worker.log", "old");
    g_autofree char *key = key_of(0);
    ck_assert_int_eq(rename(SLOT "worker.log", SLOT "worker.log.1"), 0);
    scratch_write(SLOT "worker.log", "new");
    assert_reads(ID, key, 1, "ld");
    assert_reads(ID, key, 9, "");
    assert_reads("../" ROOT "/" ID, key, 0, "");
    assert_reads(ID, "6700/worker.log", 0, "");
    files_remove(SLOT "worker.log.1");
    assert_reads(ID, key, 0, "");
}
END_TEST

START_TEST(a_reply_is_bounded)
{
    g_autofree char *text = g_strnfill(WIRE_LOG_PIECE_SIZE + 1, 'x');
    scratch_write(SLOT "worker.log", text);
    g_autofree char *key = key_of(0);
    g_autoptr(GByteArray) most = read_log(WIRE_EXTRAS_VERSION, ID, key, 0, INT_MAX, NULL);
    ck_assert_uint_eq(most->len, WIRE_LOG_PIECE_SIZE);
    g_autoptr(GByteArray) none = read_log(WIRE_EXTRAS_VERSION, ID, key, 0, -1, NULL);
    ck_assert_uint_eq(none->len, 0);
    g_autoptr(GError) error = NULL;
    ck_assert_ptr_null(read_log(WIRE_EXTRAS_VERSION, ID, key, -1, 1, &error));
}
END_TEST

START_TEST(another_version_is_refused)
{
    g_autoptr(GError) error = NULL;
    ck_assert_ptr_null(read_log(WIRE_EXTRAS_VERSION + 1, ID, "", 0, 1, &error));
    ck_assert_contains(error->message, "use the `bora` of its release");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, scratch_enter, scratch_leave);
    tcase_add_test(tests, a_name_means_its_latest_run);
    tcase_add_test(tests, only_logs_are_listed_oldest_first);
    tcase_add_test(tests, a_key_follows_its_file_and_is_no_path);
    tcase_add_test(tests, a_reply_is_bounded);
    tcase_add_test(tests, another_version_is_refused);
}
