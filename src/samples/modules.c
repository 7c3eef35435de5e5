#include "samples/modules.h"

#include "base/cgroup.h"
#include "samples/recorded_kernel.h"
#include "symbols/debuginfod.h"
#include "symbols/elf_file.h"

struct ModuleSet {
    const RecordingFacts *facts;
    GHashTable *modules;   // a set of CodeModules, which it owns
    GHashTable *build_ids; // by path
    GStringChunk *texts;   // equal texts are one pointer, so the tables compare only pointers
    CodeModule *kernel_module;
    RecordedKernel *kernel; // NULL until a file of the kernel is asked for
};

// All processes that map a binary share its module. JIT code is each process's own.
static guint hash_module(const void *key) {
    const CodeModule *module = key;
    return g_direct_hash(module->path) * 31 + g_direct_hash(module->build_id) +
           (guint)module->inode + (module->kind == MODULE_JIT ? module->pid : 0);
}

static gboolean modules_equal(const void *left, const void *right) {
    const CodeModule *a = left, *b = right;
    return a->path == b->path && a->build_id == b->build_id && a->inode == b->inode &&
           a->kind == b->kind && (a->kind != MODULE_JIT || a->pid == b->pid);
}

static void free_module(void *module) {
    g_clear_pointer(&((CodeModule *)module)->file, code_file_free);
    g_free(module);
}

ModuleSet *module_set_new(const RecordingFacts *facts) {
    ModuleSet *set = g_new(ModuleSet, 1);
    *set = (ModuleSet){
        .facts = facts,
        .modules = g_hash_table_new_full(hash_module, modules_equal, free_module, NULL),
        .build_ids = g_hash_table_new(NULL, NULL),
        .texts = g_string_chunk_new(4096),
    };
    set->kernel_module =
        module_set_add(set, &(CodeModule){KERNEL_MODULE_PATH, .kind = MODULE_KERNEL});
    return set;
}

void module_set_free(ModuleSet *set) {
    g_hash_table_unref(set->modules);
    g_clear_pointer(&set->kernel, recorded_kernel_free);
    g_hash_table_unref(set->build_ids);
    g_string_chunk_free(set->texts);
    g_free(set);
}

static char *intern(ModuleSet *set, const char *text) {
    return text ? g_string_chunk_insert_const(set->texts, text) : NULL;
}

CodeModule *module_set_add(ModuleSet *set, const CodeModule *wanted) {
    CodeModule key = {.path = intern(set, wanted->path),
                      .build_id = intern(set, wanted->build_id),
                      .inode = wanted->inode,
                      .pid = wanted->pid,
                      .kind = wanted->kind};
    CodeModule *module = g_hash_table_lookup(set->modules, &key);
    if (!module) g_hash_table_add(set->modules, module = g_memdup2(&key, sizeof key));
    return module;
}

CodeModule *module_set_kernel(const ModuleSet *set) {
    return set->kernel_module;
}

void module_set_add_build_id(ModuleSet *set, const char *path, const char *build_id) {
    g_hash_table_insert(set->build_ids, intern(set, path), intern(set, build_id));
}

// The module's own, or the one that the recording lists for its path; or NULL.
static const char *build_id_of(const ModuleSet *set, const CodeModule *module) {
    return module->build_id ? module->build_id : g_hash_table_lookup(set->build_ids, module->path);
}

// Returns the file at `copy` if that is usable, and else `failed`, whose problem is the one that
// users need to hear. The other is freed.
static CodeFile *try_copy(CodeFile *failed, const char *copy, const FileIdentity *identity) {
    CodeFile *other = code_file_open_copy(code_file_path(failed), copy, identity);
    bool is_usable = !code_file_problem(other);
    code_file_free(is_usable ? failed : other);
    return is_usable ? other : failed;
}

