#include "samples/recorded_kernel.h"

#include "symbols/elf_file.h"
#include "symbols/kallsyms.h"
#include "symbols/vmlinux.h"

#include <string.h>

struct RecordedKernel {
    const RecordingFacts *facts;
    uint64_t anchor_address;      // while the samples were taken; 0 if it is not known
    char *kallsyms;               // the text of /proc/kallsyms, or of perf's copy
    const char *kallsyms_problem; // why that text is of no use, or NULL
    uint64_t shift;               // from the addresses in `kallsyms` to those of the recording
    bool is_running;              // `kallsyms` is that of the running kernel
    KernelMemory *memory;         // the running kernel's code, if that may be read
};

static const char *anchor_name(const RecordedKernel *kernel) {
    return kernel->facts->kernel_anchor ? kernel->facts->kernel_anchor : "_stext";
}

// A recording that was cut off does not say where it was made. It does have the kernel's size,
// which hardly any two builds share.
static bool has_same_size(const RecordedKernel *kernel) {
    uint64_t end = kernel->facts->kernel_end_address - kernel->shift;
    return end == kallsyms_address(kernel->kallsyms, "_etext") ||
           end == kallsyms_address(kernel->kallsyms, "_edata");
}

// Returns why there are no symbols, or NULL.
static const char *read_kallsyms(RecordedKernel *kernel, const char *build_id) {
    const RecordingFacts *facts = kernel->facts;
    g_autofree char *running_id = kallsyms_running_build_id();
    bool is_running = build_id ? g_strcmp0(build_id, running_id) == 0 : facts->host != HOST_OTHER;
    if (!is_running && !build_id) return "another kernel is running here";
    g_autofree char *path =
        is_running ? g_strdup("/proc/kallsyms") : elf_file_perf_cache_path(build_id, "kallsyms");
    if (!g_file_get_contents(path, &kernel->kallsyms, NULL, NULL))
        return is_running ? "/proc/kallsyms cannot be read" : "another kernel is running here";

    uint64_t listed_anchor = kallsyms_address(kernel->kallsyms, anchor_name(kernel));
    if (!listed_anchor)
        return "/proc/kallsyms hides its addresses. Run as root, or with kernel.kptr_restrict=0 "
               "and kernel.perf_event_paranoid=1";
    if (facts->is_live) kernel->anchor_address = listed_anchor;
    if (!kernel->anchor_address) return "the recording does not say where it was loaded";
    kernel->shift = kernel->anchor_address - listed_anchor;
    if (!build_id && facts->host == HOST_UNKNOWN && !has_same_size(kernel))
        return "another kernel is running here";

    kernel->is_running = is_running;
    if (is_running) kernel->memory = kernel_memory_open(KERNEL_MEMORY_PATH);
    return NULL;
}

RecordedKernel *recorded_kernel_new(const RecordingFacts *facts, const char *build_id) {
    RecordedKernel *kernel = g_new(RecordedKernel, 1);
    *kernel = (RecordedKernel){facts, .anchor_address = facts->kernel_anchor_address};
    kernel->kallsyms_problem = read_kallsyms(kernel, build_id);
    return kernel;
}

void recorded_kernel_free(RecordedKernel *kernel) {
    g_clear_pointer(&kernel->memory, kernel_memory_free);
    g_free(kernel->kallsyms);
    g_free(kernel);
}

// NULL if this machine has no vmlinux of that kernel.
static CodeFile *open_vmlinux(const RecordedKernel *kernel, const char *path,
                              const char *build_id) {
    g_autofree char *running_id = kernel->is_running ? kallsyms_running_build_id() : NULL;
    if (!build_id) build_id = running_id;
    if (!build_id || !kernel->anchor_address) return NULL;
    uint64_t anchor_in_file = 0;
    g_autofree char *vmlinux = vmlinux_find(build_id, anchor_name(kernel), &anchor_in_file);
    if (!vmlinux) return NULL;
    return code_file_open_kernel(path, vmlinux, build_id, kernel->anchor_address - anchor_in_file);
}

// The kernel patches its code at boot, so its memory is a better witness than any file.
static CodeFile *with_code_from_memory(const RecordedKernel *kernel, CodeFile *file) {
    if (kernel->memory) code_file_use_kernel_memory(file, kernel->memory, kernel->shift);
    return file;
}

CodeFile *recorded_kernel_open(const RecordedKernel *kernel, const char *path,
                               const char *build_id) {
    CodeFile *file = open_vmlinux(kernel, path, build_id);
    if (!file) {
        FunctionTable *table = kernel->kallsyms_problem
                                   ? NULL
                                   : kallsyms_functions(kernel->kallsyms, NULL, kernel->shift);
        file = code_file_new_kernel(path, build_id, table, kernel->kallsyms_problem);
    }
    return with_code_from_memory(kernel, file);
}

// kallsyms has "ext4" for the path "[ext4]", and "snd_pcm" for "/lib/modules/6.1/snd-pcm.ko.xz".
static char *kallsyms_tag(const char *path) {
    const char *slash = strrchr(path, '/');
    const char *name = slash ? slash + 1 : path + (*path == '[');
    return g_strdelimit(g_strndup(name, strcspn(name, ".]")), "-", '_');
}

// A later boot moves the kernel as a whole, but each extension by itself. So if the kernel has
// moved, the list's addresses for an extension say nothing about the recording.
CodeFile *recorded_kernel_open_extension(const RecordedKernel *kernel, const char *path,
                                         const char *build_id) {
    g_autofree char *tag = kallsyms_tag(path);
    bool has_names = !kernel->kallsyms_problem && !kernel->shift;
    FunctionTable *table = has_names ? kallsyms_functions(kernel->kallsyms, tag, 0) : NULL;
    return with_code_from_memory(kernel, code_file_new_kernel(path, build_id, table, NULL));
}
