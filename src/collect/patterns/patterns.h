// Finds out how each instruction of a simulated run goes through memory: the evidence for
// `explain`.
//
// It looks at a sample of the lines and pages that miss, all through the run, and at every access
// in a sample of the batches. Both samples thin out as a thread
// goes on. The calls are those of a SimObserver.
#pragma once

#include "engine/observer.h"
#include "model/batch.h"
#include "profile/profile.h"

typedef struct Patterns Patterns;
typedef struct ThreadPatterns ThreadPatterns;

// For SimObserver.wants_records. The first costs next to nothing; the second misses less.
bool patterns_sample_sparsely(uint64_t batch_number);
bool patterns_sample_densely(uint64_t batch_number);

// The model must outlive it.
Patterns *patterns_new(const CpuModel *model);
void patterns_free(Patterns *patterns);

ThreadPatterns *patterns_thread_begin(Patterns *patterns, const SimThread *identity);
void patterns_take(ThreadPatterns *thread, const BatchResult *batch_result, const Batch *batch,
                   const uint64_t *records);
void patterns_thread_end(ThreadPatterns *thread);

// The profile's id of an instruction of a block, or 0 if it has none.
typedef uint32_t InstructionFinder(void *data, uint32_t block_number, unsigned instruction);

// After the run, adds the patterns of the instructions that matter.
void patterns_fill(const Patterns *patterns, Profile *profile, InstructionFinder *find, void *data);
