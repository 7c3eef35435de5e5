#include "model/config/cpu_model_host.h"

#include "model/config/cpu_model_file.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

char *cpu_host_saved_path(void) {
    return g_build_filename(g_get_user_config_dir(), "misscope", "host.ini", NULL);
}

// The first processor's vendor, family and model, the last two in hexadecimal: AuthenticAMD-19-01.
static char *processor_identity(const char *root) {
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

static const char *matching_built_in(const char *root) {
    g_autofree char *identity = processor_identity(root);
    for (const BuiltInModel *model = built_in_models; model->name; model++) {
        g_autofree char *matches = built_in_model_property(model, "matches");
        g_auto(GStrv) patterns = g_strsplit(matches ? matches : "", " ", -1);
        for (char **pattern = patterns; *pattern; pattern++)
            if (fnmatch(*pattern, identity, 0) == 0) return model->name;
    }
    return NULL;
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

// Virtual machines can report impossible caches; those keep generic's values.
static void append_cache(GString *text, const char *root, int index) {
    g_autofree char *level = cache_attribute(root, index, "level");
    g_autofree char *type = cache_attribute(root, index, "type");
    const char *section = cache_section(level, type);
    if (!section) return;
    g_autofree char *size = cache_attribute(root, index, "size");
    g_autofree char *ways = cache_attribute(root, index, "ways_of_associativity");
    gsize length = text->len;
    g_string_append_printf(text, "[%s]\nsize = %s\nways = %s\n", section, size, ways);
    CpuModel trial;
    if (!cpu_model_from_text(text->str, &trial, NULL)) g_string_truncate(text, length);
}

char *cpu_host_model_text(const char *root) {
    enum { MAX_CACHES = 6 };
    const char *built_in = matching_built_in(root);
    if (built_in) return g_strdup_printf("base = %s\nname = %s\n", built_in, built_in);
    GString *text = g_string_new("name = generic with this machine's caches\n");
    for (int index = 0; index < MAX_CACHES; index++) append_cache(text, root, index);
    return g_string_free(text, FALSE);
}
