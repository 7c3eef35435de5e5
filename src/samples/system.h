// A machine as a sampling profiler sees it: its threads, what they have mapped, and the samples
// that fell in them. It knows no format. A perf.data file, a live recording and Arm SPE all feed
// one:
//
//     SampledSystem *system = sampled_system_new();
//     ... set system->facts and the architecture ...
//     in the order of time:
//         threads start, exec and end      tasks_start(system->tasks, ...) and so on
//         code is mapped                   sampled_system_map(system, ...)
//         samples are taken                sample_tally_add(&system->tally, ...)
//     sampled_system_fill(system, profile);
#pragma once

#include "samples/tally_converter.h"

typedef struct {
    RecordingFacts facts; // set these before the first sample
    ModuleSet *modules;
    TaskTable *tasks;
    SampleTally tally;
    const UnwindMachine
        *unwind_machine; // for the architecture; NULL if its stacks cannot be walked

    // Only system.c uses the rest.
    char *architecture;
    AddressSpace *kernel_space;
    uint64_t last_version; // of any address space
    const Profile *profile;
    TallyConverter *converter;
} SampledSystem;

SampledSystem *sampled_system_new(void);
void sampled_system_free(SampledSystem *system);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SampledSystem, sampled_system_free)

// As uname spells it. It cannot change after the first sampled_system_fill().
void sampled_system_set_architecture(SampledSystem *system, const char *architecture);

// The thread `tid` of the process `module.pid` has mapped something. The module's kind follows from
// its path, which is as in /proc/PID/maps, and the mapping needs no module.
void sampled_system_map(SampledSystem *system, uint32_t tid, CodeModule module,
                        ModuleMapping mapping, bool is_code);

// A loadable module or a BPF program lies here. The kernel itself needs no mapping, since it has
// every address of its space that nothing else has.
void sampled_system_map_kernel_extension(SampledSystem *system, const char *name,
                                         ModuleMapping mapping);

// Adds the events, costs and notes so far to a profile that has no costs. Sampling may go on, and
// fill the same profile again after profile_forget_costs().
void sampled_system_fill(SampledSystem *system, Profile *profile);
