#include "collect/pmu/event_terms.h"

#include "base/error.h"

#include <string.h>

bool raw_code_read(const char *name, uint64_t *config) {
    return name[0] == 'r' &&
           g_ascii_string_to_unsigned(name + (g_str_has_prefix(name, "r0x") ? 3 : 1), 16, 0,
                                      G_MAXUINT64, config, NULL);
}

GStrv event_terms_split(const char *text) {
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

bool event_term_is_common(const char *text) {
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
    if (event_term_is_common(text)) {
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

// Whether one of the terms gives a value for a placeholder such as "core=?".
static bool sets_term(char *const *terms, const char *placeholder) {
    for (; *terms; terms++)
        if (strncmp(*terms, placeholder, strlen(placeholder) - 1) == 0) return true;
    return false;
}

bool event_terms_apply_named(const char *name, char *const *typed, HardwareEvent *event,
                             EventEncoding *encoding, GError **error) {
    g_autofree char *definition = pmu_event_property(encoding->pmu, name, "");
    g_auto(GStrv) terms = event_terms_split(definition);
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

bool event_terms_apply_list(char *const *terms, HardwareEvent *event, EventEncoding *encoding,
                            GError **error) {
    for (char *const *term = terms; *term; term++) {
        bool is_named = encoding->pmu && !event_encoding_is_generic(encoding) &&
                        pmu_has_event(encoding->pmu, *term);
        if (!(is_named ? event_terms_apply_named(*term, terms, event, encoding, error)
                       : apply_term(*term, event, encoding, error)))
            return false;
    }
    return true;
}

bool event_terms_apply(const char *text, HardwareEvent *event, EventEncoding *encoding,
                       GError **error) {
    g_auto(GStrv) terms = event_terms_split(text);
    return event_terms_apply_list(terms, event, encoding, error);
}
