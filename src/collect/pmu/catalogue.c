#include "collect/pmu/catalogue.h"

#include "collect/pmu/event_negotiation.h"
#include "collect/pmu/event_parser.h"
#include "collect/pmu/generic_events.h"
#include "collect/pmu/tracepoints.h"
#include "collect/pmu/vendor/vendor_events.h"
#include "engine/simulation.h"
#include "model/event.h"

#include <fnmatch.h>
#include <string.h>

const char *event_kind_name(HardwareEventKind kind) {
    static const char *const names[] = {"hardware",   "cache", "software", "software",
                                        "tracepoint", "pmu",   "vendor",   "simulated"};
    return names[kind];
}

static void entry_clear(void *data) {
    CatalogueEntry *entry = data;
    g_free(entry->name);
    g_free(entry->description);
    g_free(entry->unavailable);
    g_free(entry->remedy);
}

static CatalogueEntry *add(GArray *entries, HardwareEventKind kind, const char *name,
                           const char *description) {
    CatalogueEntry entry = {
        .kind = kind, .name = g_strdup(name), .description = g_strdup(description)};
    g_array_append_val(entries, entry);
    return &g_array_index(entries, CatalogueEntry, entries->len - 1);
}

static void add_generic(GArray *entries) {
    for (HardwareEventKind kind = EVENT_HARDWARE; kind <= EVENT_TIME; kind++)
        for (const GenericEvent *event = generic_events(); event->name; event++)
            if (event->kind == kind)
                add(entries, kind, event->name, event->description)->alias = event->alias;
}

static void add_tracepoints(GArray *entries) {
    const char *unavailable = NULL, *remedy = NULL;
    g_auto(GStrv) names = tracepoints_matching("*", &unavailable, &remedy);
    for (char **name = names; *name; name++) add(entries, EVENT_TRACEPOINT, *name, "");
    if (!unavailable) return;
    CatalogueEntry *all = add(entries, EVENT_TRACEPOINT, "*:*", "The kernel's tracepoints");
    all->unavailable = g_strdup(unavailable);
    all->remedy = g_strdup(remedy);
}

static void add_pmu_events(GArray *entries) {
    for (guint i = 0; i < pmus_all()->len; i++) {
        const Pmu *pmu = pmus_all()->pdata[i];
        g_auto(GStrv) events = pmu_event_names(pmu);
        for (char **event = events; *event; event++) {
            g_autofree char *name = g_strdup_printf("%s/%s/", pmu->name, *event);
            g_autofree char *terms = pmu_event_property(pmu, *event, "");
            add(entries, EVENT_PMU, name, terms ? terms : "");
        }
    }
}

static void add_vendor_event(const char *name, const char *description, void *entries) {
    add(entries, EVENT_VENDOR, name, description ? description : "");
}

static void add_vendor_events(GArray *entries) {
    char *obstacle = vendor_events_obstacle();
    if (obstacle)
        add(entries, EVENT_VENDOR, "*", "This processor's own events")->unavailable = obstacle;
    vendor_events_visit(add_vendor_event, entries);
}

static void add_simulated(GArray *entries, const CpuModel *model) {
    for (SimEvent event = 0; event < SIM_EVENT_COUNT; event++)
        add(entries, EVENT_SIMULATED, sim_events[event].name, sim_events[event].description)
            ->unavailable =
            g_strdup(simulation_unavailable() ? simulation_unavailable()
                                              : sim_event_unavailable(model, event));
}

