// The keys with which a thread's blocks and call paths are logged by interval. profile/timeline.h
// explains what runs and placed amounts are for.
#pragma once

#include "model/event.h"
#include "profile/timeline.h"

// The source of a placed primary event. That of a block's runs, or of a path's instructions, is
// TIMELINE_RUNS.
static inline unsigned source_of_event(unsigned event) {
    return TIMELINE_RUNS + 1 + event;
}

enum { SOURCE_ENTERED = TIMELINE_RUNS + 1 + SIM_PRIMARY_COUNT, SOURCE_COUNT }; // calls of a path

// `owner` is a block's number or a path's node. Runs have neighbouring keys, which pack tightly.
static inline uint64_t log_key(unsigned source, uint32_t owner, unsigned instruction) {
    return (uint64_t)source << 40 | (uint64_t)instruction << 32 | owner;
}

static inline unsigned log_key_source(uint64_t key) {
    return (unsigned)(key >> 40);
}

static inline unsigned log_key_instruction(uint64_t key) {
    return (uint8_t)(key >> 32);
}

static inline uint32_t log_key_owner(uint64_t key) {
    return (uint32_t)key;
}
