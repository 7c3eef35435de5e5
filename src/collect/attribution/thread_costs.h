// What one thread, or several of one name, ran and missed.
#pragma once

#include "collect/attribution/key_counts.h"
#include "collect/attribution/path_tree.h"

typedef struct {
    SimThread thread; // with the counts that are in these tables
    uint32_t merged;  // how many threads this stands for, or 0 for just that one
    KeyCounts runs;   // by block
    KeyCounts work;   // by block, in hundredths of a cycle
    KeyCounts events; // AttributedEvents, by event_key()
    KeyCounts extra;  // those of a ProfileExtension, whose keys only it understands
    PathTree *paths;  // or NULL
    IntervalLog log;  // of its blocks; empty without a timeline
} ThreadCosts;

// Where the branches of all threads went.
typedef struct {
    KeyCounts taken;   // by block, for direct branches
    KeyCounts targets; // by target_key(), for indirect jumps and calls
} BranchCounts;

static inline uint64_t event_key(uint32_t block, uint8_t instruction, uint8_t event) {
    return (uint64_t)block << 16 | (uint64_t)instruction << 8 | event;
}

static inline uint64_t target_key(uint32_t block, uint32_t target_block) {
    return (uint64_t)block << 32 | target_block;
}
