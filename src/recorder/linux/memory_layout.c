#include "recorder/linux/memory_layout.h"

#include "recorder/core/active_tools.h"
#include "recorder/core/address_map.h"
#include "recorder/core/definitions.h"
#include "recorder/core/recorder.h"
#include "recorder/linux/kernel_report.h"
#include "recorder/linux/mapping_report.h"
#include "recorder/linux/sys.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

VdsoLayout memory_layout_vdso;

static AddressRange vdso_parts[COUNT_OF(memory_layout_vdso.part_bytes)];
static size_t vdso_part_count;
static GuestAddress mappings_top;

static VdsoLayout read_vdso_layout(void) {
    VdsoLayout layout = {0};
    FILE *maps = fopen("/proc/self/maps", "re");
    if (!maps)
        recorder_fail(STATUS_FAILED, "cannot read /proc/self/maps (%s); mount /proc",
                      strerrordesc_np(errno));
    char line[8192];
    while (fgets(line, sizeof line, maps) && layout.part_count < COUNT_OF(layout.part_bytes)) {
        char *after;
        GuestAddress start = strtoul(line, &after, 16), end = strtoul(after + 1, NULL, 16);
        if (strstr(line, " [vvar") || strstr(line, " [vdso]"))
            layout.part_bytes[layout.part_count++] = (uint32_t)(end - start);
    }
    fclose(maps);
    return layout;
}

static void mark_as_recorders(uint64_t start, uint64_t end) {
    address_map_set((Mapping){.start = round_down(start, arch_page_bytes()),
                              .end = round_up(end, arch_page_bytes()),
                              .flags = MAPPING_RECORDER});
}

static void locate_vdso(void) {
    GuestAddress code = getauxval(AT_SYSINFO_EHDR);
    if (!code) return;
    if (!memory_layout_vdso.part_count) memory_layout_vdso = read_vdso_layout();
    vdso_part_count = min_u64(memory_layout_vdso.part_count, COUNT_OF(vdso_parts));
    if (!vdso_part_count) return;
    GuestAddress end = code + memory_layout_vdso.part_bytes[vdso_part_count - 1];
    for (size_t i = vdso_part_count; i-- > 0; end = vdso_parts[i].start) {
        vdso_parts[i] = (AddressRange){end - memory_layout_vdso.part_bytes[i], end};
        mark_as_recorders(vdso_parts[i].start, end);
    }
}

void memory_layout_survey(char **own_arguments) {
    enum { FIRST_STACK_BYTES = 128 << 10 }; // what the kernel maps below the arguments
    // These are the linker's names for the two ends of the recorder's image.
    extern const char __ehdr_start[], _end[];
    locate_vdso();
    mark_as_recorders((uint64_t)__ehdr_start, (uint64_t)_end);
    mark_as_recorders((uint64_t)recorder.arena, (uint64_t)recorder.arena + ARENA_HEADER_BYTES);
    // libc's heap begins with its thread-local variables, and the stack ends with the file's name.
    mark_as_recorders((uint64_t)&errno, (uint64_t)sbrk(0));
    const char *file_name = (const char *)getauxval(AT_EXECFN);
    mark_as_recorders((uint64_t)own_arguments - FIRST_STACK_BYTES,
                      (uint64_t)file_name + strlen(file_name) + 1);
}

