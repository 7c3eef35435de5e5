#include "recorder/linux/identity.h"

#include "recorder/core/active_tools.h"
#include "recorder/core/recorder.h"
#include "recorder/linux/memory.h"
#include "recorder/linux/sys.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>

static char program_path[PATH_MAX];
// Set if the kernel refused to point cmdline, environ and auxv at the program's own.
static InitialStack untold_stack;

static const char *last_component(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

// A sandbox may have no /proc yet, and the path is then made from the name that exec was given.
static void find_program_path(const char *file, int fd) {
    char link[32], folder[PATH_MAX] = "";
    format_text(link, sizeof link, "/proc/self/fd/%d", fd);
    if (SYS(SYS_readlinkat, AT_FDCWD, link, program_path, sizeof program_path - 1) > 0) return;
    if (file[0] != '/') SYS(SYS_getcwd, folder, sizeof folder);
    format_text(program_path, sizeof program_path, "%s%s%s", folder, strlen(folder) > 1 ? "/" : "",
                file);
}

void identity_assume(const char *file, int fd, const InitialStack *stack, AddressRange image) {
    find_program_path(file, fd);
    SYS(SYS_prctl, PR_SET_NAME, last_component(file));
    struct prctl_mm_map map = {
        .start_code = image.start,
        .end_code = image.end,
        .start_data = image.end,
        .end_data = image.end,
        .start_brk = image.end,
        .brk = image.end,
        .start_stack = stack->pointer,
        .arg_start = stack->arguments.start,
        .arg_end = stack->arguments.end,
        .env_start = stack->environment.start,
        .env_end = stack->environment.end,
        .auxv = (__u64 *)stack->auxiliary.start,
        .auxv_size = (uint32_t)(stack->auxiliary.end - stack->auxiliary.start),
        .exe_fd = (uint32_t)-1, // only a privileged process may change that
    };
    if (SYS(SYS_prctl, PR_SET_MM, PR_SET_MM_MAP, &map, sizeof map) != 0) untold_stack = *stack;
}

// Whether a path under /proc names another process by its number.
static bool names_other_process(const Thread *thread, const char *path) {
    if (strncmp(path, "/proc/", 6) != 0) return false;
    long pid = 0;
    for (path += 6; *path >= '0' && *path <= '9' && pid <= INT_MAX; path++)
        pid = 10 * pid + (*path - '0');
    return pid && pid != thread->pid && pid != thread->tid;
}

// Whether the path is this process's exe link, which the kernel points at the recorder.
static bool is_own_exe(const Thread *thread, int directory, const char *path) {
    if (strcmp(last_component(path), "exe") != 0 || names_other_process(thread, path)) return false;
    char target[PATH_MAX] = "";
    SYS(SYS_readlinkat, directory, path, target, sizeof target - 1);
    // It may be "memfd:NAME (deleted)". libc's strstr would need a thread pointer, which the
    // program's loader has not set yet when it asks.
    const char *name = last_component(target);
    if (strncmp(name, "memfd:", strlen("memfd:")) == 0) name += strlen("memfd:");
    return strncmp(name, RECORDER_NAME, strlen(RECORDER_NAME)) == 0;
}

const char *identity_resolve(const Thread *thread, int directory, const char *path) {
    return is_own_exe(thread, directory, path) ? program_path : path;
}

long identity_readlink(Syscall *call) {
    bool has_directory = call->number == SYS_readlinkat;
    const uint64_t *arguments = call->arguments + has_directory;
    char path[PATH_MAX];
    if ((int)arguments[2] <= 0 || !guest_read_string(path, arguments[0], sizeof path) ||
        !is_own_exe(call->thread, has_directory ? (int)call->arguments[0] : AT_FDCWD, path))
        return syscall_pass(call);
    size_t length = min_u64(strlen(program_path), (unsigned)arguments[2]);
    return guest_write(arguments[1], program_path, length) ? (long)length : -EFAULT;
}

// The contents to show in place of a file's, or an empty range.
static AddressRange substitute_contents(const Thread *thread, const char *path) {
    const char *text = tools_file_contents(path), *name = last_component(path);
    if (text) return (AddressRange){(uint64_t)text, (uint64_t)text + strlen(text)};
    if (strncmp(path, "/proc/", 6) != 0 || name == path + 6 || names_other_process(thread, path))
        return (AddressRange){0};
    if (!strcmp(name, "cmdline")) return untold_stack.arguments;
    if (!strcmp(name, "environ")) return untold_stack.environment;
    return !strcmp(name, "auxv") ? untold_stack.auxiliary : (AddressRange){0};
}

static long open_contents(AddressRange contents, uint64_t flags) {
    long fd = SYS(SYS_memfd_create, "contents", flags & O_CLOEXEC ? MFD_CLOEXEC : 0);
    if (fd >= 0) SYS(SYS_pwrite64, fd, contents.start, contents.end - contents.start, 0);
    return fd;
}

// The flags of an open call, or for a stat call their equivalent.
static uint64_t open_flags(const Syscall *call) {
    const uint64_t *arguments = call->arguments;
    uint64_t flags = 0;
    switch (call->number) {
#if ARCH_HAS_LEGACY_SYSCALLS
    case SYS_open:
        return arguments[1];
#endif
    case SYS_openat:
        return arguments[2];
    case SYS_openat2:
        guest_read(&flags, arguments[2] + offsetof(struct open_how, flags), sizeof flags);
        return flags;
    case SYS_newfstatat:
    case SYS_statx:
        flags = arguments[call->number == SYS_statx ? 2 : 3];
        return O_PATH | (flags & AT_SYMLINK_NOFOLLOW ? O_NOFOLLOW : 0);
    default:
        return O_PATH;
    }
}

long identity_follow_path(Syscall *call) {
    bool has_directory = call->number == SYS_openat || call->number == SYS_openat2 ||
                         call->number == SYS_newfstatat || call->number == SYS_statx;
    uint64_t *path_argument = &call->arguments[has_directory], flags = open_flags(call);
    char path[PATH_MAX];
    if (!*path_argument || !guest_read_string(path, *path_argument, sizeof path))
        return syscall_pass(call);
    if ((flags & O_ACCMODE) != O_RDONLY && strcmp(last_component(path), "mem") == 0)
        memory_watch_writes();
    AddressRange contents = substitute_contents(call->thread, path);
    if (contents.start && !(flags & O_PATH)) return open_contents(contents, flags);
    if (!(flags & O_NOFOLLOW) &&
        is_own_exe(call->thread, has_directory ? (int)call->arguments[0] : AT_FDCWD, path))
        *path_argument = (uint64_t)program_path;
    return syscall_pass(call);
}
