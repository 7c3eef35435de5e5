#include "collect/pmu/processor.h"

#include "collect/pmu/kernel_files.h"

#include <stdio.h>
#include <string.h>

// The value on the first line "KEY<tabs>: VALUE", up to the end of the text; or "".
static const char *cpuinfo_value(const char *cpuinfo, const char *key) {
    for (const char *line = cpuinfo; line && *line; line = strchr(line, '\n')) {
        line += *line == '\n';
        if (!g_str_has_prefix(line, key)) continue;
        const char *rest = line + strlen(key);
        rest += strspn(rest, " \t");
        if (*rest == ':') return rest + 1;
    }
    return "";
}

static unsigned cpuinfo_number(const char *cpuinfo, const char *key) {
    return (unsigned)g_ascii_strtoull(cpuinfo_value(cpuinfo, key), NULL, 10);
}

Processor processor_of(const Pmu *core) {
    int cpu = core && core->cpus ? g_array_index(core->cpus, int, 0) : 0;
    g_autofree char *midr =
        kernel_file_read("/sys/devices/system/cpu/cpu%d/regs/identification/midr_el1", cpu);
    if (midr) return (Processor){.midr = (uint32_t)g_ascii_strtoull(midr, NULL, 16)};
    g_autofree char *cpuinfo = kernel_file_read("/proc/cpuinfo");
    Processor processor = {.family = cpuinfo_number(cpuinfo, "cpu family"),
                           .model = cpuinfo_number(cpuinfo, "model"),
                           .stepping = cpuinfo_number(cpuinfo, "stepping")};
    sscanf(cpuinfo_value(cpuinfo, "vendor_id"), "%15s", processor.vendor);
    return processor;
}

char *processor_id(const Processor *processor) {
    if (processor->midr) return g_strdup_printf("0x%08x", processor->midr);
    if (!*processor->vendor) return g_strdup("unidentified");
    return g_strdup_printf("%s-%u-%X-%X", processor->vendor, processor->family, processor->model,
                           processor->stepping);
}

char *processor_name(void) {
    g_autofree char *text = kernel_file_read("/proc/cpuinfo");
    const char *line = text ? strstr(text, "model name") : NULL;
    const char *name = line ? strstr(line, ": ") : NULL;
    return name ? g_strndup(name + 2, strcspn(name + 2, "\n")) : NULL;
}
