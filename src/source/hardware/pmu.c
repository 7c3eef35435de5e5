#include "source/hardware/pmu.h"

#include "base/error.h"
#include "source/hardware/kernel_files.h"

#include <inttypes.h>
#include <string.h>

#define DEVICES "/sys/bus/event_source/devices"

static GPtrArray *pmus;

static void read_pmu(const char *name) {
    g_autofree char *type = kernel_file_read(DEVICES "/%s/type", name);
    if (!type) return;
    g_autofree char *own_cpus = kernel_file_read(DEVICES "/%s/cpus", name);
    g_autofree char *mask = kernel_file_read(DEVICES "/%s/cpumask", name);
    Pmu *pmu = g_new0(Pmu, 1);
    pmu->name = g_strdup(name);
    pmu->type = (uint32_t)g_ascii_strtoull(type, NULL, 10);
    pmu->cpus = cpu_list_parse(own_cpus ? own_cpus : mask);
    pmu->is_core = own_cpus ? pmu->cpus != NULL : strcmp(name, "cpu") == 0;
    // Arm's SPE has a mask too, but only to say which cores have it.
    pmu->needs_cpus = mask && !pmu->is_core && !g_str_has_prefix(name, "arm_spe");
    g_ptr_array_add(pmus, pmu);
}

const GPtrArray *pmus_all(void) {
    if (pmus) return pmus;
    pmus = g_ptr_array_new();
    g_auto(GStrv) names = kernel_folder_list(DEVICES);
    for (char **name = names; name && *name; name++) read_pmu(*name);
    return pmus;
}

guint pmus_core_count(void) {
    guint count = 0;
    for (guint i = 0; i < pmus_all()->len; i++) count += ((Pmu *)pmus->pdata[i])->is_core;
    return count;
}

// A name with a dot is a property of another file.
static GStrv plain_names(const Pmu *pmu, const char *folder) {
    g_auto(GStrv) names = kernel_folder_list(DEVICES "/%s/%s", pmu->name, folder);
    g_autoptr(GStrvBuilder) plain = g_strv_builder_new();
    for (char **name = names; name && *name; name++)
        if (!strchr(*name, '.')) g_strv_builder_add(plain, *name);
    return g_strv_builder_end(plain);
}

GStrv pmu_event_names(const Pmu *pmu) {
    return plain_names(pmu, "events");
}

char *pmu_event_property(const Pmu *pmu, const char *event, const char *suffix) {
    if (!*event || strpbrk(event, "./")) return NULL;
    return kernel_file_read(DEVICES "/%s/events/%s%s", pmu->name, event, suffix);
}

char *pmu_capability(const Pmu *pmu, const char *name) {
    return kernel_file_read(DEVICES "/%s/caps/%s", pmu->name, name);
}

static __u64 *config_field(struct perf_event_attr *attr, const char *name) {
    return strcmp(name, "config") == 0    ? &attr->config
           : strcmp(name, "config1") == 0 ? &attr->config1
           : strcmp(name, "config2") == 0 ? &attr->config2
                                          : NULL;
}

static bool refuse_term(const Pmu *pmu, const char *term, GError **error) {
    g_auto(GStrv) names = plain_names(pmu, "format");
    g_autofree char *terms = g_strjoinv(", ", names);
    return error_set(
        error, ERROR_BAD_INPUT,
        "the PMU %s has no term or event '%s'; its terms are config%s%s, and 'misscope "
        "list %s/' shows its events",
        pmu->name, term, *terms ? ", " : "", terms, pmu->name);
}

bool pmu_set_term(const Pmu *pmu, const char *term, uint64_t value, struct perf_event_attr *attr,
                  GError **error) {
    // A format is such as "config:0-7,32-35", and the bits are written as CPUs are.
    g_autofree char *format = config_field(attr, term) ? g_strconcat(term, ":0-63", NULL)
                              : *term ? kernel_file_read(DEVICES "/%s/format/%s", pmu->name, term)
                                      : NULL;
    if (!format || !*format) return refuse_term(pmu, term, error);
    g_auto(GStrv) parts = g_strsplit(format, ":", 2);
    __u64 *field = config_field(attr, parts[0]);
    g_autoptr(GArray) bits = cpu_list_parse(parts[1]);
    if (!field || !bits || g_array_index(bits, int, bits->len - 1) > 63)
        return error_set(error, ERROR_BAD_INPUT,
                         "the term %s of %s is in %s, which misscope cannot set; leave it out",
                         term, pmu->name, format);
    if (bits->len < 64 && value >> bits->len)
        return error_set(error, ERROR_BAD_INPUT,
                         "%s=%#" PRIx64 " is too large for %s: the most is %#" PRIx64, term, value,
                         pmu->name, (UINT64_C(1) << bits->len) - 1);
    for (guint i = 0; i < bits->len; i++) {
        int bit = g_array_index(bits, int, i);
        *field = (*field & ~(1ULL << bit)) | (value >> i & 1) << bit;
    }
    return true;
}
