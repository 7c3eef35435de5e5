#include "measure/event_request.h"

#include "base/error.h"
#include "base/suggest.h"

#include <string.h>

static const struct {
    const char *name;
    SimEvent event;
} aliases[] = {
    {"cpu-cycles", SIM_CYCLES},
    {"faults", SIM_PAGE_FAULTS},
    {"branch-instructions", SIM_BRANCHES},
    {"branch-loads", SIM_BRANCHES},
    {"branch-load-misses", SIM_BRANCH_MISSES},
};

// perf's other generic events: a script that asks for one still gets the rest of its counts.
static const struct {
    const char *reason;
    const char *names[16];
} unsimulated[] = {
    {"a software event, which belongs to a native run",
     {"task-clock", "cpu-clock", "minor-faults", "major-faults", "context-switches", "cs",
      "cpu-migrations", "migrations", "alignment-faults", "emulation-faults", "duration_time",
      "user_time", "system_time"}},
    {"only hardware counters have this event",
     {"bus-cycles", "ref-cycles", "stalled-cycles-frontend", "stalled-cycles-backend",
      "idle-cycles-frontend", "idle-cycles-backend", "L1-icache-loads", "L1-dcache-prefetches",
      "L1-dcache-prefetch-misses", "LLC-prefetches", "LLC-prefetch-misses", "node-loads",
      "node-load-misses", "node-stores", "node-store-misses"}},
};

// Every name, as a request for it. The names are not copies.
static GArray *known_events(const CpuModel *model) {
    GArray *known = g_array_new(TRUE, FALSE, sizeof(EventRequest));
    for (size_t i = 0; i < SIM_EVENT_COUNT + G_N_ELEMENTS(aliases); i++) {
        bool alias = i >= SIM_EVENT_COUNT;
        SimEvent event = alias ? aliases[i - SIM_EVENT_COUNT].event : (SimEvent)i;
        const char *name = alias ? aliases[i - SIM_EVENT_COUNT].name : sim_events[i].name;
        EventRequest request = {(char *)name, event, sim_event_unavailable(model, event)};
        g_array_append_val(known, request);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(unsimulated); i++)
        for (const char *const *name = unsimulated[i].names; *name; name++) {
            EventRequest request = {(char *)*name, SIM_NONE, unsimulated[i].reason};
            g_array_append_val(known, request);
        }
    return known;
}

static const EventRequest *find_event(const GArray *known, const char *name, GError **error) {
    g_autofree const char **names = g_new0(const char *, known->len + 1);
    for (guint i = 0; i < known->len; i++) {
        const EventRequest *event = &g_array_index(known, EventRequest, i);
        if (g_ascii_strcasecmp(name, event->name) == 0) return event;
        names[i] = event->name;
    }
    g_autofree char *hint = suggest_names(name, names);
    error_set(error, ERROR_BAD_INPUT, "unknown event '%s'%s", name,
              *hint ? hint : "; 'misscope stat true' shows every simulated event");
    return NULL;
}

// A simulation is always in user mode (u) and precise (p, P).
static bool check_modifiers(const char *typed, const char *modifiers, GError **error) {
    char other = modifiers[strspn(modifiers, "upP")];
    if (other == 'k' || other == 'h')
        return error_set(error, ERROR_BAD_INPUT,
                         "cannot count %s: the simulation sees user mode only, not the kernel; "
                         "use :u or no modifier",
                         typed);
    return !other || error_set(error, ERROR_BAD_INPUT,
                               "cannot count %s: simulated events take the modifier :u, not :%s",
                               typed, modifiers);
}

static void append_once(GArray *requests, EventRequest request, const char *name) {
    for (guint i = 0; i < requests->len; i++)
        if (strcmp(g_array_index(requests, EventRequest, i).name, name) == 0) return;
    request.name = g_strdup(name);
    g_array_append_val(requests, request);
}

// Simulated events are all counted together, so perf's groups are only a list.
static bool append_listed(GArray *requests, const GArray *known, const char *list, GError **error) {
    g_auto(GStrv) words = g_strsplit_set(list, ",{} \t\r\n", -1);
    for (char **word = words; *word; word++) {
        if (!**word) continue;
        g_auto(GStrv) parts = g_strsplit(*word, ":", 2);
        bool group_modifier = !*parts[0];
        const EventRequest *event = group_modifier ? NULL : find_event(known, parts[0], error);
        if (!group_modifier && !event) return false;
        if (parts[1] && !check_modifiers(*word, parts[1], error)) return false;
        if (event) append_once(requests, *event, *word);
    }
    return requests->len > 0 || error_set(error, ERROR_BAD_INPUT,
                                          "-e names no event; try -e instructions,branch-misses");
}

static void request_clear(void *request) {
    g_free(((EventRequest *)request)->name);
}

GArray *event_requests_parse(const char *list, const CpuModel *model, GError **error) {
    g_autoptr(GArray) known = known_events(model);
    g_autoptr(GArray) requests = g_array_new(FALSE, FALSE, sizeof(EventRequest));
    g_array_set_clear_func(requests, request_clear);
    if (list && !append_listed(requests, known, list, error)) return NULL;
    for (guint i = 0; !list && i < SIM_EVENT_COUNT; i++)
        append_once(requests, g_array_index(known, EventRequest, i), sim_events[i].name);
    return g_steal_pointer(&requests);
}

SimNeeds event_requests_needs(const GArray *requests) {
    SimNeeds needs = 0;
    for (guint i = 0; i < requests->len; i++) {
        const EventRequest *request = &g_array_index(requests, EventRequest, i);
        if (!request->unavailable) needs |= sim_events[request->event].needs;
    }
    // Every model reads the blocks, so the branch counts come free.
    return needs ? needs | NEED_BLOCKS : 0;
}
