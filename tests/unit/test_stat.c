// stat's arithmetic and its three forms, on constructed results.
#include "measure/event_request.h"
#include "measure/sim_totals.h"
#include "model/config/cpu_model_file.h"
#include "view/common/palette.h"
#include "view/json/stat.h"
#include "view/text/stat_rows.h"
#include "view/text/stat_table.h"

#include <jansson.h>
#include <string.h>

typedef struct {
    CpuModel model;
    SimOptions options;
    GArray *requests;
    Counts *counts;
    GString *out;
} Fixture;

static void set_up(Fixture *fixture, const void *events) {
    static char *command[] = {"./a", "\033[2J\xff", NULL};
    g_assert_true(cpu_model_load("generic", "cpu.clock=2GHz", &fixture->model, NULL));
    fixture->requests = event_requests_parse(events, &fixture->model, NULL);
    fixture->options = (SimOptions){.argv = command,
                                    .model = &fixture->model,
                                    .needs = event_requests_needs(fixture->requests)};
    fixture->counts = sim_totals_new(fixture->requests, &fixture->options, false);
    fixture->counts->events_chosen = events != NULL;
    fixture->out = g_string_new("");
}

static void tear_down(Fixture *fixture, G_GNUC_UNUSED const void *events) {
    counts_free(fixture->counts);
    g_array_unref(fixture->requests);
    g_string_free(fixture->out, TRUE);
}

static void add_run(Fixture *fixture, uint64_t misses, GArray *threads) {
    SimResult result = {.elapsed_s = 0.5, .threads = threads, .coverage.openings = 1};
    result.counts.of[SIM_INSTRUCTIONS] = 2000000;
    result.counts.of[SIM_BRANCHES] = result.counts.of[SIM_CONDITIONALS] = 400000;
    result.counts.of[SIM_CONDITIONAL_MISSES] = misses;
    result.counts.of[SIM_WORK_CYCLES] = 100000000; // hundredths
    result.counts.of[SIM_BRANCH_CYCLES] = 10 * misses;
    sim_totals_add(fixture->counts, &fixture->options, &result);
}

static void assert_shows(const Fixture *fixture, const char *pattern) {
    if (!g_regex_match_simple(pattern, fixture->out->str, G_REGEX_MULTILINE, 0))
        g_error("no %s in:\n%s", pattern, fixture->out->str);
}

static void test_table(Fixture *fixture, G_GNUC_UNUSED const void *events) {
    add_run(fixture, 300000, NULL);
    stat_table(fixture->out, fixture->counts, (StatStyle){.colour = palette_for(-1)});
    g_test_message("%s", fixture->out->str);
    assert_shows(fixture, "4,000,000  cycles +estimated; IPC 0.50$");
    assert_shows(fixture, "300,000 +branch-misses +75.00% +150.00$");
    assert_shows(fixture, "3,000,000  branch-cycles +75.0%  mispredicted branches");
    assert_shows(fixture, "2.00 ms  native user time, estimated at 2 GHz");
    assert_shows(fixture, "500 ms  elapsed under simulation");
    for (int event = 0; event < SIM_EVENT_COUNT; event++) {
        g_autofree char *pattern = g_strdup_printf("[0-9] +%s( |$)", sim_events[event].name);
        assert_shows(fixture, pattern);
    }
    g_assert_null(strchr(fixture->out->str, '\033'));
}

// 90,000 and 110,000 have a standard error of 10,000.
static void test_columns(Fixture *fixture, G_GNUC_UNUSED const void *events) {
    add_run(fixture, 90000, NULL);
    add_run(fixture, 110000, NULL);
    stat_rows(fixture->out, fixture->counts, ";");
    g_assert_cmpstr(
        fixture->out->str, ==,
        "100000;;branch-misses:u;10.00%;500000000;100.00;25.00;of all branches (simulated)\n"
        "2000000;;instructions;0.00%;500000000;100.00;;(simulated)\n"
        "<not supported>;;task-clock;0.00%;0;100.00;;\n");
}

static void test_only_simulated_inputs(Fixture *fixture, G_GNUC_UNUSED const void *events) {
    g_assert_cmpint(fixture->options.needs, ==, 0);
    add_run(fixture, 0, NULL);
    stat_json(fixture->out, fixture->counts);
    json_auto_t *root = json_loads(fixture->out->str, 0, NULL);
    g_assert_cmpuint(json_object_size(json_object_get(root, "events")), ==, 1);
    g_assert_cmpuint(json_object_size(json_object_get(root, "metrics")), ==, 0);
}

static void test_processes(Fixture *fixture, G_GNUC_UNUSED const void *events) {
    const SimThread list[] = {{.pid = 7, .tid = 7, .name = "sh", .counts = {{1}}},
                              {.pid = 8, .tid = 8, .name = "=a;b", .counts = {{20}}},
                              {.pid = 7, .tid = 7, .name = "xz", .counts = {{300}}},
                              {.pid = 7, .tid = 9, .name = "worker", .counts = {{4000}}}};
    g_autoptr(GArray) threads = g_array_new(FALSE, FALSE, sizeof(SimThread));
    g_array_append_vals(threads, list, G_N_ELEMENTS(list));
    counts_split(fixture->counts, PART_PROCESS);
    add_run(fixture, 0, threads);
    stat_rows(fixture->out, fixture->counts, ";");
    stat_table(fixture->out, fixture->counts, (StatStyle){.colour = palette_for(-1)});
    assert_shows(fixture, "^xz-7;4301;;instructions;.*\n_a_b-8;20;;instructions;");
    assert_shows(fixture, "^ +7 +4,301  xz$");
}

static void test_large_counts_stay_exact(void) {
    Tally tally = {0};
    for (int run = 0; run < 3; run++) tally_add(&tally, UINT64_MAX - 2);
    g_assert_cmpuint(tally_mean(&tally), ==, UINT64_MAX - 2);
    g_assert_cmpfloat(tally_spread(&tally), ==, 0);
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add("/stat/table", Fixture, NULL, set_up, test_table, tear_down);
    g_test_add("/stat/columns", Fixture, "{branch-misses:u,instructions},task-clock", set_up,
               test_columns, tear_down);
    g_test_add("/stat/only-simulated-inputs", Fixture, "instructions", set_up,
               test_only_simulated_inputs, tear_down);
    g_test_add("/stat/processes", Fixture, "instructions", set_up, test_processes, tear_down);
    g_test_add_func("/stat/large-counts", test_large_counts_stay_exact);
    return g_test_run();
}
