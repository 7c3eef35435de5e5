#include "recorder/linux/memory.h"

#include "recorder/core/active_tools.h"
#include "recorder/core/address_map.h"
#include "recorder/core/code_cache.h"
#include "recorder/core/definitions.h"
#include "recorder/core/fixed_targets.h"
#include "recorder/core/recorder.h"
#include "recorder/core/spin_sites.h"
#include "recorder/linux/kernel_report.h"
#include "recorder/linux/mapping_report.h"
#include "recorder/linux/memory_limits.h"
#include "recorder/linux/memory_locks.h"
#include "recorder/linux/placement.h"
#include "recorder/linux/sys.h"

#include <sys/mman.h>
#include <sys/shm.h>
#include <unistd.h>

static GuestAddress break_start, break_end;

static GuestAddress end_of(GuestAddress start, uint64_t size_bytes) {
    return start + round_up(size_bytes, arch_page_bytes());
}

// Ends the run if the program's call would change the recorder's own memory.
static void protect_recorder(const char *call, GuestAddress start, GuestAddress end) {
    if (start % arch_page_bytes() || end > USER_ADDRESS_LIMIT) return; // the kernel will refuse
    if (address_map_flags(start, end) & MAPPING_RECORDER)
        recorder_fail(STATUS_FAILED,
                      "the program called %s on 0x%lx-0x%lx, which holds misscope's own memory; "
                      "a program that needs those addresses can only use hardware counters",
                      call, start, end);
}

static void forget(GuestAddress start, GuestAddress end) {
    cache_invalidate(start, end);
    spin_sites_forget(start, end);
    TOOLS_CALL(unmapping, (AddressRange){start, end});
    address_map_clear(start, end);
}

static void forget_unmapped(GuestAddress start, GuestAddress end) {
    forget(start, end);
    kernel_report_range(MEMORY_UNMAP, start, end, 0);
}

static void remember(Mapping mapping) {
    cache_invalidate(mapping.start, mapping.end);
    address_map_set(mapping);
}

// The translator must be able to read code.
static uint64_t real_protection(uint64_t protection) {
    return protection & PROT_EXEC ? protection | PROT_READ : protection;
}

// Makes an mmap that leaves the address open, at the recorder's choice. To pass that as a mere hint
// would not do: since 6.7, Linux drops one that leaves no room to align a large file for huge
// pages. If the kernel refuses the choice, it gets the call as the program made it. The file may
// have rules for its address, and the kernel may know of mappings that the address map does not.
static long map_at_choice(GuestAddress choice, const uint64_t arguments[SYSCALL_ARGUMENT_COUNT]) {
    const uint64_t *a = arguments;
    long result = choice ? SYS(SYS_mmap, choice, a[1], a[2], a[3] | MAP_FIXED_NOREPLACE, a[4], a[5])
                         : -ENOMEM;
    if (!sys_failed(result)) return result;
    bool file_wants_kernels_choice = result == -EINVAL && !a[0] && a[1] && !(a[3] & MAP_ANONYMOUS);
    return file_wants_kernels_choice ? placement_steer_kernel(SYS_mmap, arguments, a[1])
                                     : SYS(SYS_mmap, a[0], a[1], a[2], a[3], a[4], a[5]);
}

// Loaders still pass MAP_DENYWRITE for a file's segments, though the kernel ignores it. They map
// its zeroed variables over a part of that.
static bool is_part_of_image(GuestAddress address, int protection, int flags) {
    if (!recorder.settings.has_neutral_layout || (flags & (MAP_SHARED | MAP_HUGETLB))) return false;
    if ((flags & MAP_DENYWRITE) || ((protection & PROT_EXEC) && !(flags & MAP_ANONYMOUS)))
        return true;
    const Mapping *replaced = flags & MAP_FIXED ? address_map_find(address) : NULL;
    return replaced && (replaced->flags & MAPPING_IMAGE);
}

