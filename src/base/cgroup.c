#include "base/cgroup.h"

#include <glib.h>
#include <sched.h>
#include <string.h>
#include <unistd.h>

#define MOUNT_POINT "/sys/fs/cgroup"

// The names that differ between the versions. Files hold numbers, or lines of a key and a number.
typedef struct CgroupFiles {
    const char *quota, *period; // version 2 has the period after the quota
    const char *memory_limit, *memory_used, *kills;
    const char *cached_keys[2];
} CgroupFiles;

static const CgroupFiles version_1 = {
    "cpu.cfs_quota_us",      "cpu.cfs_period_us",  "memory.limit_in_bytes",
    "memory.usage_in_bytes", "memory.oom_control", {"total_active_file", "total_inactive_file"}};
static const CgroupFiles version_2 = {"cpu.max",       NULL,
                                      "memory.max",    "memory.current",
                                      "memory.events", {"active_file", "inactive_file"}};

// Returns an empty text if the file cannot be read.
static char *read_file(const char *folder, const char *name) {
    g_autofree char *path = g_build_filename(folder, name, NULL);
    char *text;
    return g_file_get_contents(path, &text, NULL, NULL) ? text : g_strdup("");
}

// Returns 0 for "max" and -1, which mean that there is no limit.
static uint64_t read_number(const char *folder, const char *name) {
    g_autofree char *text = read_file(folder, name);
    return g_ascii_isdigit(*text) ? g_ascii_strtoull(text, NULL, 10) : 0;
}

static uint64_t value_of_key(const char *text, const char *key) {
    const size_t length = strlen(key);
    for (const char *at = text; (at = strstr(at, key)); at += length)
        if ((at == text || at[-1] == '\n') && at[length] == ' ')
            return g_ascii_strtoull(at + length, NULL, 10);
    return 0;
}

// The folders of this process's group for a controller, and then of each group around it. The first
// may not exist: without a cgroup namespace, a container has its own group at the mount point.
static GStrv group_folders(const char *controller, const CgroupFiles **files) {
    g_autofree char *text = read_file("/proc/self", "cgroup"), *path = NULL;
    g_auto(GStrv) lines = g_strsplit(text, "\n", 0);
    *files = &version_2;
    for (char **line = lines; *line && *files != &version_1; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, ":", 3); // hierarchy, controllers and path
        if (g_strv_length(fields) < 3) continue;
        g_auto(GStrv) controllers = g_strsplit(fields[1], ",", 0);
        if (g_strv_contains((const char *const *)controllers, controller))
            *files = &version_1;
        else if (*controllers)
            continue;
        g_free(path);
        path = g_strdup(fields[2]);
    }
    g_autoptr(GStrvBuilder) folders = g_strv_builder_new();
    const char *hierarchy = *files == &version_1 ? controller : "";
    for (char *end = path ? strchr(path, 0) : NULL; end; end = strrchr(path, '/')) {
        *end = 0;
        g_autofree char *folder = g_build_filename(MOUNT_POINT, hierarchy, path, NULL);
        if (strcmp(path, "/") != 0) g_strv_builder_add(folders, folder);
    }
    return g_strv_builder_end(folders);
}

static uint64_t read_period(const char *folder, const CgroupFiles *files) {
    if (files->period) return read_number(folder, files->period);
    g_autofree char *text = read_file(folder, files->quota);
    return g_ascii_strtoull(text + strcspn(text, " "), NULL, 10);
}

unsigned cgroup_usable_processors(void) {
    cpu_set_t allowed; // too small where there are over 1,024
    uint64_t count = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                         ? (uint64_t)CPU_COUNT(&allowed)
                         : g_get_num_processors();
    const CgroupFiles *files;
    g_auto(GStrv) folders = group_folders("cpu", &files);
    for (char **folder = folders; *folder; folder++) {
        const uint64_t quota = read_number(*folder, files->quota);
        const uint64_t period = quota ? read_period(*folder, files) : 0;
        if (period) count = MIN(count, (quota - 1) / period + 1);
    }
    return (unsigned)count;
}

static void *find_memory_limit(void *result) {
    MemoryLimit *limit = result;
    // Version 1 has a huge number for no limit, and one above the machine's memory is none either.
    uint64_t least = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    g_auto(GStrv) folders = group_folders("memory", &limit->files);
    for (char **folder = folders; *folder; folder++) {
        const uint64_t bytes = read_number(*folder, limit->files->memory_limit);
        if (!bytes || bytes > least) continue;
        limit->limit_bytes = least = bytes;
        g_free(limit->folder);
        limit->folder = g_strdup(*folder);
    }
    return limit;
}

const MemoryLimit *cgroup_memory_limit(void) {
    static GOnce once = G_ONCE_INIT;
    static MemoryLimit limit;
    return g_once(&once, find_memory_limit, &limit);
}

uint64_t cgroup_memory_used(const MemoryLimit *limit) {
    g_assert(limit->limit_bytes);
    g_autofree char *statistics = read_file(limit->folder, "memory.stat");
    const uint64_t used = read_number(limit->folder, limit->files->memory_used);
    const uint64_t cached = value_of_key(statistics, limit->files->cached_keys[0]) +
                            value_of_key(statistics, limit->files->cached_keys[1]);
    return used - MIN(cached, used);
}

uint64_t cgroup_memory_kills(void) {
    const CgroupFiles *files;
    g_auto(GStrv) folders = group_folders("memory", &files);
    for (char **folder = folders; *folder; folder++) {
        g_autofree char *text = read_file(*folder, files->kills);
        if (*text) return value_of_key(text, "oom_kill");
    }
    return 0;
}
