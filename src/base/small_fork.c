#include "base/small_fork.h"

#include <glib.h>
#include <link.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

// The libraries with large tables. Leaving out all but the C library would be wrong, since the
// child may well need one that the user has preloaded.
static const char *const libraries_left_out[] = {
    "/libcapstone.", "/libpfm.", "/libZydis.", "/libsqlite3.", "/libdw.", "/libtinfo.",
};

static bool is_left_out(const char *path) {
    for (size_t i = 0; i < G_N_ELEMENTS(libraries_left_out); i++)
        if (strstr(path, libraries_left_out[i])) return true;
    return false;
}

static void advise_segment(const struct dl_phdr_info *library, const ElfW(Phdr) * segment,
                           int advice) {
    uintptr_t start = library->dlpi_addr + segment->p_vaddr;
    uintptr_t offset_in_page = start % (uintptr_t)getpagesize();
    madvise((void *)(start - offset_in_page), offset_in_page + segment->p_memsz, advice);
}

// Only writable segments matter: a child starts with none of the pages that files can supply.
static int leave_out_library(struct dl_phdr_info *library, G_GNUC_UNUSED size_t size,
                             G_GNUC_UNUSED void *data) {
    if (!is_left_out(library->dlpi_name)) return 0;
    const ElfW(Phdr) *segments = library->dlpi_phdr;
    for (size_t i = 0; i < library->dlpi_phnum; i++)
        if (segments[i].p_type == PT_LOAD && segments[i].p_flags & PF_W)
            advise_segment(library, &segments[i], MADV_DONTFORK);
    // The dynamic loader reads every library's dynamic section whenever it looks for a symbol.
    for (size_t i = 0; i < library->dlpi_phnum; i++)
        if (segments[i].p_type == PT_DYNAMIC) advise_segment(library, &segments[i], MADV_DOFORK);
    return 0;
}

pid_t small_fork_sibling(void) {
    dl_iterate_phdr(leave_out_library, NULL);
    return (pid_t)syscall(SYS_clone, CLONE_PARENT | SIGCHLD, 0, 0, 0, 0);
}
