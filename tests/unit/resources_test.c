#include "supervisor/resources.h"
#include "unit/scratch.h"
#include "unit/suite.h"

#include <sys/stat.h>
#include <zip.h>

#define ENTRIES(...) ((const char *const[]){__VA_ARGS__, NULL})

/* `entries` are names and contents in turn. */
static void write_jar(const char *const *entries)
{
    zip_t *jar = zip_open("t.jar", ZIP_CREATE, NULL);
    for (; *entries != NULL; entries += 2)
        ck_assert_int_ge(
            zip_file_add(jar, entries[0], zip_source_buffer(jar, entries[1], strlen(entries[1]), 0), 0), 0);
    ck_assert_int_eq(zip_close(jar), 0);
}

static bool is_executable(const char *path)
{
    struct stat status;
    ck_assert_int_eq(stat(path, &status), 0);
    return (status.st_mode & S_IXUSR) != 0;
}

static void assert_refused(ResourceLimits limits, const char *complaint)
{
    g_autoptr(GError) error = NULL;
    ck_assert(!resources_unpack("t.jar", "out/resources", limits, &error));
    ck_assert_contains(error->message, complaint);
    ck_assert_uint_eq(scratch_count("out"), 1);
    ck_assert_uint_eq(scratch_count("out/resources"), 0);
}

START_TEST(only_resources_are_unpacked_and_programs_can_run)
{
    write_jar(ENTRIES("Main.class", "", "resources/", "", "resources/a/run.sh", "#!/bin/sh\n",
                      "resources/bolt", "\177ELF", "resources/données.txt", "text"));
    ck_assert(resources_unpack("t.jar", "out", RESOURCE_LIMITS, NULL));
    ck_assert_uint_eq(scratch_count("out"), 3);
    ck_assert(is_executable("out/a/run.sh") && is_executable("out/bolt") &&
              !is_executable("out/données.txt"));
    g_autofree char *text = NULL;
    ck_assert(g_file_get_contents("out/données.txt", &text, NULL, NULL));
    ck_assert_str_eq(text, "text");
}
END_TEST

START_TEST(an_entry_cannot_leave_the_folder)
{
    write_jar(ENTRIES("resources/fine", "", "resources/a/../../escaped", "x"));
    assert_refused(RESOURCE_LIMITS, "leads out of its folder");
}
END_TEST

START_TEST(too_much_is_refused_before_anything_is_written)
{
    write_jar(ENTRIES("resources/a", "12345", "resources/b", "12345"));
    assert_refused((ResourceLimits){.bytes = 9, .entries = 2}, "over the limit");
    assert_refused((ResourceLimits){.bytes = 10, .entries = 1}, "over the limit");
    ck_assert(resources_unpack("t.jar", "exact", (ResourceLimits){.bytes = 10, .entries = 2}, NULL));
}
END_TEST

START_TEST(an_empty_upload_has_no_resources_and_garbage_is_named)
{
    scratch_write("t.jar", "");
    ck_assert(resources_unpack("t.jar", "none", RESOURCE_LIMITS, NULL));
    ck_assert(g_file_test("none", G_FILE_TEST_IS_DIR));
    scratch_write("t.jar", "garbage");
    assert_refused(RESOURCE_LIMITS, "not a usable jar");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, scratch_enter, scratch_leave);
    tcase_add_test(tests, only_resources_are_unpacked_and_programs_can_run);
    tcase_add_test(tests, an_entry_cannot_leave_the_folder);
    tcase_add_test(tests, too_much_is_refused_before_anything_is_written);
    tcase_add_test(tests, an_empty_upload_has_no_resources_and_garbage_is_named);
}
