// Counts the reads and writes of each site's blocks, byte by byte, for DHAT.
//
// An address leads straight to a counter of its block's site, with no test and no search:
//
//     address / 2 KiB --> chunk table --> leaf --(address / 8 % 256)--> entry
//     counter = entry + 2 * (address % 256) + (1 for a write)
//
// Memory outside any block has the empty leaf or entries of 0, which lead to counters that nobody
// reads. A site whose blocks are small and of one size has a pair of counters for each of their
// bytes. Any other repeats a few pairs all through its blocks, so all chunks that lie within its
// blocks share one leaf, and a large block costs little to map.
//
// A counter holds how many more accesses its byte has had than the byte before. So an access of any
// size changes two: it adds 1 at its start, and takes 1 away past its end. Each thread has counters
// of its own, so it needs no atomic instruction and shares no cache line.
#pragma once

#include "recorder/tools/allocations/state.h"
#include "trace/address.h"

enum {
    ACCESS_CHUNK_SHIFT = 11,
    ACCESS_GRANULE_SHIFT = 3,
    ACCESS_MAX_COUNTED_BYTES = 32, // a longer one needs access_map_count()
    // Both fit an instruction's displacement. The chunk table holds offsets from the empty leaf.
    ACCESS_EMPTY_LEAF = INT32_MAX - 8 * MAX_PAGE_BYTES + 1,
    ACCESS_CHUNK_TABLE = ACCESS_EMPTY_LEAF + MAX_PAGE_BYTES,
};

// These two need the recorder's lock.
void access_map_init(void);
void access_map_begin_thread(Thread *thread);
// A later thread may go on with its counters.
void access_map_end_thread(Thread *thread);

// These need the accounts' lock. A block that has been resized ends its site's histogram.
void access_map_add(const Block *block, bool was_resized);
void access_map_remove(const Block *block);

// Whether the address is in a block, or in the rest of its last 8 bytes.
bool access_map_holds(GuestAddress address);
// Counts one access of each of these bytes, if the first is in a block.
void access_map_count(Thread *thread, GuestAddress start, uint64_t size_bytes, bool writes);

// Adds the site's accesses to `counts`. Returns how many bytes its histogram has, or 0. That stops
// counting at UINT16_MAX.
size_t access_map_sum(SiteId id, SiteCounts *counts, uint16_t histogram[HISTOGRAM_MAX_BYTES]);
