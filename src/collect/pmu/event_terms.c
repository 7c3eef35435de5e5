#include "collect/pmu/event_terms.h"

#include "base/error.h"
#include "collect/pmu/event_names.h"

#include <string.h>

// A name in quotes may hold commas.
static GStrv split_terms(const char *text) {
    g_autoptr(GStrvBuilder) terms = g_strv_builder_new();
    for (size_t length = 0; *text; text += length + (text[length] == ',')) {
        bool quoted = false;
        for (length = 0; text[length] && (quoted || text[length] != ','); length++)
            quoted ^= text[length] == '\'';
        g_autofree char *term = g_strndup(text, length);
        if (*g_strstrip(term)) g_strv_builder_add(terms, term);
    }
    return g_strv_builder_end(terms);
}

static bool read_value(const char *term, const char *text, uint64_t *value, GError **error) {
    bool hexadecimal = g_ascii_strncasecmp(text, "0x", 2) == 0;
    return g_ascii_string_to_unsigned(text + (hexadecimal ? 2 : 0), hexadecimal ? 16 : 10, 0,
                                      G_MAXUINT64, value, NULL) ||
           error_set(error, ERROR_BAD_INPUT, "%s= needs a number, such as 12 or 0x3c, not '%s'",
                     term, text);
}

static void set_label(HardwareEvent *event, const char *text) {
    size_t length = strlen(text);
    bool quoted = length > 2 && text[0] == '\'' && text[length - 1] == '\'';
    g_free(event->name);
    event->name = quoted ? g_strndup(text + 1, length - 2) : g_strdup(text);
}

// These terms are the same on every PMU.
static bool is_common_term(const char *text) {
    return g_str_has_prefix(text, "name=") || g_str_has_prefix(text, "period=") ||
           g_str_has_prefix(text, "freq=");
}

// A term with no value is 1.
static bool apply_term(const char *text, HardwareEvent *event, EventEncoding *encoding,
                       GError **error) {
    g_auto(GStrv) parts = g_strsplit(text, "=", 2);
    const char *term = parts[0];
    struct perf_event_attr *attr = &encoding->attr;
    uint64_t value = 1;
    if (strcmp(term, "name") == 0 && parts[1] && *parts[1]) {
        set_label(event, parts[1]);
        return true;
    }
    if (parts[1] && !read_value(term, parts[1], &value, error)) return false;
    if (is_common_term(text)) {
        attr->freq = term[0] == 'f';
        attr->sample_period = value;
        return true;
    }
    // A generic event's config is the kernel's own number for it, and has no fields.
    if (!encoding->pmu || event_encoding_is_generic(encoding))
        return error_set(error, ERROR_BAD_INPUT,
                         "%s takes the terms name, period and freq, not '%s'", event->bare_name,
                         term);
    if (!parts[1] && raw_code_read(term, &value)) term = "config";
    return pmu_set_term(encoding->pmu, term, value, attr, error);
}

static bool sets_term(char *const *terms, const char *placeholder) {
    for (; *terms; terms++)
        if (strncmp(*terms, placeholder, strlen(placeholder) - 1) == 0) return true;
    return false;
}

// The terms behind a name from /sys. Those written "term=?" must be among the user's.
static bool apply_named(const char *name, char *const *typed, HardwareEvent *event,
                        EventEncoding *encoding, GError **error) {
    g_autofree char *definition = pmu_event_property(encoding->pmu, name, "");
    g_auto(GStrv) terms = split_terms(definition);
    for (char **term = terms; *term; term++) {
        bool is_placeholder = g_str_has_suffix(*term, "=?");
        if (is_placeholder && !sets_term(typed, *term))
            return error_set(error, ERROR_BAD_INPUT, "%s needs a value for a term: write %s/%s,%s/",
                             name, encoding->pmu->name, name, *term);
        if (!is_placeholder && !apply_term(*term, event, encoding, error)) return false;
    }
    g_autofree char *scale = pmu_event_property(encoding->pmu, name, ".scale");
    if (scale) event->scale = g_ascii_strtod(scale, NULL);
    if (!event->unit) event->unit = pmu_event_property(encoding->pmu, name, ".unit");
    return true;
}

static bool apply_terms(char *const *terms, HardwareEvent *event, EventEncoding *encoding,
                        GError **error) {
    for (char *const *term = terms; *term; term++) {
        bool is_named = encoding->pmu && !event_encoding_is_generic(encoding) &&
                        pmu_has_event(encoding->pmu, *term);
        if (!(is_named ? apply_named(*term, terms, event, encoding, error)
                       : apply_term(*term, event, encoding, error)))
            return false;
    }
    return true;
}

bool event_terms_apply(const char *text, HardwareEvent *event, EventEncoding *encoding,
                       GError **error) {
    g_auto(GStrv) terms = split_terms(text);
    return apply_terms(terms, event, encoding, error);
}

static bool are_common_terms(char *const *terms) {
    while (*terms && is_common_term(*terms)) terms++;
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
    return apply_named(own_name, terms, event, event_add_encoding(event, pmu, pmu->type, 0), error);
}

static bool resolve_on(const Pmu *pmu, char *const *terms, HardwareEvent *event, GError **error) {
    g_autoptr(GError) cause = NULL;
    if (resolve_first_term(pmu, terms, event, &cause)) {
        terms++;
    } else if (cause) {
        return error_set(error, ERROR_BAD_INPUT, "%s", cause->message);
    } else {
        event->kind = EVENT_PMU;
        event_add_encoding(event, pmu, pmu->type, 0);
    }
    EventEncoding *encoding = hardware_event_encoding(event, event->encodings->len - 1);
    return apply_terms(terms, event, encoding, error);
}

// A kind of core that cannot take the terms is left out, as when it lacks a generic event.
bool pmu_terms_resolve(const char *head, const char *text, HardwareEvent *event, GError **error) {
    g_auto(GStrv) terms = split_terms(text);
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
                     obstacle ? VENDOR_OBSTACLE_LEAD : "", obstacle ? obstacle : "");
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
