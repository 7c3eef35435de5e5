#include "base/atomic_file.h"

#include "base/error.h"
#include "base/privacy.h"
#include "base/signals.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

enum { MAX_LINKS = 40 }; // as many as the kernel follows

struct AtomicFile {
    char *path, *target, *temporary;
    char *previous; // where the replaced file is kept; or NULL
    char *interruption_message;
    int descriptor;
    bool replaces, is_committed;
    struct sigaction old_actions[PASSED_SIGNAL_COUNT];
};

static GMutex turn;
static AtomicFile *_Atomic current; // for the signal handler

char *atomic_file_target(const char *path) {
    char *target = g_strdup(path);
    for (int links = 0; links < MAX_LINKS; links++) {
        g_autofree char *link = g_file_read_link(target, NULL);
        if (!link) break;
        g_autofree char *folder = g_path_get_dirname(target);
        g_free(target);
        target = g_path_is_absolute(link) ? g_strdup(link) : g_build_filename(folder, link, NULL);
    }
    return target;
}

// The handler is reset on entry, so the signal that it raises again ends the process as usual.
static void abandon(int signal) {
    const AtomicFile *file = current;
    if (file && unlink(file->temporary) == 0) {
        G_GNUC_UNUSED ssize_t written =
            write(STDERR_FILENO, file->interruption_message, strlen(file->interruption_message));
    }
    raise(signal);
}

// A signal that is ignored or handled does not end the process, and is left alone.
static void catch_fatal_signals(AtomicFile *file) {
    struct sigaction action = {.sa_handler = abandon, .sa_flags = (int)SA_RESETHAND};
    current = file;
    for (size_t i = 0; i < PASSED_SIGNAL_COUNT; i++) {
        sigaction(passed_signals[i], NULL, &file->old_actions[i]);
        if (file->old_actions[i].sa_handler == SIG_DFL) sigaction(passed_signals[i], &action, NULL);
    }
}

static mode_t usual_mode(void) {
    mode_t mask = umask(S_IRWXG | S_IRWXO); // it can be read only by setting it
    umask(mask);
    return DEFFILEMODE & ~mask;
}

static mode_t mode_for_sources(const AtomicFile *file, const GPtrArray *sources) {
    struct stat status;
    if (fstat(file->descriptor, &status) != 0) return S_IRUSR | S_IWUSR;
    g_autofree char *folder = g_path_get_dirname(file->target);
    mode_t mode = usual_mode();
    for (guint i = 0; sources && i < sources->len; i++)
        mode &= S_IRWXU | privacy_of_copy(sources->pdata[i], folder, status.st_gid);
    return mode;
}

// With an access list, the mode's group bits are the most that any entry grants. The mode without
// the list would grant that to the whole group.
static bool copy_access_list(const AtomicFile *file) {
    g_autofree char *list = g_malloc(XATTR_SIZE_MAX);
    ssize_t size = getxattr(file->target, ACCESS_LIST_ATTRIBUTE, list, XATTR_SIZE_MAX);
    if (size > 0)
        return fsetxattr(file->descriptor, ACCESS_LIST_ATTRIBUTE, list, (size_t)size, 0) == 0;
    fremovexattr(file->descriptor, ACCESS_LIST_ATTRIBUTE); // one inherited from the folder
    return true;
}

// Only root can keep another user's ownership, and only a member a group's. What the old group was
// allowed must not pass to another.
static mode_t take_over_ownership(const AtomicFile *file, const struct stat *old) {
    bool keeps_group = fchown(file->descriptor, old->st_uid, old->st_gid) == 0 ||
                       fchown(file->descriptor, (uid_t)-1, old->st_gid) == 0;
    mode_t mode = old->st_mode & ACCESSPERMS;
    if (keeps_group && copy_access_list(file)) return mode;
    return (mode & ~(mode_t)S_IRWXG) | (mode & (mode << 3) & S_IRWXG);
}

