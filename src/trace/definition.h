// An address space's static facts, sent once: its executable mappings and its blocks. Each kind is
// numbered from 1 in the order sent, and is published before any record uses it.
#pragma once

#include "trace/branch.h"

#include <stdbool.h>
#include <stdint.h>

enum {
    BLOCK_MAX_INSTRUCTIONS = 64,
    BLOCK_MAX_ACCESSES = 64,
    BLOCK_MAX_BYTES = 255,
    ACCESS_MAX_BYTES = 1024,
    ACCESS_MAX_LANES = 64,
    MAPPING_MAX_PATH_BYTES = 4096,
};

typedef enum { DEFINE_MAPPING = 0x4d41, DEFINE_BLOCK = 0x424c } DefinitionKind;

typedef struct {
    uint16_t kind;
    uint16_t words;    // of the whole definition
    uint32_t checksum; // of the words after this header
} DefinitionHeader;

static inline uint32_t definition_checksum(const uint64_t *words, unsigned count) {
    uint64_t sum = count;
    for (unsigned i = 0; i < count; i++) {
        sum = (sum ^ words[i]) * UINT64_C(0x9e3779b97f4a7c15);
        sum ^= sum >> 32;
    }
    return (uint32_t)sum;
}

#define UNKNOWN_PATH "[unknown file]" // the process has no /proc to ask

// The path follows, ending in a zero byte. Anonymous memory has an empty one.
typedef struct {
    DefinitionHeader header;
    uint64_t start, end, file_offset;
    uint64_t device, inode, size_bytes;
    int64_t modified_ns;
    int64_t pid; // for anonymous memory
    // Where the path may be of no use to the host, as in a sandbox: the host's pid of a process
    // that has the file open until this has been read, and its descriptor. Else both are 0.
    int32_t holder_pid, holder_fd;
} MappingDefinition;

typedef enum { ACCESS_LOAD, ACCESS_STORE, ACCESS_MODIFY } AccessKind;

// What an instruction tells the caches about a FORM_PLAIN access.
typedef enum {
    HINT_NONE,
    HINT_NON_TEMPORAL_STORE, // of an ACCESS_STORE
    // The others make an ACCESS_LOAD of one byte a prefetch. That reads nothing and never faults,
    // so its address can be any number at all.
    HINT_PREFETCH_L1,
    HINT_PREFETCH_L2,           // which leaves the first level alone
    HINT_PREFETCH_NON_TEMPORAL, // which fills only the first level
    HINT_COUNT,
} AccessHint;

// `base` below is record[word] + offset, or the offset alone if `word` is 0.
typedef enum {
    FORM_PLAIN, // size_bytes at base
    // The other forms occur only in blocks of one instruction.
    FORM_STRING,     // elements from base up or down to record[second_word], not including it
    FORM_BIT_STRING, // the element that holds bit record[second_word], signed, counted from base
    FORM_MASKED,     // the live lanes of a vector at base
    FORM_PACKED,     // as many elements at base as there are live lanes
    FORM_GATHER,     // each live lane at base + scale * its signed index, from second_word on
    FORM_COUNT,
} AccessForm;

typedef struct {
    uint64_t offset;
    uint16_t size_bytes; // of one element
    uint8_t instruction;
    uint8_t kind; // AccessKind
    uint8_t form; // AccessForm
    uint8_t word, second_word;
    uint8_t lanes, index_bytes, scale;
    // The mask starts at mask_word. A lane is live if the top bit of its mask_bytes is set, or, if
    // mask_bytes is 0, if its own bit is.
    uint8_t mask_word, mask_bytes;
    uint8_t hint; // AccessHint
    uint8_t unused[3];
} AccessDefinition;

static inline bool access_is_prefetch(const AccessDefinition *access) {
    return access->hint >= HINT_PREFETCH_L1;
}

// Followed by the accesses in the order made, a byte with each instruction's size, and the code.
typedef struct {
    DefinitionHeader header;
    uint64_t address;
    uint16_t size_bytes;
    uint8_t instruction_count, access_count;
    uint8_t record_words;
    uint8_t branch; // BranchKind
    // If the block ends in a client request of Valgrind's: how many instructions before the last
    // one belong to that request. Valgrind counts the whole of it as one.
    uint8_t request_prefix_count;
    uint8_t unused[5];
    uint32_t mapping;
} BlockDefinition;

enum {
    DEFINITION_MAX_WORDS = (sizeof(MappingDefinition) + MAPPING_MAX_PATH_BYTES) / 8,
};
