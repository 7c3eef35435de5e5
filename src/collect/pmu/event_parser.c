// This file has the syntax: lists, groups and modifiers. For the meaning of each name it asks the
// resolvers (event.h) in turn.
#include "collect/pmu/event_parser.h"

#include "base/error.h"
#include "base/suggest.h"
#include "collect/pmu/event_terms.h"
#include "collect/pmu/generic_events.h"
#include "collect/pmu/pmu_events.h"
#include "collect/pmu/tracepoints.h"
#include "collect/pmu/vendor/vendor_events.h"
#include "model/event.h"

#include <string.h>

#define MODIFIERS "ukhpPGHIDeW"
#define SPACE " \t\r\n"

typedef struct {
    GPtrArray *events;
    GHashTable *names; // of those events
    guint group_count; // so far
} EventListParser;

static bool simulated_event_resolve(const char *name, HardwareEvent *event) {
    for (SimEvent id = 0; id < SIM_EVENT_COUNT; id++) {
        if (g_ascii_strcasecmp(name, sim_events[id].name) != 0) continue;
        event->kind = EVENT_SIMULATED;
        event->unavailable = g_strdup("only the simulator has this event");
        return true;
    }
    return false;
}

static void collect_name(const char *name, G_GNUC_UNUSED const char *description, void *names) {
    g_strv_builder_add(names, name);
}

static bool refuse_unknown(const char *name, GError **error) {
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    for (const GenericEvent *generic = generic_events(); generic->name; generic++)
        g_strv_builder_add(builder, generic->name);
    for (SimEvent id = 0; id < SIM_EVENT_COUNT; id++)
        if (!generic_event_find(sim_events[id].name))
            g_strv_builder_add(builder, sim_events[id].name);
    vendor_events_visit(collect_name, builder);
    g_auto(GStrv) names = g_strv_builder_end(builder);
    g_autofree char *hint = suggest_names(name, (const char *const *)names);
    g_autofree char *obstacle = *hint && !strpbrk(name, "._:") ? NULL : vendor_events_obstacle();
    if (obstacle)
        return error_set(error, ERROR_BAD_INPUT, "unknown event '%s'%s" VENDOR_OBSTACLE_INTRO "%s",
                         name, hint, obstacle);
    return error_set(error, ERROR_BAD_INPUT, "unknown event '%s'%s", name,
                     *hint ? hint : "; 'misscope list' shows the events of this machine");
}

// A resolver (event.h) that tries all the others.
static bool resolve_name(const char *name, HardwareEvent *event, GError **error) {
    const GenericEvent *generic = generic_event_find(name);
    if (generic) generic_event_resolve(generic, NULL, event);
    if (generic || raw_event_resolve(name, event) || simulated_event_resolve(name, event))
        return true;
    g_autofree char *stem = g_strndup(name, strcspn(name, ":"));
    if (generic_event_find(stem))
        return error_set(error, ERROR_BAD_INPUT,
                         "unknown modifier in %s; the modifiers are the letters " MODIFIERS, name);
    return pmu_event_resolve(name, event, error) ||
           (!*error && vendor_event_resolve(name, NULL, event, error)) ||
           (!*error && tracepoint_resolve(name, event));
}

// Scripts go from machine to machine, so a PMU that is absent is no error.
static bool resolve_absent_pmu(const char *head, HardwareEvent *event) {
    g_autofree const char **names = g_new0(const char *, pmus_all()->len + 1);
    for (guint i = 0; i < pmus_all()->len; i++) names[i] = ((Pmu *)pmus_all()->pdata[i])->name;
    g_autofree char *hint = suggest_names(head, names);
    event->kind = EVENT_PMU;
    event->unavailable = g_strdup_printf("this machine has no PMU '%s'%s", head, hint);
    return true;
}

// What stands before the terms is a PMU, or else an event that they add to.
static bool resolve_with_terms(const char *head, const char *terms, HardwareEvent *event,
                               GError **error) {
    if (!*head) return error_set(error, ERROR_BAD_INPUT, "%s names no PMU", event->name);
    if (pmu_terms_resolve(head, terms, event, error)) return true;
    if (*error || !resolve_name(head, event, error))
        return !*error &&
               (strchr(head, '.') ? refuse_unknown(head, error) : resolve_absent_pmu(head, event));
    for (guint i = 0; i < event->encodings->len; i++)
        if (!event_terms_apply(terms, event, hardware_event_encoding(event, i), error))
            return false;
    return true;
}

static bool resolve(HardwareEvent *event, GError **error) {
    g_auto(GStrv) parts = g_strsplit(event->bare_name, "/", 3);
    if (!parts[0]) return error_set(error, ERROR_BAD_INPUT, "'%s' names no event", event->name);
    if (parts[1] && (!parts[2] || *parts[2]))
        return error_set(
            error, ERROR_BAD_INPUT,
            "cannot read the event '%s'; write pmu/term=value,.../ and then any of the "
            "modifiers " MODIFIERS,
            event->name);
    GError *cause = NULL;
    bool is_known = parts[1] ? resolve_with_terms(parts[0], parts[1], event, &cause)
                             : resolve_name(parts[0], event, &cause);
    if (cause) g_propagate_error(error, cause);
    return is_known || (!cause && refuse_unknown(parts[0], error));
}

