#include "format/perf/modules.h"

#include "symbols/kallsyms.h"
#include "symbols/vmlinux.h"

#include <string.h>

// Texts are interned, so their pointers are compared.
static guint hash_module(const void *key) {
    const Module *module = key;
    return g_direct_hash(module->path) * 31 + g_direct_hash(module->build_id) +
           (guint)module->inode + (module->kind == MODULE_JIT ? module->pid : 0);
}

static gboolean modules_equal(const void *left, const void *right) {
    const Module *a = left, *b = right;
    return a->path == b->path && a->build_id == b->build_id && a->inode == b->inode &&
           a->kind == b->kind && (a->kind != MODULE_JIT || a->pid == b->pid);
}

static void free_module(void *module) {
    g_clear_pointer(&((Module *)module)->file, code_file_free);
    g_free(module);
}

void modules_init(Modules *modules) {
    *modules = (Modules){
        .all = g_hash_table_new_full(hash_module, modules_equal, free_module, NULL),
        .build_ids = g_hash_table_new(NULL, NULL),
        .texts = g_string_chunk_new(4096),
    };
    modules->kernel = modules_add(modules, &(Module){KERNEL_MODULE_PATH, .kind = MODULE_KERNEL});
}

void modules_clear(Modules *modules) {
    g_hash_table_unref(modules->all);
    g_hash_table_unref(modules->build_ids);
    g_string_chunk_free(modules->texts);
    g_clear_pointer(&modules->kernel_memory, kernel_memory_free);
    g_free(modules->kallsyms);
    g_free(modules->anchor);
}

static char *intern(Modules *modules, const char *text) {
    return text ? g_string_chunk_insert_const(modules->texts, text) : NULL;
}

void modules_set_build_id(Modules *modules, const char *path, const char *build_id) {
    g_hash_table_insert(modules->build_ids, intern(modules, path), intern(modules, build_id));
}

Module *modules_add(Modules *modules, const Module *wanted) {
    Module key = {intern(modules, wanted->path),
                  intern(modules, wanted->build_id),
                  wanted->inode,
                  wanted->pid,
                  wanted->kind,
                  .file = NULL};
    Module *module = g_hash_table_lookup(modules->all, &key);
    if (!module) g_hash_table_add(modules->all, module = g_memdup2(&key, sizeof key));
    return module;
}

// `perf record` keeps a copy of each file that had samples, and of the kernel's symbols.
static char *cached_by_perf(const char *build_id, const char *name) {
    return g_strdup_printf("%s/.debug/.build-id/%.2s/%s/%s", g_get_home_dir(), build_id,
                           build_id + 2, name);
}

static CodeFile *better_of(CodeFile *first, const char *copy, const FileIdentity *identity) {
    CodeFile *second = code_file_open_copy(code_file_path(first), copy, identity);
    bool is_usable = !code_file_problem(second);
    code_file_free(is_usable ? first : second);
    return is_usable ? second : first;
}

static CodeFile *open_file(const Modules *modules, const Module *module, const char *build_id) {
    if (!build_id && modules->host != HOST_SAME && (modules->host == HOST_OTHER || !module->inode))
        return code_file_new_absent(module->path, NULL,
                                    "it has no build id, and may be from another system");
    FileIdentity identity = {.build_id = build_id};
    if (!build_id) identity = (FileIdentity){module->inode, .not_after_s = modules->ended_s};
    CodeFile *file = code_file_open(module->path, &identity);
    if (code_file_problem(file) && modules->is_live) { // it may be in a container
        g_autofree char *copy = g_strdup_printf("/proc/%u/root%s", module->pid, module->path);
        file = better_of(file, copy, &identity);
    }
    if (code_file_problem(file) && modules->is_live &&
        g_str_has_suffix(module->path, " (deleted)")) {
        g_autofree char *copy = g_strdup_printf("/proc/%u/exe", module->pid);
        file = better_of(file, copy, &identity);
    }
    if (code_file_problem(file) && build_id) {
        g_autofree char *copy = cached_by_perf(build_id, *module->path == '/' ? "elf" : "vdso");
        file = better_of(file, copy, &identity);
    }
    return file;
}

// A recording that was cut off does not say where it was made, but has the kernel's extent.
static bool has_same_extent(const Modules *modules) {
    uint64_t end = modules->kernel_end - modules->kernel_shift;
    return end == kallsyms_address(modules->kallsyms, "_etext") ||
           end == kallsyms_address(modules->kallsyms, "_edata");
}

static const char *anchor_name(const Modules *modules) {
    return modules->anchor ? modules->anchor : "_stext";
}

