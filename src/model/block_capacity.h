// How many different blocks a run may have, which is the length of each table by Block.number.
#pragma once

#include "base/address_space.h"
#include "model/block_table.h"
#include <glib.h>

// Each thread's core reserves about 300 bytes for every possible block. So a limit on address space
// is shared out between more blocks and more threads: 1 GiB allows 131,072 blocks, and 16 GiB a
// million.
static inline uint32_t block_capacity(void) {
    const uint64_t limit_bytes = address_space_limit_bytes();
    const uint64_t root = UINT64_C(1) << (g_bit_storage(limit_bytes) - 1) / 2;
    const uint64_t affordable = MIN(limit_bytes / 8192, 8 * root);
    return (uint32_t)MIN(affordable, BLOCK_TABLE_MAX_BLOCKS);
}
