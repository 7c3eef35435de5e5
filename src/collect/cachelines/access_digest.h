// Adds up the equal SharedAccesses of a batch. A contended loop repeats a few of them thousands of
// times, so the table of lines and its lock are then seldom needed.
#pragma once

#include "collect/cachelines/line_table.h"
#include "engine/observer.h"

typedef struct {
    MemoryAccess access;
    LineUser user; // with no thread
    LineAccesses accesses;
} DigestEntry;

enum { DIGEST_BITS = 8, DIGEST_SIZE = 1 << DIGEST_BITS };

typedef struct {
    uint32_t count;
    uint16_t slots[DIGEST_SIZE]; // by hash: the index of an entry that may be for the same access
    DigestEntry entries[DIGEST_SIZE];
} AccessDigest;

// Fills the digest anew with the batch's counted accesses from the index `from` on, until it is
// full. Returns the index of the first that it has not taken.
uint32_t access_digest_fill(AccessDigest *digest, const SimBatch *batch, uint32_t from,
                            uint32_t line_bytes);
