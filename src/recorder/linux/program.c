#include "recorder/linux/program.h"

#include "recorder/core/recorder.h"
#include "recorder/linux/sys.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/securebits.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>
#include <unistd.h>

// exec decides by the effective ids and capabilities. Before Linux 5.8, a check can only use the
// real ids.
static long check_executable(int directory, const char *path) {
    long result = SYS(SYS_faccessat2, directory, path, X_OK, AT_EACCESS | AT_EMPTY_PATH);
    return result == -ENOSYS || result == -EPERM ? SYS(SYS_faccessat, directory, path, X_OK)
                                                 : result;
}

static int open_if_executable(int directory, const char *path) {
    long result = check_executable(directory, path);
    return (int)(result ? result : SYS(SYS_openat, directory, path, O_RDONLY | O_CLOEXEC));
}

// For fexecve. A sandbox may have no /proc, and only a descriptor that cannot be read needs it.
static int open_descriptor(int fd) {
    long flags = SYS(SYS_fcntl, fd, F_GETFL);
    if (!(flags & (O_PATH | O_DIRECT | O_WRONLY)) && check_executable(fd, "") == 0)
        return (int)SYS(SYS_fcntl, fd, F_DUPFD_CLOEXEC, 0);
    char path[32];
    format_text(path, sizeof path, "/proc/thread-self/fd/%d", fd);
    return open_if_executable(AT_FDCWD, path);
}

int program_open_file(int directory, const char *path, int flags) {
    struct stat status = {0};
    long result = SYS(SYS_newfstatat, directory, path, &status, flags);
    if (result) return (int)result;
    if (!S_ISREG(status.st_mode)) return S_ISDIR(status.st_mode) ? -EISDIR : -EACCES;
    return path[0] ? open_if_executable(directory, path) : open_descriptor(directory);
}

static bool refuse(Program *program, const char *problem) {
    program->status = STATUS_NOT_EXECUTABLE;
    format_text(program->problem, sizeof program->problem, "%s", problem);
    return false;
}

// `interpreter` is NULL if it is the program itself that did not open.
static bool refuse_unopened(Program *program, int error, const char *interpreter) {
    program->status =
        error == -ENOENT || error == -ENOTDIR ? STATUS_NOT_FOUND : STATUS_NOT_EXECUTABLE;
    const char *advice = error == -EACCES   ? "; it must be readable and executable (chmod +rx)"
                         : error == -EMFILE ? "; misscope needs a few spare descriptors (ulimit -n)"
                                            : "; check the path";
    format_text(program->problem, sizeof program->problem, "%s%s%scannot be run: %s%s",
                interpreter ? "needs the interpreter " : "", interpreter ? interpreter : "",
                interpreter ? ", which " : "", strerrordesc_np(-error), advice);
    return false;
}

static bool read_exactly(int fd, void *to, size_t size_bytes, uint64_t offset) {
    return SYS(SYS_pread64, fd, to, size_bytes, offset) == (long)size_bytes;
}

const Elf64_Phdr *elf_find_segment(const ElfFile *file, unsigned type) {
    for (unsigned i = 0; i < file->header.e_phnum; i++)
        if (file->segments[i].p_type == type) return &file->segments[i];
    return NULL;
}

static const char *check_segments(const ElfFile *file, uint64_t file_bytes) {
    for (unsigned i = 0; i < file->header.e_phnum; i++) {
        const Elf64_Phdr *segment = &file->segments[i];
        if (segment->p_type != PT_LOAD) continue;
        if (segment->p_filesz > file_bytes ||
            (segment->p_filesz && segment->p_offset > file_bytes - segment->p_filesz))
            return "is truncated: it ends before its last segment does; build or copy it again";
        if (segment->p_filesz > segment->p_memsz || segment->p_memsz >= USER_ADDRESS_LIMIT ||
            segment->p_vaddr >= USER_ADDRESS_LIMIT ||
            (segment->p_filesz && (segment->p_offset - segment->p_vaddr) % arch_page_bytes()))
            return "is damaged: a segment cannot be mapped; build or copy it again";
    }
    return elf_find_segment(file, PT_LOAD) ? NULL : "is damaged: it has nothing to load";
}

