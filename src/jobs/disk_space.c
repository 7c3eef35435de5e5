#include "jobs/disk_space.h"

#include "base/error.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum {
    // For what is not counted as written: folders, and files that are filled through a mapping.
    MARGIN_BYTES = 16 << 20,
    MARGIN_FILES = 100,
    // A large build writes far more than it removes after a failure, and a quota is tried by taking
    // space that other jobs may need. So no more than this of what was written is asked for.
    MAX_REMOVED_BYTES = 1 << 30,
    MAX_RESERVED_BYTES = 16 << 20,
};

uint64_t disk_space_bytes_written(void) {
    g_autofree char *statistics = NULL;
    g_file_get_contents("/proc/self/io", &statistics, NULL, NULL);
    const char *line = statistics ? strstr(statistics, "wchar:") : NULL;
    return line ? g_ascii_strtoull(line + strlen("wchar:"), NULL, 10) : 0;
}

static bool refuse(const char *folder, const char *finding, GError **error) {
    return error_set(error, ERROR_FAILED,
                     "a job failed, and probably ran out of disk space: %s has %s; free some, or "
                     "use --work-dir",
                     folder, finding);
}

// A file system with no limit on its blocks or its files reports a total of 0.
bool disk_space_check(const char *folder, uint64_t written_bytes, GError **error) {
    struct statvfs disk;
    if (statvfs(folder, &disk) != 0 || disk.f_flag & ST_RDONLY) return true;
    if (disk.f_files && disk.f_favail < MARGIN_FILES)
        return refuse(folder, "no inodes left", error);
    uint64_t free_bytes = (uint64_t)disk.f_bavail * disk.f_frsize;
    if (!disk.f_blocks || free_bytes >= MIN(written_bytes, MAX_REMOVED_BYTES) + MARGIN_BYTES)
        return true;
    g_autofree char *finding = g_strdup_printf("only %s free", text_size((double)free_bytes).text);
    return refuse(folder, finding, error);
}

// statvfs() knows nothing of quotas.
bool disk_space_check_quota(const char *folder, uint64_t written_bytes, GError **error) {
    g_autofree char *path = g_build_filename(folder, "reserved.XXXXXX", NULL);
    int file = g_mkstemp(path);
    int cause = file < 0 ? errno : 0;
    if (file >= 0) {
        cause = posix_fallocate(file, 0, (off_t)MIN(written_bytes + 1, MAX_RESERVED_BYTES));
        close(file);
        unlink(path);
    }
    return cause != EDQUOT || refuse(folder, "no quota left", error);
}
