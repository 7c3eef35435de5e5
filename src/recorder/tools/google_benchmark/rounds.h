// Chooses how often each benchmark's loop runs.
//
// The harness calls a benchmark's function again and again with more iterations, until one such
// *round* has taken long enough. Its counts follow the clock, so they differ between two revisions,
// and the cold misses at the start of a round would be spread over another number of iterations.
// So the tool sets the count of each round itself, and tells the harness when to stop:
//
//     first    warm-up ...          short   long   survey ...       extended   closing
//     1        16, 256, ... N       N/4     2N     8N, 32N, ... M   M          1
//
// The counts rise until a round is large enough. The host then takes the long round less the short
// one, which leaves nothing that happens once in a round. The short one is kept small, since its
// noise adds to the result. N is a power of 16, so
// that two revisions nearly always get the same one. That matters where iterations differ, as when
// each adds to one container.
//
// Those rounds may end before the first flush or rehash. So a survey goes on to a far larger round.
// It is not measured, which makes it quick to simulate. Only if its iterations cost more or less
// than those of the long round is it run again, as the extended round, which then takes the long
// one's place. The closing round keeps repetitions cheap, since they must copy the last count.
//
// A benchmark that has its own count, from Iterations() or the command line, keeps it, and has only
// its first round.
#pragma once

#include "recorder/tools/google_benchmark/protocol.h"

#include <stdbool.h>

typedef struct {
    uint32_t benchmark; // its number; 0 for a round that is of no use, such as a repetition
    RoundKind kind;
    uint64_t iterations;
} Round;

// Each of a benchmark's threads calls this before each round, and gets the same. `identity` tells
// the benchmark from all others of the process, and `proposed` is the harness's count. `is_new` is
// set for one caller in the benchmark's first round, which has then got a number from
// `next_number`.
Round rounds_next(uint64_t identity, uint64_t proposed, uint32_t (*next_number)(void),
                  bool *is_new);

// Whether the simulated core is to forget what it has learned before this round. What the predictor
// keeps of one benchmark could move the next by several percent. The first warm-up starts afresh
// too, since the first round binds whichever functions no earlier benchmark has called.
bool round_starts_afresh(Round round);

// One thread calls this after each round, with the iterations that it really ran, and their cost in
// instructions or the like. Returns whether another round is wanted.
bool rounds_finish(Round round, uint64_t iterations, uint64_t cost);