// Returns the problem, or NULL.
static const char *read_elf(ElfFile *file) {
    static const char truncated[] =
        "is truncated: it ends within its headers; build or copy it again";
    Elf64_Ehdr *header = &file->header;
    *header = (Elf64_Ehdr){0};
    bool whole = read_exactly(file->fd, header, sizeof *header, 0);
    if (memcmp(header->e_ident, ELFMAG, SELFMAG) != 0)
        return "is neither an ELF program nor a script with a #! line; name its interpreter too";
    if (header->e_ident[EI_CLASS] == ELFCLASS32)
        return "is a 32-bit program, and only " ARCH_NAME " ones can be simulated";
    if (!whole) return truncated;
    if (header->e_machine != ARCH_ELF_MACHINE)
        return "is for another processor, and only " ARCH_NAME " programs can be simulated";
    if (header->e_type != ET_EXEC && header->e_type != ET_DYN)
        return "is an ELF file, but not a program; link it first";
    if (header->e_phentsize != sizeof(Elf64_Phdr) || header->e_phnum > ELF_MAX_SEGMENTS)
        return "is damaged, or has more than 256 segments";
    if (!read_exactly(file->fd, file->segments, header->e_phnum * sizeof(Elf64_Phdr),
                      header->e_phoff))
        return truncated;
    struct stat status = {0};
    SYS(SYS_fstat, file->fd, &status);
    return check_segments(file, (uint64_t)status.st_size);
}

// A user namespace shows an owner for whom it has no id as `nobody`, who may be a real user too.
// The two differ in that nothing can be given to the former.
static bool has_unmapped_owner(const struct stat *status) {
    enum { OVERFLOW_ID = 65534 };
    if (status->st_uid != OVERFLOW_ID && status->st_gid != OVERFLOW_ID) return false;
    long scratch = SYS(SYS_memfd_create, "scratch", MFD_CLOEXEC);
    if (scratch < 0) return false;
    bool is_unmapped = SYS(SYS_fchown, scratch, status->st_uid, status->st_gid) == -EINVAL;
    SYS(SYS_close, scratch);
    return is_unmapped;
}

static bool changes_ids(const struct stat *status) {
    bool sets_user = (status->st_mode & S_ISUID) && status->st_uid != SYS(SYS_geteuid);
    bool sets_group = (status->st_mode & (S_ISGID | S_IXGRP)) == (S_ISGID | S_IXGRP) &&
                      status->st_gid != SYS(SYS_getegid);
    return (sets_user || sets_group) && SYS(SYS_prctl, PR_GET_NO_NEW_PRIVS) != 1 &&
           !has_unmapped_owner(status);
}

// Root gets every capability at an exec, whatever the file has.
static bool changes_capabilities(int fd) {
    return SYS(SYS_fgetxattr, fd, "security.capability", NULL, 0) > 0 &&
           (SYS(SYS_getuid) != 0 || SYS(SYS_geteuid) != 0 ||
            (SYS(SYS_prctl, PR_GET_SECUREBITS) & SECBIT_NOROOT));
}

// The recorder is started in the program's place, so the kernel grants nothing. That matters only
// if it would have granted something: not when root runs `su`, for example.
static const char *check_privileges(int fd) {
    struct stat status = {0};
    SYS(SYS_fstat, fd, &status);
    const char *problem = NULL;
    if (changes_ids(&status))
        problem = "is setuid or setgid, which cannot be simulated (a copy without that bit can)";
    else if (changes_capabilities(fd))
        problem = "has file capabilities, which cannot be simulated (a copy without them can)";
    struct statfs mount = {0};
    if (problem) SYS(SYS_fstatfs, fd, &mount);
    return mount.f_flags & ST_NOSUID ? NULL : problem;
}

