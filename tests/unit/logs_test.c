#include "base/gist.h"
#include "base/log.h"
#include "supervisor/janitor.h"
#include "unit/scratch.h"
#include "unit/suite.h"
#include "worker/output.h"

#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <utime.h>

#define ROOMY ((LogLimits){.bytes = 1 << 20})

static void append(LogFile *file, const char *entry)
{
    log_file_append(file, entry, strlen(entry));
}

static ino_t inode_of(const char *path)
{
    struct stat status;
    ck_assert_int_eq(stat(path, &status), 0);
    return status.st_ino;
}

/* Without the times. */
static void assert_logged(const char *expected)
{
    g_autofree char *text = NULL;
    ck_assert(g_file_get_contents("log", &text, NULL, NULL));
    g_autoptr(GRegex) time = g_regex_new("^[-0-9]{10} [:.0-9]{12} ", G_REGEX_MULTILINE, 0, NULL);
    g_autofree char *bare = g_regex_replace(time, text, -1, 0, "", 0, NULL);
    ck_assert_str_eq(bare, expected);
}

START_TEST(a_full_file_is_renamed_and_the_oldest_goes)
{
    g_autoptr(LogFile) file = log_file_new("log", (LogLimits){.bytes = 4, .backups = 2});
    append(file, "a\n");
    append(file, "b\n");
    append(file, "c\n");
    ino_t followed = inode_of("log");
    append(file, "too long\n");
    ck_assert_uint_eq(inode_of("log.1"), followed);
    append(file, "e\n");
    ck_assert_uint_eq(scratch_count("."), 3);
    scratch_assert_holds("log", "e\n");
    scratch_assert_holds("log.1", "too long\n");
    scratch_assert_holds("log.2", "c\n");

    unlink("log");
    append(file, "f\n");
    scratch_assert_holds("log", "f\n");
}
END_TEST

START_TEST(a_removed_directory_is_made_again)
{
    scratch_write("logs/slot/log", "");
    g_autoptr(LogFile) file = log_file_new("logs/slot/log", ROOMY);
    append(file, "a\n");
    files_remove("logs");
    append(file, "b\n");
    scratch_assert_holds("logs/slot/log", "b\n");
}
END_TEST

START_TEST(bytes_that_are_not_utf8_are_escaped)
{
    g_autoptr(GString) line = log_format(LOG_INFO, "a:1", "é \x9b \xe2\x82... \xc3");
    ck_assert_contains(line->str, "a:1: é \\x9b \\xe2\\x82... \\xc3\n");
}
END_TEST

START_TEST(what_cannot_be_written_is_dropped_whole_and_reported_once)
{
    g_autoptr(LogFile) file = log_file_new("log", ROOMY);
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){8, usual.rlim_max});
    append(file, "fits\n");
    append(file, "does not\n");
    g_autoptr(GError) trouble = log_file_take_trouble(file);
    append(file, "nor this\n");
    setrlimit(RLIMIT_FSIZE, &usual);

    ck_assert_contains(trouble->message, "log lines are being dropped: cannot write log");
    ck_assert_ptr_null(log_file_take_trouble(file));
    append(file, "again\n");
    assert_logged("fits\n[WARN] worker: 2 log entries could not be written\nagain\n");
}
END_TEST

START_TEST(levels_go_by_component_then_root_and_text_stays_text)
{
    g_autoptr(LogFile) file = log_file_new("log", ROOMY);
    log_redirect(file);
    g_autoptr(json_object) levels =
        conf_parse("{\"ROOT\":\"ERROR\",\"a:b\":\"debug\",\"mute\":\"OFF\"}", NULL);
    log_set_levels(levels);
    log_write(LOG_DEBUG, "a:b:1", "shown");
    log_write(LOG_TRACE, "a:b:1", "hidden");
    log_warn("worker", "hidden");
    log_error("mute:2", "hidden");
    log_set_levels(NULL);
    log_write(LOG_DEBUG, "a:b:1", "hidden");
    log_info("worker", "one\ntwo\r\xc2\x85\xe2\x80\xa8é");
    log_redirect(NULL);
    assert_logged("[DEBUG] a:b:1: shown\n[INFO] worker: one\n    two\\x0d\\u0085\\u2028é\n");
}
END_TEST

START_TEST(a_dead_workers_last_output_is_logged)
{
    ck_assert_int_eq(mkfifo(OUTPUT_PIPE, 0600), 0);
    int pipe = output_open(".", NULL);
    ck_assert_int_eq(write(pipe, "one\n\ntw", 7), 7);
    g_autoptr(LogFile) file = log_file_new("log", ROOMY);
    output_drain(pipe, file);
    close(pipe);
    assert_logged("[WARN] worker: output: one\n[WARN] worker: output: tw\n");
}
END_TEST