// A file system without modes, such as FAT, refuses to set one, which is no reason to fail.
static void set_mode(const AtomicFile *file, const struct stat *old, const GPtrArray *sources) {
    // It has been the owner's alone since it was made. An old file's owner and mode, as when sudo
    // replaces a user's profile, were not chosen for such contents.
    for (guint i = 0; sources && i < sources->len; i++)
        if (g_str_equal(sources->pdata[i], PRIVACY_OWNER_ONLY)) return;
    mode_t mode = file->replaces ? take_over_ownership(file, old) : usual_mode();
    if (mode == usual_mode()) mode = mode_for_sources(file, sources);
    fchmod(file->descriptor, mode);
}

static const char *consequence(const AtomicFile *file) {
    return file->replaces ? "the file is unchanged" : "no file was written";
}

AtomicFile *atomic_file_begin(const char *path, const GPtrArray *sources, GError **error) {
    g_mutex_lock(&turn);
    g_autoptr(AtomicFile) file = g_new0(AtomicFile, 1);
    struct stat old;
    file->path = g_strdup(path);
    file->target = atomic_file_target(path);
    file->temporary = g_strconcat(file->target, ".tmp-XXXXXX", NULL);
    file->replaces = stat(file->target, &old) == 0;
    g_autofree char *printable = text_printable(path);
    file->interruption_message = g_strdup_printf("misscope: interrupted while writing %s; %s\n",
                                                 printable, consequence(file));
    catch_fatal_signals(file);
    file->descriptor = g_mkstemp_full(file->temporary, O_RDWR | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (file->descriptor < 0) {
        error_set(error, ERROR_FAILED, "cannot write to %s: %s", path, g_strerror(errno));
        return NULL;
    }
    set_mode(file, &old, sources);
    return g_steal_pointer(&file);
}

int atomic_file_descriptor(const AtomicFile *file) {
    return file->descriptor;
}

const char *atomic_file_temporary_path(const AtomicFile *file) {
    return file->temporary;
}

void atomic_file_keep_previous(AtomicFile *file, const char *suffix) {
    if (file->replaces) file->previous = g_strconcat(file->target, suffix, NULL);
}

// A second link leaves the target in place meanwhile, but not every file system has links.
static bool replace_keeping_previous(const AtomicFile *file) {
    if (unlink(file->previous) != 0 && errno != ENOENT) return false;
    if (link(file->target, file->previous) == 0) return rename(file->temporary, file->target) == 0;
    if (rename(file->target, file->previous) != 0 && errno != ENOENT) return false;
    if (rename(file->temporary, file->target) == 0) return true;
    int cause = errno;
    (void)rename(file->previous, file->target);
    errno = cause;
    return false;
}

// A new file that a crash leaves empty has destroyed nothing, so only a replacement waits for the
// disk.
bool atomic_file_commit(AtomicFile *file, GError **error) {
    file->is_committed = (!file->replaces || fsync(file->descriptor) == 0) &&
                         (file->previous ? replace_keeping_previous(file)
                                         : rename(file->temporary, file->target) == 0);
    return file->is_committed || atomic_file_fail(file, error_write_reason(errno), error);
}

bool atomic_file_fail(const AtomicFile *file, const char *reason, GError **error) {
    return error_set(error, ERROR_FAILED, "cannot write to %s: %s; %s", file->path, reason,
                     consequence(file));
}

void atomic_file_free(AtomicFile *file) {
    if (file->descriptor >= 0) {
        close(file->descriptor);
        if (!file->is_committed) unlink(file->temporary);
    }
    for (size_t i = 0; i < PASSED_SIGNAL_COUNT; i++)
        sigaction(passed_signals[i], &file->old_actions[i], NULL);
    current = NULL;
    g_free(file->interruption_message);
    g_free(file->previous);
    g_free(file->temporary);
    g_free(file->target);
    g_free(file->path);
    g_free(file);
    g_mutex_unlock(&turn);
}
