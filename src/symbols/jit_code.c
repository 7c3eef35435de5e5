#include "symbols/jit_code.h"

#include "symbols/jit_dump_format.h"
#include "symbols/jit_leftovers.h"
#include "symbols/perf_map.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

struct JitCode {
    time_t not_before;
    PerfMap *map;
    JitDump *dump;
    char *dump_path;
    off_t dump_read_bytes;
};

JitCode *jit_code_new(int pid, time_t not_before) {
    g_autofree char *map_path = g_strdup_printf(PERF_MAP_PATH, pid);
    JitCode code = {not_before, perf_map_new(map_path, not_before), jit_dump_new(),
                    g_strdup_printf(JIT_DUMP_USUAL_PATH, pid), 0};
    jit_leftovers_add_process(pid);
    return g_memdup2(&code, sizeof code);
}

void jit_code_free(JitCode *code) {
    perf_map_free(code->map);
    jit_dump_free(code->dump);
    g_free(code->dump_path);
    g_free(code);
}

int jit_dump_path_pid(const char *path) {
    const char *name = strrchr(path, '/');
    if (!name || !g_str_has_prefix(name, "/jit-")) return 0;
    char *rest;
    uint64_t pid = g_ascii_strtoull(name + strlen("/jit-"), &rest, 10);
    return pid <= INT_MAX && strcmp(rest, ".dump") == 0 ? (int)pid : 0;
}

void jit_code_set_dump_path(JitCode *code, const char *path) {
    jit_leftovers_add_dump(path, jit_dump_path_pid(path));
    if (strcmp(path, code->dump_path) == 0) return;
    g_free(code->dump_path);
    code->dump_path = g_strdup(path);
    code->dump_read_bytes = 0;
    jit_dump_restart(code->dump);
}

static void read_dump(JitCode *code) {
    struct stat status;
    if (stat(code->dump_path, &status) != 0 || !S_ISREG(status.st_mode) ||
        status.st_mtime < code->not_before || status.st_size <= code->dump_read_bytes)
        return;
    int fd = open(code->dump_path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0) return;
    uint8_t bytes[1 << 16];
    for (ssize_t size; !jit_dump_is_damaged(code->dump) &&
                       (size = pread(fd, bytes, sizeof bytes, code->dump_read_bytes)) > 0;
         code->dump_read_bytes += size)
        jit_dump_append(code->dump, bytes, (size_t)size);
    close(fd);
}

void jit_code_refresh(JitCode *code, Warnings *warnings) {
    perf_map_refresh(code->map);
    if (jit_dump_is_damaged(code->dump)) return;
    read_dump(code);
    if (jit_dump_is_damaged(code->dump))
        warnings_add(warnings, "JIT code lacks names or lines: %s is damaged", code->dump_path);
}

// The JVM's own map spells names otherwise than the agent, and has no lines.
const Symbol *jit_code_find(const JitCode *code, uint64_t address) {
    const Symbol *named =
        jit_dump_is_from_agent(code->dump) ? NULL : perf_map_find(code->map, address);
    return named ?: jit_dump_find(code->dump, address);
}

void jit_code_add_symbols(const JitCode *code, GPtrArray *symbols) {
    g_ptr_array_extend(symbols, (GPtrArray *)perf_map_symbols(code->map), NULL, NULL);
    g_ptr_array_extend(symbols, (GPtrArray *)jit_dump_symbols(code->dump), NULL, NULL);
}

JitDump *jit_code_dump(const JitCode *code) {
    return code->dump;
}
