#include "recorder/linux/mapping_report.h"

#include "recorder/core/recorder.h"
#include "recorder/linux/kernel_report.h"
#include "recorder/linux/sys.h"

#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/sysmacros.h>

enum { STAT_BLOCK_BYTES = 512 };

typedef struct {
    unsigned area_flags;
    uint64_t size_bytes;   // from the mapping's start to the end of the file
    uint64_t filled_bytes; // if it can have holes: the most that is not a hole
} Backing;

// Under a seccomp filter nothing can be asked, and a file is taken to be empty.
static Backing backing_of(int flags, int fd, uint64_t offset) {
    struct stat file;
    struct statfs mount;
    const Backing anonymous = {.size_bytes = UINT64_MAX};
    if (flags & MAP_ANONYMOUS) return anonymous;
    if (recorder.filtered || SYS(SYS_fstat, fd, &file) != 0)
        return (Backing){.area_flags = AREA_FILE};
    if (S_ISCHR(file.st_mode) && file.st_rdev == makedev(1, 5)) return anonymous; // /dev/zero
    if (!S_ISREG(file.st_mode)) return (Backing){AREA_FILE, UINT64_MAX, 0};
    const uint64_t file_bytes = round_up((uint64_t)file.st_size, arch_page_bytes());
    const uint64_t size_bytes = file_bytes - min_u64(offset, file_bytes);
    const uint64_t filled_bytes = (uint64_t)file.st_blocks * STAT_BLOCK_BYTES;
    // A private mapping of a tmpfs file with no holes faults as that of any other file does.
    bool may_differ = (flags & MAP_SHARED) || filled_bytes < file_bytes;
    if (!may_differ || SYS(SYS_fstatfs, fd, &mount) != 0 || mount.f_type != TMPFS_MAGIC)
        return (Backing){AREA_FILE, size_bytes, 0};
    return (Backing){flags & MAP_SHARED ? 0 : AREA_FILE | AREA_SPARSE, size_bytes, filled_bytes};
}

// The search ends once it has found `most_bytes`.
static void report_filled(GuestAddress start, GuestAddress end, uint64_t most_bytes) {
    static uint8_t exists[1 << 14]; // guarded by the lock
    const uint64_t page_bytes = arch_page_bytes();
    for (uint64_t found_bytes = 0; start < end && found_bytes < most_bytes;) {
        const uint64_t count = min_u64((end - start) / page_bytes, sizeof exists);
        if (SYS(SYS_mincore, start, count * page_bytes, exists) != 0) return;
        for (uint64_t first = 0, next; first < count; first = next + 1) {
            for (next = first; next < count && (exists[next] & 1);) next++;
            if (next == first) continue;
            kernel_report_range(MEMORY_FILL_HOLES, start + first * page_bytes,
                                start + next * page_bytes, 0);
            found_bytes += (next - first) * page_bytes;
        }
        start += count * page_bytes;
    }
}

void mapping_report_existing_pages(GuestAddress start, GuestAddress end) {
    if (recorder.settings.reports_kernel && !recorder.filtered)
        report_filled(start, end, UINT64_MAX);
}

// The host waits for other threads at an unmapping, so one is reported where the program could have
// been using what is replaced.
void mapping_report_new(const Mapping *mapping, int flags, int fd, uint64_t offset) {
    if (!recorder.settings.reports_kernel) return;
    const GuestAddress start = mapping->start, end = mapping->end;
    const Backing backing = backing_of(flags, fd, offset);
    const GuestAddress backed_end = start + min_u64(end - start, backing.size_bytes);
    unsigned area = (mapping->flags & AREA_PROTECTION) | backing.area_flags |
                    (mapping->flags & MAPPING_SHARED ? AREA_SHARED : 0) |
                    (mapping->flags & MAPPING_HUGE ? AREA_HUGETLB : 0) |
                    (mapping->flags & MAPPING_IMAGE ? AREA_IMAGE : 0) |
                    (flags & (MAP_STACK | MAP_GROWSDOWN) ? AREA_REFUSES_HUGE : 0);
    if (address_map_flags(start, end) & MAPPING_PROTECTION)
        kernel_report_range(MEMORY_UNMAP, start, end, 0);
    kernel_report_range(MEMORY_MAP, start, end, area);
    bool populates =
        (flags & MAP_LOCKED) || (flags & (MAP_POPULATE | MAP_NONBLOCK)) == MAP_POPULATE;
    // Populating has filled the holes by now, so their pages cost only as much as mapping them.
    report_filled(start, backed_end, backing.filled_bytes);
    if (populates) kernel_report_range(MEMORY_POPULATE, start, backed_end, AREA_WRITE);
}

static unsigned huge_limit; // as in MEMORY_LIMIT_HUGE

void mapping_report_huge_limit(void) {
    enum { EXCEPT_ADVISED = 1 << 1 }; // since Linux 6.18
    if (recorder.filtered) return;
    long setting = SYS(SYS_prctl, PR_GET_THP_DISABLE, 0, 0, 0, 0);
    unsigned limit = setting <= 0               ? 0
                     : setting & EXCEPT_ADVISED ? AREA_WANTS_HUGE
                                                : AREA_REFUSES_HUGE;
    if (limit == huge_limit) return;
    huge_limit = limit;
    kernel_report_change((MemoryChange){.action = MEMORY_LIMIT_HUGE, .flags = (uint16_t)limit});
}

bool mapping_huge_pages_are_disabled(void) {
    return huge_limit == AREA_REFUSES_HUGE;
}
