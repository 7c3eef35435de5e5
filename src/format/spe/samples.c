#include "format/spe/samples.h"

#include "format/spe/decoder.h"
#include "symbols/address_search.h"

enum { NO_LATENCY = -1 };

// Where perf has a name for one of these, it is the same. Those of caches are for loads and stores.
static const struct {
    const char *name;
    uint32_t facts; // a record counts if it has any of these; 0 for every record
    int latency;    // the event adds up this latency, in place of counting records
} spe_events[] = {
    {"operations", 0, NO_LATENCY},
    {"latency", 0, SPE_LATENCY_TOTAL},
    {"issue-latency", 0, SPE_LATENCY_ISSUE},
    {"translation-latency", 0, SPE_LATENCY_TRANSLATION},
    {"branches", SPE_IS_BRANCH, NO_LATENCY},
    {"branch-misses", SPE_MISPREDICTED, NO_LATENCY},
    {"memory", SPE_IS_LOAD | SPE_IS_STORE, NO_LATENCY},
    {"loads", SPE_IS_LOAD, NO_LATENCY},
    {"stores", SPE_IS_STORE, NO_LATENCY},
    {"l1d-access", SPE_L1D_ACCESS, NO_LATENCY},
    {"l1d-miss", SPE_L1D_REFILL, NO_LATENCY},
    {"llc-access", SPE_LLC_ACCESS, NO_LATENCY},
    {"llc-miss", SPE_LLC_MISS, NO_LATENCY},
    {"tlb-access", SPE_TLB_ACCESS, NO_LATENCY},
    {"tlb-miss", SPE_TLB_WALK, NO_LATENCY},
    {"remote-access", SPE_REMOTE_ACCESS, NO_LATENCY},
};

#define UNKNOWN_TIME UINT64_MAX

typedef struct {
    uint64_t time; // first, for address_floor()
    uint32_t pid, tid;
} ThreadSwitch;

struct SpeSamples {
    SampledSystem *system;
    uint64_t interval;
    uint32_t first_event; // the tally's id of spe_events[0]; the others follow it
    GHashTable *switches; // by CPU: a GArray of ThreadSwitch
    SpeFaults faults;
};

SpeSamples *spe_samples_new(SampledSystem *system, uint64_t interval) {
    SpeSamples *spe = g_new(SpeSamples, 1);
    *spe = (SpeSamples){
        .system = system,
        .interval = MAX(interval, 1),
        .first_event = system->tally.events->len,
        .switches = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref),
    };
    for (size_t i = 0; i < G_N_ELEMENTS(spe_events); i++) {
        // A hint that listed all sixteen would be unreadable.
        const char *name = spe_events[i].name;
        bool gets_hint = strcmp(name, "operations") == 0 || strstr(name, "miss");
        sample_tally_add_event(&system->tally,
                               (TallyEvent){g_strdup(name), .needs_no_kernel_hint = !gets_hint});
    }
    return spe;
}

void spe_samples_free(SpeSamples *spe) {
    g_hash_table_unref(spe->switches);
    g_free(spe);
}

void spe_samples_switch(SpeSamples *spe, uint32_t cpu, uint32_t pid, uint32_t tid, uint64_t time) {
    if (cpu == SAMPLE_NO_ID) return;
    GArray *switches = g_hash_table_lookup(spe->switches, GUINT_TO_POINTER(cpu));
    if (!switches) {
        switches = g_array_new(FALSE, FALSE, sizeof(ThreadSwitch));
        g_hash_table_insert(spe->switches, GUINT_TO_POINTER(cpu), switches);
    }
    g_array_append_vals(switches, &(ThreadSwitch){time, pid, tid}, 1);
}

static uint64_t time_of(const SpeClock *clock, uint64_t ticks) {
    if (!ticks || !clock->multiplier || clock->shift > 63) return UNKNOWN_TIME;
    if (clock->wrap_mask)
        ticks = clock->wrap_start + ((ticks - clock->wrap_start) & clock->wrap_mask);
    return clock->zero + (uint64_t)((unsigned __int128)ticks * clock->multiplier >> clock->shift);
}

// Without a time, the thread is certain only if no other has run on the CPU.
static const ThreadSwitch *running_at(const GArray *switches, uint64_t time) {
    if (!switches || (time == UNKNOWN_TIME && switches->len > 1)) return NULL;
    return address_floor(switches, sizeof(ThreadSwitch), time);
}

// `switches` are those of the chunk's CPU, or NULL.
static Task *task_of(SpeSamples *spe, const SpeChunk *chunk, const GArray *switches,
                     const SpeRecord *record, uint64_t time) {
    TaskTable *tasks = spe->system->tasks;
    if (record->has_context) return tasks_find_at(tasks, SAMPLE_NO_ID, record->context, time);
    const ThreadSwitch *running = running_at(switches, time);
    if (running) return tasks_find_at(tasks, running->pid, running->tid, time);
    spe->faults.records_without_thread += chunk->tid == SAMPLE_NO_ID;
    return tasks_find_at(tasks, SAMPLE_NO_ID, chunk->tid, time);
}

static uint32_t instruction_at(SampleTally *tally, const Task *task, uint64_t address,
                               bool is_kernel) {
    const AddressSpace *space = is_kernel ? tally->kernel_space : task->space;
    return sample_tally_instruction(tally, space, address, false);
}

static void add_branch(SampleTally *tally, const Task *task, const SpeRecord *record,
                       uint32_t instruction) {
    bool is_taken = !(record->facts & SPE_NOT_TAKEN);
    ProfileBranch branch = {instruction, .taken = is_taken, .not_taken = !is_taken,
                            .missed = (record->facts & SPE_MISPREDICTED) != 0};
    if (is_taken && record->target)
        branch.target = instruction_at(tally, task, record->target, record->target_is_kernel);
    sample_tally_add_branch(tally, &branch);
}

static void add_record(const SpeSamples *spe, Task *task, const SpeRecord *record) {
    SampleTally *tally = &spe->system->tally;
    TallySite site = {.thread = sample_tally_thread(tally, task),
                      .instruction = instruction_at(tally, task, record->pc, record->is_kernel),
                      .data = sample_tally_data(tally, task, record->data_address)};
    for (uint32_t i = 0; i < G_N_ELEMENTS(spe_events); i++) {
        if (spe_events[i].facts && !(record->facts & spe_events[i].facts)) continue;
        int latency = spe_events[i].latency;
        uint64_t amount = latency == NO_LATENCY ? 1 : record->latency_cycles[latency];
        if (amount) sample_tally_add(tally, site, spe->first_event + i, amount * spe->interval);
    }
    if (record->facts & SPE_IS_BRANCH) add_branch(tally, task, record, site.instruction);
}

void spe_samples_add(SpeSamples *spe, const SpeChunk *chunk, const SpeClock *clock) {
    const GArray *switches = g_hash_table_lookup(spe->switches, GUINT_TO_POINTER(chunk->cpu));
    SpeDecoder decoder = {chunk->bytes, chunk->bytes + chunk->size_bytes, 0};
    for (SpeRecord record; spe_next_record(&decoder, &record);) {
        uint64_t time = time_of(clock, record.timestamp);
        sample_times_set_now(&spe->system->tally.times, time);
        add_record(spe, task_of(spe, chunk, switches, &record, time), &record);
    }
    spe->faults.bad_packets += decoder.bad_packets;
}

SpeFaults spe_samples_faults(const SpeSamples *spe) {
    return spe->faults;
}