long memory_map(GuestAddress address, uint64_t size_bytes, int protection, int flags, int fd,
                uint64_t offset) {
    uint64_t page_bytes = placement_page_bytes(flags, fd);
    uint64_t whole_bytes = round_up(size_bytes, page_bytes);
    unsigned mapping_flags = ((unsigned)protection & MAPPING_PROTECTION) |
                             (flags & MAP_SHARED ? MAPPING_SHARED : 0) |
                             (page_bytes > arch_page_bytes() ? MAPPING_HUGE : 0) |
                             (is_part_of_image(address, protection, flags) ? MAPPING_IMAGE : 0);
    bool replaces = (flags & MAP_FIXED) && !(flags & MAP_FIXED_NOREPLACE);
    if (replaces) protect_recorder("mmap", address, address + whole_bytes);
    if ((!replaces || address_map_is_free(address, address + whole_bytes)) &&
        !memory_limits_allow(whole_bytes, mapping_flags))
        return -ENOMEM;
    const uint64_t a[SYSCALL_ARGUMENT_COUNT] = {
        address,         size_bytes,   real_protection((uint64_t)protection),
        (uint32_t)flags, (uint64_t)fd, offset};
    long result = flags & (MAP_FIXED | MAP_FIXED_NOREPLACE)
                      ? SYS(SYS_mmap, a[0], a[1], a[2], a[3], a[4], a[5])
                      : map_at_choice(placement_choose(address, whole_bytes, page_bytes, flags), a);
    if (sys_failed(result)) return result;
    Mapping mapping = {(GuestAddress)result, (GuestAddress)result + whole_bytes, mapping_flags, 0};
    mapping_report_new(&mapping, flags, fd, offset);
    if (!memory_locks_add(mapping.start, mapping.end)) {
        SYS(SYS_munmap, mapping.start, whole_bytes);
        forget_unmapped(mapping.start, mapping.end);
        return -EAGAIN;
    }
    bool is_file_code = (protection & PROT_EXEC) && !(flags & MAP_ANONYMOUS);
    if (is_file_code)
        mapping.definition = define_file_mapping(mapping.start, mapping.end, fd, offset);
    remember(mapping);
    if (is_file_code) TOOLS_CALL(code_mapped, &mapping, fd, offset);
    return result;
}

static long unlock_and_return(long result) {
    recorder_unlock();
    return result;
}

long memory_mmap(Syscall *call) {
    const uint64_t *a = call->arguments;
    recorder_lock();
    return unlock_and_return(memory_map(a[0], a[1], (int)a[2], (int)a[3], (int)a[4], a[5]));
}

long memory_munmap(Syscall *call) {
    GuestAddress start = call->arguments[0], end = end_of(start, call->arguments[1]);
    recorder_lock();
    protect_recorder("munmap", start, end);
    long result = SYS(SYS_munmap, start, call->arguments[1]);
    if (result == 0) forget_unmapped(start, end);
    return unlock_and_return(result);
}

// Tries in place, and else moves to an address of the recorder's choice, which it first reserves.
static long grow_or_move(GuestAddress old, uint64_t old_bytes, uint64_t new_bytes, int flags) {
    if (old_bytes && !(flags & MREMAP_DONTUNMAP) &&
        (new_bytes <= old_bytes || address_map_is_free(old + old_bytes, old + new_bytes))) {
        long result = SYS(SYS_mremap, old, old_bytes, new_bytes, flags & ~MREMAP_MAYMOVE);
        if (result != -ENOMEM) return result;
    }
    const uint64_t reservation[SYSCALL_ARGUMENT_COUNT] = {
        0, new_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, (uint64_t)-1};
    long room = map_at_choice(placement_choose(0, new_bytes, arch_page_bytes(), MAP_ANONYMOUS),
                              reservation);
    if (sys_failed(room)) return room;
    long result = SYS(SYS_mremap, old, old_bytes, new_bytes, flags | MREMAP_FIXED, room);
    if (sys_failed(result)) SYS(SYS_munmap, room, new_bytes);
    // The mapping may have rules for its address.
    return result == -EINVAL ? SYS(SYS_mremap, old, old_bytes, new_bytes, flags) : result;
}

