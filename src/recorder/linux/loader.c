#include "recorder/linux/loader.h"

#include "recorder/core/active_tools.h"
#include "recorder/core/recorder.h"
#include "recorder/linux/identity.h"
#include "recorder/linux/initial_stack.h"
#include "recorder/linux/kernel_report.h"
#include "recorder/linux/memory.h"
#include "recorder/linux/memory_layout.h"
#include "recorder/linux/sys.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>

typedef struct {
    GuestAddress start, end; // before any bias
    uint64_t alignment;
} ImageExtent;

static ImageExtent extent_of(const ElfFile *file) {
    ImageExtent extent = {.start = UINT64_MAX, .alignment = arch_page_bytes()};
    for (unsigned i = 0; i < file->header.e_phnum; i++) {
        const Elf64_Phdr *segment = &file->segments[i];
        if (segment->p_type != PT_LOAD) continue;
        extent.start = min_u64(extent.start, round_down(segment->p_vaddr, arch_page_bytes()));
        extent.end =
            max_u64(extent.end, round_up(segment->p_vaddr + segment->p_memsz, arch_page_bytes()));
        if (__builtin_popcountl(segment->p_align) == 1)
            extent.alignment = max_u64(extent.alignment, segment->p_align);
    }
    return extent;
}

static void map_or_fail(GuestAddress start, GuestAddress end, int protection, int fd,
                        uint64_t offset) {
    long result = memory_map(start, end - start, protection,
                             MAP_PRIVATE | MAP_FIXED | MAP_DENYWRITE | (fd < 0 ? MAP_ANONYMOUS : 0),
                             fd, offset);
    if (sys_failed(result))
        recorder_fail(STATUS_NOT_EXECUTABLE, "cannot load the program at 0x%lx-0x%lx: %s", start,
                      end, strerrordesc_np((int)-result));
}

static void map_segment(int fd, const Elf64_Phdr *segment, uint64_t bias) {
    int protection = (segment->p_flags & PF_R ? PROT_READ : 0) |
                     (segment->p_flags & PF_W ? PROT_WRITE : 0) |
                     (segment->p_flags & PF_X ? PROT_EXEC : 0);
    GuestAddress start = bias + segment->p_vaddr, file_end = start + segment->p_filesz;
    GuestAddress zeros = round_down(start, arch_page_bytes());
    GuestAddress end = round_up(start + segment->p_memsz, arch_page_bytes());
    if (segment->p_filesz) {
        zeros = round_up(file_end, arch_page_bytes());
        map_or_fail(round_down(start, arch_page_bytes()), zeros, protection, fd,
                    round_down(segment->p_offset, arch_page_bytes()));
        if (segment->p_memsz > segment->p_filesz && (protection & PROT_WRITE)) {
            memset((void *)file_end, 0, zeros - file_end);
            // One byte takes the page's fault. The number of the others depends on the layout.
            kernel_report_call((KernelCall){
                .use = BUFFER_WRITTEN, .size_bytes = zeros > file_end, .address = file_end});
        }
    }
    if (zeros < end) map_or_fail(zeros, end, protection | PROT_READ | PROT_WRITE, -1, 0);
}

// Returns the bias. A position-independent file goes at `base`, or among the mappings if that is 0.
static uint64_t map_file(const ElfFile *file, GuestAddress base) {
    ImageExtent extent = extent_of(file);
    uint64_t bias = 0;
    if (file->header.e_type == ET_DYN) {
        if (!base) base = memory_layout_find_room(extent.end - extent.start, extent.alignment);
        bias = round_down(base, extent.alignment) - extent.start;
    }
    for (unsigned i = 0; i < file->header.e_phnum; i++)
        if (file->segments[i].p_type == PT_LOAD) map_segment(file->fd, &file->segments[i], bias);
    return bias;
}

static GuestAddress program_headers_address(const ElfFile *file) {
    for (unsigned i = 0; i < file->header.e_phnum; i++) {
        const Elf64_Phdr *segment = &file->segments[i];
        uint64_t within = file->header.e_phoff - segment->p_offset;
        if (segment->p_type == PT_LOAD && within < segment->p_filesz)
            return segment->p_vaddr + within;
    }
    return 0;
}

void load_program(Thread *thread, const ProgramLaunch *launch) {
    static Program program;
    int fd = launch->fd >= 0 ? launch->fd : program_open_file(AT_FDCWD, launch->file, 0);
    if (!program_open(&program, fd, launch->file))
        recorder_fail(program.status, "%s %s", launch->file, program.problem);
    SYS(SYS_close, fd);

    const ElfFile *file = &program.image;
    const Elf64_Phdr *stack_header = elf_find_segment(file, PT_GNU_STACK);
    memory_layout_map_stack(initial_stack_bytes(launch, &program),
                            stack_header && (stack_header->p_flags & PF_X));
    bool dynamic = program.interpreter.fd >= 0;
    uint64_t bias = map_file(file, dynamic ? ARCH_IMAGE_BASE : 0);
    GuestAddress image_end = bias + extent_of(file).end;
    // A static position-independent program lies among the mappings, where a break could not grow.
    memory_set_break(file->header.e_type == ET_DYN && !dynamic ? ARCH_IMAGE_BASE + arch_page_bytes()
                                                               : memory_layout_break(image_end));
    LoadedImage image = {
        .entry = bias + file->header.e_entry,
        .program_headers = bias + program_headers_address(file),
        .interpreter_base = dynamic ? map_file(&program.interpreter, 0) : 0,
    };
    // A tool cannot take over the vDSO's clocks, and its code differs between kernels.
    if (!tools_clock_keeper()) image.vdso = memory_layout_move_vdso();

    InitialStack stack = initial_stack_build(thread, launch, &program, &image);
    identity_assume(launch->file, file->fd, &stack,
                    (AddressRange){bias + extent_of(file).start, image_end});
    program_close(&program);
    arch_set_sp(&thread->context, stack.pointer);
    thread->context.pc =
        dynamic ? image.interpreter_base + program.interpreter.header.e_entry : image.entry;
}