// Rates are taken between events by their usual names. A count of guests or of the hypervisor alone
// would make a wrong rate with the others, so it loses that name.
static void set_apart_if_unusual(HardwareEvent *event) {
    if (!event->encodings->len) return;
    const struct perf_event_attr *attr = &hardware_event_encoding(event, 0)->attr;
    if (hardware_event_is_clock(event) ||
        (!attr->exclude_host && !(attr->exclude_user && attr->exclude_kernel)))
        return;
    event->usual_name = event->name;
    event->share_of = NULL;
}

static bool add_event(EventListParser *parser, const char *bare_name, const char *modifiers,
                      const char *typed, guint group, GError **error) {
    const char *joint = *modifiers && !g_str_has_suffix(bare_name, "/") ? ":" : "";
    g_autofree char *name = g_strconcat(bare_name, joint, modifiers, NULL);
    g_autoptr(HardwareEvent) event = hardware_event_new(typed ? typed : name, bare_name);
    if (!resolve(event, error)) return false;
    hardware_event_apply_modifiers(event, modifiers);
    set_apart_if_unusual(event);
    event->group = group;
    if (g_hash_table_contains(parser->names, event->name)) return true;
    if (parser->events->len == HARDWARE_EVENT_LIMIT)
        return error_set(error, ERROR_BAD_INPUT, "-e names more than %d events; choose fewer",
                         HARDWARE_EVENT_LIMIT);
    g_hash_table_add(parser->names, event->name);
    g_ptr_array_add(parser->events, g_steal_pointer(&event));
    return true;
}

// Whether what looks like modifiers is part of a vendor's name: there, :e asks for edges as it does
// in libpfm, and :I may be a unit mask.
static bool is_all_vendor_name(const char *text) {
    g_autofree char *stem = g_strndup(text, strcspn(text, ":"));
    g_autoptr(HardwareEvent) event = hardware_event_new(text, text);
    return !strchr(text, '/') && !generic_event_find(stem) &&
           vendor_event_resolve(text, NULL, event, NULL);
}

// Modifiers follow the last colon or slash. Returns them, and cuts them off the text.
static char *take_modifiers(char *text) {
    char *end = text + strlen(text), *start = end;
    while (start > text && strchr(MODIFIERS, start[-1])) start--;
    if (start == text || !strchr(":/", start[-1])) return g_strdup("");
    if (start[strspn(start, "ukhp")] && is_all_vendor_name(text)) return g_strdup("");
    char *modifiers = g_strdup(start);
    start[start[-1] == ':' ? -1 : 0] = '\0';
    return modifiers;
}

static bool add_word(EventListParser *parser, const char *word, const char *group_modifiers,
                     guint group, GError **error) {
    g_autofree char *bare_name = g_strdup(word), *own = take_modifiers(bare_name);
    g_autofree char *modifiers = g_strconcat(own, group_modifiers, NULL);
    const char *unavailable, *remedy;
    g_auto(GStrv) matches = strpbrk(bare_name, "*?") && strchr(bare_name, ':')
                                ? tracepoints_matching(bare_name, &unavailable, &remedy)
                                : NULL;
    if (!matches || !*matches)
        return add_event(parser, bare_name, modifiers, *group_modifiers ? NULL : word, group,
                         error);
    for (char **match = matches; *match; match++)
        if (!add_event(parser, *match, modifiers, NULL, group, error)) return false;
    return true;
}

// Between slashes a comma separates terms, not events.
static size_t word_length(const char *text) {
    bool in_terms = false;
    size_t length = 0;
    for (; text[length] && (in_terms || !strchr(",{}" SPACE, text[length])); length++)
        in_terms ^= text[length] == '/';
    return length;
}

// Reads words up to the end or a brace, and returns where that is; NULL after an error.
static const char *add_words(EventListParser *parser, const char *text, const char *group_modifiers,
                             guint group, GError **error) {
    for (size_t length; (length = word_length(text += strspn(text, "," SPACE))); text += length) {
        g_autofree char *word = g_strndup(text, length);
        if (!add_word(parser, word, group_modifiers, group, error)) return NULL;
    }
    return text;
}

static const char *add_group(EventListParser *parser, const char *text, GError **error) {
    const char *end = text + 1 + strcspn(text + 1, "{}");
    bool has_modifiers = *end == '}' && end[1] == ':';
    g_autofree char *modifiers = has_modifiers ? g_strndup(end + 2, word_length(end + 2)) : NULL;
    if (*text != '{' || *end != '}' || (modifiers && modifiers[strspn(modifiers, MODIFIERS)])) {
        error_set(error, ERROR_BAD_INPUT,
                  "cannot read the group at '%s'; write {event,event} or {event,event}:u", text);
        return NULL;
    }
    g_autofree char *members = g_strndup(text + 1, (gsize)(end - text - 1));
    if (!add_words(parser, members, modifiers ? modifiers : "", ++parser->group_count, error))
        return NULL;
    return end + 1 + (modifiers ? 1 + strlen(modifiers) : 0);
}

GPtrArray *hardware_events_parse(const char *list, GError **error) {
    g_autoptr(GPtrArray) events =
        g_ptr_array_new_with_free_func((GDestroyNotify)hardware_event_free);
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    EventListParser parser = {events, names, 0};
    while (list && *list) {
        list = add_words(&parser, list, "", 0, error);
        if (list && *list) list = add_group(&parser, list, error);
    }
    if (list && !events->len)
        error_set(error, ERROR_BAD_INPUT, "-e names no event; try -e instructions,branch-misses");
    return list && events->len ? g_steal_pointer(&events) : NULL;
}
