// One fetch or data access, no longer than a line, packed into a word:
//
//      63        56   55      54      53      52    51     47  46                  0
//     +------------+-------+------+--------+-------+---------+----------------------+
//     |   slack    | fetch | data | modify | store |  zeros  |       address        |
//     +------------+-------+------+--------+-------+---------+----------------------+
//
// The slack is the line's size less the access's: the highest offset at which it fits in a line.
//
// All but the address is known from a block's definition. So an access is first made from its
// constant offset, and one addition of the recorded base register completes it. The program can
// overwrite its trace, and a base that no program could have used mostly shows in the zeros or the
// flags.
#pragma once

#include "trace/address.h"

#include <stdbool.h>
#include <stdint.h>

typedef uint64_t MemoryAccess;

#define ACCESS_ADDRESS_MASK ((UINT64_C(1) << USER_ADDRESS_BITS) - 1)
#define ACCESS_IS_STORE (UINT64_C(1) << 52)
#define ACCESS_IS_MODIFY (UINT64_C(1) << 53) // a load, then a store that is sure to hit
#define ACCESS_IS_DATA (UINT64_C(1) << 54)
#define ACCESS_IS_FETCH (UINT64_C(1) << 55)

enum { ACCESS_SLACK_SHIFT = 56 };

_Static_assert(ACCESS_ADDRESS_MASK < ACCESS_IS_STORE / 2, "some zeros lie above the address");

static inline MemoryAccess access_make(uint64_t address, unsigned slack_bytes, uint64_t flags) {
    return address + (flags | (uint64_t)slack_bytes << ACCESS_SLACK_SHIFT);
}

static inline uint64_t access_address(MemoryAccess access) {
    return access & ACCESS_ADDRESS_MASK;
}

static inline uint64_t access_slack_bytes(MemoryAccess access) {
    return access >> ACCESS_SLACK_SHIFT;
}

// For an access that was made with ACCESS_IS_DATA: whether its base was an impossible address.
static inline bool data_access_is_damaged(MemoryAccess access) {
    const uint64_t zeros = (ACCESS_IS_STORE - 1) & ~ACCESS_ADDRESS_MASK;
    return (access & (zeros | ACCESS_IS_DATA | ACCESS_IS_FETCH)) != ACCESS_IS_DATA;
}
