/* Where Bora writes. Nothing is created, since a directory that root made would be of no use to a service. */
#include "doctor/checks.h"

#include <errno.h>
#include <pwd.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define CHECK "directories"
#define LEAST_ROOM (UINT64_C(1) << 30)

typedef struct {
    const char *path;
    const char *setting;
    bool holds_programs;
} Place;

static char *nearest_existing(const char *path)
{
    char *existing = g_canonicalize_filename(path, NULL);
    while (!g_file_test(existing, G_FILE_TEST_EXISTS | G_FILE_TEST_IS_SYMLINK)) {
        g_autofree char *missing = existing;
        existing = g_path_get_dirname(missing);
    }
    return existing;
}

static bool check_access(Checkup *checkup, const Place *place, const char *existing)
{
    bool is_dir = g_file_test(existing, G_FILE_TEST_IS_DIR);
    if (is_dir && access(existing, W_OK | X_OK) == 0)
        return true;
    const char *cause = g_strerror(is_dir ? errno : ENOTDIR);
    g_autofree char *remedy =
        g_strdup_printf("set %s to a directory that %s can write to, or run this as the daemon's user",
                        place->setting, g_get_user_name());
    checkup_fault(checkup, GRADE_FAILURE, CHECK, remedy, "cannot write to %s: %s: %s", place->path, existing,
                  cause);
    return false;
}

static void check_place(Checkup *checkup, const Place *place)
{
    g_autofree char *existing = nearest_existing(place->path);
    struct statvfs disk;
    if (!check_access(checkup, place, existing) || statvfs(existing, &disk) != 0)
        return;
    uint64_t room = (uint64_t)disk.f_bavail * disk.f_frsize;
    g_autofree char *room_text = g_format_size(room);
    g_autofree char *remount =
        g_strdup_printf("mount it with exec, or set %s to another disk", place->setting);
    g_autofree char *make_room =
        g_strdup_printf("free some space, or set %s to another disk", place->setting);
    if (place->holds_programs && (disk.f_flag & ST_NOEXEC))
        checkup_fault(checkup, GRADE_WARNING, CHECK, remount,
                      "%s is on a noexec mount, where topologies' own programs and libraries cannot run",
                      place->path);
    else if (room < LEAST_ROOM)
        checkup_fault(checkup, room == 0 ? GRADE_FAILURE : GRADE_WARNING, CHECK, make_room,
                      "%s has only %s free", place->path, room_text);
    else
        checkup_pass(checkup, CHECK, "%s, for %s, has %s free", place->path, place->setting, room_text);
}

static void check_state(Checkup *checkup)
{
    const char *dir = checkup->settings->local_dir;
    g_autofree char *storms = g_build_filename(dir, "supervisor", "localstate", NULL);
    if ((checkup->roles & ROLES_WITH_WORKERS) && g_file_test(storms, G_FILE_TEST_EXISTS))
        checkup_fault(checkup, GRADE_FAILURE, CHECK, "give Bora a storm.local.dir of its own",
                      "%s holds the state of an Apache Storm supervisor", dir);

    struct stat status;
    const struct passwd *owner =
        geteuid() == 0 && stat(dir, &status) == 0 && status.st_uid != 0 ? getpwuid(status.st_uid) : NULL;
    if (owner == NULL)
        return;
    g_autofree char *remedy = g_strdup_printf("run this, and the daemons, as %s", owner->pw_name);
    checkup_fault(checkup, GRADE_WARNING, CHECK, remedy, "%s belongs to %s, and this is checked as root", dir,
                  owner->pw_name);
}

void check_directories(Checkup *checkup)
{
    const Settings *settings = checkup->settings;
    bool has_workers = checkup->roles & ROLES_WITH_WORKERS;
    if (has_workers || (checkup->roles & ROLE_NIMBUS)) {
        check_place(checkup, &(Place){settings->local_dir, "storm.local.dir", has_workers});
        check_state(checkup);
    }
    if (has_workers)
        check_place(checkup, &(Place){settings->artifacts_dir, "storm.log.dir", false});
    if (checkup->roles & (ROLE_UP | ROLE_CLIENT)) /* for `bora run` and `bora submit` */
        check_place(checkup, &(Place){g_get_tmp_dir(), "TMPDIR", true});
}
