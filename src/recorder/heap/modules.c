#include "recorder/heap/modules.h"

#include "recorder/heap/allocators.h"
#include "recorder/heap/ending.h"
#include "recorder/heap/heap.h"
#include "recorder/heap/string_routines.h"
#include "recorder/linux/sys.h"

enum { MAX_MODULES = 16384 };

static Module modules[MAX_MODULES];
static _Atomic unsigned module_count;

static ModuleKind kind_of(const ElfView *view) {
    enum { LOADER, LIBC, FIRST_SANITIZER };
    static const char *const signs[] = {
        [LOADER] = "_rtld_global",
        [LIBC] = "__libc_start_main",
        "__asan_init",
        "__tsan_init",
        "__msan_init",
    };
    ElfSymbol found[COUNT_OF(signs)];
    elf_view_find(view, NAME_TABLE(signs), found);
    for (size_t i = FIRST_SANITIZER; i < COUNT_OF(signs); i++)
        if (found[i].address && heap_is_checked())
            recorder_fail(STATUS_FAILED,
                          "cannot follow the allocator of a program that is built with a sanitizer "
                          "(it defines %s); build it without -fsanitize",
                          signs[i]);
    if (found[LOADER].address) return MODULE_LOADER;
    if (!found[LIBC].address) return MODULE_PLAIN;
    return elf_view_is_static(view) ? MODULE_STATIC_PROGRAM : MODULE_SHARED_LIBC;
}

static Module *free_entry(void) {
    for (unsigned i = 0; i < module_count; i++)
        if (!modules[i].end) return &modules[i];
    if (module_count == MAX_MODULES)
        recorder_fail(STATUS_FAILED,
                      "the program has more than %d files of code mapped, which is the most that "
                      "misscope can follow",
                      MAX_MODULES);
    return &modules[module_count++];
}

const Module *modules_add(const Region *region, int fd, uint64_t file_offset) {
    ElfView view;
    AddressRange code = {region->start, region->end};
    uint64_t bias;
    if (!elf_view_open(&view, fd)) return NULL;
    if (!elf_view_locate(&view, file_offset, &code, &bias)) {
        elf_view_close(&view);
        return NULL;
    }
    Module *module = free_entry();
    *module = (Module){
        code.start, 0, bias, region->mapping, kind_of(&view), view, .frames = eh_frame_open(&view)};
    module->end = code.end;
    // The loader's allocator only lasts until libc's is bound.
    if (module->kind == MODULE_LOADER || !heap_is_checked()) return module;
    AddressRange extent = elf_view_extent(&view);
    module->image = (AddressRange){bias + extent.start, bias + extent.end};
    allocators_hook(module);
    ending_hook(module);
    if (module->kind != MODULE_PLAIN && heap_checks_accesses()) string_routines_hook(module);
    return module;
}

bool modules_remove(AddressRange range) {
    bool any = false;
    for (Module *module = modules; module < modules + module_count; module++) {
        if (!module->end || module->start < range.start || module->end > range.end) continue;
        module->end = 0;
        eh_frame_close(&module->frames);
        elf_view_close(&module->view);
        any = true;
    }
    return any;
}

Module *modules_find(GuestAddress address) {
    for (Module *module = modules; module < modules + module_count; module++)
        if (address < module->end && address >= module->start) return module;
    return NULL;
}

bool modules_hold_data(GuestAddress address) {
    for (const Module *module = modules; module < modules + module_count; module++)
        if (module->end && address >= module->image.start && address < module->image.end)
            return true;
    return false;
}

// It is the first file to be mapped.
bool modules_have_static_program(void) {
    return modules[0].kind == MODULE_STATIC_PROGRAM;
}

HeapFrame modules_frame(GuestAddress address) {
    const Module *module = modules_find(address);
    uint64_t mapping = module ? module->mapping : 0;
    if (mapping >> (64 - HEAP_FRAME_ADDRESS_BITS)) mapping = 0;
    return mapping << HEAP_FRAME_ADDRESS_BITS | heap_frame_address(address);
}