START_TEST(a_long_cause_keeps_its_remedy)
{
    g_autofree char *path = g_strnfill(1000, 'p');
    g_autofree char *message = g_strconcat("cannot write ", path, ": free some space", NULL);
    g_autofree char *gist = gist_of(message);
    ck_assert_uint_eq(strlen(gist), 300);
    ck_assert(g_str_has_prefix(gist, "cannot write") && g_str_has_suffix(gist, "free some space"));
}
END_TEST

/* Of 10 bytes. */
static void leave(const char *path, time_t modified)
{
    scratch_write(path, "0123456789");
    ck_assert_int_eq(utime(path, &(struct utimbuf){modified, modified}), 0);
}

static void sweep(int64_t slot_bytes, int64_t total_bytes)
{
    janitor_sweep("logs", (Retention){100, slot_bytes, total_bytes}, (const char *const[]){"live", NULL},
                  1000);
}

static bool exists(const char *path)
{
    return access(path, F_OK) == 0;
}

START_TEST(only_dead_workers_old_logs_are_removed)
{
    leave("logs/live/1/worker.log", 1);
    leave("logs/old/1/worker.log", 900);
    leave("logs/recent/1/worker.log.1", 1);
    leave("logs/recent/1/worker.log", 901);
    leave("logs/other/notes/file", 1);
    leave("outside/1/worker.log", 1);
    ck_assert_int_eq(symlink("../outside", "logs/linked"), 0);
    sweep(1000, 1000);
    ck_assert(!exists("logs/old"));
    ck_assert(exists("logs/live/1/worker.log") && exists("logs/recent/1/worker.log.1"));
    ck_assert(exists("logs/other/notes/file") && exists("outside/1/worker.log"));
}
END_TEST

START_TEST(the_oldest_files_make_room_but_not_those_in_use)
{
    leave("logs/live/1/worker.log", 950);
    leave("logs/live/1/worker.log.2", 960);
    leave("logs/live/1/worker.log.1", 980);
    leave("logs/dead/1/worker.log", 970);
    sweep(20, 1000);
    ck_assert(!exists("logs/live/1/worker.log.2") && exists("logs/dead/1/worker.log"));
    sweep(20, 20);
    ck_assert(!exists("logs/dead/1/worker.log") && exists("logs/live/1/worker.log.1"));
    sweep(20, 0);
    ck_assert(!exists("logs/live/1/worker.log.1") && exists("logs/live/1/worker.log"));
}
END_TEST

static void leave_state(const char *id, const char *worker, time_t last_run)
{
    g_autofree char *dir = g_build_filename("state", id, NULL);
    g_autofree char *file = g_build_filename(dir, worker, "file", NULL);
    leave(file, 1);
    ck_assert_int_eq(utime(dir, &(struct utimbuf){last_run, last_run}), 0);
}

START_TEST(state_is_kept_until_its_topology_has_been_away_for_long)
{
    leave_state("live-1-1000000000", "1", 1);
    leave_state("left-2-1000000000", "1", 1);
    leave_state("recent-3-1000000000", "1", 900);
    leave_state("old-4-1000000000", "1", 899);
    leave_state("backup-5-1000000000", "notes", 1);
    leave_state("photos", "1", 1);
    janitor_renew_state("state", "left-2-1000000000");
    janitor_sweep_state("state", 100, (const char *const[]){"live-1-1000000000", NULL}, 1000);
    janitor_sweep_state("state", 100, (const char *const[]){NULL}, 1000);
    ck_assert(!exists("state/old-4-1000000000"));
    ck_assert_uint_eq(scratch_count("state"), 5);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, scratch_enter, scratch_leave);
    tcase_add_test(tests, a_full_file_is_renamed_and_the_oldest_goes);
    tcase_add_test(tests, a_removed_directory_is_made_again);
    tcase_add_test(tests, bytes_that_are_not_utf8_are_escaped);
    tcase_add_test(tests, what_cannot_be_written_is_dropped_whole_and_reported_once);
    tcase_add_test(tests, levels_go_by_component_then_root_and_text_stays_text);
    tcase_add_test(tests, a_dead_workers_last_output_is_logged);
    tcase_add_test(tests, a_long_cause_keeps_its_remedy);
    tcase_add_test(tests, only_dead_workers_old_logs_are_removed);
    tcase_add_test(tests, state_is_kept_until_its_topology_has_been_away_for_long);
    tcase_add_test(tests, the_oldest_files_make_room_but_not_those_in_use);
}
