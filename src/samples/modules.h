// The modules of a recording, and their files on this machine. A *module* is whatever holds sampled
// code: a binary, a process's JIT code, the kernel, or something that was loaded into the kernel.
//
// A file is used only if it is the one that ran: by its build id, or without one, by being on the
// same machine with the same inode and no later change. Wrong names are worse than none.
#pragma once

#include "samples/recording_facts.h"
#include "symbols/code_file.h"

#define KERNEL_MODULE_PATH "[kernel.kallsyms]"

typedef enum {
    MODULE_BINARY,
    MODULE_JIT,
    MODULE_NAMED_MEMORY, // user memory that has a name but no file, such as "[heap]"
    MODULE_KERNEL,
    MODULE_KERNEL_EXTENSION, // a loadable module or a BPF program
} CodeModuleKind;

typedef struct {
    const char *path;
    const char *build_id; // or NULL
    uint64_t inode;       // or 0
    uint32_t pid;         // of the first process that mapped it
    CodeModuleKind kind;

    // The ModuleSet sets these.
    CodeFile *file;       // NULL until module_set_file()
    bool is_prepared;     // module_set_prepare() has seen it
    int64_t refreshed_us; // of JIT code: when its names were last read
} CodeModule;

// Whether samples in this module are known by their addresses, rather than by offsets in it.
static inline bool module_is_absolute(const CodeModule *module) {
    return module->kind != MODULE_BINARY && module->kind != MODULE_NAMED_MEMORY;
}

static inline bool module_is_in_kernel(const CodeModule *module) {
    return module->kind == MODULE_KERNEL || module->kind == MODULE_KERNEL_EXTENSION;
}

typedef struct ModuleSet ModuleSet;

// `facts` must outlive the set. They are read when a module's file is first asked for.
ModuleSet *module_set_new(const RecordingFacts *facts);
void module_set_free(ModuleSet *set);

// The set's one module like `wanted`, which is added if it is new. Text is copied.
CodeModule *module_set_add(ModuleSet *set, const CodeModule *wanted);

// The kernel itself, which every set has.
CodeModule *module_set_kernel(const ModuleSet *set);

// Gives a build id to the modules of this path that do not come with their own.
void module_set_add_build_id(ModuleSet *set, const char *path, const char *build_id);

// The module's file, which is opened at the first call. Never NULL.
CodeFile *module_set_file(ModuleSet *set, CodeModule *module);

// The JIT code of a process.
CodeModule *module_set_jit(ModuleSet *set, uint32_t pid);

// What JIT code is at the address now, or NULL. A runtime uses addresses again, so a live recording
// asks as each sample arrives.
const Symbol *module_set_jit_symbol(ModuleSet *set, CodeModule *module, uint64_t address);

// Calls code_file_refresh() for all JIT code, and for each file that is open.
void module_set_refresh(ModuleSet *set);

// Reads the symbols and debug information of these CodeModules, several at a time. That only saves
// time: they would else be read one by one, at their first look-up. The list may have repeats.
void module_set_prepare(ModuleSet *set, const GPtrArray *modules);
