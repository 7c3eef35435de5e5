#include "measure/second_run.h"

#include "base/error.h"
#include "measure/measurement.h"

#include <fcntl.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    WANTED_SAMPLES = 4000, // which give any share to within 1.6% of the whole
    // A sample takes some microseconds in a virtual machine, so more would distort the time.
    MOST_HZ = 10000,
    LEAST_HZ = 250,
    STACK_BYTES = 8192,
};

static MeasurePlan native_plan(const MeasurePlan *simulated, const ProfilePlan *profile) {
    return (MeasurePlan){.target = simulated->target,
                         .source = SOURCE_HARDWARE,
                         .events = "cpu-clock",
                         .profile = profile};
}

bool second_run_check(const MeasurePlan *simulated, GError **error) {
    const WindowOptions *window = &simulated->target.window;
    if (simulated->regions || simulated->functions || window->delay_ms || window->control ||
        window->timeout_ms)
        return error_set(
            error, ERROR_BAD_INPUT,
            "--verify compares whole runs, so it cannot be used with --region, --only-in, -D, "
            "--control or --timeout");
    const MeasurePlan plan = native_plan(simulated, &(ProfilePlan){0});
    g_autoptr(Measurement) measurement = measurement_new(&plan, error);
    if (!measurement) return false;
    const HardwareEvent *timer = measurement->hardware_events->pdata[0];
    if (!timer->unavailable) return true;
    // The simulator is the remedy for other commands, but not for this one.
    const bool has_remedy = timer->remedy && !strstr(timer->remedy, "--source");
    return error_set(
        error, ERROR_FAILED,
        "--verify needs timer samples, which this machine refuses: %s; %s%sleave out --verify",
        timer->unavailable, has_remedy ? timer->remedy : "", has_remedy ? "; or " : "");
}

static double seconds_of(struct timeval time) {
    return (double)time.tv_sec + (double)time.tv_usec * 1e-6;
}

// The program inherits this process's streams, so those are swapped for the time of the run.
static Measurement *measure_silently(const MeasurePlan *plan, GError **error) {
    const int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
    int saved[STDERR_FILENO + 1];
    for (int stream = STDOUT_FILENO; stream <= STDERR_FILENO; stream++)
        if ((saved[stream] = fcntl(stream, F_DUPFD_CLOEXEC, STDERR_FILENO + 1)) >= 0)
            dup2(nowhere, stream);
    close(nowhere);
    Measurement *measurement = measure(plan, error);
    for (int stream = STDOUT_FILENO; stream <= STDERR_FILENO; stream++) {
        if (saved[stream] < 0) continue;
        dup2(saved[stream], stream);
        close(saved[stream]);
    }
    return measurement;
}

bool second_run_measure(const MeasurePlan *simulated, double expected_s, bool with_paths,
                        SecondRun *run, GError **error) {
    // Libraries are mostly built without frame pointers.
    const ProfilePlan profile = {
        .sampling = {.frequency_hz =
                         (uint64_t)CLAMP(WANTED_SAMPLES / expected_s, LEAST_HZ, MOST_HZ),
                     .call_paths = with_paths ? CALL_PATHS_DWARF : CALL_PATHS_NONE,
                     .stack_bytes = STACK_BYTES}};
    const MeasurePlan plan = native_plan(simulated, &profile);
    struct rusage before, after;
    getrusage(RUSAGE_CHILDREN, &before);
    g_autoptr(Measurement) measurement = measure_silently(&plan, error);
    getrusage(RUSAGE_CHILDREN, &after);
    if (!measurement) return false;
    *run = (SecondRun){g_steal_pointer(&measurement->profile), measurement->exit_status,
                       seconds_of(after.ru_utime) - seconds_of(before.ru_utime),
                       seconds_of(after.ru_stime) - seconds_of(before.ru_stime)};
    return true;
}
