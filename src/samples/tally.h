// Samples added up by where they fell, before anything has a name. Reading symbols is left to
// samples/tally_converter.h, so it neither slows a running program nor makes the kernel drop
// samples.
//
// As in a profile, rows refer to each other by id, and id 0 stands for "none":
//
//     cost --> event
//          \-> site --> thread
//                   \-> instruction --> module
//                   \-> data address
//                   \-> frame of the caller --> frame of its caller --> ...
//
// Other modules may read the tables, but change them only through these functions.
#pragma once

#include "profile/profile.h"
#include "samples/sample_times.h"
#include "samples/tasks.h"
#include "symbols/unwind.h"

// A sampled instruction, or a call that is known only by the address to which it returns.
typedef struct {
    CodeModule *module; // or NULL
    uint64_t offset;    // in the module; the address itself if that is absolute, or if it is NULL
    const Symbol *compiled; // the JIT code that was there at the time, if it had a name by then
    uint32_t is_return;     // no bool, since a table's key may have no padding
    bool sought_rules;      // `rules` has been looked for
    UnwindRules *rules;
} TallyInstruction;

// A call in progress. `caller` is the frame of the call that led to it, and has a lower id.
typedef struct {
    uint32_t thread, caller, instruction;
} TallyFrame;

// Where a sample fell. `caller` is a frame.
typedef struct {
    uint32_t thread, caller, instruction, data;
} TallySite;

typedef struct {
    TallySite site;
    uint32_t event;
    uint64_t cost, samples;
    UnloggedSamples unlogged;
} TallyCost;

typedef struct {
    const CodeModule *module; // that is mapped at the address; or NULL
    uint64_t address;
} TallyData;

typedef struct {
    char *name;
    uint32_t rank; // events that have samples are shown in this order, then in that of their ids
    // It adds up something that is found within the samples of another event, such as the branches
    // of their branch stacks. So it has no samples of its own.
    bool has_no_samples;
    // Users need not be told if most of it is in the kernel, as context switches always are.
    bool needs_no_kernel_hint;
} TallyEvent;

typedef struct CachedInstruction CachedInstruction;

typedef struct {
    ModuleSet *modules;
    const AddressSpace *kernel_space;
    GArray *events;       // TallyEvent; here id 0 is an event like any other
    ProfileTable threads; // ProfileThread
    ProfileTable instructions, frames, data;
    ProfileTable branches; // ProfileBranch, between the tally's instructions
    ProfileTable costs;    // TallyCost, of the current interval; it has no row for "none"
    GQueue older_costs;    // a ProfileTable like that for each earlier interval, oldest first
    bool has_stacks;       // samples come with their callers
    SampleTimes times;     // of `costs`; whoever adds a sample first sets its time here
    CachedInstruction *cache;
} SampleTally;

// Both arguments must outlive the tally.
void sample_tally_init(SampleTally *tally, ModuleSet *modules, const AddressSpace *kernel_space);
void sample_tally_clear(SampleTally *tally);

// Adds an event, takes over its name, and returns its id. Ids count up from 0.
uint32_t sample_tally_add_event(SampleTally *tally, TallyEvent event);

// Each of these returns the id of a row, which it adds if that is new.
uint32_t sample_tally_thread(SampleTally *tally, Task *task);
uint32_t sample_tally_data(SampleTally *tally, const Task *task, uint64_t address);

static inline uint32_t sample_tally_frame(SampleTally *tally, const TallyFrame *frame) {
    return profile_table_intern(&tally->frames, frame);
}

// `space` is the kernel's, a process's, or NULL where nothing is known, as in a virtual machine. A
// return address that lies in no mapping gives 0.
uint32_t sample_tally_instruction(SampleTally *tally, const AddressSpace *space, uint64_t address,
                                  bool is_return);

// Valid until the next instruction is added.
static inline const TallyInstruction *tally_instruction_at(const SampleTally *tally, uint32_t id) {
    return profile_table_row(&tally->instructions, id);
}

// How to find the caller at an instruction that has a module; or NULL. They are read only once.
const UnwindRules *sample_tally_unwind_rules(SampleTally *tally, uint32_t instruction,
                                             const UnwindMachine *machine);

// Adds one sample, which stands for `cost` events.
void sample_tally_add(SampleTally *tally, TallySite site, uint32_t event, uint64_t cost);
void sample_tally_add_branch(SampleTally *tally, const ProfileBranch *branch);

// For a sliding window: ends the current interval, and forgets the costs of all but the last
// `intervals_kept`. The ids of frames change, and the profile gets no timeline.
void sample_tally_end_interval(SampleTally *tally, unsigned intervals_kept);
