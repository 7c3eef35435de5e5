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

void sampled_system_map(SampledSystem *system, uint32_t tid, CodeModule module,
                        ModuleMapping mapping, bool is_code) {
    // The vDSO is read from this process's own copy. A 32-bit process has another one.
    bool is_our_vdso = strcmp(module.path, "[vdso]") == 0 && mapping.start > UINT32_MAX;
    if (!is_anonymous(module.path)) {
        module.kind = *module.path == '/' || is_our_vdso ? MODULE_BINARY : MODULE_NAMED_MEMORY;
    } else if (is_code) {
        module = (CodeModule){"[JIT]", .pid = module.pid, .kind = MODULE_JIT};
    } else {
        const char *name = *module.path == '[' ? module.path : "[anon]";
        module = (CodeModule){name, .pid = module.pid, .kind = MODULE_NAMED_MEMORY};
    }
    if (is_our_vdso) mapping.offset = 0;
    mapping.module = module_set_add(system->modules, &module);
    map(system, tasks_find(system->tasks, module.pid, tid)->space, &mapping);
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
