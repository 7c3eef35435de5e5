// The naive twins of src/model: docs/internals/models.md as plain code, one instruction at a time.
// They share types with the fast models, and no code.
#pragma once

#include "model/block_table.h"
#include "trace/kernel_event.h"

#include <glib.h>

uint32_t naive_hash(uint64_t value);
// The next draw of a lottery, which is below `count`.
uint32_t naive_draw(uint32_t *draws, uint64_t count);

// Each set is a list of keys, from the most recently used. An absent table holds nothing.
typedef struct {
    uint32_t sets, ways;
    uint64_t *keys;       // plus one, so that 0 is an empty way
    bool replaces_by_lot; // then it has no sets, and the keys are in no order
    uint32_t draws;
} NaiveLru;

NaiveLru naive_lru_new(CpuTable shape);
// Makes the key the most recent of set `number % sets`. Returns whether it was there.
bool naive_lru_use(NaiveLru *table, uint64_t number, uint64_t key);
void naive_lru_remove(NaiveLru *table, uint64_t number, uint64_t key);
bool naive_lru_holds(const NaiveLru *table, uint64_t number, uint64_t key);
// Removes the keys for which `goes` is true.
void naive_lru_remove_if(NaiveLru *table, bool (*goes)(uint64_t key, const void *data),
                         const void *data);

// An address space. No area may be without all protection.
typedef struct NaiveKernel NaiveKernel;
NaiveKernel *naive_kernel_new(TransparentPages setting);
void naive_kernel_free(NaiveKernel *kernel);
// Returns whether the access faults.
bool naive_kernel_access(NaiveKernel *kernel, uint64_t address, bool writes);
// Follows the access to the pages of these bytes. Returns the faults that those of images cost.
unsigned naive_kernel_use_bytes(NaiveKernel *kernel, uint64_t start, uint64_t size_bytes);
void naive_kernel_note_variable(NaiveKernel *kernel, AddressRange variable);
// For the changes that have a range. A MEMORY_MAP must not cover pages that are present but not
// mapped, and a move must start from one area.
void naive_kernel_change(NaiveKernel *kernel, const MemoryChange *change);
NaiveKernel *naive_kernel_fork(NaiveKernel *parent);
// The addresses whose TLB entries have become stale since the last call; or an empty range.
AddressRange naive_kernel_take_stale(NaiveKernel *kernel);
bool naive_kernel_is_huge(const NaiveKernel *kernel, uint64_t address);
// Where the area at `start` ends, but no higher than `most`. It is `start` if there is none.
uint64_t naive_kernel_area_end(const NaiveKernel *kernel, uint64_t start, uint64_t most);

typedef enum { NAIVE_LOAD, NAIVE_STORE, NAIVE_FETCH, NAIVE_USES } NaiveUse;
typedef uint64_t EventSet; // a bit for each SimEvent

// A level of caches or of TLBs. It passes each miss on to its parent, which several may share.
typedef struct NaiveCache NaiveCache;
struct NaiveCache {
    NaiveLru table;
    NaiveCache *parent;               // NULL where memory or the page walker comes next
    EventSet miss_events[NAIVE_USES]; // what a miss here counts as
};

// Looks up a line or a page, here and in the parents as far as it misses. Returns the events.
EventSet naive_cache_use(NaiveCache *cache, NaiveUse use, uint64_t number, uint64_t key);

// One instruction of one block. The instructions of overlapping blocks are not the same.
typedef struct {
    uint64_t block_address;
    unsigned block_instructions, index;
} NaiveInstruction;

// The two hardware prefetchers. Each is shown a trigger, and says what it wants fetched.
typedef struct NaivePrefetchers NaivePrefetchers;
NaivePrefetchers *naive_prefetchers_new(const CpuModel *model);
void naive_prefetchers_free(NaivePrefetchers *prefetchers);
// Writes the lines, and returns how many.
unsigned naive_streams_train(NaivePrefetchers *prefetchers, int64_t line, int64_t lines[static 2]);
// Returns the stride by which to fetch ahead, or 0.
int64_t naive_strides_train(NaivePrefetchers *prefetchers, NaiveInstruction instruction,
                            int64_t address);

// How often each thing has happened, so that a test can tell that it has exercised them all.
typedef struct {
    uint64_t fetched_up, fetched_down, fetched_for_code, fetched_by_stride, fetched_in_next_page;
    uint64_t used_from_stream, used_from_stride;
    uint64_t prefetches_that_missed[HINT_COUNT], prefetches_dropped;
    uint64_t stores_combined, stores_that_evicted_l1, stores_that_evicted_below;
    uint64_t coherence_misses_in_code; // of lines that the core has also fetched
} NaiveCoverage;

