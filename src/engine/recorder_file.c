#include "engine/recorder_file.h"

#include "base/error.h"
#include "engine/arena_memory.h"
#include "trace/arena.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

struct RecorderFile {
    char *path;
    int fd;
    GOnce sealing;
};

RecorderFile *recorder_file_open(const char *name, GError **error) {
    g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
    if (!self) {
        error_set(error, ERROR_FAILED, "cannot read /proc/self/exe; mount /proc");
        return NULL;
    }
    g_autofree char *folder = g_path_get_dirname(self);
    RecorderFile *file = g_new(RecorderFile, 1);
    char *path = g_build_filename(folder, name, NULL);
    *file = (RecorderFile){path, open(path, O_RDONLY | O_CLOEXEC), G_ONCE_INIT};
    return file;
}

void recorder_file_free(RecorderFile *file) {
    if (file->fd >= 0) close(file->fd);
    g_free(file->path);
    g_free(file);
}

const char *recorder_file_path(const RecorderFile *file) {
    return file->path;
}

int recorder_file_fd(const RecorderFile *file) {
    return file->fd;
}

static bool copy_contents(int to, int from) {
    struct stat status;
    if (fstat(from, &status) != 0 || !memory_file_set_size(to, (uint64_t)status.st_size))
        return false;
    // Unlike a write, a store into a mapping is not held to the limit on the size of files.
    size_t size_bytes = (size_t)status.st_size;
    void *contents = mmap(NULL, size_bytes, PROT_WRITE, MAP_SHARED, to, 0);
    if (contents == MAP_FAILED) return false;
    bool copied = pread(from, contents, size_bytes, 0) == status.st_size;
    munmap(contents, size_bytes);
    return copied;
}

static void *replace_by_sealed_copy(void *data) {
    enum { FLAGS = MFD_CLOEXEC | MFD_ALLOW_SEALING, EXECUTABLE = 0x10 }; // MFD_EXEC, of Linux 6.3
    const RecorderFile *file = data;
    int copy = memfd_create(RECORDER_NAME, FLAGS | EXECUTABLE);
    if (copy < 0 && errno == EINVAL) copy = memfd_create(RECORDER_NAME, FLAGS);
    if (copy < 0) return NULL;
    if (copy_contents(copy, file->fd) &&
        fcntl(copy, F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0)
        dup3(copy, file->fd, O_CLOEXEC);
    close(copy);
    return NULL;
}

void recorder_file_seal(RecorderFile *file) {
    (void)g_once(&file->sealing, replace_by_sealed_copy, file);
}