static bool open_interpreter(Program *program) {
    const Elf64_Phdr *segment = elf_find_segment(&program->image, PT_INTERP);
    if (!segment) return true;
    char path[PATH_MAX] = "";
    if (segment->p_filesz >= sizeof path ||
        !read_exactly(program->image.fd, path, segment->p_filesz, segment->p_offset))
        return refuse(program, "is damaged: the name of its interpreter cannot be read");
    int fd = program_open_file(AT_FDCWD, path, 0);
    if (fd < 0) return refuse_unopened(program, fd, path);
    program->interpreter.fd = fd;
    return !read_elf(&program->interpreter) ||
           refuse(program, "has an interpreter that is not an " ARCH_NAME " program");
}

static bool is_blank(char c) {
    return c == ' ' || c == '\t';
}

// Splits "#! interpreter one argument" in place. Returns false if it names no whole interpreter.
static bool split_script_line(char *line, char **interpreter, char **argument) {
    char *newline = memchr(line, '\n', SCRIPT_LINE_BYTES);
    char *end = newline ? newline : line + SCRIPT_LINE_BYTES - 1;
    char *at = line + 2;
    while (at < end && is_blank(*at)) at++;
    *interpreter = at;
    while (at < end && *at && !is_blank(*at)) at++;
    if (at == *interpreter || (!newline && *at && !is_blank(*at))) return false;
    while (end > at && is_blank(end[-1])) end--;
    *end = 0;
    bool has_argument = *at;
    *at = 0;
    if (has_argument)
        for (at++; is_blank(*at);) at++;
    *argument = has_argument ? at : NULL;
    return true;
}

// Replaces image.fd by the file that its `#!` lines lead to.
static bool follow_scripts(Program *program, const char *name) {
    for (unsigned depth = 0;; depth++) {
        char line[SCRIPT_LINE_BYTES + 1] = "";
        SYS(SYS_pread64, program->image.fd, line, SCRIPT_LINE_BYTES, 0);
        if (line[0] != '#' || line[1] != '!') return true;
        if (depth == SCRIPT_MAX_DEPTH) return refuse(program, "has too many levels of #! lines");
        char *interpreter, *argument;
        if (!split_script_line(memcpy(program->script_lines[depth], line, sizeof line),
                               &interpreter, &argument))
            return refuse(program, "has a #! line that names no interpreter");
        if (depth == 0) program->script_words[program->script_word_count++] = name;
        if (argument) program->script_words[program->script_word_count++] = argument;
        program->script_words[program->script_word_count++] = interpreter;
        int fd = program_open_file(AT_FDCWD, interpreter, 0);
        if (fd < 0) return refuse_unopened(program, fd, interpreter);
        SYS(SYS_close, program->image.fd);
        program->image.fd = fd;
    }
}

static bool open_all(Program *program, const char *name) {
    if (program->image.fd < 0) return refuse_unopened(program, program->image.fd, NULL);
    if (!follow_scripts(program, name)) return false;
    const char *problem = read_elf(&program->image);
    if (!problem) problem = check_privileges(program->image.fd);
    return problem ? refuse(program, problem) : open_interpreter(program);
}

bool program_open(Program *program, int fd, const char *name) {
    program->script_word_count = 0;
    program->interpreter.fd = -1;
    program->image.fd = fd < 0 ? fd : (int)SYS(SYS_fcntl, fd, F_DUPFD_CLOEXEC, 0);
    if (open_all(program, name)) return true;
    program_close(program);
    return false;
}

void program_close(Program *program) {
    if (program->image.fd >= 0) SYS(SYS_close, program->image.fd);
    if (program->interpreter.fd >= 0) SYS(SYS_close, program->interpreter.fd);
}
