#include "measure/measurement.h"

#include "base/error.h"
#include "base/orphans.h"
#include "source/hardware/counting.h"

#include <string.h>

// They are more than most PMUs count at once, so the most wanted come first.
#define USUAL_COUNTED_EVENTS                                                                       \
    "instructions,cycles,branches,branch-misses,L1-dcache-loads,L1-dcache-load-misses,"            \
    "cache-references,cache-misses,dTLB-load-misses,"                                              \
    "task-clock,page-faults,context-switches,cpu-migrations"
#define USUAL_SAMPLED_EVENT "cycles:P"

bool measurement_set_hardware_events(Measurement *measurement, const MeasurePlan *plan,
                                     const char *list, GError **error) {
    g_clear_pointer(&measurement->hardware_events, g_ptr_array_unref);
    GPtrArray *events = measurement->hardware_events = hardware_events_parse(list, error);
    for (guint i = 0; events && i < events->len; i++)
        hardware_event_probe(events->pdata[i], plan->target.cpus != NULL);
    return events != NULL;
}

static bool check_every_event_works(const GPtrArray *events, GError **error) {
    for (guint i = 0; i < events->len; i++) {
        const HardwareEvent *event = events->pdata[i];
        if (event->unavailable)
            return error_set(error, ERROR_FAILED, "cannot count %s on %s: %s%s%s", event->name,
                             g_get_host_name(), event->unavailable, event->remedy ? "; " : "",
                             event->remedy ? event->remedy : "");
    }
    return true;
}

static bool settle_source(Measurement *measurement, const MeasurePlan *plan, GError **error) {
    measurement->source = plan->source;
    if (plan->source == SOURCE_SIMULATED) return true;
    if (plan->counts_no_events) {
        g_assert(plan->source == SOURCE_HARDWARE);
        measurement->hardware_events = g_ptr_array_new();
        return true;
    }
    if (plan->events && !measurement_set_hardware_events(measurement, plan, plan->events, error))
        return false;
    if (plan->source == SOURCE_AUTO)
        measurement->source =
            source_choose(measurement->hardware_events, plan->model, &measurement->source_reason);
    if (measurement->source == SOURCE_SIMULATED) return true;
    if (plan->events)
        return !plan->needs_every_event ||
               check_every_event_works(measurement->hardware_events, error);
    return measurement_set_hardware_events(
        measurement, plan, plan->profile ? USUAL_SAMPLED_EVENT : USUAL_COUNTED_EVENTS, error);
}

Measurement *measurement_new(const MeasurePlan *plan, GError **error) {
    g_autoptr(Measurement) measurement = g_new0(Measurement, 1);
    measurement->notes = g_ptr_array_new_with_free_func(g_free);
    return settle_source(measurement, plan, error) ? g_steal_pointer(&measurement) : NULL;
}

void measurement_free(Measurement *measurement) {
    profile_free(measurement->profile);
    g_clear_pointer(&measurement->counts, counts_free);
    g_clear_pointer(&measurement->counting, counting_free);
    g_clear_pointer(&measurement->hardware_events, g_ptr_array_unref);
    g_clear_pointer(&measurement->simulated_events, g_array_unref);
    warnings_clear(&measurement->warnings);
    g_ptr_array_unref(measurement->notes);
    g_free(measurement->source_reason);
    g_free(measurement->scope);
    g_free(measurement);
}

void measurement_note(Measurement *measurement, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *note = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (!g_ptr_array_find_with_equal_func(measurement->notes, note, g_str_equal, NULL))
        g_ptr_array_add(measurement->notes, g_steal_pointer(&note));
}

bool measurement_end_run(Measurement *measurement, const MeasurePlan *plan, unsigned run,
                         int exit_status, int signal) {
    if (signal)
        measurement_note(measurement, "%s was killed by signal %d (%s)", plan->target.argv[0],
                         signal, strsignal(signal));
    bool is_alike = run == 1 || exit_status == measurement->exit_status;
    if (!is_alike)
        warnings_add(&measurement->warnings,
                     "run %u ended with status %d, not %d; showing the runs before it", run,
                     exit_status, measurement->exit_status);
    if (exit_status) {
        measurement->exit_status = exit_status;
        measurement->signal = signal;
    }
    return is_alike;
}

// Several events that the kernel refused for one reason get one warning.
static void note_refusals(Measurement *measurement, const MeasurePlan *plan) {
    g_autoptr(GHashTable) reasons = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < measurement->hardware_events->len; i++) {
        const HardwareEvent *event = measurement->hardware_events->pdata[i];
        if (event->kernel_denied) {
            g_autofree char *setting = paranoid_setting(), *remedy = paranoid_remedy(1);
            measurement_note(measurement,
                             "only user mode is counted, since %s; to count the kernel too, %s",
                             setting, remedy);
        }
        if (event->refused && plan->events && g_hash_table_add(reasons, event->unavailable))
            warnings_add(&measurement->warnings, "cannot count %s: %s; %s", event->name,
                         event->unavailable, event->remedy);
    }
}

bool measurement_end_native_run(Measurement *measurement, const MeasurePlan *plan, unsigned run,
                                const TargetResult *result) {
    note_refusals(measurement, plan);
    if (!measurement_end_run(measurement, plan, run, result->exit_status, result->signal))
        return false;
    if (result->left_processes) warnings_add_incomplete(&measurement->warnings, ORPHANS_WARNING);
    measurement->peak_bytes = MAX(measurement->peak_bytes, result->peak_bytes);
    return true;
}
