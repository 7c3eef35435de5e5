#include "samples/system.h"

#include <string.h>

static void map(SampledSystem *system, AddressSpace *space, const ModuleMapping *mapping) {
    address_space_map(space, mapping, ++system->last_version);
}

SampledSystem *sampled_system_new(void) {
    SampledSystem *system = g_new0(SampledSystem, 1);
    system->modules = module_set_new(&system->facts);
    system->tasks = tasks_new();
    system->kernel_space = address_space_new(NULL);
    sample_tally_init(&system->tally, system->modules, system->kernel_space);
    sampled_system_set_architecture(system, "");
    // The tally caches addresses only for a space that has a version, which any mapping gives it.
    map(system, system->kernel_space,
        &(ModuleMapping){.start = 0, .end = 1, .module = module_set_kernel(system->modules)});
    return system;
}

void sampled_system_free(SampledSystem *system) {
    g_clear_pointer(&system->converter, tally_converter_free);
    sample_tally_clear(&system->tally);
    address_space_unref(system->kernel_space);
    tasks_free(system->tasks);
    module_set_free(system->modules);
    g_free(system->facts.kernel_anchor);
    g_free(system->architecture);
    g_free(system);
}

void sampled_system_set_architecture(SampledSystem *system, const char *architecture) {
    g_assert(!system->converter);
    g_free(system->architecture);
    system->architecture = g_strdup(architecture);
    system->unwind_machine = unwind_machine(architecture);
}

// These are the kernel's names for memory that has no file to read.
static bool is_anonymous(const char *path) {
    static const char *const prefixes[] = {
        "//anon", "/dev/zero", "/anon_hugepage", "/memfd:", "/SYSV", "[heap]", "[stack", "[anon"};
    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++)
        if (g_str_has_prefix(path, prefixes[i])) return true;
    return !*path;
}

// To get huge pages, a program may replace its code with a copy at the same address. A recording
// has neither the bytes nor any unmapping, so this could also be new code where a library once was.
// But the program itself is never unloaded, and nothing else lines up with huge pages within a
// library.
static bool is_copy_of_code(const AddressSpace *space, const char *path, ModuleMapping mapping) {
    enum { HUGE_PAGE_BYTES = 2 << 20 };
    if (!is_anonymous(path) && !g_str_has_suffix(path, " (deleted)")) return false;
    const ModuleMapping *old = address_space_find(space, mapping.start);
    if (!old || old->module->kind != MODULE_BINARY || !old->is_code || mapping.end > old->end)
        return false;
    return old->module == space->program || (mapping.start | mapping.end) % HUGE_PAGE_BYTES == 0;
}

static void note_jit_dump(SampledSystem *system, const CodeModule *dump) {
    JitCode *jit =
        code_file_jit(module_set_file(system->modules, module_set_jit(system->modules, dump->pid)));
    if (jit) jit_code_set_dump_path(jit, dump->path);
}

void sampled_system_map(SampledSystem *system, uint32_t tid, CodeModule module,
                        ModuleMapping mapping, bool is_code) {
    AddressSpace *space = tasks_find(system->tasks, module.pid, tid)->space;
    if (is_copy_of_code(space, module.path, mapping)) return;
    if (jit_dump_path_pid(module.path)) note_jit_dump(system, &module);
    // The vDSO is read from this process's own copy. A 32-bit process has another one.
    bool is_our_vdso = strcmp(module.path, "[vdso]") == 0 && mapping.start > UINT32_MAX;
    if (!is_anonymous(module.path)) {
        module.kind = *module.path == '/' || is_our_vdso ? MODULE_BINARY : MODULE_NAMED_MEMORY;
    } else if (is_code) {
        module = (CodeModule){CODE_FILE_JIT, .pid = module.pid, .kind = MODULE_JIT};
    } else {
        const char *name = *module.path == '[' ? module.path : "[anon]";
        module = (CodeModule){name, .pid = module.pid, .kind = MODULE_NAMED_MEMORY};
    }
    if (is_our_vdso) mapping.offset = 0;
    mapping.module = module_set_add(system->modules, &module);
    mapping.is_code = is_code;
    if (!space->program && is_code && module.kind == MODULE_BINARY) space->program = mapping.module;
    map(system, space, &mapping);
}

void sampled_system_map_kernel_extension(SampledSystem *system, const char *name,
                                         ModuleMapping mapping) {
    mapping.module =
        module_set_add(system->modules, &(CodeModule){name, .kind = MODULE_KERNEL_EXTENSION});
    map(system, system->kernel_space, &mapping);
}

void sampled_system_fill(SampledSystem *system, Profile *profile) {
    if (!system->converter) {
        system->converter = tally_converter_new(&system->tally, profile, system->architecture);
        system->profile = profile;
    }
    g_assert(profile == system->profile);
    tally_converter_fill(system->converter);
}