// Returns why there are no symbols, or NULL.
static const char *read_kallsyms(Modules *modules) {
    const char *build_id = g_hash_table_lookup(modules->build_ids, modules->kernel->path);
    g_autofree char *running = kallsyms_running_build_id();
    bool is_running = build_id ? g_strcmp0(build_id, running) == 0 : modules->host != HOST_OTHER;
    g_autofree char *path =
        is_running || !build_id ? g_strdup("/proc/kallsyms") : cached_by_perf(build_id, "kallsyms");
    if ((!is_running && !build_id) || !g_file_get_contents(path, &modules->kallsyms, NULL, NULL))
        return is_running ? "/proc/kallsyms cannot be read" : "another kernel is running here";
    uint64_t anchor = kallsyms_address(modules->kallsyms, anchor_name(modules));
    if (!anchor)
        return "/proc/kallsyms hides its addresses. Run as root, or with kernel.kptr_restrict=0 "
               "and kernel.perf_event_paranoid=1";
    if (!modules->is_live && !modules->anchor_address)
        return "the recording does not say where it was loaded";
    if (modules->is_live) modules->anchor_address = anchor;
    modules->kernel_shift = modules->anchor_address - anchor;
    if (!build_id && modules->host == HOST_UNKNOWN && !has_same_extent(modules))
        return "another kernel is running here";
    modules->kernel_is_running = is_running;
    if (is_running) modules->kernel_memory = kernel_memory_open(KERNEL_MEMORY_PATH);
    return NULL;
}

// "[ext4]" or "/lib/modules/6.1/snd-pcm.ko.xz", as kallsyms spells it.
static char *kallsyms_tag(const char *path) {
    const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path + (*path == '[');
    return g_strdelimit(g_strndup(name, strcspn(name, ".]")), "-", '_');
}

static CodeFile *open_vmlinux(const Modules *modules, const char *build_id) {
    g_autofree char *running = modules->kernel_is_running ? kallsyms_running_build_id() : NULL;
    if (!build_id) build_id = running;
    if (!build_id || !modules->anchor_address) return NULL;
    uint64_t in_file = 0;
    g_autofree char *path = vmlinux_find(build_id, anchor_name(modules), &in_file);
    return path ? code_file_open_kernel(modules->kernel->path, path, build_id,
                                        modules->anchor_address - in_file)
                : NULL;
}

// A later boot moves the kernel as a whole, but each module by itself.
static CodeFile *open_from_kallsyms(const Modules *modules, const Module *module,
                                    const char *build_id) {
    bool is_loaded = module->kind == MODULE_LOADED;
    g_autofree char *tag = is_loaded ? kallsyms_tag(module->path) : NULL;
    FunctionTable *table = NULL;
    if (!modules->kallsyms_problem && !(is_loaded && modules->kernel_shift))
        table = kallsyms_functions(modules->kallsyms, tag, modules->kernel_shift);
    return code_file_new_kernel(module->path, build_id, table,
                                is_loaded ? NULL : modules->kallsyms_problem);
}

// Names and lines come from a vmlinux if there is one. Code comes from memory if that can be read,
// since the kernel patches itself at boot.
static CodeFile *open_kernel(Modules *modules, const Module *module, const char *build_id) {
    if (!modules->kallsyms && !modules->kallsyms_problem)
        modules->kallsyms_problem = read_kallsyms(modules);
    CodeFile *file = module->kind == MODULE_KERNEL ? open_vmlinux(modules, build_id) : NULL;
    if (!file) file = open_from_kallsyms(modules, module, build_id);
    if (modules->kernel_memory)
        code_file_use_kernel_memory(file, modules->kernel_memory, modules->kernel_shift);
    return file;
}

static CodeFile *open_module(Modules *modules, const Module *module) {
    const char *build_id =
        module->build_id ? module->build_id : g_hash_table_lookup(modules->build_ids, module->path);
    if (module->kind == MODULE_FILE) return open_file(modules, module, build_id);
    if (module->kind >= MODULE_KERNEL) return open_kernel(modules, module, build_id);
    if (module->kind == MODULE_JIT && modules->host != HOST_OTHER)
        return code_file_open_jit((int)module->pid, 0);
    return code_file_new_absent(module->path, NULL, NULL);
}

CodeFile *modules_file(Modules *modules, Module *module) {
    if (!module->file) module->file = open_module(modules, module);
    return module->file;
}

static void prepare(void *module, void *modules) {
    code_file_debug_info(modules_file(modules, module));
}

// The kernel's modules wait for their turn, since they share its list of symbols.
void modules_prepare(Modules *modules, const GPtrArray *wanted) {
    enum { MAX_THREADS = 4 };
    int threads = (int)MIN(g_get_num_processors(), MAX_THREADS);
    GThreadPool *pool = g_thread_pool_new(prepare, modules, threads, FALSE, NULL);
    for (guint i = 0; i < wanted->len; i++) {
        Module *module = wanted->pdata[i];
        if (module->kind == MODULE_FILE || module->kind == MODULE_KERNEL)
            g_thread_pool_push(pool, module, NULL);
    }
    g_thread_pool_free(pool, FALSE, TRUE);
}
