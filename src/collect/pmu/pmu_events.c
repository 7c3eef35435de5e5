#include "collect/pmu/pmu_events.h"

#include "base/error.h"
#include "collect/pmu/event_terms.h"
#include "collect/pmu/generic_events.h"
#include "collect/pmu/vendor/vendor_events.h"

#include <string.h>

static bool are_common_terms(char *const *terms) {
    while (*terms && event_term_is_common(*terms)) terms++;
    return !*terms;
}

// In pmu/NAME,.../, the name may also be a generic event's or the vendor's. Adds that event's
// encoding on this PMU, and returns whether there is one.
static bool resolve_first_term(const Pmu *pmu, char *const *terms, HardwareEvent *event,
                               GError **error) {
    const char *name = terms[0];
    uint64_t code;
    if (!name || strchr(name, '=') || pmu_has_event(pmu, name) || pmu_has_term(pmu, name) ||
        raw_code_read(name, &code))
        return false;
    const GenericEvent *generic = pmu->kind == PMU_CORE ? generic_event_find(name) : NULL;
    if (!generic || (generic->kind != EVENT_HARDWARE && generic->kind != EVENT_CACHE))
        return vendor_event_resolve(name, pmu, event, error);
    // Only the PMU's own form of the event has fields for further terms to set.
    const char *own_name = pmu_has_event(pmu, generic->name) ? generic->name : generic->alias;
    if (are_common_terms(terms + 1) || !own_name || !pmu_has_event(pmu, own_name)) {
        generic_event_resolve(generic, pmu, event);
        return true;
    }
    event->kind = EVENT_PMU;
    return event_terms_apply_named(own_name, terms, event,
                                   hardware_event_add_encoding(event, pmu, pmu->type, 0), error);
}

static bool resolve_on(const Pmu *pmu, char *const *terms, HardwareEvent *event, GError **error) {
    g_autoptr(GError) cause = NULL;
    if (resolve_first_term(pmu, terms, event, &cause)) {
        terms++;
    } else if (cause) {
        return error_set(error, ERROR_BAD_INPUT, "%s", cause->message);
    } else {
        event->kind = EVENT_PMU;
        hardware_event_add_encoding(event, pmu, pmu->type, 0);
    }
    EventEncoding *encoding = hardware_event_encoding(event, event->encodings->len - 1);
    return event_terms_apply_list(terms, event, encoding, error);
}

// A kind of core that cannot take the terms is left out, as when it lacks a generic event.
bool pmu_terms_resolve(const char *head, const char *text, HardwareEvent *event, GError **error) {
    g_auto(GStrv) terms = event_terms_split(text);
    g_autoptr(GError) first_fault = NULL;
    guint core_kinds = 0;
    for (guint i = 0; i < pmus_all()->len; i++) {
        const Pmu *pmu = pmus_all()->pdata[i];
        guint before = event->encodings->len;
        if (!pmu_matches(pmu, head) || (pmu_named(head) && pmu != pmu_named(head))) continue;
        if (before && !pmus_are_alike(pmu, hardware_event_encoding(event, 0)->pmu))
            return error_set(error, ERROR_BAD_INPUT,
                             "%s means both %s and %s, whose counts cannot be added; name one",
                             head, hardware_event_encoding(event, 0)->pmu->name, pmu->name);
        core_kinds += pmu->kind == PMU_CORE;
        if (resolve_on(pmu, terms, event, first_fault ? NULL : &first_fault)) continue;
        g_array_set_size(event->encodings, pmu->kind == PMU_CORE ? before : 0);
        if (pmu->kind != PMU_CORE) break;
    }
    event->core_kind_chosen = core_kinds == 1;
    if (event->encodings->len || !first_fault) return event->encodings->len > 0;
    bool may_be_vendors = core_kinds && !strchr(*terms, '=');
    g_autofree char *obstacle = may_be_vendors ? vendor_events_obstacle() : NULL;
    return error_set(error, ERROR_BAD_INPUT, "%s%s%s", first_fault->message,
                     obstacle ? VENDOR_OBSTACLE_INTRO : "", obstacle ? obstacle : "");
}

bool pmu_event_resolve(const char *name, HardwareEvent *event, GError **error) {
    g_autoptr(GPtrArray) cores = g_ptr_array_new(), others = g_ptr_array_new();
    for (guint i = 0; i < pmus_all()->len; i++) {
        Pmu *pmu = pmus_all()->pdata[i];
        if (pmu_has_event(pmu, name)) g_ptr_array_add(pmu->kind == PMU_CORE ? cores : others, pmu);
    }
    const GPtrArray *owners = cores->len ? cores : others;
    for (guint i = 0; i < owners->len; i++) {
        const Pmu *first = owners->pdata[0], *pmu = owners->pdata[i];
        if (!pmus_are_alike(first, pmu))
            return error_set(error, ERROR_BAD_INPUT,
                             "both %s and %s have an event '%s'; write %s/%s/ or %s/%s/",
                             first->name, pmu->name, name, first->name, name, pmu->name, name);
        if (!resolve_on(pmu, (char *[]){(char *)name, NULL}, event, error)) return false;
    }
    return owners->len > 0;
}
