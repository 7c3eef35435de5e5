#include "measure/count_source.h"

#include "base/error.h"
#include "collect/pmu/event_negotiation.h"
#include "collect/pmu/event_parser.h"
#include "engine/simulation.h"

bool count_source_parse(const char *name, CountSource *source, GError **error) {
    static const char *const names[] = {"auto", "hardware", "simulated"};
    for (*source = 0; *source < G_N_ELEMENTS(names); ++*source)
        if (g_str_equal(name ? name : "auto", names[*source])) return true;
    return error_set(error, ERROR_BAD_INPUT,
                     "unknown --source '%s'; use auto, hardware or simulated", name);
}

// The event without its terms, which for a generic one only name it and set its rate: "cycles" for
// "cycles/period=1000/". Any other event with terms starts with its PMU, which is no simulated
// event.
static GArray *parse_generic_name(const HardwareEvent *event, const CpuModel *model) {
    g_autofree char *name = g_strndup(event->bare_name, strcspn(event->bare_name, "/"));
    return event_requests_parse(name, model, NULL);
}

// Its name and modifiers as the simulator takes them. A label of name= has hidden the modifiers,
// but they can still be told from what it leaves out.
static char *simulated_spelling(const HardwareEvent *event) {
    if (!strchr(event->bare_name, '/')) return g_strdup(event->name);
    bool wants_kernel = event->modes_chosen && event->encodings->len &&
                        !hardware_event_encoding(event, 0)->attr.exclude_kernel;
    return g_strdup_printf("%.*s%s", (int)strcspn(event->bare_name, "/"), event->bare_name,
                           wants_kernel ? ":k" : "");
}

// The kernel counts page faults on any machine, so they are a reason to simulate only if they are
// all that is asked for, and the kernel refuses.
static bool simulator_has_any(const GPtrArray *events, const CpuModel *model) {
    for (guint i = 0; i < events->len; i++) {
        const HardwareEvent *event = events->pdata[i];
        g_autoptr(GArray) known = parse_generic_name(event, model);
        const EventRequest *request = known ? &g_array_index(known, EventRequest, 0) : NULL;
        if (!request || request->unavailable) continue;
        if (request->event != SIM_PAGE_FAULTS || (events->len == 1 && event->unavailable))
            return true;
    }
    return false;
}

static char *describe_obstacle(const HardwareEvent *event, bool named) {
    g_autofree char *cause = event->refused && event->remedy
                                 ? g_strdup_printf("%s (%s)", event->unavailable, event->remedy)
                                 : g_strdup(event->unavailable);
    return named ? g_strdup_printf("%s cannot be measured: %s", event->name, cause)
                 : g_steal_pointer(&cause);
}

// Why hardware cannot do the job, or NULL if it can.
static char *hardware_obstacle(const GPtrArray *events) {
    if (!events) {
        g_autoptr(GPtrArray) basic = hardware_events_parse("instructions,cycles", NULL);
        if (hardware_event_negotiate(basic->pdata[0], false) ||
            hardware_event_negotiate(basic->pdata[1], false))
            return NULL;
        return describe_obstacle(basic->pdata[0], false);
    }
    for (guint i = 0; i < events->len; i++)
        if (((HardwareEvent *)events->pdata[i])->unavailable)
            return describe_obstacle(events->pdata[i], true);
    return NULL;
}

CountSource count_source_choose(const GPtrArray *events, const CpuModel *model, char **reason) {
    bool can_simulate = !simulation_unavailable() && (!events || simulator_has_any(events, model));
    if (can_simulate && g_strcmp0(g_getenv("MISSCOPE_PREFER"), "simulated") == 0) {
        *reason = g_strdup("MISSCOPE_PREFER says so");
        return SOURCE_SIMULATED;
    }
    g_autofree char *obstacle = hardware_obstacle(events);
    if (obstacle && can_simulate) {
        *reason = g_steal_pointer(&obstacle);
        return SOURCE_SIMULATED;
    }
    *reason = g_strdup(!obstacle && events        ? "every event asked for can be measured here"
                       : !obstacle                ? "this machine has hardware counters"
                       : simulation_unavailable() ? "this build cannot simulate"
                                                  : "the simulator has none of these events");
    return SOURCE_HARDWARE;
}

static void request_clear(void *request) {
    g_free(((EventRequest *)request)->name);
}

GArray *count_source_simulated_events(const char *list, const CpuModel *model, GError **error) {
    GArray *all_known = event_requests_parse(list, model, NULL);
    if (all_known) return all_known;
    g_autoptr(GPtrArray) events = hardware_events_parse(list, error);
    if (!events) return NULL;
    g_autoptr(GArray) requests = g_array_new(FALSE, FALSE, sizeof(EventRequest));
    g_array_set_clear_func(requests, request_clear);
    for (guint i = 0; i < events->len; i++) {
        const HardwareEvent *event = events->pdata[i];
        EventRequest request = {NULL, SIM_NONE, "only a native run has this event"};
        g_autoptr(GArray) bare = parse_generic_name(event, model);
        g_autofree char *spelling = simulated_spelling(event);
        g_autoptr(GArray) typed = bare ? event_requests_parse(spelling, model, error) : NULL;
        if (bare && !typed) return NULL;
        if (typed) request = g_array_index(typed, EventRequest, 0);
        request.name = g_strdup(event->name);
        g_array_append_val(requests, request);
    }
    return g_steal_pointer(&requests);
}

bool count_source_settle(const char *name, const char *simulator, const char *hardware,
                         CountSource *source, GError **error) {
    if (!count_source_parse(name, source, error)) return false;
    if (simulator && (hardware || *source == SOURCE_HARDWARE))
        return error_set(error, ERROR_BAD_INPUT,
                         "with %s, misscope would need the simulator; leave out %s", simulator,
                         hardware ? hardware : "--source hardware");
    if (hardware && *source == SOURCE_SIMULATED)
        return error_set(error, ERROR_BAD_INPUT,
                         "%s needs a native run; leave out --source simulated", hardware);
    *source = simulator ? SOURCE_SIMULATED : hardware ? SOURCE_HARDWARE : *source;
    return true;
}
