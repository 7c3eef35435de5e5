#include "collect/pmu/event.h"

#include "collect/pmu/kernel_files.h"

#include <string.h>

void hardware_event_free(HardwareEvent *event) {
    g_array_unref(event->encodings);
    g_free(event->name);
    g_free(event->bare_name);
    g_free(event->unit);
    g_free(event->unavailable);
    g_free(event->remedy);
    g_free(event);
}

HardwareEvent *hardware_event_new(const char *name, const char *bare_name) {
    HardwareEvent *event = g_new0(HardwareEvent, 1);
    event->name = g_strdup(name);
    event->usual_name = event->bare_name = g_strdup(bare_name);
    event->encodings = g_array_new(FALSE, TRUE, sizeof(EventEncoding));
    event->scale = 1;
    return event;
}

EventEncoding *hardware_event_add_encoding(HardwareEvent *event, const Pmu *pmu, uint32_t type,
                                           uint64_t config) {
    EventEncoding encoding = {pmu, {.size = sizeof encoding.attr, .type = type, .config = config}};
    g_array_append_val(event->encodings, encoding);
    return hardware_event_encoding(event, event->encodings->len - 1);
}

const Pmu *hardware_event_pmu(const HardwareEvent *event) {
    return event->encodings->len ? hardware_event_encoding(event, 0)->pmu : NULL;
}

bool hardware_event_is_clock(const HardwareEvent *event) {
    if (!event->encodings->len) return false;
    const struct perf_event_attr *attr = &hardware_event_encoding(event, 0)->attr;
    return attr->type == PERF_TYPE_SOFTWARE &&
           (attr->config == PERF_COUNT_SW_CPU_CLOCK || attr->config == PERF_COUNT_SW_TASK_CLOCK);
}

bool hardware_event_is_on(const HardwareEvent *event, const Pmu *pmu) {
    for (guint i = 0; i < event->encodings->len; i++)
        if (hardware_event_encoding(event, i)->pmu == pmu) return true;
    return false;
}

bool hardware_event_is_on_cpu(const HardwareEvent *event, int cpu) {
    for (guint i = 0; i < event->encodings->len; i++) {
        const Pmu *pmu = hardware_event_encoding(event, i)->pmu;
        if (!pmu || !pmu->cpus || cpu_list_has(pmu->cpus, cpu)) return true;
    }
    return false;
}

bool hardware_event_on_some_cores(const HardwareEvent *event) {
    const Pmu *pmu = hardware_event_pmu(event);
    return pmu_is_hybrid(pmu) && event->encodings->len < pmus_core_count();
}

const char *hardware_event_core_kinds(const HardwareEvent *event) {
    if (!hardware_event_on_some_cores(event)) return NULL;
    g_autoptr(GString) names = g_string_new("");
    for (guint i = 0; i < event->encodings->len; i++)
        g_string_append_printf(names, "%s%s", i ? " and " : "",
                               hardware_event_encoding(event, i)->pmu->name);
    return g_intern_string(names->str);
}

// The modifiers u, k and h are a set, as are G and H. The first that is given of a set excludes the
// others, and any further one includes its own again: so :u is user mode alone, and :uk is both.
static bool stays_excluded(const char *modifiers, char letter, bool set_is_chosen, bool excluded) {
    return !strchr(modifiers, letter) && (!set_is_chosen || excluded);
}

void hardware_event_apply_modifiers(HardwareEvent *event, const char *modifiers) {
    unsigned precision = 0;
    for (const char *letter = modifiers; *letter; letter++) precision += *letter == 'p';
    for (guint i = 0; i < event->encodings->len; i++) {
        struct perf_event_attr *attr = &hardware_event_encoding(event, i)->attr;
        if (strpbrk(modifiers, "ukh")) {
            bool chosen = event->modes_chosen;
            attr->exclude_user = stays_excluded(modifiers, 'u', chosen, attr->exclude_user);
            attr->exclude_kernel = stays_excluded(modifiers, 'k', chosen, attr->exclude_kernel);
            attr->exclude_hv = stays_excluded(modifiers, 'h', chosen, attr->exclude_hv);
        }
        if (strpbrk(modifiers, "GH")) {
            bool chosen = event->guests_chosen;
            attr->exclude_guest = stays_excluded(modifiers, 'G', chosen, attr->exclude_guest);
            attr->exclude_host = stays_excluded(modifiers, 'H', chosen, attr->exclude_host);
        }
        attr->exclude_idle |= strchr(modifiers, 'I') != NULL;
        attr->pinned |= strchr(modifiers, 'D') != NULL;
        attr->exclusive |= strchr(modifiers, 'e') != NULL;
        if (precision) attr->precise_ip = MIN(precision, 3U) & 3;
    }
    event->modes_chosen |= strpbrk(modifiers, "ukh") != NULL;
    event->guests_chosen |= strpbrk(modifiers, "GH") != NULL;
    event->most_precise |= strchr(modifiers, 'P') != NULL;
    event->group_is_weak |= strchr(modifiers, 'W') != NULL;
}

HardwareEvent *hardware_event_in_mode(const HardwareEvent *event, bool kernel) {
    g_autofree char *name = g_strconcat(event->bare_name, kernel ? ":k" : ":u", NULL);
    HardwareEvent *copy = hardware_event_new(name, event->bare_name);
    copy->usual_name = g_intern_string(event->usual_name);
    copy->share_of = event->share_of;
    copy->kind = event->kind;
    copy->group = event->group;
    copy->scale = event->scale;
    copy->unit = g_strdup(event->unit);
    copy->unavailable = g_strdup(event->unavailable);
    g_array_append_vals(copy->encodings, event->encodings->data, event->encodings->len);
    copy->guests_chosen = event->guests_chosen;
    copy->most_precise = event->most_precise;
    copy->group_is_weak = event->group_is_weak;
    copy->core_kind_chosen = event->core_kind_chosen;
    hardware_event_apply_modifiers(copy, kernel ? "k" : "u");
    return copy;
}
