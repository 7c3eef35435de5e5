#include "model/config/cpu_model_host.h"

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

// The model's name for a cache that the kernel lists, or NULL.
static const char *cache_section(const char *level, const char *type) {
    if (strcmp(level, "1") == 0) return strcmp(type, "Instruction") == 0 ? "l1i" : "l1d";
    return strcmp(level, "2") == 0 ? "l2" : strcmp(level, "3") == 0 ? "llc" : NULL;
}

GStrv cpu_host_cache_sections(const char *root) {
    enum { MAX_CACHES = 6 }; // more than any processor has for one core
    GPtrArray *sections = g_ptr_array_new();
    for (int index = 0; index < MAX_CACHES; index++) {
        g_autofree char *level = cache_attribute(root, index, "level");
        g_autofree char *type = cache_attribute(root, index, "type");
        const char *name = cache_section(level, type);
        if (!name) continue;
        g_autofree char *size = cache_attribute(root, index, "size");
        g_autofree char *ways = cache_attribute(root, index, "ways_of_associativity");
        g_ptr_array_add(sections,
                        g_strdup_printf("[%s]\nsize = %s\nways = %s\n", name, size, ways));
    }
    g_ptr_array_add(sections, NULL);
    return (GStrv)g_ptr_array_free(sections, FALSE);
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