static CodeFile *open_binary(const RecordingFacts *facts, const CodeModule *module,
                             const char *build_id) {
    bool may_be_from_here =
        facts->host == HOST_SAME || (facts->host == HOST_UNKNOWN && module->inode);
    if (!build_id && !may_be_from_here)
        return code_file_new_absent(module->path, NULL,
                                    "it has no build id, and may be from another system");
    FileIdentity identity = {.build_id = build_id};
    if (!build_id) identity = (FileIdentity){module->inode, .not_after_s = facts->ended_s};
    CodeFile *file = code_file_open(module->path, &identity);
    if (code_file_problem(file) && facts->is_live) { // it may be in a container
        g_autofree char *copy = g_strdup_printf("/proc/%u/root%s", module->pid, module->path);
        file = try_copy(file, copy, &identity);
    }
    if (code_file_problem(file) && facts->is_live && g_str_has_suffix(module->path, " (deleted)")) {
        g_autofree char *copy = g_strdup_printf("/proc/%u/exe", module->pid);
        file = try_copy(file, copy, &identity);
    }
    if (code_file_problem(file) && build_id) {
        g_autofree char *copy =
            elf_file_perf_cache_path(build_id, *module->path == '/' ? "elf" : "vdso");
        file = try_copy(file, copy, &identity);
    }
    if (code_file_problem(file) && build_id) {
        g_auto(Warnings) unheard = {0}; // the file's own problem is the one to tell
        g_autofree char *copy =
            debuginfod_fetch(DEBUGINFOD_EXECUTABLE, build_id, module->path, &unheard);
        if (copy) file = try_copy(file, copy, &identity);
    }
    return file;
}

static const RecordedKernel *kernel_of(ModuleSet *set) {
    if (!set->kernel)
        set->kernel = recorded_kernel_new(set->facts, build_id_of(set, set->kernel_module));
    return set->kernel;
}

static CodeFile *open_module(ModuleSet *set, const CodeModule *module) {
    const char *build_id = build_id_of(set, module);
    if (module->kind == MODULE_BINARY) return open_binary(set->facts, module, build_id);
    if (module->kind == MODULE_KERNEL)
        return recorded_kernel_open(kernel_of(set), module->path, build_id);
    if (module->kind == MODULE_KERNEL_EXTENSION)
        return recorded_kernel_open_extension(kernel_of(set), module->path, build_id);
    if (module->kind == MODULE_JIT && set->facts->host != HOST_OTHER)
        return code_file_open_jit((int)module->pid, set->facts->processes_began_s);
    return code_file_new_absent(module->path, NULL, NULL);
}

CodeFile *module_set_file(ModuleSet *set, CodeModule *module) {
    if (!module->file) module->file = open_module(set, module);
    return module->file;
}

CodeModule *module_set_jit(ModuleSet *set, uint32_t pid) {
    return module_set_add(set, &(CodeModule){CODE_FILE_JIT, .pid = pid, .kind = MODULE_JIT});
}

const Symbol *module_set_jit_symbol(ModuleSet *set, CodeModule *module, uint64_t address) {
    enum { REFRESH_US = 10000 }; // samples come in bursts, and are older than this when they do
    CodeFile *file = module_set_file(set, module);
    if (!code_file_jit(file)) return NULL;
    if (!module->refreshed_us ||
        (set->facts->is_live && g_get_monotonic_time() - module->refreshed_us > REFRESH_US)) {
        code_file_refresh(file);
        module->refreshed_us = g_get_monotonic_time();
    }
    return jit_code_find(code_file_jit(file), address);
}

static void refresh_module(void *key, G_GNUC_UNUSED void *value, void *set) {
    CodeModule *module = key;
    if (module->file || module->kind == MODULE_JIT) code_file_refresh(module_set_file(set, module));
}

void module_set_refresh(ModuleSet *set) {
    g_hash_table_foreach(set->modules, refresh_module, set);
}

static void prepare_module(void *module, void *set) {
    code_file_prepare(module_set_file(set, module));
}

// The threads need no lock. Each module goes to one of them, and only the kernel's changes the set.
// That is why its extensions, which would change it too, are left for their first look-up.
void module_set_prepare(ModuleSet *set, const GPtrArray *modules) {
    enum { MAX_THREADS = 4 };
    const unsigned processors = cgroup_usable_processors();
    int thread_count = (int)MIN(processors, MAX_THREADS);
    GThreadPool *pool = g_thread_pool_new(prepare_module, set, thread_count, FALSE, NULL);
    for (guint i = 0; i < modules->len; i++) {
        CodeModule *module = modules->pdata[i];
        if (module->is_prepared) continue;
        module->is_prepared = true;
        if (module->kind == MODULE_BINARY || module->kind == MODULE_KERNEL)
            g_thread_pool_push(pool, module, NULL);
    }
    g_thread_pool_free(pool, FALSE, TRUE);
}
