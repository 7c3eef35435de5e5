#include "recorder/tools/common/reserve.h"

#include "recorder/core/address_map.h"
#include "recorder/core/recorder.h"
#include "recorder/linux/sys.h"

#include <string.h>
#include <sys/mman.h>

static void *map(GuestAddress address, size_t size_bytes, unsigned mapping_flags) {
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (address ? MAP_FIXED_NOREPLACE : 0);
    long memory = SYS(SYS_mmap, address, size_bytes, PROT_READ | PROT_WRITE, flags, -1, 0);
    if (sys_failed(memory))
        recorder_fail(STATUS_FAILED,
                      "checking the heap needs terabytes of untouched address space, which the "
                      "kernel refused (%s); lift `ulimit -v` and `ulimit -d`, and set "
                      "vm.overcommit_memory to 0 or 1",
                      strerrordesc_np((int)-memory));
    SYS(SYS_madvise, memory, size_bytes, MADV_DONTDUMP); // a core dump would visit every page
    address_map_set((Mapping){.start = (uint64_t)memory,
                              .end = (uint64_t)memory + round_up(size_bytes, arch_page_bytes()),
                              .flags = mapping_flags});
    return (void *)memory;
}

void *reserve(size_t size_bytes) {
    return map(0, size_bytes, MAPPING_RECORDER);
}

void reserve_at(GuestAddress address, size_t size_bytes, unsigned mapping_flags) {
    map(address, size_bytes, mapping_flags);
}

void reserve_clear(void *memory, size_t size_bytes) {
    uint64_t start = (uint64_t)memory, end = start + size_bytes;
    uint64_t first = round_up(start, arch_page_bytes()), last = round_down(end, arch_page_bytes());
    if (first >= last || recorder.filtered ||
        SYS(SYS_madvise, first, last - first, MADV_DONTNEED) != 0)
        first = last = end;
    memset(memory, 0, first - start);
    memset((void *)last, 0, end - last);
}
