#include "recorder/tools/google_benchmark/rounds.h"

#include "recorder/tool.h"

#include <stdatomic.h>

enum {
    GROWTH = 16,
    SHORT_DIVISOR = 4,
    // At this cost, a stray miss or two is far below any threshold. The rounds up to the long one
    // then take at most 4 * GROWTH times as much, which is simulated in a second or two.
    ENOUGH_COST = 1 << 19,
    MOST_ITERATIONS = 1 << 16,
    // The survey takes small steps, since each iteration may cost more than the one before.
    SURVEY_GROWTH = 4,
    ENOUGH_SURVEY_COST = 1 << 24,
    MOST_SURVEY_ITERATIONS = 1 << 23,
    TYPICAL_WITHIN_ONE_IN = 500, // a fifth of the default threshold
    // An iteration of this cost takes many seconds to simulate, and hardly notices cold caches.
    TOO_COSTLY_TO_REPEAT = 1 << 30,
    // More than the host accepts. Past half of this, a benchmark's repetitions count as new ones.
    KNOWN_SLOTS = 1 << 15,
};

typedef struct {
    uint64_t identity; // 0 in a free slot
    bool has_own_count;
    uint64_t last_iterations;
} KnownBenchmark;

typedef struct {
    uint64_t iterations, cost;
} FinishedRound;

static atomic_flag is_locked = ATOMIC_FLAG_INIT; // hooks may not take the recorder's lock
static KnownBenchmark known[KNOWN_SLOTS];
static unsigned known_count;
static KnownBenchmark current;
static Round planned; // for `current`. Its number is 0 once that is done
static FinishedRound short_round,
    long_round; // of `current`; a single round counts as the short one

static void lock(void) {
    while (atomic_flag_test_and_set(&is_locked)) {
    }
}

static void unlock(void) {
    atomic_flag_clear(&is_locked);
}

static KnownBenchmark *slot_for(uint64_t identity) {
    uint64_t index = identity % KNOWN_SLOTS;
    while (known[index].identity && known[index].identity != identity)
        index = (index + 1) % KNOWN_SLOTS;
    return &known[index];
}

// The harness's own search starts at 1, and then only proposes more. A repetition is of no use, but
// the harness checks that it has as many iterations as the last round.
Round rounds_next(uint64_t identity, uint64_t proposed, uint32_t (*next_number)(void),
                  bool *is_new) {
    if (!identity) identity = 1;
    lock();
    KnownBenchmark *slot = slot_for(identity);
    *is_new = !slot->identity && identity != current.identity;
    if (*is_new) {
        current = (KnownBenchmark){identity, .has_own_count = proposed != 1};
        if (known_count++ < KNOWN_SLOTS / 2) *slot = current;
        planned = (Round){next_number(), ROUND_FIRST, proposed};
    }
    bool is_current = identity == current.identity;
    if (is_current && planned.kind != ROUND_FIRST && proposed == 1) planned.benchmark = 0;
    KnownBenchmark *benchmark = slot->identity ? slot : &current;
    Round round = planned;
    if (is_current && planned.benchmark)
        benchmark->last_iterations = planned.iterations;
    else
        round =
            (Round){.iterations = benchmark->has_own_count ? proposed : benchmark->last_iterations};
    unlock();
    return round;
}

bool round_starts_afresh(Round round) {
    return round.benchmark && (round.kind == ROUND_FIRST ||
                               (round.kind == ROUND_WARM_UP && round.iterations <= GROWTH));
}

static double cost_per_further_iteration(FinishedRound round) {
    return ((double)round.cost - (double)short_round.cost) /
           (double)max_u64(round.iterations - short_round.iterations, 1);
}

static bool long_round_is_typical_of(FinishedRound survey) {
    const double expected = cost_per_further_iteration(long_round);
    return __builtin_fabs(cost_per_further_iteration(survey) - expected) <=
           expected / TYPICAL_WITHIN_ONE_IN;
}

static bool ends_survey(FinishedRound round) {
    return round.cost >= ENOUGH_SURVEY_COST || round.iterations >= MOST_SURVEY_ITERATIONS;
}

// KeepRunningBatch() runs more iterations than it is asked for, so the long round is sized by
// those that really ran. Where one iteration is enough, the long round has as many as can be
// afforded.
static Round round_after(Round round, uint64_t iterations, uint64_t cost) {
    const Round none = {0}, closing = {round.benchmark, ROUND_CLOSING, 1};
    const Round survey = {round.benchmark, ROUND_SURVEY, SURVEY_GROWTH * iterations};
    const FinishedRound finished = {iterations, cost};
    const bool is_enough = cost >= ENOUGH_COST, is_ample = cost >= GROWTH * (uint64_t)ENOUGH_COST;
    switch (round.kind) {
    case ROUND_FIRST:
        if (current.has_own_count || cost >= TOO_COSTLY_TO_REPEAT) return none;
        // The cost may be that of something that only the first iteration does.
        if (is_enough) return (Round){round.benchmark, is_ample ? ROUND_SINGLE : ROUND_WARM_UP, 1};
        break;
    case ROUND_SINGLE:
        short_round = finished;
        if (is_enough) return (Round){round.benchmark, ROUND_LONG, (is_ample ? 2 : 4) * iterations};
        break;
    case ROUND_WARM_UP:
        if (round.iterations == 1) return (Round){round.benchmark, ROUND_SINGLE, 1};
        if (is_enough || round.iterations >= MOST_ITERATIONS)
            return (Round){round.benchmark, ROUND_SHORT, round.iterations / SHORT_DIVISOR};
        break;
    case ROUND_SHORT:
        short_round = finished;
        return (Round){round.benchmark, ROUND_LONG,
                       max_u64(round.iterations * 2 * SHORT_DIVISOR, 2 * iterations)};
    case ROUND_LONG:
        long_round = finished;
        return ends_survey(finished) ? none : survey;
    case ROUND_SURVEY:
        if (!ends_survey(finished)) return survey;
        if (long_round_is_typical_of(finished)) return closing;
        return (Round){round.benchmark, ROUND_EXTENDED, round.iterations};
    case ROUND_EXTENDED:
        return closing;
    default:
        return none;
    }
    return (Round){round.benchmark, ROUND_WARM_UP, GROWTH * round.iterations};
}

bool rounds_finish(Round round, uint64_t iterations, uint64_t cost) {
    if (!round.benchmark) return false;
    lock();
    planned = round_after(round, iterations, cost);
    bool wants_more = planned.benchmark != 0;
    unlock();
    return wants_more;
}
