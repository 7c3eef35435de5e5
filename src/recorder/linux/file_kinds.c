#include "recorder/linux/file_kinds.h"

#include "recorder/core/recorder.h"
#include "recorder/linux/sys.h"

#include <sys/stat.h>
#include <sys/sysmacros.h>

// By descriptor. Asking at every call would double its cost, so an answer is kept until the
// descriptor is closed or replaced.
static _Atomic uint8_t file_kinds[1 << 16];

static FileKind ask_for_file_kind(uint64_t fd) {
    struct stat file;
    if (recorder.filtered || SYS(SYS_fstat, fd, &file) != 0) return FILE_UNKNOWN;
    const dev_t device = S_ISCHR(file.st_mode) ? file.st_rdev : 0;
    if (device == makedev(1, 3)) return FILE_NULL;
    if (device == makedev(1, 8) || device == makedev(1, 9)) return FILE_RANDOM;
    if (S_ISFIFO(file.st_mode) || !(file.st_mode & S_IFMT)) return FILE_PIPE;
    return S_ISREG(file.st_mode) ? FILE_REGULAR : S_ISSOCK(file.st_mode) ? FILE_SOCKET : FILE_OTHER;
}

FileKind file_kind_of(const Thread *thread, uint32_t fd) {
    // The child of a vfork shares this table with its parent, but not its descriptors.
    if (fd >= COUNT_OF(file_kinds) || thread->own_process) return ask_for_file_kind(fd);
    if (file_kinds[fd] == FILE_UNKNOWN) file_kinds[fd] = ask_for_file_kind(fd);
    return file_kinds[fd];
}

static void forget_descriptors(uint32_t first, uint32_t last) {
    for (uint32_t fd = first; fd <= last && fd < COUNT_OF(file_kinds); fd++)
        if (file_kinds[fd] != FILE_UNKNOWN) file_kinds[fd] = FILE_UNKNOWN;
}

void file_kinds_forget_closed(const Syscall *call) {
    const uint32_t first = (uint32_t)call->arguments[0], second = (uint32_t)call->arguments[1];
    if (call->number == SYS_close) forget_descriptors(first, first);
    if (call->number == SYS_close_range) forget_descriptors(first, second);
    if (call->number == SYS_dup3) forget_descriptors(second, second);
#if ARCH_HAS_LEGACY_SYSCALLS
    if (call->number == SYS_dup2) forget_descriptors(second, second);
#endif
}
