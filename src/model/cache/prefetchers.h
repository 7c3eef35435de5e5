// The state of a core's two hardware prefetchers, which docs/internals/models.md defines. One
// follows streams of neighbouring lines, and the other each instruction's stride. They only say
// which lines they want (prefetcher_training.h), and lower_levels.h fetches those.
//
// Both tables are fully associative, with LRU replacement. A hashed table would be quicker to
// search, but which entries collide in it would depend on where the code lies, or on the order in
// which the program's threads happened to define their blocks.
#pragma once

#include "model/config/cpu_model.h"

enum {
    PREFETCHER_SLOTS = CPU_MAX_PREFETCH_STREAMS,
    ORDER_HEAD = PREFETCHER_SLOTS,
};

// The slots of a table in a ring, by their last use. Going older from ORDER_HEAD leads to the most
// recent slot, and going newer to the least recent.
typedef struct {
    uint8_t older[PREFETCHER_SLOTS + 1], newer[PREFETCHER_SLOTS + 1];
} SlotOrder;

typedef struct {
    uint64_t line;     // of its last trigger
    uint64_t used_at;  // Prefetchers.trigger_count at that time
    int32_t direction; // 1 or -1; 0 after its first trigger
    uint32_t ahead;    // how many lines beyond `line` it has asked for
    uint32_t length;   // its triggers, as far as their number matters; 0 in an empty slot
} Stream;

typedef struct {
    uint64_t address; // of the instruction's last trigger
    int64_t stride;   // from the one before, or 0
} Stride;

typedef struct {
    uint32_t slot_count; // of each table; 0 if the prefetchers are off
    uint32_t distance_lines, page_lines;
    uint32_t shortest_stride_bytes, longest_stride_bytes;
    bool follow_code;
    uint64_t trigger_count;

    // The lines that could continue each stream, by their low 32 bits, for a search with vectors.
    uint32_t window_starts[PREFETCHER_SLOTS], window_sizes[PREFETCHER_SLOTS];
    Stream streams[PREFETCHER_SLOTS];
    SlotOrder stream_order;

    uint32_t instruction_keys[PREFETCHER_SLOTS]; // 0 in an empty slot
    Stride strides[PREFETCHER_SLOTS];
    SlotOrder stride_order;
} Prefetchers;

// They are all zeros before this.
void prefetchers_init(Prefetchers *prefetchers, const CpuModel *model);

static inline bool prefetchers_are_on(const Prefetchers *prefetchers) {
    return prefetchers->slot_count;
}
