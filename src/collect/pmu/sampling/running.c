#include "collect/pmu/sampling/running.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/utsname.h>

// The lines of a file, and none if it cannot be read. The caller frees them.
G_GNUC_PRINTF(1, 2) static GStrv lines_of(const char *path_format, ...) {
    va_list arguments;
    va_start(arguments, path_format);
    g_autofree char *path = g_strdup_vprintf(path_format, arguments), *text = NULL;
    va_end(arguments);
    g_file_get_contents(path, &text, NULL, NULL);
    return g_strsplit(text ? text : "", "\n", -1);
}

void running_add_machine(SampledSystem *system) {
    struct utsname machine;
    uname(&machine);
    sampled_system_set_architecture(system, machine.machine);
    system->facts.is_live = true;
    system->facts.host = HOST_SAME;
    // A line is NAME SIZE USERS DEPENDENTS STATE ADDRESS. The address is 0 if it is kept secret.
    g_auto(GStrv) lines = lines_of("/proc/modules");
    for (char **line = lines; *line; line++) {
        char name[64];
        uint64_t size, start;
        if (sscanf(*line, "%63s %" SCNu64 " %*s %*s %*s %" SCNx64, name, &size, &start) != 3 ||
            !start)
            continue;
        g_autofree char *path = g_strdup_printf("[%s]", name);
        sampled_system_map_kernel_extension(system, path,
                                            (ModuleMapping){start, .end = start + size});
    }
}

typedef struct {
    ModuleMapping mapping;
    CodeModule module;
    bool is_code;
} MapsLine;

// A line is START-END MODES OFFSET DEVICE INODE PATH.
static bool read_maps_line(const char *text, uint32_t pid, MapsLine *line) {
    *line = (MapsLine){.module.pid = pid};
    char modes[5];
    int path_at = 0;
    if (sscanf(text, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*s %" SCNu64 " %n",
               &line->mapping.start, &line->mapping.end, modes, &line->mapping.offset,
               &line->module.inode, &path_at) != 5)
        return false;
    line->module.path = text + path_at;
    line->is_code = modes[2] == 'x';
    return true;
}

// Code that fills a hole in a binary's image is that binary's, which it has copied onto huge pages.
// Its offset follows from the code beside it, or from both sides if they agree.
static void claim_copied_code(MapsLine *line, const MapsLine *before, const MapsLine *after) {
    if (!line->is_code || !before->module.inode || before->module.inode != after->module.inode ||
        line->module.inode == before->module.inode || before->mapping.end != line->mapping.start ||
        after->mapping.start != line->mapping.end ||
        after->mapping.offset <= before->mapping.offset)
        return;
    uint64_t by_before = before->mapping.offset + (line->mapping.start - before->mapping.start);
    uint64_t by_after = after->mapping.offset - (line->mapping.end - line->mapping.start);
    if (!before->is_code && !after->is_code && by_before != by_after) return;
    line->module = before->module;
    line->mapping.offset = before->is_code ? by_before : by_after;
}

static void add_mappings(SampledSystem *system, uint32_t pid, bool with_data) {
    g_auto(GStrv) texts = lines_of("/proc/%u/maps", pid);
    g_autofree MapsLine *lines = g_new(MapsLine, g_strv_length(texts) + 1);
    size_t count = 0;
    for (char **text = texts; *text; text++) count += read_maps_line(*text, pid, &lines[count]);
    for (size_t i = 0; i < count; i++) {
        MapsLine *line = &lines[i];
        if (i > 0 && i + 1 < count) claim_copied_code(line, line - 1, line + 1);
        if (line->is_code || with_data)
            sampled_system_map(system, pid, line->module, line->mapping, line->is_code);
    }
}

static uint32_t number_of(const char *name) {
    return (uint32_t)strtoul(name, NULL, 10);
}

static void add_process(SampledSystem *system, uint32_t pid, bool with_data) {
    g_autofree char *path = g_strdup_printf("/proc/%u/task", pid);
    g_autoptr(GDir) threads = g_dir_open(path, 0, NULL);
    for (const char *tid; threads && (tid = g_dir_read_name(threads));) {
        g_auto(GStrv) name = lines_of("%s/%s/comm", path, tid);
        if (*name) tasks_name(system->tasks, pid, number_of(tid), *name, false, 0);
    }
    add_mappings(system, pid, with_data);
}

void running_add_processes(SampledSystem *system, const GArray *processes, bool with_data) {
    for (guint i = 0; processes && i < processes->len; i++)
        add_process(system, (uint32_t)g_array_index(processes, pid_t, i), with_data);
    g_autoptr(GDir) all = processes ? NULL : g_dir_open("/proc", 0, NULL);
    for (const char *name; all && (name = g_dir_read_name(all));)
        if (number_of(name)) add_process(system, number_of(name), with_data);
}
