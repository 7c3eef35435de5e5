#include "probe/stride_table.h"

#include "base/error.h"
#include "base/pages.h"
#include "collect/pmu/counters.h"
#include "collect/pmu/event_negotiation.h"
#include "collect/pmu/event_parser.h"
#include "engine/simulation.h"
#include "measure/measure.h"
#include "probe/timed_loops.h"

#include <math.h>
#include <misscope.h>
#include <unistd.h>

StrideTable stride_table_of_times(const Curve *times, bool shows_first) {
    g_assert(times->count <= STRIDE_ROWS);
    StrideTable table = {0};
    uint64_t page_bytes = (uint64_t)getpagesize();
    for (size_t i = shows_first ? 0 : 1; i < times->count; i++) {
        uint32_t stride = (uint32_t)times->x[i];
        uint64_t last_offset = stride_array_bytes(stride) - stride * sizeof(int32_t);
        table.rows[table.row_count++] = (StrideRow){
            .stride = stride,
            .pages = MIN(last_offset / page_bytes + 1, STRIDE_INCREMENTS),
            .increment_ns = times->y[i],
            .relative_throughput = times->y[0] / times->y[i],
            .counts = {NAN, NAN, NAN},
        };
    }
    return table;
}

enum { PASSES = 32, INCREMENTS = PASSES * STRIDE_INCREMENTS };

static void run_passes(void *array, uint32_t stride) {
    loop_stride(PASSES, array, STRIDE_INCREMENTS, stride * sizeof(int32_t));
}

static void *warm_array(uint32_t stride) {
    void *array = pages_new(stride_array_bytes(stride));
    run_passes(array, stride);
    return array;
}

// Processors differ in whether the miss of an increment is a load's or a store's. No generic event
// counts first-level misses on all of them.
#define HARDWARE_EVENTS "instructions:u,cycles:u,dTLB-load-misses:u,dTLB-store-misses:u"
enum { INSTRUCTIONS, CYCLES, LOAD_WALKS, STORE_WALKS, HARDWARE_EVENT_COUNT };

static bool count_row(StrideTable *table, StrideRow *row, OpenCounters *counters,
                      const GPtrArray *events, GError **error) {
    void *array = warm_array(row->stride);
    bool started = counters_start(counters, error), scaled = false;
    run_passes(array, row->stride);
    bool counted = started && counters_stop(counters, error) && counters_read(counters, error);
    pages_free(array, stride_array_bytes(row->stride));
    if (!counted) return false;
    double values[HARDWARE_EVENT_COUNT];
    for (guint i = 0; i < HARDWARE_EVENT_COUNT; i++) {
        CounterReading reading = {.never_ran = true};
        if (!((HardwareEvent *)events->pdata[i])->unavailable)
            reading = counters_value(counters, i, (CounterSlice){.since_last_read = true});
        values[i] = reading.never_ran ? NAN : (double)reading.value;
        scaled |= reading.scaled;
    }
    if (values[CYCLES] > 0) row->counts[COUNT_IPC] = values[INSTRUCTIONS] / values[CYCLES];
    row->counts[COUNT_WALKS] = (values[LOAD_WALKS] + fmax(values[STORE_WALKS], 0)) / INCREMENTS;
    for (int i = 0; i < STRIDE_COUNTS; i++)
        if (!isnan(row->counts[i]) && (scaled || !table->origins[i]))
            table->origins[i] = scaled ? ORIGIN_SCALED : ORIGIN_MEASURED;
    return true;
}

bool stride_table_count(StrideTable *table, GError **error) {
    g_autoptr(GPtrArray) events = hardware_events_parse(HARDWARE_EVENTS, error);
    if (!events) return false;
    bool has_any = false;
    for (guint i = 0; i < events->len; i++)
        has_any |= hardware_event_negotiate(events->pdata[i], false);
    if (!has_any) {
        g_strlcpy(table->why_no_counts, ((HardwareEvent *)events->pdata[0])->unavailable,
                  sizeof table->why_no_counts);
        return true;
    }
    g_autoptr(GArray) this_thread = g_array_new(FALSE, TRUE, sizeof(pid_t));
    Watched watched = {.threads = g_array_set_size(this_thread, 1)};
    g_autoptr(OpenCounters) counters = counters_open(events, &watched, error);
    for (size_t i = 0; counters && i < table->row_count; i++)
        if (!count_row(table, &table->rows[i], counters, events, error)) return false;
    return counters != NULL;
}

void stride_table_run_row(uint32_t stride) {
    g_autofree char *name = g_strdup_printf("%u", stride);
    void *array = warm_array(stride);
    misscope_begin(name);
    run_passes(array, stride);
    misscope_end(name);
    pages_free(array, stride_array_bytes(stride));
}

static void take_region(StrideTable *table, const CpuModel *model, StrideRow *row,
                        const Counts *counts) {
    row->counts[COUNT_IPC] = counts_ipc(counts, MODES_ALL);
    table->origins[COUNT_IPC] = ORIGIN_ESTIMATED;
    if (sim_event_unavailable(model, SIM_LOAD_WALKS)) return;
    row->counts[COUNT_TLB1_MISSES] =
        counts_value(counts, sim_events[SIM_TLB_LOAD_MISSES].name) / INCREMENTS;
    row->counts[COUNT_WALKS] = counts_value(counts, sim_events[SIM_LOAD_WALKS].name) / INCREMENTS;
    table->origins[COUNT_TLB1_MISSES] = table->origins[COUNT_WALKS] = ORIGIN_SIMULATED;
}

bool stride_table_simulate(StrideTable *table, const CpuModel *model, char **command,
                           GError **error) {
    if (simulation_unavailable()) {
        g_strlcpy(table->why_no_counts, simulation_unavailable(), sizeof table->why_no_counts);
        return true;
    }
    g_autoptr(GPtrArray) words = g_ptr_array_new_with_free_func(g_free);
    for (; *command; command++) g_ptr_array_add(words, g_strdup(*command));
    for (size_t i = 0; i < table->row_count; i++)
        g_ptr_array_add(words, g_strdup_printf("%u", table->rows[i].stride));
    g_ptr_array_add(words, NULL);
    MeasurePlan plan = {
        .target.argv = (char **)words->pdata, .source = SOURCE_SIMULATED, .model = model};
    g_autoptr(Measurement) result = measure(&plan, error);
    if (!result) return false;
    const GPtrArray *regions = result->counts->regions;
    if (result->exit_status || regions->len != table->row_count)
        return error_set(error, ERROR_FAILED,
                         "the simulated strides ended with status %d; try --source hardware",
                         result->exit_status);
    for (size_t i = 0; i < table->row_count; i++)
        take_region(table, model, &table->rows[i], ((CountsRegion *)regions->pdata[i])->counts);
    return true;
}
