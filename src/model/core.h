// One simulated processor core. It has two stages, which may run on different host threads:
//
//     L1 stage      records --> jit/, or cache/interpreter.h --> cache/first_level.h --> a Batch
//
//     outer stage   a Batch's misses --> cache/lower_levels.h --> outcomes -------+
//                   a Batch's blocks --> branch/branch_unit.h --> mispredictions -+--> timing/
//                                        all three give counts, and the events of a BatchResult
//
// Each stage takes its input in order, from one host thread at a time. The parts know nothing of
// the core, which only passes what one has made to the next. docs/internals/models.md defines what
// is simulated, and tests/unit/naive is a plain twin that must agree with it exactly.
#pragma once

#include "model/block_table.h"
#include "model/cache/last_level.h"
#include "model/cache/outcomes.h"
#include "model/jit/jit_pool.h"
#include "model/kernel/virtual_memory.h"
#include "model/uncore/sharing_map.h"
#include "model/variable_layout.h"
#include "trace/optimisation.h"
#include "trace/record.h"

typedef struct {
    BlockTable *blocks; // with the CPU model
    SimNeeds needs;
    bool has_addresses; // in its records; those of string instructions may come regardless
    bool wants_batch_results;
    bool wants_return_slots;      // in those
    bool wants_only_cache_misses; // of the misses in those, only the first and the last level's
    VariableFinder variables;     // for the neutral layout
    DisabledSet disabled;
    size_t code_bytes; // the most that its compiled blocks may take
} CoreSettings;

typedef struct Core Core;

// Its tables are empty, and cost memory only as they are used.
Core *core_new(const CoreSettings *settings);
// This adds its statistics to those of MISSCOPE_DEBUG.
void core_free(Core *core);

// ---- The L1 stage ----

// Takes block records until `end`, until the batch is full, or until a word that is not the header
// of a known block, and returns where it stopped. That is past `end` if a record was, and memory
// must be readable for a record's length there.
const uint64_t *core_take_records(Core *core, BlockIds ids, const uint64_t *start,
                                  const uint64_t *end, Batch *batch);

// Takes one run of any block, into a batch that is not full. Returns false if it has taken only a
// part of a long string instruction, and must be called again with the same record.
bool core_take_block(Core *core, const Block *block, const uint64_t *record, Batch *batch);

// The core borrows compiled code from a pool that outlives it. This comes before its first block.
// Under the neutral layout each core has its own places for code, and so keeps code of its own.
void core_share_code(Core *core, JitPool *pool);
// The stage stops for now, so other cores may have its compiled code.
void core_pause(Core *core);
// The stage has paused, and will not run for long. If other cores may need the memory, this frees
// compiled code that is the core's own.
void core_rest(Core *core);

// Whether it has met an address that no program could have used.
bool core_saw_damage(const Core *core);

// Rising ranges, aligned to huge pages. TLB entries of the other size stay, and are no longer hit.
void core_set_huge_ranges(Core *core, const AddressRange *ranges, size_t count);

// The core simulates page faults from now on, and keeps a reference to its thread's memory.
void core_use_memory(Core *core, VirtualMemory *memory);

// These are for a core that has memory, and take valid events. They charge the batch's last
// instruction. A change that takes code away must come with new block ids for that code, as it
// does from the recorder. The second returns the child's memory for a fork, and else NULL.
void core_take_call(Core *core, const KernelCall *call, Batch *batch);
VirtualMemory *core_take_change(Core *core, const MemoryChange *change, Batch *batch);
// Catches up with the changes that other threads have made to the memory.
void core_see_changes(Core *core);

// From now on it lists its accesses to memory that other cores use, as cache/shared_lines.h
// describes. Both do nothing unless it simulates caches.
void core_share_memory(Core *core, SharingMap *map, unsigned number);
void core_begin_epoch(Core *core, Caution caution, uint32_t batch_number);

// NULL unless it simulates caches or TLBs. The second takes over a reference, and must come before
// the core's first batch.
LastLevel *core_last_level(const Core *core);
void core_use_last_level(Core *core, LastLevel *last);

// Has the pipeline time all of about this many instructions from now on, and not just a sample.
// That is several times as slow. 0 ends it.
void core_time_all(Core *core, uint32_t instructions);

// From this empty batch on, the branch predictor and the cycle estimate are as in a new core. The
// caches and TLBs keep what they hold.
void core_start_afresh(Core *core, Batch *batch);

// ---- The outer stage ----

// Its working memory. One serves any number of cores, for one host thread.
typedef struct CoreScratch CoreScratch;
CoreScratch *core_scratch_new(void);
void core_scratch_free(CoreScratch *scratch);

// Adds the batch to `counts`. The BatchResult is empty unless it is wanted. Its events and its work
// lie in `scratch`, until that is used again.
BatchResult core_finish_batch(Core *core, CoreScratch *scratch, Batch *batch, SimCounts *counts);

// After core_finish_batch: an outcome for each Miss, which is 0 unless a load or store missed.
void core_data_outcomes(const CoreScratch *scratch, const Batch *batch, uint8_t *outcomes);

// ---- For debugging and tests, while neither stage runs ----

typedef struct {
    uint64_t blocks_interpreted, compiled_code_runs;
    uint64_t blocks_compiled, bytes_compiled, flushes;
    uint64_t first_level_rewinds, target_buffer_rewinds; // of their clocks
    uint64_t windows_timed;
    uint64_t runs_in_settled_loops;
} CoreStatistics;

CoreStatistics core_statistics(const Core *core);

// Moves the clocks of LRU on until they are about to be rewound. It changes no count.
void core_age_clocks(Core *core);