// What one use of a line caused.
typedef struct {
    EventSet events;
    unsigned prefetches;
} NaiveOutcome;

// One core's caches and TLBs.
typedef struct NaiveMemory NaiveMemory;
NaiveMemory *naive_memory_new(const CpuModel *model);
void naive_memory_free(NaiveMemory *memory);
// Makes it another core of the process that `first` belongs to, which must be freed last. They then
// share the last level, and see each other's writes.
void naive_memory_join(NaiveMemory *memory, NaiveMemory *first);
// Follows naive_memory_use() for an access that has written the line.
void naive_memory_note_write(NaiveMemory *memory, uint64_t address);
void naive_memory_set_huge_ranges(NaiveMemory *memory, const AddressRange *ranges, size_t count);
// Looks up the line and the page of one byte. `instruction` is NULL unless the access is ordinary.
NaiveOutcome naive_memory_use(NaiveMemory *memory, NaiveUse use, uint64_t address,
                              const NaiveInstruction *instruction);
// A prefetch instruction. Returns the lines that it has made the hardware prefetchers fetch.
unsigned naive_memory_prefetch(NaiveMemory *memory, AccessHint hint, uint64_t address,
                               const NaiveInstruction *instruction);
// One line of a non-temporal store.
EventSet naive_memory_store_past_caches(NaiveMemory *memory, uint64_t address);
// From now on, the pages that are huge there are huge in the TLBs too, for data.
void naive_memory_follow(NaiveMemory *memory, const NaiveKernel *kernel);
void naive_memory_flush_tlbs(NaiveMemory *memory, AddressRange stale);
const NaiveCoverage *naive_memory_coverage(const NaiveMemory *memory);

typedef struct {
    BranchKind kind;
    uint64_t start, end; // of the instruction
    uint64_t target;     // `end`, if it was not taken
} NaiveBranch;

typedef struct NaivePredictor NaivePredictor;
NaivePredictor *naive_predictor_new(const CpuModel *model);
void naive_predictor_free(NaivePredictor *predictor);
// What stands for the address in the predictor's hashes. A block's start is shown to it first.
uint64_t naive_predictor_alias(NaivePredictor *predictor, uint64_t address);
bool naive_predictor_misses(NaivePredictor *predictor, NaiveBranch branch);

// The counts, and checksums of where they arose.
typedef struct {
    uint64_t counts[SIM_EVENT_COUNT];       // all but cycles
    uint64_t address_sums[SIM_EVENT_COUNT]; // of the instruction, for each occurrence
    uint64_t return_slots;                  // for each slot in turn: times 3, plus its address
} NaiveTotals;

typedef struct {
    CpuModel model;
    NaiveMemory *memory;
    NaiveKernel *kernel; // or NULL
    bool is_modifying;   // the access that is being made is a read-modify-write
    NaivePredictor *predictor;
    NaiveTotals totals;
    uint64_t instruction;      // the address of the one that is running
    NaiveInstruction identity; // of the same
    GHashTable *code_places;
    uint64_t code_line_count;
    AddressRange (*find_variable)(uint64_t address); // or NULL
    GHashTable *bound_variables; // for each block that has run, the variable of each word
    uint64_t lowered_words;      // how many times one was
    uint64_t image_faults;
} NaiveCore;

// The address of the line that an instruction is fetched from, under the neutral layout.
uint64_t naive_neutral_line(NaiveCore *core, uint64_t address, unsigned size_bytes,
                            bool can_run_on);

// Makes the record point to where variables are under that layout.
void naive_lower_record(NaiveCore *core, const ParsedBlock *block, unsigned completed,
                        uint64_t *record);

NaiveCore naive_core_new(const CpuModel *model);
// Takes over the address space.
void naive_core_use_kernel(NaiveCore *core, NaiveKernel *kernel);
// An access by the kernel, for the instruction that ran last.
void naive_core_access_page(NaiveCore *core, uint64_t address, bool writes);
void naive_core_use_bytes(NaiveCore *core, uint64_t start, uint64_t size_bytes);
void naive_core_clear(NaiveCore *core);
void naive_core_run(NaiveCore *core, const ParsedBlock *block, const uint64_t *record,
                    uint64_t next_address);
// A block that a signal cut short; `completed` is as in a PartialEvent.
void naive_core_run_part(NaiveCore *core, const ParsedBlock *block, const uint64_t *record,
                         unsigned completed);
