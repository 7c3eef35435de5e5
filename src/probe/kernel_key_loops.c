// The keys of the time that a program spends in the kernel. CpuKernel, in cpu_model.h, defines each
// by its loop.
#include "base/process.h"
#include "probe/key_loops.h"
#include "trace/arena.h"

#include <fcntl.h>
#include <math.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { KIB = 1024, MAPPING_BYTES = 64 * KIB, REGION_BYTES = 16 * KIB * KIB };

// What the short loops below get as their memory.
typedef struct {
    int null_fd, file_fd;
    bool has_failed; // a call that fails is quicker, so its time is of no use
} CallTargets;

static void cheapest_calls(uint64_t iterations, void *memory G_GNUC_UNUSED) {
    while (iterations--) getppid();
}

static void null_writes(uint64_t iterations, void *memory) {
    CallTargets *targets = memory;
    while (iterations--) targets->has_failed |= write(targets->null_fd, "", 1) != 1;
}

static void byte_reads(uint64_t iterations, void *memory) {
    CallTargets *targets = memory;
    char byte;
    while (iterations--) targets->has_failed |= pread(targets->file_fd, &byte, 1, 0) != 1;
}

static void path_lookups(uint64_t iterations, void *memory) {
    CallTargets *targets = memory;
    struct stat status;
    while (iterations--) targets->has_failed |= stat("/usr/bin/env", &status) != 0;
}

static char *map_anonymous(size_t size_bytes) {
    return mmap(NULL, size_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static void empty_mappings(uint64_t iterations, void *memory) {
    CallTargets *targets = memory;
    while (iterations--)
        targets->has_failed |= munmap(map_anonymous(MAPPING_BYTES), MAPPING_BYTES) != 0;
}

static double measure_calls(Workbench *bench, const KeyLoop *row) {
    CallTargets targets = {open("/dev/null", O_WRONLY | O_CLOEXEC), workbench_cached_file(bench),
                           false};
    double cycles = key_loop_cycles(bench, row, &targets);
    if (targets.null_fd >= 0) close(targets.null_fd);
    return targets.has_failed ? NAN : cycles;
}

// The other loops take milliseconds, in which a busy machine runs other programs too. So they are
// timed by the processor time of this thread.

static double cycles_since(const Workbench *bench, int64_t start_thread_ns) {
    return (double)(stopwatch_thread_ns() - start_thread_ns) * bench->watch.ghz;
}

static double pages_in(size_t size_bytes) {
    return (double)size_bytes / getpagesize();
}

static double copy(Workbench *bench, const KeyLoop *row G_GNUC_UNUSED) {
    int file_fd = workbench_cached_file(bench);
    int64_t start_ns = stopwatch_thread_ns();
    for (off_t at = 0; at < WORKBENCH_FILE_BYTES; at += WORKBENCH_SCRATCH_BYTES)
        if (pread(file_fd, bench->scratch, WORKBENCH_SCRATCH_BYTES, at) != WORKBENCH_SCRATCH_BYTES)
            return NAN;
    return cycles_since(bench, start_ns) * KIB / WORKBENCH_FILE_BYTES;
}

// For each page of a new mapping. Pages that were written also have to be given back.
static double first_access_cycles(Workbench *bench, bool writes) {
    char *region = map_anonymous(REGION_BYTES);
    if (region == MAP_FAILED) return NAN;
    madvise(region, REGION_BYTES, MADV_NOHUGEPAGE);
    size_t page_bytes = (size_t)getpagesize();
    int64_t start_ns = stopwatch_thread_ns();
    for (volatile char *page = region; page < region + REGION_BYTES; page += page_bytes)
        if (writes)
            *page = 1;
        else
            (void)*page;
    double before_unmapping = cycles_since(bench, start_ns);
    munmap(region, REGION_BYTES);
    return (writes ? cycles_since(bench, start_ns) : before_unmapping) / pages_in(REGION_BYTES);
}

static double fault(Workbench *bench, const KeyLoop *row G_GNUC_UNUSED) {
    return first_access_cycles(bench, false);
}

static double new_page(Workbench *bench, const KeyLoop *row G_GNUC_UNUSED) {
    return first_access_cycles(bench, true) - first_access_cycles(bench, false);
}

static double file_page(Workbench *bench, const KeyLoop *row G_GNUC_UNUSED) {
    int file_fd = workbench_cached_file(bench);
    int64_t start_ns = stopwatch_thread_ns();
    void *pages =
        mmap(NULL, WORKBENCH_FILE_BYTES, PROT_READ, MAP_PRIVATE | MAP_POPULATE, file_fd, 0);
    if (pages == MAP_FAILED) return NAN;
    munmap(pages, WORKBENCH_FILE_BYTES);
    return cycles_since(bench, start_ns) / pages_in(WORKBENCH_FILE_BYTES);
}

static double in_ns(struct timeval time) {
    return (double)time.tv_sec * 1e9 + (double)time.tv_usec * 1e3;
}

static void silence_errors(void *data G_GNUC_UNUSED) {
    close(STDERR_FILENO);
}

// The child shares this process's memory until its exec. A fork of the probe, with all that it has
// mapped, would take far longer than that of a shell.
static double process_cycles(Workbench *bench, char *program) {
    ProcessPlan plan = {
        .file = program, .argv = (char *[]){program, NULL}, .set_up = silence_errors};
    int64_t start_ns = stopwatch_thread_ns();
    pid_t child = process_start(&plan, NULL);
    struct rusage usage;
    if (!child || wait4(child, NULL, 0, &usage) != child) return NAN;
    return cycles_since(bench, start_ns) +
           (in_ns(usage.ru_utime) + in_ns(usage.ru_stime)) * bench->watch.ghz;
}

// The recorder is a static program, and with no arguments it only complains and exits. The first
// run brings the kernel's code and data into the caches, as in a script that starts many programs.
static double process(Workbench *bench, const KeyLoop *row G_GNUC_UNUSED) {
    g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
    if (!self) return NAN;
    g_autofree char *folder = g_path_get_dirname(self);
    g_autofree char *recorder = g_build_filename(folder, RECORDER_NAME, NULL);
    process_cycles(bench, recorder);
    return process_cycles(bench, recorder);
}

#define CALLS(key, code, control, operations)                                                      \
    { key, PROBE_KERNEL, 0.1, measure_calls, code, control, operations }

const KeyLoop kernel_key_loops[] = {
    CALLS("latency.syscall", cheapest_calls, NULL, 1),
    CALLS("kernel.call", null_writes, cheapest_calls, 1),
    CALLS("kernel.file_call", byte_reads, null_writes, 1),
    CALLS("kernel.path", path_lookups, null_writes, 1),
    CALLS("kernel.mapping", empty_mappings, NULL, 2),
    {"kernel.process", PROBE_KERNEL, 0.15, .measure = process},
    {"kernel.copy", PROBE_KERNEL, 0.1, .measure = copy},
    {"kernel.fault", PROBE_KERNEL, 0.1, .measure = fault},
    {"kernel.new_page", PROBE_KERNEL, 0.1, .measure = new_page},
    {"kernel.file_page", PROBE_KERNEL, 0.1, .measure = file_page},
    {0},
};
