// The messages of the tool that measures Google Benchmark's loops. It has no settings, and needs
// the pinned clock. rounds.h explains the rounds in which a benchmark is run.
#pragma once

#include <stdint.h>

#define GOOGLE_BENCHMARK_TOOL_NAME "benchmark"

enum { HARNESS_TEXT_BYTES = 1024 }; // a longer name or reason is cut short

// The later a kind of round is listed, the better its counts are.
typedef enum {
    // These three are not measured.
    ROUND_WARM_UP,
    ROUND_SURVEY,
    ROUND_CLOSING,

    ROUND_FIRST,
    ROUND_SINGLE, // one iteration again, now warm
    ROUND_SHORT,
    ROUND_LONG,
    ROUND_EXTENDED, // only where the long round was not typical
    ROUND_KIND_COUNT,
} RoundKind;

typedef enum {
    HARNESS_STARTS_AFRESH, // see round_starts_afresh(); only the benchmark's first thread sends it
    HARNESS_TIMING_BEGINS, // in the thread that sends it, for this benchmark and round
    HARNESS_TIMING_ENDS,
    HARNESS_LOOP_FINISHED, // by one of the benchmark's threads, after `iterations`
    // These are HarnessTextMessages.
    HARNESS_BENCHMARK_NAMED,
    HARNESS_BENCHMARK_SKIPPED,
    HARNESS_BENCHMARK_FAILED,
    HARNESS_MESSAGE_KIND_COUNT,
} HarnessMessageKind;

typedef struct {
    uint16_t kind;      // HarnessMessageKind
    uint16_t round;     // RoundKind
    uint32_t benchmark; // from 1, in the order in which they begin
    uint64_t iterations;
} HarnessMessage;

typedef struct {
    HarnessMessage head;
    char text[HARNESS_TEXT_BYTES]; // ends in a zero byte only if it is shorter
} HarnessTextMessage;