long memory_mremap(Syscall *call) {
    const uint64_t *a = call->arguments;
    GuestAddress old = a[0];
    uint64_t old_bytes = round_up(a[1], arch_page_bytes()),
             new_bytes = round_up(a[2], arch_page_bytes());
    int flags = (int)a[3];
    recorder_lock();
    protect_recorder("mremap", old, old + old_bytes);
    if (flags & MREMAP_FIXED) protect_recorder("mremap", a[4], a[4] + new_bytes);
    const Mapping *found = address_map_find(old);
    Mapping moved = found ? *found : (Mapping){0};
    if (new_bytes > old_bytes && !memory_limits_allow(new_bytes - old_bytes, moved.flags))
        return unlock_and_return(-ENOMEM);
    long result = (flags & (MREMAP_MAYMOVE | MREMAP_FIXED)) == MREMAP_MAYMOVE
                      ? grow_or_move(old, old_bytes, new_bytes, flags)
                      : SYS(SYS_mremap, old, a[1], a[2], flags, a[4]);
    if (sys_failed(result)) return unlock_and_return(result);
    if (flags & MREMAP_DONTUNMAP)
        cache_invalidate(old, old + old_bytes);
    else
        forget(old, old + old_bytes);
    if ((GuestAddress)result != old) moved.definition = 0; // its file offsets no longer hold
    moved.start = (GuestAddress)result;
    moved.end = moved.start + new_bytes;
    remember(moved);
    kernel_report_change(
        (MemoryChange){.action = flags & MREMAP_DONTUNMAP ? MEMORY_MOVE_PAGES : MEMORY_MOVE,
                       .range = {old, old + old_bytes},
                       .target = {moved.start, moved.end}});
    if (!old_bytes) mapping_report_existing_pages(moved.start, moved.end); // a second view
    return unlock_and_return(result);
}

static void note_protection(GuestAddress start, GuestAddress end, unsigned protection) {
    // Translations stay good for as long as their code and fixed targets keep their protection.
    for (GuestAddress at = start; at < end;) {
        const Mapping *mapping = address_map_next(at);
        if (!mapping || mapping->start >= end) break;
        GuestAddress from = max_u64(at, mapping->start);
        at = min_u64(mapping->end, end);
        unsigned old_flags = mapping->flags;
        if ((old_flags ^ protection) & MAPPING_PROTECTION) cache_invalidate(from, at);
        TOOLS_CALL(protecting, (AddressRange){from, at}, old_flags, protection);
    }
    address_map_change(start, end, MAPPING_PROTECTION, protection);
    kernel_report_flags(start, end, AREA_PROTECTION, protection);
}

static GuestAddress end_of_mapped_run(GuestAddress start, GuestAddress end) {
    for (const Mapping *mapping; start < end && (mapping = address_map_find(start));)
        start = mapping->end;
    return min_u64(start, end);
}

long memory_mprotect(Syscall *call) {
    const uint64_t *a = call->arguments;
    GuestAddress start = a[0], end = end_of(start, a[1]);
    recorder_lock();
    protect_recorder("mprotect", start, end);
    long result = SYS(call->number, start, a[1], real_protection(a[2]), a[3]);
    // The kernel stops at a hole, and keeps what it has done.
    GuestAddress mapped_end = result == -ENOMEM ? end_of_mapped_run(start, end) : end;
    if (result == 0 || mapped_end < end) {
        const Mapping *first = address_map_find(start);
        if ((a[2] & PROT_GROWSDOWN) && first) start = first->start;
        note_protection(start, mapped_end, a[2] & MAPPING_PROTECTION);
        if (call->number == SYS_pkey_mprotect && (int)a[3] > 0) {
            fixed_targets_give_up();
            cache_invalidate(start, mapped_end);
        }
    }
    return unlock_and_return(result);
}

// Advice that is newer than the oldest kernel headers that the project builds with.
enum { POPULATE_READ = 22, POPULATE_WRITE = 23, DONTNEED_LOCKED = 24, COLLAPSE = 25 };

// MADV_FREE changes nothing: its pages stay until memory is short.
static void report_advice(GuestAddress start, GuestAddress end, int advice, long result) {
    const unsigned about_huge = AREA_WANTS_HUGE | AREA_REFUSES_HUGE;
    if (start % arch_page_bytes() || end <= start || end > USER_ADDRESS_LIMIT) return;
    if (advice == MADV_HUGEPAGE) kernel_report_flags(start, end, about_huge, AREA_WANTS_HUGE);
    if (advice == MADV_NOHUGEPAGE) kernel_report_flags(start, end, about_huge, AREA_REFUSES_HUGE);
    if (result != 0 && result != -ENOMEM) return; // with that error, it has passed over holes
    if (advice == MADV_DONTNEED || advice == DONTNEED_LOCKED || advice == MADV_REMOVE)
        kernel_report_range(MEMORY_DISCARD, start, end, 0);
    if (advice == MADV_REMOVE) kernel_report_range(MEMORY_PUNCH_HOLES, start, end, 0);
    if (advice == MADV_DONTFORK || advice == MADV_WIPEONFORK)
        kernel_report_flags(start, end, AREA_NOT_FORKED, AREA_NOT_FORKED);
    if (advice == MADV_DOFORK || advice == MADV_KEEPONFORK)
        kernel_report_flags(start, end, AREA_NOT_FORKED, 0);
    if (result == 0 && (advice == POPULATE_READ || advice == POPULATE_WRITE))
        kernel_report_range(MEMORY_POPULATE, start, end, advice == POPULATE_WRITE ? AREA_WRITE : 0);
}