// Opens the event, to find out whether and how far it works here.
static void try_entry(CatalogueEntry *entry) {
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) events = hardware_events_parse(entry->name, &error);
    if (!events) {
        entry->unavailable = g_strdup(g_str_has_prefix(error->message, "unknown event")
                                          ? "it needs further terms or masks"
                                          : error->message);
        return;
    }
    HardwareEvent *event = events->pdata[0];
    const Pmu *pmu = hardware_event_pmu(event);
    bool needs_cpus = pmu_is(pmu, PMU_UNCORE);
    if (needs_cpus) g_array_set_size(event->encodings, 1); // a server has dozens of each unit
    hardware_event_negotiate(event, needs_cpus);
    entry->unavailable = g_steal_pointer(&event->unavailable);
    if (event->refused) entry->remedy = g_steal_pointer(&event->remedy);
    if (entry->unavailable) return;
    if (needs_cpus) entry->caveat = "with -a";
    bool in_user_mode = event->kernel_denied && !hardware_event_is_clock(event);
    if (in_user_mode) entry->caveat = "user mode";
    if (!hardware_event_on_some_cores(event) || event->core_kind_chosen) return;
    g_autofree char *caveat = g_strconcat(in_user_mode ? "user mode, " : "", "on ",
                                          hardware_event_core_kinds(event), NULL);
    entry->caveat = g_intern_string(caveat);
}

// Closing a tracepoint takes the kernel tens of milliseconds, and there are thousands. So only one
// is tried, and the others are taken to be like it, except for ftrace's, which have their own
// rules.
static void try_entries(GArray *entries) {
    const CatalogueEntry *tracepoint = NULL;
    for (guint i = 0; i < entries->len; i++) {
        CatalogueEntry *entry = &g_array_index(entries, CatalogueEntry, i);
        if (entry->kind == EVENT_SIMULATED || entry->unavailable) continue;
        bool usual = entry->kind == EVENT_TRACEPOINT && !g_str_has_prefix(entry->name, "ftrace:");
        if (usual && tracepoint) {
            entry->unavailable = g_strdup(tracepoint->unavailable);
            entry->remedy = g_strdup(tracepoint->remedy);
        } else {
            try_entry(entry);
        }
        if (usual) tracepoint = entry;
    }
}

static bool is_kind(const char *filter, HardwareEventKind kind) {
    const char *in_perf = kind == EVENT_HARDWARE                         ? "hw"
                          : kind == EVENT_SOFTWARE || kind == EVENT_TIME ? "sw"
                                                                         : NULL;
    return g_ascii_strcasecmp(filter, event_kind_name(kind)) == 0 ||
           g_strcmp0(filter, in_perf) == 0;
}

static bool text_matches(const char *filter, const char *text) {
    return text && (strcasestr(text, filter) || fnmatch(filter, text, FNM_CASEFOLD) == 0);
}

static void mark_matches(const GArray *entries, const char *filter, bool *kept) {
    bool any = false;
    for (int by_description = 0; by_description < 2 && !any; by_description++)
        for (guint i = 0; i < entries->len; i++) {
            const CatalogueEntry *entry = &g_array_index(entries, CatalogueEntry, i);
            bool matches = by_description ? text_matches(filter, entry->description)
                                          : is_kind(filter, entry->kind) ||
                                                text_matches(filter, entry->name) ||
                                                text_matches(filter, entry->alias);
            kept[i] |= matches;
            any |= matches;
        }
}

GArray *catalogue_new(char *const *filters, const CpuModel *model) {
    g_autoptr(GArray) all = g_array_new(FALSE, TRUE, sizeof(CatalogueEntry));
    add_generic(all);
    add_tracepoints(all);
    add_pmu_events(all);
    add_vendor_events(all);
    add_simulated(all, model);
    g_autofree bool *kept = g_new0(bool, all->len);
    for (char *const *filter = filters; *filter; filter++) mark_matches(all, *filter, kept);
    GArray *entries = g_array_new(FALSE, TRUE, sizeof(CatalogueEntry));
    g_array_set_clear_func(entries, entry_clear);
    for (guint i = 0; i < all->len; i++) {
        CatalogueEntry *entry = &g_array_index(all, CatalogueEntry, i);
        if (kept[i] || !*filters)
            g_array_append_vals(entries, entry, 1);
        else
            entry_clear(entry);
    }
    try_entries(entries);
    return entries;
}
