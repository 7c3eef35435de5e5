#include "collect/pmu/kernel_files.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

G_GNUC_PRINTF(1, 0) static char *rooted_path(const char *format, va_list arguments) {
    const char *root = g_getenv("MISSCOPE_KERNEL_ROOT");
    g_autofree char *path = g_strdup_vprintf(format, arguments);
    return g_strconcat(root ? root : "", path, NULL);
}

char *kernel_file_read(const char *path_format, ...) {
    va_list arguments;
    va_start(arguments, path_format);
    g_autofree char *path = rooted_path(path_format, arguments);
    va_end(arguments);
    char *text = NULL;
    if (access(path, R_OK) != 0 || !g_file_get_contents(path, &text, NULL, NULL)) return NULL;
    return g_strstrip(text);
}

static int compare_names(const void *a, const void *b) {
    return g_strcmp0(*(char *const *)a, *(char *const *)b);
}

GStrv kernel_folder_list(const char *path_format, ...) {
    va_list arguments;
    va_start(arguments, path_format);
    g_autofree char *path = rooted_path(path_format, arguments);
    va_end(arguments);
    g_autoptr(GDir) folder = access(path, R_OK) == 0 ? g_dir_open(path, 0, NULL) : NULL;
    if (!folder) return NULL;
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    for (const char *name; (name = g_dir_read_name(folder));) g_strv_builder_add(builder, name);
    GStrv names = g_strv_builder_end(builder);
    qsort(names, g_strv_length(names), sizeof *names, compare_names);
    return names;
}

static bool read_cpu(const char *text, guint64 *cpu) {
    return text && g_ascii_string_to_unsigned(text, 10, 0, CPU_LIST_LIMIT - 1, cpu, NULL);
}

GArray *cpu_list_parse(const char *text) {
    if (!text || !*text) return NULL;
    g_autofree bool *listed = g_new0(bool, CPU_LIST_LIMIT);
    g_auto(GStrv) ranges = g_strsplit(text, ",", -1);
    guint64 highest = 0;
    for (char **range = ranges; *range; range++) {
        g_auto(GStrv) ends = g_strsplit(*range, "-", 2);
        guint64 first, last;
        if (!read_cpu(ends[0], &first) || !read_cpu(ends[1] ? ends[1] : ends[0], &last) ||
            last < first)
            return NULL;
        for (guint64 cpu = first; cpu <= last; cpu++) listed[cpu] = true;
        highest = MAX(highest, last);
    }
    GArray *cpus = g_array_new(FALSE, FALSE, sizeof(int));
    for (int cpu = 0; cpu <= (int)highest; cpu++)
        if (listed[cpu]) g_array_append_val(cpus, cpu);
    return cpus;
}

GArray *cpu_list_online(void) {
    g_autofree char *text = kernel_file_read("/sys/devices/system/cpu/online");
    if (!text) text = g_strdup_printf("0-%ld", sysconf(_SC_NPROCESSORS_ONLN) - 1);
    return cpu_list_parse(text);
}

static int compare_cpus(const void *a, const void *b) {
    return *(const int *)a - *(const int *)b;
}

bool cpu_list_has(const GArray *cpus, int cpu) {
    return cpus->len && bsearch(&cpu, cpus->data, cpus->len, sizeof cpu, compare_cpus);
}