long memory_madvise(Syscall *call) {
    GuestAddress start = call->arguments[0], end = end_of(start, call->arguments[1]);
    int advice = (int)call->arguments[2];
    bool discards = advice == MADV_DONTNEED || advice == MADV_FREE || advice == MADV_REMOVE ||
                    advice == DONTNEED_LOCKED;
    bool heeds_advice =
        !recorder.settings.ignores_huge_advice && !mapping_huge_pages_are_disabled();
    bool asks_huge = (advice == MADV_HUGEPAGE && heeds_advice) || advice == COLLAPSE;
    if (!discards && !asks_huge && advice != MADV_NOHUGEPAGE) {
        long result = syscall_pass(call); // it may wait for a disk, so it is made without the lock
        if (result == SYSCALL_NOT_STARTED || result == SYSCALL_RESTART) return result;
        recorder_lock();
        report_advice(start, end, advice, result);
        return unlock_and_return(result);
    }
    recorder_lock();
    if (discards) protect_recorder("madvise", start, end);
    long result = SYS(SYS_madvise, start, call->arguments[1], advice);
    report_advice(start, end, advice, result);
    if (discards)
        cache_invalidate(start, end);
    else if (start % arch_page_bytes() ==
             0) // what is asked for is simulated, whatever this host grants
        address_map_change(start, end, MAPPING_HUGE, asks_huge ? MAPPING_HUGE : 0);
    return unlock_and_return(result);
}

static _Atomic bool own_memory_is_open;

void memory_watch_writes(void) {
    own_memory_is_open = true;
}

// The recorder does not know which descriptor is /proc/self/mem. If this is another, the only harm
// is that some code is translated again.
long memory_write_file(Syscall *call) {
    long written = syscall_pass(call);
    if (!own_memory_is_open || written <= 0) return written;
    long start = (long)call->arguments[3]; // for pwritev2, -1 means the file's position
    if (call->number == SYS_write || call->number == SYS_writev || start < 0)
        start = SYS(SYS_lseek, call->arguments[0], 0, SEEK_CUR) - written;
    if (start < 0) return written;
    recorder_lock();
    cache_invalidate((GuestAddress)start, (GuestAddress)(start + written));
    return unlock_and_return(written);
}

void memory_set_break(GuestAddress start) {
    break_start = break_end = start;
}

GuestAddress memory_break_start(void) {
    return break_start;
}

static bool move_break(GuestAddress wanted) {
    if (wanted < break_start || wanted >= USER_ADDRESS_LIMIT) return false;
    GuestAddress old_end = round_up(break_end, arch_page_bytes()),
                 new_end = round_up(wanted, arch_page_bytes());
    if (new_end < old_end) {
        SYS(SYS_munmap, new_end, old_end - new_end);
        forget_unmapped(new_end, old_end);
    }
    return new_end <= old_end ||
           (address_map_is_free(old_end, new_end + arch_page_bytes()) &&
            !sys_failed(memory_map(old_end, new_end - old_end, PROT_READ | PROT_WRITE,
                                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0)));
}

long memory_brk(Syscall *call) {
    recorder_lock();
    if (move_break(call->arguments[0])) break_end = call->arguments[0];
    return unlock_and_return((long)break_end);
}

// The segments that are attached, since shmdt is given no size. By default a system has at most
// 4096.
static AddressRange attached[4096];

// Nothing tells that a segment has huge pages, but that it is refused at an address that is not
// aligned for them.
static long attach_anywhere(uint64_t id, uint64_t size_bytes, uint64_t flags) {
    const uint64_t page_sizes[] = {arch_page_bytes(), arch_huge_page_bytes(), 1 << 30};
    long result = -EINVAL;
    for (size_t i = 0; i < COUNT_OF(page_sizes) && result == -EINVAL; i++) {
        uint64_t page_bytes = page_sizes[i];
        result =
            SYS(SYS_shmat, id,
                placement_choose(0, round_up(size_bytes, page_bytes), page_bytes, MAP_ANONYMOUS),
                flags);
    }
    return result == -EINVAL ? SYS(SYS_shmat, id, 0, flags) : result;
}

