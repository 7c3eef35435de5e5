// One simulated processor core, in two halves that may run on different host threads:
//     front  records -> first-level caches and TLBs -> a Batch
//     back   a Batch -> lower levels and the branch predictor -> counts, and a BatchResult
// Each half takes its input in order, from one host thread at a time. docs/models.md defines what
// is simulated; tests/unit holds naive twins that must agree with it exactly.
#pragma once

#include "model/batch.h"
#include "model/block_table.h"
#include "trace/optimisation.h"
#include "trace/record.h"

#include <stddef.h>

typedef struct {
    BlockTable *blocks; // with the CPU model
    SimNeeds needs;
    bool has_addresses; // in its records; those of string instructions may come regardless
    bool wants_batch_results, wants_return_slots, wants_only_cache_misses; // see SimObserver
    DisabledSet disabled;
    size_t code_bytes; // the most that its compiled blocks may take
} CoreSettings;

typedef struct Core Core;

// Its tables are empty, and cost memory only as they are used.
Core *core_new(const CoreSettings *settings);
void core_free(Core *core);

// Working memory for back halves, one for each host thread.
typedef struct CoreScratch CoreScratch;
CoreScratch *core_scratch_new(void);
void core_scratch_free(CoreScratch *scratch);

// Takes block records until `end`, until the batch is full, or until a word that is not the
// header of a known block, and returns where it stopped. That is past `end` if a record was,
// and memory must be readable for a record's length there.
const uint64_t *core_take_records(Core *core, BlockIds ids, const uint64_t *start,
                                  const uint64_t *end, Batch *batch);

// Takes one run of any block, into a batch that is not full. Returns false if it has taken only a
// part of a long string instruction, and must be called again with the same record.
bool core_take_block(Core *core, const Block *block, const uint64_t *record, Batch *batch);

// Whether the front half has met an address that no program could have used.
bool core_saw_damage(const Core *core);

// For the front half: rising ranges, aligned to huge pages. TLB entries of the other size stay, and
// are no longer hit.
void core_set_huge_ranges(Core *core, const AddressRange *ranges, size_t count);

// The back half. Adds to `counts`. The BatchResult, if wanted, has its charges in `scratch`, and
// with NEED_TIMING its work too.
BatchResult core_finish_batch(Core *core, CoreScratch *scratch, const Batch *batch,
                              SimCounts *counts);

// After core_finish_batch: a byte for each Miss, which is 0 unless a load or store missed.
void core_data_outcomes(const CoreScratch *scratch, const Batch *batch, uint8_t *outcomes);
// A bit for each SimEvent that such a byte has added one to.
uint32_t core_outcome_events(uint8_t outcome);
