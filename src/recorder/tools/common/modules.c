#include "recorder/tools/common/modules.h"

#include "recorder/core/hooks.h"
#include "recorder/core/recorder.h"
#include "recorder/linux/sys.h"

static Module modules[MAX_MODULES];
static _Atomic unsigned module_count;

static ModuleKind kind_of(const ElfView *view, const char **sanitizer) {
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
        if (found[i].address && !*sanitizer) *sanitizer = signs[i];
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

const Module *modules_add(const Mapping *mapping, int fd, uint64_t file_offset) {
    ElfView view;
    AddressRange code = {mapping->start, mapping->end};
    uint64_t bias;
    if (!elf_view_open(&view, fd)) return NULL;
    if (!elf_view_locate(&view, file_offset, &code, &bias)) {
        elf_view_close(&view);
        return NULL;
    }
    Module *module = free_entry();
    AddressRange extent = elf_view_extent(&view);
    *module = (Module){.start = code.start,
                       .bias = bias,
                       .mapping = mapping->definition,
                       .view = view,
                       .frames = eh_frame_open(&view),
                       .image = {bias + extent.start, bias + extent.end}};
    module->kind = kind_of(&view, &module->sanitizer);
    module->end = code.end; // last, since other threads search the list without the lock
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
    if (any) hooks_remove(range);
    return any;
}

const Module *modules_find(GuestAddress address) {
    for (Module *module = modules; module < modules + module_count; module++)
        if (address < module->end && address >= module->start) return module;
    return NULL;
}

size_t module_index(const Module *module) {
    return (size_t)(module - modules);
}

bool modules_hold_data(GuestAddress address) {
    for (const Module *module = modules; module < modules + module_count; module++)
        if (module->end && module->kind != MODULE_LOADER && address >= module->image.start &&
            address < module->image.end)
            return true;
    return false;
}

// It is the first file to be mapped.
bool modules_have_static_program(void) {
    return modules[0].kind == MODULE_STATIC_PROGRAM;
}