// This remaps one small page to its own size. That changes nothing, and is refused only within a
// huge page.
static bool has_huge_pages(GuestAddress start) {
    return start % arch_huge_page_bytes() == 0 &&
           SYS(SYS_mremap, start + arch_page_bytes(), arch_page_bytes(), arch_page_bytes(), 0) ==
               -EINVAL;
}

long memory_shmat(Syscall *call) {
    struct shmid_ds segment = {0};
    uint64_t id = call->arguments[0], flags = call->arguments[2];
    long result = SYS(SYS_shmctl, id, IPC_STAT, &segment);
    if (result) return result;
    uint64_t size_bytes = round_up(segment.shm_segsz, arch_page_bytes());
    GuestAddress address = call->arguments[1];
    if (flags & SHM_RND) address = round_down(address, arch_page_bytes());
    recorder_lock();
    if (flags & SHM_REMAP) protect_recorder("shmat", address, address + size_bytes);
    if (!memory_limits_allow(size_bytes, MAPPING_SHARED)) return unlock_and_return(-ENOMEM);
    result = address || (flags & SHM_REMAP) ? SYS(SYS_shmat, id, address, flags)
                                            : attach_anywhere(id, size_bytes, flags);
    if (sys_failed(result)) return unlock_and_return(result);
    bool is_huge = has_huge_pages((GuestAddress)result);
    if (is_huge) size_bytes = round_up(size_bytes, arch_huge_page_bytes());
    AddressRange range = {(GuestAddress)result, (GuestAddress)result + size_bytes};
    Mapping mapping = {range.start, range.end,
                       MAPPING_READ | MAPPING_SHARED | (flags & SHM_RDONLY ? 0 : MAPPING_WRITE) |
                           (flags & SHM_EXEC ? MAPPING_EXECUTE : 0) | (is_huge ? MAPPING_HUGE : 0),
                       0};
    mapping_report_new(&mapping, MAP_ANONYMOUS, -1, 0);
    mapping_report_existing_pages(range.start, range.end);
    remember(mapping);
    size_t index = 0;
    while (index + 1 < COUNT_OF(attached) && attached[index].end) index++;
    attached[index] = range;
    return unlock_and_return(result);
}

long memory_shmdt(Syscall *call) {
    recorder_lock();
    long result = SYS(SYS_shmdt, call->arguments[0]);
    for (size_t i = 0; result == 0 && i < COUNT_OF(attached); i++) {
        if (!attached[i].end || attached[i].start != call->arguments[0]) continue;
        forget_unmapped(attached[i].start, attached[i].end);
        attached[i] = (AddressRange){0};
    }
    return unlock_and_return(result);
}

// The id of an aio context is the address of a ring that the kernel maps. Returns an empty range if
// there is none.
static AddressRange aio_ring_at(GuestAddress id) {
    enum { HEADER_BYTES = 32, EVENT_BYTES = 32, COUNT_OFFSET = 4 };
    uint32_t event_count;
    if (!guest_read(&event_count, id + COUNT_OFFSET, sizeof event_count)) return (AddressRange){0};
    return (AddressRange){id, end_of(id, HEADER_BYTES + (uint64_t)event_count * EVENT_BYTES)};
}

long memory_io_setup(Syscall *call) {
    enum { MOST_BYTES_PER_EVENT = 64, LEAST_BYTES = 1 << 20 }; // the kernel rounds the count up
    const uint64_t *a = call->arguments;
    recorder_lock();
    long result = placement_steer_kernel(
        SYS_io_setup, a, LEAST_BYTES + MOST_BYTES_PER_EVENT * (uint64_t)(uint32_t)a[0]);
    GuestAddress id;
    if (result == 0 && guest_read(&id, a[1], sizeof id)) {
        AddressRange ring = aio_ring_at(id);
        remember((Mapping){ring.start, ring.end, MAPPING_READ | MAPPING_WRITE | MAPPING_SHARED, 0});
    }
    return unlock_and_return(result);
}

// The call waits for the requests in flight, so it cannot be made under the lock. Afterwards
// another thread may already have been given the ring's addresses, so they are forgotten first.
long memory_io_destroy(Syscall *call) {
    AddressRange ring = aio_ring_at(call->arguments[0]);
    recorder_lock();
    const Mapping *mapping = address_map_find(ring.start);
    if (mapping && (mapping->flags & MAPPING_SHARED) && ring.end <= mapping->end)
        address_map_clear(ring.start, ring.end);
    recorder_unlock();
    return syscall_pass(call);
}
