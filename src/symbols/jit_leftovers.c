#include "symbols/jit_leftovers.h"

#include "symbols/jit_dump_format.h"
#include "symbols/perf_map.h"

#include <sys/stat.h>
#include <unistd.h>

static GMutex lock;
static time_t began;
static GHashTable *processes; // a set of ids; NULL outside a run that asks for names
static GHashTable *dumps;     // the process's id, by the path

void jit_leftovers_begin(void) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    g_assert(!processes);
    began = time(NULL);
    processes = g_hash_table_new(NULL, NULL);
    dumps = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

void jit_leftovers_add_process(int pid) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    if (processes) g_hash_table_add(processes, GINT_TO_POINTER(pid));
}

void jit_leftovers_add_dump(const char *path, int pid) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    if (dumps) g_hash_table_insert(dumps, g_strdup(path), GINT_TO_POINTER(pid));
}

static void remove_if_new(const char *path) {
    struct stat status;
    if (lstat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_mtime >= began)
        unlink(path);
}

static void remove_of_process(void *pid, G_GNUC_UNUSED void *value, G_GNUC_UNUSED void *data) {
    g_autofree char *map = g_strdup_printf(PERF_MAP_PATH, GPOINTER_TO_INT(pid));
    g_autofree char *dump = g_strdup_printf(JIT_DUMP_USUAL_PATH, GPOINTER_TO_INT(pid));
    remove_if_new(map);
    remove_if_new(dump);
}

// V8's flags also make it start a log for each of its threads, in the same folder as the dump.
static void remove_dump(void *path, void *pid, G_GNUC_UNUSED void *data) {
    remove_if_new(path);
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *pattern = g_strdup_printf("isolate-0x*-%d-v8.log", GPOINTER_TO_INT(pid));
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        if (!g_pattern_match_simple(pattern, name)) continue;
        g_autofree char *log = g_build_filename(folder, name, NULL);
        remove_if_new(log);
    }
}

void jit_leftovers_remove(void) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    if (!processes) return;
    g_hash_table_foreach(processes, remove_of_process, NULL);
    g_hash_table_foreach(dumps, remove_dump, NULL);
    g_clear_pointer(&processes, g_hash_table_unref);
    g_clear_pointer(&dumps, g_hash_table_unref);
}
