#include "collect/pmu/pmu.h"

#include "base/error.h"
#include "collect/pmu/kernel_files.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>

#define DEVICES "/sys/bus/event_source/devices"
#define DIGITS "0123456789"

static GPtrArray *pmus;
static guint core_count;

// Only the PMU of one kind of core has a file `cpus`. SPE has a `cpumask` as an uncore PMU does,
// but only to say which cores have it.
static PmuKind kind_of(const char *name, bool has_own_cpus, bool has_mask) {
    static const char *const tracers[] = {"intel_pt", "intel_bts", "cs_etm", NULL};
    if (has_own_cpus || g_str_equal(name, "cpu")) return PMU_CORE;
    if (g_str_has_prefix(name, "arm_spe")) return PMU_SPE;
    if (g_str_has_prefix(name, "ibs_")) return PMU_IBS;
    if (g_strv_contains(tracers, name)) return PMU_TRACE;
    return has_mask ? PMU_UNCORE : PMU_OTHER;
}

// Arm's lists include CPUs that are offline.
static GArray *online_among(const char *list, const GArray *online) {
    g_autoptr(GArray) listed = cpu_list_parse(list);
    GArray *cpus = g_array_new(FALSE, FALSE, sizeof(int));
    for (guint i = 0; listed && i < listed->len; i++)
        if (cpu_list_has(online, g_array_index(listed, int, i)))
            g_array_append_val(cpus, g_array_index(listed, int, i));
    return cpus;
}

static void read_pmu(const char *name, const GArray *online) {
    g_autofree char *type = kernel_file_read(DEVICES "/%s/type", name);
    g_autofree char *own_cpus = kernel_file_read(DEVICES "/%s/cpus", name);
    g_autofree char *mask = kernel_file_read(DEVICES "/%s/cpumask", name);
    g_autoptr(GArray) cpus =
        own_cpus || mask ? online_among(own_cpus ? own_cpus : mask, online) : NULL;
    if (!type || (cpus && !cpus->len)) return;
    Pmu *pmu = g_new(Pmu, 1);
    *pmu = (Pmu){g_strdup(name), (uint32_t)g_ascii_strtoull(type, NULL, 10),
                 kind_of(name, own_cpus, mask), g_steal_pointer(&cpus), false};
    pmu->has_slots = pmu->kind == PMU_CORE && pmu_has_event(pmu, "slots");
    core_count += pmu->kind == PMU_CORE;
    g_ptr_array_add(pmus, pmu);
}

const GPtrArray *pmus_all(void) {
    if (pmus) return pmus;
    pmus = g_ptr_array_new();
    g_autoptr(GArray) online = cpu_list_online();
    g_auto(GStrv) names = kernel_folder_list(DEVICES);
    for (char **name = names; name && *name; name++) read_pmu(*name, online);
    return pmus;
}

guint pmus_core_count(void) {
    pmus_all();
    return core_count;
}

const Pmu *pmu_named(const char *name) {
    for (guint i = 0; i < pmus_all()->len; i++)
        if (g_str_equal(((Pmu *)pmus->pdata[i])->name, name)) return pmus->pdata[i];
    return NULL;
}

const Pmu *pmu_of_type(uint32_t type) {
    for (guint i = 0; i < pmus_all()->len; i++)
        if (((Pmu *)pmus->pdata[i])->type == type) return pmus->pdata[i];
    return NULL;
}

// The name without its instance: "_3", or an address such as "_ff88840".
static char *family_name(const Pmu *pmu) {
    const char *last = strrchr(pmu->name, '_');
    bool is_instance =
        last && strpbrk(last, DIGITS) && !last[1 + strspn(last + 1, DIGITS "abcdef")];
    return is_instance ? g_strndup(pmu->name, (gsize)(last - pmu->name)) : g_strdup(pmu->name);
}

bool pmu_matches(const Pmu *pmu, const char *typed) {
    if (g_str_equal(typed, "cpu")) return pmu->kind == PMU_CORE;
    g_autofree char *family = family_name(pmu), *longer = g_strconcat("uncore_", typed, NULL);
    return fnmatch(typed, pmu->name, 0) == 0 || fnmatch(longer, pmu->name, 0) == 0 ||
           g_str_equal(typed, family) || g_str_equal(longer, family);
}

// Some vendors number their units within the name, as in hisi_sccl3_l3c12.
static char *name_without_numbers(const Pmu *pmu) {
    char *name = family_name(pmu), *end = name;
    for (const char *letter = name; *letter; letter++)
        if (!g_ascii_isdigit(*letter) || g_str_has_prefix(name, "uncore_")) *end++ = *letter;
    *end = '\0';
    return name;
}

bool pmus_are_alike(const Pmu *a, const Pmu *b) {
    if (a->kind == PMU_CORE || b->kind == PMU_CORE) return a->kind == b->kind;
    g_autofree char *first = name_without_numbers(a), *second = name_without_numbers(b);
    return g_str_equal(first, second);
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
    char *text = kernel_file_read(DEVICES "/%s/events/%s%s", pmu->name, event, suffix);
    g_autofree char *small = g_ascii_strdown(event, -1);
    return text || g_str_equal(small, event) ? text : pmu_event_property(pmu, small, suffix);
}

bool pmu_has_event(const Pmu *pmu, const char *event) {
    g_autofree char *terms = pmu_event_property(pmu, event, "");
    return terms != NULL;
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

// A format is such as "config:0-7,32-35". NULL for no term of this PMU's.
static char *format_of(const Pmu *pmu, const char *term) {
    if (config_field(&(struct perf_event_attr){0}, term)) return g_strconcat(term, ":0-63", NULL);
    if (!*term || strpbrk(term, "./")) return NULL;
    return kernel_file_read(DEVICES "/%s/format/%s", pmu->name, term);
}

bool pmu_has_term(const Pmu *pmu, const char *term) {
    g_autofree char *format = format_of(pmu, term);
    return format != NULL;
}

bool pmu_set_term(const Pmu *pmu, const char *term, uint64_t value, struct perf_event_attr *attr,
                  GError **error) {
    g_autofree char *format = format_of(pmu, term);
    if (!format || !*format) return refuse_term(pmu, term, error);
    g_auto(GStrv) parts = g_strsplit(format, ":", 2);
    __u64 *field = config_field(attr, parts[0]);
    g_autoptr(GArray) bits = cpu_list_parse(parts[1]); // they are written as CPUs are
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
