// AVX2 cannot compress a vector or count bits in its lanes, so avx2.h looks both up.
#pragma once

#include <stdint.h>

enum { AVX2_LANES = 8, AVX2_LANE_SETS = 1 << AVX2_LANES };

// For each set of lanes: the numbers of its members, and how many of them come before each lane.
extern uint32_t avx2_members[AVX2_LANE_SETS][AVX2_LANES], avx2_ranks[AVX2_LANE_SETS][AVX2_LANES];

// Any thread may call this, any number of times.
void avx2_tables_init(void);
