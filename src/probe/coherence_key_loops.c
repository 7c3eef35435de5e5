// The keys of what it costs to move a line between two cores. Each sample starts a thread on the
// workbench's partner CPU, and is dropped unless both threads really ran at the same time.
#include "probe/core_pair.h"
#include "probe/key_loops.h"

#include <math.h>
#include <pthread.h>
#include <stdatomic.h>

enum {
    APART_BYTES = 256, // some cores fetch lines in pairs
    EXCHANGES = 1000,
    INCREMENTS = 20000,
    INCREMENTS_BETWEEN_LOOKS = 256,
    PATIENCE_NS = 20 * 1000 * 1000, // after which the partner is taken not to be running
};

typedef struct {
    // The line that moves. In a loop of increments, each thread has one of the words.
    _Alignas(APART_BYTES) _Atomic uint64_t words[2];
    _Alignas(APART_BYTES) _Atomic bool has_begun, must_end;
    TimedCode *partner_code; // which runs on the second word until it must end
    pthread_t partner;
} Contest;

static void plain_increments(uint64_t iterations, void *word) {
    while (iterations--)
        atomic_store_explicit((_Atomic uint64_t *)word,
                              atomic_load_explicit((_Atomic uint64_t *)word, memory_order_relaxed) +
                                  1,
                              memory_order_relaxed);
}

static void locked_increments(uint64_t iterations, void *word) {
    while (iterations--)
        atomic_fetch_add_explicit((_Atomic uint64_t *)word, 1, memory_order_relaxed);
}

enum { BALL_WITH_PROBE, BALL_WITH_PARTNER };

static bool pass_ball(_Atomic uint64_t *ball, uint64_t from, uint64_t to) {
    return atomic_compare_exchange_strong_explicit(ball, &from, to, memory_order_relaxed,
                                                   memory_order_relaxed);
}

static void return_balls(uint64_t iterations, void *ball) {
    while (iterations--) pass_ball(ball, BALL_WITH_PARTNER, BALL_WITH_PROBE);
}

static void *run_partner(void *data) {
    Contest *contest = data;
    contest->has_begun = true;
    while (!contest->must_end) contest->partner_code(INCREMENTS_BETWEEN_LOOKS, &contest->words[1]);
    return NULL;
}

static void contest_end(Contest *contest) {
    contest->must_end = true;
    pthread_join(contest->partner, NULL);
}

// Returns once the partner runs its code, or false if it cannot or does not.
static bool contest_begin(Contest *contest, int cpu, TimedCode *partner_code) {
    if (cpu < 0) return false;
    *contest = (Contest){.partner_code = partner_code};
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    CPU_SET((size_t)cpu, &cpus);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setaffinity_np(&attributes, sizeof cpus, &cpus);
    int failure = pthread_create(&contest->partner, &attributes, run_partner, contest);
    pthread_attr_destroy(&attributes);
    if (failure) return false;
    for (int64_t start_ns = stopwatch_now_ns(); stopwatch_now_ns() - start_ns < PATIENCE_NS;)
        if (contest->has_begun) return true;
    contest_end(contest);
    return false;
}

static bool play_ping_pong(_Atomic uint64_t *ball, int64_t start_ns) {
    enum { TRIES_BETWEEN_LOOKS = 1 << 14 };
    for (unsigned passes = 0, tries = 1; passes < EXCHANGES; tries++) {
        passes += pass_ball(ball, BALL_WITH_PROBE, BALL_WITH_PARTNER);
        if (tries % TRIES_BETWEEN_LOOKS == 0 && stopwatch_now_ns() - start_ns > PATIENCE_NS)
            return false;
    }
    return true;
}

// The model adds the locked instruction's own latency, so that is no part of the key.
static double transfer(Workbench *bench, const KeyLoop *row G_GNUC_UNUSED) {
    const double alone = workbench_time_code(bench, return_balls, bench->scratch);
    Contest contest;
    if (!contest_begin(&contest, bench->partner_cpu, return_balls)) return NAN;
    const int64_t start_ns = stopwatch_now_ns();
    const bool has_finished = play_ping_pong(&contest.words[1], start_ns);
    const double one_way = stopwatch_cycles_since(&bench->watch, start_ns) / (2 * EXCHANGES);
    contest_end(&contest);
    return has_finished ? fmax(one_way - alone, 1) : NAN;
}

// The cycles of one iteration while the partner runs the same loop, as a mean of both threads.
static double time_contended(Workbench *bench, TimedCode *code) {
    enum { MOST_UNEQUAL = 8 }; // one core may well win the line more often than the other
    Contest contest;
    if (!contest_begin(&contest, bench->partner_cpu, code)) return NAN;
    const uint64_t partner_before = contest.words[1];
    const int64_t start_ns = stopwatch_now_ns();
    code(INCREMENTS, &contest.words[0]);
    const double cycles = stopwatch_cycles_since(&bench->watch, start_ns);
    const uint64_t by_partner = contest.words[1] - partner_before;
    contest_end(&contest);
    if (by_partner < INCREMENTS / MOST_UNEQUAL || by_partner / MOST_UNEQUAL > INCREMENTS)
        return NAN;
    return 2 * cycles / (double)(INCREMENTS + by_partner);
}

static double hold(Workbench *bench, const KeyLoop *row) {
    const double alone = workbench_time_code(bench, row->code, bench->scratch);
    const double contended = time_contended(bench, row->code);
    const double one_way = isnan(contended) ? NAN : transfer(bench, row);
    return isnan(one_way) ? NAN : core_pair_hold(contended / alone, alone, one_way);
}

// A hold follows from a difference of slowdowns, so it varies more than they do.
const KeyLoop coherence_key_loops[] = {
    {"coherence.transfer", PROBE_THREADS, 0.15, .measure = transfer},
    {"coherence.hold", PROBE_THREADS, 0.5, hold, .code = plain_increments},
    {"coherence.locked_hold", PROBE_THREADS, 0.5, hold, .code = locked_increments},
    {0},
};
