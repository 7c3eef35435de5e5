// Preloaded, these files stand in for the kernel's perf_event_open on a machine that we do not
// have. They refuse what Linux refuses: each rule names the function of Linux 6.12 that it follows,
// or the later version that brought it. tests/cli/machines.py describes the machines.
//
// No program is really watched. The description says how long the watched thread ran on each CPU,
// and how often each event happens in a microsecond. Counts and samples follow from that.
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>

enum { MOST_CPUS = 256, MOST_PMUS = 16, MOST_CODES = 128, MOST_DESCRIPTORS = 1 << 14 };

typedef struct Event Event;

// An event that a PMU has. A generic event that the driver maps to it has a type and a config.
typedef struct {
    uint64_t code, per_microsecond;
    int generic_type; // or -1
    uint64_t generic_config;
} Code;

typedef struct {
    char name[32], driver[16];
    unsigned type;
    int first_cpu, last_cpu;
    int counters; // general ones
    Code codes[MOST_CODES];
    int code_count;
} Pmu;

typedef struct {
    int version; // 612 for Linux 6.12
    int paranoid, max_sample_rate, max_precise;
    int cap_sys_admin, cap_perfmon, cap_ipc_lock;
    int cpus, watchdog_counters;
    int mlock_pages, memlock_pages, pages_of_other_recordings;
    int idle_reads; // before each read that finds the thread to have run
    uint64_t ran_ns[MOST_CPUS];
    Pmu pmus[MOST_PMUS];
    int pmu_count;
} Machine;

extern Machine machine;

struct Event {
    struct perf_event_attr asked, attr; // the second is as drivers have changed it
    int id, pid, cpu;
    const Pmu *pmu;
    Event *leader; // itself, if it is alone
    uint64_t code;
    bool takes_counter;
    bool is_started, has_sampled;
    int reads;
    Event *output;                     // whose ring it writes to
    struct perf_event_mmap_page *ring; // if it was mapped
    void *aux;
};

// By descriptor. Those of closed ones are NULL.
extern Event *events[MOST_DESCRIPTORS];
extern int descriptor_limit;

#define FOR_EACH_EVENT(each)                                                                       \
    for (Event **at_ = events, *each; at_ < events + descriptor_limit; at_++)                      \
        if ((each = *at_))

const Pmu *pmu_with_driver(const char *driver);
bool pmu_has_cpu(const Pmu *pmu, int cpu);
bool is_software(const Event *event);

// rules.c: 0 or an error's number. It chooses the event's PMU and code.
int check_open(Event *event);
int check_map(Event *event, uint64_t pages, bool is_aux);
int check_set_output(const Event *event, const Event *output);
void release_pages(uint64_t pages);

// counts.c
typedef struct {
    uint64_t value, enabled_ns, running_ns;
} Count;

Count count_of(const Event *event);
void write_samples(Event *event);
