#include "model/config/cpu_model_host.h"

#include "model/config/cpu_model_values.h"

#include <stdio.h>
#include <string.h>

char *cpu_host_saved_path(void) {
    return g_build_filename(g_get_user_config_dir(), "misscope", "host.ini", NULL);
}

char *cpu_host_identity(const char *root) {
    g_autofree char *path = g_build_filename(root, "proc/cpuinfo", NULL);
    FILE *file = fopen(path, "re");
    char line[256], vendor[64] = "", family[16] = "", model[16] = "";
    while (file && !*model && fgets(line, sizeof line, file)) {
        if (sscanf(line, "vendor_id : %63s", vendor) != 1)
            sscanf(line, "CPU implementer : %63s", vendor);
        if (sscanf(line, "cpu family : %15s", family) != 1)
            sscanf(line, "CPU architecture : %15s", family);
        if (sscanf(line, "model : %15s", model) != 1) sscanf(line, "CPU part : %15s", model);
    }
    if (file) fclose(file);
    return g_strdup_printf("%s-%x-%02x", vendor, (unsigned)g_ascii_strtoull(family, NULL, 0),
                           (unsigned)g_ascii_strtoull(model, NULL, 0));
}

static char *cache_attribute(const char *root, int index, const char *name) {
    g_autofree char *path =
        g_strdup_printf("%s/sys/devices/system/cpu/cpu0/cache/index%d/%s", root, index, name);
    char *text = NULL;
    return g_file_get_contents(path, &text, NULL, NULL) ? g_strstrip(text) : g_strdup("");
}

static uint32_t cache_number(const char *root, int index, const char *name, CpuValueKind kind) {
    g_autofree char *text = cache_attribute(root, index, name);
    uint32_t number;
    return cpu_value_parse(kind, text, &number) ? number : 0;
}

size_t cpu_host_caches(const char *root, HostCache caches[HOST_MAX_CACHES]) {
    static const struct {
        const char *section;
        uint32_t least_bytes;
    } levels[] = {{"l1i", 8 << 10}, {"l1d", 8 << 10}, {"l2", 64 << 10}, {"llc", 512 << 10}};
    size_t count = 0;
    for (int index = 0; index < HOST_MAX_CACHES; index++) {
        uint32_t level = cache_number(root, index, "level", VALUE_COUNT);
        if (level == 0 || level >= G_N_ELEMENTS(levels)) continue;
        g_autofree char *type = cache_attribute(root, index, "type");
        if (level == 1 && strcmp(type, "Instruction") == 0) level = 0;
        HostCache cache = {levels[level].section, cache_number(root, index, "size", VALUE_BYTES),
                           cache_number(root, index, "ways_of_associativity", VALUE_COUNT)};
        if (cache.bytes >= levels[level].least_bytes && cache.ways) caches[count++] = cache;
    }
    return count;
}

bool cpu_host_caches_are_made_up(const HostCache *caches, size_t count) {
    // One cache each of its sets for AMD and for Intel. No processor with a built-in model has it.
    static const HostCache signs[] = {{"l1d", 64 << 10, 2}, {"l2", 4 << 20, 16}};
    for (const HostCache *cache = caches; cache < caches + count; cache++)
        for (const HostCache *sign = signs; sign < signs + G_N_ELEMENTS(signs); sign++)
            if (strcmp(cache->section, sign->section) == 0 && cache->bytes == sign->bytes &&
                cache->ways == sign->ways)
                return true;
    return false;
}

// The file lists the choices, with brackets round the one in force. A kernel that was built without
// transparent huge pages has no such file.
const char *cpu_host_transparent_pages(const char *root) {
    g_autofree char *path =
        g_build_filename(root, "sys/kernel/mm/transparent_hugepage/enabled", NULL);
    g_autofree char *choices = NULL;
    if (!g_file_get_contents(path, &choices, NULL, NULL)) return "never";
    return strstr(choices, "[always]")  ? "always"
           : strstr(choices, "[never]") ? "never"
                                        : "madvise";
}