void memory_layout_map_stack(uint64_t initial_bytes, bool executable) {
    // The kernel leaves at least this much, and an unlimited stack needs some end.
    static const uint64_t least_room = 128 << 20, most_room = UINT64_C(64) << 30;
    // For a program that raises its limit later: as much as a kernel that randomises may leave.
    static const uint64_t later_room = UINT64_C(16) << 30;
    // As in the kernel: the gap below a stack, and what is mapped at first beyond the arguments.
    enum { GUARD_BYTES = 1 << 20, SPARE_BYTES = 128 << 10 };
    struct rlimit limit = {0};
    SYS(SYS_getrlimit, RLIMIT_STACK, &limit);
    uint64_t room = round_up(min_u64(limit.rlim_cur, most_room), arch_page_bytes());
    GuestAddress bottom = ARCH_STACK_TOP - max_u64(room + GUARD_BYTES, least_room);
    mappings_top = bottom - later_room;
    uint64_t size_bytes = round_up(initial_bytes, arch_page_bytes());
    size_bytes = max_u64(size_bytes, min_u64(size_bytes + SPARE_BYTES, room));
    unsigned protection = PROT_READ | PROT_WRITE | (executable ? PROT_EXEC : 0);
    long result = SYS(SYS_mmap, ARCH_STACK_TOP - size_bytes, size_bytes, protection,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_GROWSDOWN | MAP_FIXED_NOREPLACE, -1, 0);
    if (sys_failed(result))
        recorder_fail(STATUS_FAILED, "cannot map the program's stack (%s); check `ulimit -v`",
                      strerrordesc_np((int)-result));
    address_map_set((Mapping){bottom, ARCH_STACK_TOP, protection | MAPPING_STACK, 0});
    // A stack grows a page at a time, so it never has room for a huge page.
    kernel_report_range(MEMORY_MAP, bottom, ARCH_STACK_TOP, protection | AREA_REFUSES_HUGE);
    kernel_report_range(MEMORY_POPULATE,
                        round_down(ARCH_STACK_TOP - initial_bytes, arch_page_bytes()),
                        ARCH_STACK_TOP, AREA_WRITE);
    mapping_report_huge_limit();
    TOOLS_CALL(stack_mapped, (AddressRange){bottom, ARCH_STACK_TOP});
}

static GuestAddress find_room_below(GuestAddress top, uint64_t size_bytes, uint64_t alignment) {
    const GuestAddress floor = UINT64_C(1) << 32; // below is for fixed images and for MAP_32BIT
    return address_map_find_room(floor, top, size_bytes, alignment);
}

GuestAddress memory_layout_find_room(uint64_t size_bytes, uint64_t alignment) {
    return find_room_below(mappings_top, size_bytes, alignment);
}

GuestAddress memory_layout_find_anonymous_room(uint64_t size_bytes, uint64_t alignment) {
    const uint64_t room_for_files = UINT64_C(16) << 30; // any more go on below
    uint64_t distance = recorder.settings.has_neutral_layout ? room_for_files : 0;
    return find_room_below(mappings_top - distance, size_bytes, alignment);
}

GuestAddress memory_layout_break(GuestAddress image_end) {
    // Few images are this large, and the kernel may leave a larger gap when it randomises.
    enum { NEUTRAL_ALIGNMENT = 256 << 20 };
    return recorder.settings.has_neutral_layout ? round_up(image_end, NEUTRAL_ALIGNMENT)
                                                : image_end;
}

static bool move_part(size_t index, uint64_t from_shift, uint64_t to_shift) {
    AddressRange part = vdso_parts[index];
    uint64_t size_bytes = part.end - part.start;
    return !sys_failed(SYS(SYS_mremap, part.start + from_shift, size_bytes, size_bytes,
                           MREMAP_MAYMOVE | MREMAP_FIXED, part.start + to_shift));
}

GuestAddress memory_layout_move_vdso(void) {
    if (!vdso_part_count) return 0;
    AddressRange code = vdso_parts[vdso_part_count - 1];
    GuestAddress start = vdso_parts[0].start;
    uint64_t shift = memory_layout_find_room(code.end - start, arch_page_bytes()) - start;
    size_t moved = 0;
    while (moved < vdso_part_count && move_part(moved, 0, shift)) moved++;
    if (moved < vdso_part_count) { // a kernel may seal the vDSO, which then stays where it is
        while (moved) move_part(--moved, shift, 0);
        shift = 0;
    }
    address_map_clear(start, code.end);
    address_map_set((Mapping){start + shift, code.start + shift, MAPPING_READ, 0});
    address_map_set(
        (Mapping){code.start + shift, code.end + shift, MAPPING_READ | MAPPING_EXECUTE,
                  define_named_mapping(code.start + shift, code.end + shift, "[vdso]")});
    kernel_report_range(MEMORY_MAP, start + shift, code.end + shift, AREA_READ | AREA_EXECUTE);
    return code.start + shift;
}
