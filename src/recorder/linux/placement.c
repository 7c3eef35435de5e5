#include "recorder/linux/placement.h"

#include "recorder/core/address_map.h"
#include "recorder/core/recorder.h"
#include "recorder/linux/memory_layout.h"
#include "recorder/linux/sys.h"
#include "trace/record.h"

#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statfs.h>

#ifndef MAP_32BIT // only x86-64 has this flag
#define MAP_32BIT 0
#endif

uint64_t placement_page_bytes(int flags, int fd) {
    if (flags & MAP_ANONYMOUS) {
        if (!(flags & MAP_HUGETLB)) return arch_page_bytes();
        unsigned shift = (unsigned)flags >> MAP_HUGE_SHIFT & MAP_HUGE_MASK;
        return shift ? UINT64_C(1) << shift : arch_huge_page_bytes();
    }
    // The cheap question comes first, since a network file system passes the other to its server.
    struct stat file = {0};
    struct statfs mount = {0};
    if (!recorder.filtered) SYS(SYS_fstat, fd, &file);
    if ((uint64_t)file.st_blksize >= arch_huge_page_bytes()) SYS(SYS_fstatfs, fd, &mount);
    return mount.f_type == HUGETLBFS_MAGIC ? (uint64_t)file.st_blksize : arch_page_bytes();
}

GuestAddress placement_choose(GuestAddress hint, uint64_t size_bytes, uint64_t page_bytes,
                              int flags) {
    enum { LOWEST_HINT = 0x10000 }; // the usual vm.mmap_min_addr
    uint64_t ceiling = flags & MAP_32BIT ? UINT64_C(1) << 31 : USER_ADDRESS_LIMIT;
    hint = round_up(round_down(hint, arch_page_bytes()), page_bytes);
    if (hint >= LOWEST_HINT && hint <= ceiling - min_u64(size_bytes, ceiling) &&
        address_map_is_free(hint, hint + size_bytes))
        return hint;
    if (flags & MAP_32BIT)
        return address_map_find_room(ceiling / 2, ceiling, size_bytes, page_bytes);
    // As Linux does since 6.7, so that the whole mapping can have huge pages.
    bool could_be_huge = (flags & MAP_ANONYMOUS) && size_bytes % arch_huge_page_bytes() == 0;
    uint64_t alignment = max_u64(page_bytes, could_be_huge ? arch_huge_page_bytes() : 0);
    return flags & MAP_ANONYMOUS ? memory_layout_find_anonymous_room(size_bytes, alignment)
                                 : memory_layout_find_room(size_bytes, alignment);
}

// Mappings that fill gaps for a moment. A gap takes at most one for each bit of its size, and there
// are few gaps above the window.
typedef struct {
    AddressRange ranges[512];
    size_t count;
} GapPlugs;

static long reserve(GuestAddress address, uint64_t size_bytes, int flags) {
    return SYS(SYS_mmap, address, size_bytes, PROT_NONE,
               MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | flags, -1, 0);
}

// The kernel takes the highest gap that is large enough. So this asks it for ever smaller pieces of
// address space, and keeps those that lie above the window, until no gap is left there.
static void plug_gaps_above_window(GapPlugs *plugs) {
    uint64_t size_bytes = UINT64_C(1) << (USER_ADDRESS_BITS - 2); // no larger piece fits there
    while (size_bytes >= arch_page_bytes() && plugs->count < COUNT_OF(plugs->ranges)) {
        long start = reserve(0, size_bytes, 0);
        if (!sys_failed(start) && (GuestAddress)start >= ARCH_WINDOW_TOP) {
            plugs->ranges[plugs->count++] =
                (AddressRange){(GuestAddress)start, (GuestAddress)start + size_bytes};
            continue;
        }
        if (!sys_failed(start)) SYS(SYS_munmap, start, size_bytes);
        size_bytes /= 2;
    }
}

long placement_steer_kernel(long number, const uint64_t arguments[SYSCALL_ARGUMENT_COUNT],
                            uint64_t size_bytes) {
    static GapPlugs plugs;
    plugs.count = 0;
    // What does not fit in the window would be put in the room of the stack, below it.
    if (size_bytes < ARCH_WINDOW_TOP - ARCH_STACK_TOP &&
        address_map_find_room(ARCH_STACK_TOP, ARCH_WINDOW_TOP,
                              2 * size_bytes + arch_huge_page_bytes(), arch_page_bytes()))
        plug_gaps_above_window(&plugs);
    const uint64_t *a = arguments;
    long result = SYS_FOR_PROGRAM(number, a[0], a[1], a[2], a[3], a[4], a[5]);
    for (const AddressRange *plug = plugs.ranges; plug < plugs.ranges + plugs.count; plug++)
        SYS(SYS_munmap, plug->start, plug->end - plug->start);
    return result;
}
