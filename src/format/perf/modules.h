// The files and other kinds of code that a recording names, and where on this machine they are.
//
// A file is used only if it is the one that ran: by its build id, or without one, by being on the
// same machine with the same inode and no later change. Wrong names are worse than none.
#pragma once

#include "symbols/code_file.h"

#define KERNEL_MODULE_PATH "[kernel.kallsyms]"

typedef enum {
    MODULE_FILE,
    MODULE_JIT,
    MODULE_OTHER, // user memory that only has a name, such as "[heap]"
    MODULE_KERNEL,
    MODULE_LOADED, // into the kernel: a module or a BPF program
} ModuleKind;

typedef struct {
    const char *path, *build_id; // the latter may be NULL
    uint64_t inode;
    uint32_t pid; // of the first process that mapped it
    ModuleKind kind;
    CodeFile *file;
    bool is_prepared;
} Module;

// Whether offsets in this module are the addresses that it was mapped at.
static inline bool module_is_absolute(const Module *module) {
    return module->kind != MODULE_FILE && module->kind != MODULE_OTHER;
}

// Whether the recording was made on this machine, under the kernel that runs now.
typedef enum { HOST_UNKNOWN, HOST_SAME, HOST_OTHER } RecordingHost;

typedef struct {
    // What is known of the recording. Set these before asking for files.
    bool is_live;
    RecordingHost host;
    int64_t ended_s;         // or 0
    char *anchor;            // a symbol of the kernel, or NULL...
    uint64_t anchor_address; // ...and where it was, since that changes at each boot
    uint64_t kernel_end;

    Module *kernel;
    GHashTable *all, *build_ids;
    GStringChunk *texts;
    char *kallsyms;
    const char *kallsyms_problem;
    uint64_t kernel_shift;       // from the addresses in `kallsyms` to those of the recording
    bool kernel_is_running;      // `kallsyms` is that of the running kernel
    KernelMemory *kernel_memory; // then its code, if that may be read
} Modules;

void modules_init(Modules *modules);
void modules_clear(Modules *modules);

// For modules that do not come with their own.
void modules_set_build_id(Modules *modules, const char *path, const char *build_id);

// The one Module like `wanted`. Text is copied.
Module *modules_add(Modules *modules, const Module *wanted);

// Opens it, the first time.
CodeFile *modules_file(Modules *modules, Module *module);

// Reads the symbols and debug information of these Modules, several at a time.
void modules_prepare(Modules *modules, const GPtrArray *wanted);
