#include "jobs/private_mount.h"

#include <fcntl.h>
#include <glib.h>
#include <sched.h>
#include <string.h>
#include <sys/mount.h>
#include <unistd.h>

static bool write_setting(const char *path, const char *text) {
    int file = open(path, O_WRONLY | O_CLOEXEC);
    if (file < 0) return false;
    bool written = write(file, text, strlen(text)) >= 0;
    close(file);
    return written;
}

// A user other than root may mount only within a user namespace. They keep their own ids there.
static bool unshare_as_user(void) {
    g_autofree char *user = g_strdup_printf("%u %u 1", geteuid(), geteuid());
    g_autofree char *group = g_strdup_printf("%u %u 1", getegid(), getegid());
    return unshare(CLONE_NEWUSER | CLONE_NEWNS) == 0 &&
           write_setting("/proc/self/setgroups", "deny") &&
           write_setting("/proc/self/uid_map", user) && write_setting("/proc/self/gid_map", group);
}

// MS_SLAVE keeps our mount from spreading back to the namespace that we came from.
bool private_mount(const char *folder, const char *mount_point) {
    return (unshare(CLONE_NEWNS) == 0 || unshare_as_user()) &&
           mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) == 0 &&
           mount(folder, mount_point, NULL, MS_BIND, NULL) == 0;
}
