// address_hash() of each lane, for NAME.simd.c files.
#pragma once

#include "base/address_hash.h"
#include "model/vectors/lanes.h"

ALWAYS_INLINE Lanes hash_lanes(Lanes addresses) {
    const Lanes mixed = addresses * ADDRESS_HASH_MULTIPLIER;
    return mixed ^ mixed >> ADDRESS_HASH_SHIFT;
}
